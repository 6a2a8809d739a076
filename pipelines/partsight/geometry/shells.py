"""The connected shells of a mesh: their winding, their cavities and their volume."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray, jit_compile
from partsight.geometry.graphs import label_connected_components
from partsight.geometry.mesh import TriangleMesh

_MAX_HOLE_AREA_FRACTION = 0.002  # a mesh with more missing area than this has no volume
_MIN_INSIDE_WINDING_NUMBER = 0.75
_MAX_FOLD_COSINE = -0.7  # between the front and the back of a polygon, which may not be planar


def repair_winding(mesh: TriangleMesh) -> TriangleMesh:
    """Return the mesh with each shell wound consistently, as most of its area already is."""
    unpaired = mesh.boundary_edges
    unpaired = unpaired[np.lexsort((unpaired[:, 0], unpaired[:, 1]))]
    # Two faces that traverse an edge in the same direction have opposite windings.
    is_conflict = (unpaired[1:, :2] == unpaired[:-1, :2]).all(axis=1)
    if not is_conflict.any():
        return mesh
    conflicting_pairs = np.stack([unpaired[1:, 2], unpaired[:-1, 2]], axis=1)[is_conflict]
    consistent_pairs = mesh.interior_edges[:, 2:]

    # Node f is face f as stored, and node f + face_count is the same face flipped. Each connected
    # component is then one consistent orientation of one shell.
    face_count = len(mesh.faces)
    graph_edges = np.concatenate(
        [
            consistent_pairs,
            consistent_pairs + face_count,
            conflicting_pairs + np.array([0, face_count]),
            conflicting_pairs + np.array([face_count, 0]),
        ]
    )
    labels = label_connected_components(graph_edges, 2 * face_count)
    stored_labels, flipped_labels = labels.reshape(2, face_count)
    orientation_areas = np.bincount(stored_labels, mesh.areas, 2 * face_count)
    stored_areas = orientation_areas[stored_labels]
    flipped_areas = orientation_areas[flipped_labels]
    wins_tie = (flipped_areas == stored_areas) & (flipped_labels < stored_labels)
    should_flip = (flipped_areas > stored_areas) | wins_tie
    return flip_faces(mesh, should_flip)


class Shells(NamedTuple):
    """The connected components of a mesh, as bodies and cavities."""

    body_count: int
    cavity_count: int
    volume: float | None  # the sum over the bodies, less their cavities; None if the mesh is open
    is_face_inverted: BoolArray  # (F,) whether a face's normal points into the material
    face_components: IntArray  # (F,) labels by shared edges; shells also join at shared vertices


def measure_shells(mesh: TriangleMesh) -> Shells:
    """Return the bodies of a consistently wound mesh. Overlapping bodies each count in full.

    A shell with inward normals is a cavity if it lies inside another shell. Otherwise it is a body
    that was stored with inverted winding.
    """
    face_components = label_connected_components(mesh.interior_edges[:, 2:], len(mesh.faces))
    face_shells = label_shells(mesh) if face_components.any() else face_components
    signed_volumes = np.bincount(face_shells, mesh.signed_volumes)
    if not is_closed(mesh):
        return Shells(
            len(signed_volumes), 0, None, np.zeros(len(mesh.faces), bool), face_components
        )

    # The largest shell is never a cavity.
    volumes = signed_volumes * np.sign(signed_volumes[np.argmax(abs(signed_volumes))])
    inverted_shells = np.flatnonzero(volumes < 0).tolist()
    cavities = [shell for shell in inverted_shells if count_enclosures(mesh, face_shells == shell)]
    is_inverted = signed_volumes < 0
    is_inverted[cavities] ^= True
    volume = float(abs(volumes).sum() + 2 * volumes[cavities].sum())
    body_count = len(volumes) - len(cavities)
    return Shells(body_count, len(cavities), volume, is_inverted[face_shells], face_components)


def label_shells(mesh: TriangleMesh) -> IntArray:
    """Return the (F,) shell index of each face. Faces that share a vertex are in one shell."""
    vertex_shells = label_connected_components(mesh.edges[:, :2], len(mesh.vertices))
    return vertex_shells[mesh.faces[:, 0]]


def label_patches(mesh: TriangleMesh) -> IntArray:
    """Return the (F,) patch index of each face. Patches are numbered in file order.

    A patch is a set of faces joined by edges that no other face uses.
    """
    _, edge_indices, row_counts = np.unique(
        compute_edge_keys(mesh.edges[:, :2]), return_inverse=True, return_counts=True
    )
    face_pairs = mesh.edges[(row_counts[edge_indices] == 1) & (mesh.edges[:, 3] >= 0), 2:]
    # The front and the back of an open sheet meet at its rim, in a fold.
    is_fold = np.vecdot(*mesh.normals[face_pairs.T]) < _MAX_FOLD_COSINE
    return label_connected_components(face_pairs[~is_fold], len(mesh.faces))


def compute_group_bounds(mesh: TriangleMesh, face_groups: IntArray) -> FloatArray:
    """Return (2, G, 3) lower and upper corners, given (F,) labels that cover 0 to G - 1."""
    order = np.argsort(face_groups, kind="stable")
    group_starts = 3 * face_groups[order].searchsorted(np.arange(face_groups.max() + 1))
    corners = mesh.vertices[mesh.faces[order].ravel()]
    return np.stack([bound.reduceat(corners, group_starts) for bound in (np.minimum, np.maximum)])


def is_closed(mesh: TriangleMesh) -> bool:
    """Return whether the holes in the mesh, if any, are small enough for it to have a volume."""
    return bool(_compute_hole_area(mesh) <= _MAX_HOLE_AREA_FRACTION * mesh.areas.sum())


def has_non_manifold_edges(mesh: TriangleMesh) -> bool:
    """Return whether any edge has more than two faces, or two that traverse it the same way."""
    return _has_parallel_edges(mesh.edges, len(mesh.vertices))


@jit_compile
def _has_parallel_edges(edges: IntArray, vertex_count: int) -> bool:
    """Return whether two rows of an edge table join the same vertices, in linear time."""
    # Each vertex has a linked list of the edges of which it is the higher endpoint.
    first_edges = np.full(vertex_count, -1, np.int32)
    next_edges = np.empty(len(edges), np.int32)
    for edge in range(len(edges)):
        higher_vertex = max(edges[edge, 0], edges[edge, 1])
        next_edges[edge] = first_edges[higher_vertex]
        first_edges[higher_vertex] = edge

    last_visitors = np.full(vertex_count, -1, np.int32)
    for vertex in range(vertex_count):
        edge = first_edges[vertex]
        while edge >= 0:
            lower_vertex = min(edges[edge, 0], edges[edge, 1])
            if last_visitors[lower_vertex] == vertex:
                return True
            last_visitors[lower_vertex] = vertex
            edge = next_edges[edge]
    return False


def compute_edge_keys(vertex_pairs: IntArray) -> IntArray:
    """Return an (E,) int64 key for each row of `vertex_pairs`, independent of its direction."""
    starts, ends = vertex_pairs.T.astype(np.int64)
    return np.asarray(np.minimum(starts, ends) << 32 | np.maximum(starts, ends))


def flip_faces(mesh: TriangleMesh, should_flip: BoolArray) -> TriangleMesh:
    """Return the mesh with the winding reversed for each face whose (F,) flag is set."""
    if not should_flip.any():
        return mesh
    faces = np.where(should_flip[:, None], mesh.faces[:, ::-1], mesh.faces)
    return TriangleMesh(mesh.vertices, faces)


def count_enclosures(mesh: TriangleMesh, is_in_shell: BoolArray) -> int:
    """Return the absolute winding number of the other faces about the shell with (F,) flags set.

    It is the minimum over the shell's six extreme vertices, and so 0 unless all are enclosed.
    """
    points = mesh.vertices[mesh.faces[is_in_shell].ravel()]
    other_triangles = mesh.vertices[mesh.faces[~is_in_shell]]
    counts = []
    for point in points[[*points.argmin(axis=0), *points.argmax(axis=0)]]:
        winding_number = abs(_compute_winding_number(other_triangles - point))
        if winding_number <= _MIN_INSIDE_WINDING_NUMBER:
            return 0
        counts.append(round(winding_number))
    return min(counts)


def _compute_hole_area(mesh: TriangleMesh) -> float:
    """Return the area spanned by the boundary loops. Zero-width cracks between faces span none."""
    boundary = mesh.boundary_edges[:, :2]
    if not len(boundary):
        return 0.0
    edge_loops = label_connected_components(boundary, len(mesh.vertices))[boundary[:, 0]]
    starts, ends = mesh.vertices[boundary.T] - mesh.centroid
    cross_products = np.cross(starts, ends)
    loop_sums = np.stack([np.bincount(edge_loops, column) for column in cross_products.T], axis=1)
    return float(np.linalg.norm(loop_sums, axis=1).sum() / 2)


def _compute_winding_number(triangles: FloatArray) -> float:
    """Return the winding number of (F, 3, 3) triangles about the origin, by their solid angles."""
    a, b, c = triangles.swapaxes(0, 1)
    norm_a, norm_b, norm_c = np.linalg.norm(triangles, axis=2).T
    triple_products = np.vecdot(a, np.cross(b, c))
    denominators = (
        norm_a * norm_b * norm_c
        + np.vecdot(a, b) * norm_c
        + np.vecdot(b, c) * norm_a
        + np.vecdot(c, a) * norm_b
    )
    return float(np.arctan2(triple_products, denominators).sum() / (2 * np.pi))
