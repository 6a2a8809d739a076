"""Boolean operations on closed meshes, by the Manifold library."""

from collections.abc import Sequence

import numpy as np
from manifold3d import Manifold, ManifoldError, Mesh64, OpType

from partsight.core.arrays import BoolArray, FloatArray
from partsight.geometry.graphs import label_connected_components
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.shells import has_non_manifold_edges

MAX_UNION_TRIANGLES = 2 * 10**6  # a union takes up to about six seconds per million triangles
_CONTACT_TOLERANCE = 1e-6  # a fraction of the overall size; absorbs float32 rounding
_BOX_BATCH_SIZE = 256


def find_overlapping_boxes(lower_corners: FloatArray, upper_corners: FloatArray) -> BoolArray:
    """Return (N,) flags: whether each box, given by (N, 3) corners, shares volume with another."""
    margin = _CONTACT_TOLERANCE * np.max(upper_corners.max(axis=0) - lower_corners.min(axis=0))
    upper_corners = upper_corners - margin
    # Sweep along x: a batch of boxes can meet only those that start before its last one ends.
    order = np.argsort(lower_corners[:, 0])
    lower, upper = lower_corners[order], upper_corners[order]
    is_overlapping = np.zeros(len(order), bool)
    for start in range(0, len(order), _BOX_BATCH_SIZE):
        batch = slice(start, start + _BOX_BATCH_SIZE)
        candidates = slice(start, lower[:, 0].searchsorted(upper[batch, 0].max()))
        starts_before_end = lower[batch, None] < upper[candidates]
        ends_after_start = upper[batch, None] > lower[candidates]
        overlaps = (starts_before_end & ends_after_start).all(axis=2)
        np.fill_diagonal(overlaps, False)
        is_overlapping[order[batch]] |= overlaps.any(axis=1)
        is_overlapping[order[candidates]] |= overlaps.any(axis=0)
    return is_overlapping


def compute_union_volume(bodies: Sequence[TriangleMesh]) -> float | None:
    """Return the volume of the union, or None if that is too costly or fails.

    Each mesh is closed, has outward normals, and may hold several bodies with their cavities.
    """
    if sum(len(body.faces) for body in bodies) > MAX_UNION_TRIANGLES:
        return None
    try:
        solids = [solid for body in bodies for solid in _split_into_solids(body)]
        return float(Manifold.batch_boolean(solids, OpType.Add).volume())
    except ManifoldError:
        return None


def subtract_meshes(mesh: TriangleMesh, cutters: Sequence[TriangleMesh]) -> TriangleMesh:
    """Return `mesh` less the union of `cutters`. All are closed and have outward normals."""
    cutter_solids = [solid for cutter in cutters for solid in _split_into_solids(cutter)]
    solid = Manifold.batch_boolean(_split_into_solids(mesh), OpType.Add)
    difference = Manifold.batch_boolean([solid, *cutter_solids], OpType.Subtract).to_mesh64()
    return TriangleMesh(np.array(difference.vert_properties), difference.tri_verts.astype(int))


def _split_into_solids(mesh: TriangleMesh) -> list[Manifold]:
    """Return solids that do not intersect themselves, and whose union is `mesh`."""
    sealed = _seal_boundaries(mesh)
    vertices = np.ascontiguousarray(sealed.vertices, np.float64)
    manifold = Manifold(Mesh64(vertices, np.ascontiguousarray(sealed.faces, np.uint64)))
    if has_non_manifold_edges(mesh):
        # Bodies that share an edge cannot be told apart. This is slower, but does not need to.
        return [manifold.remove_overlaps()]
    return list(manifold.decompose())


def _seal_boundaries(mesh: TriangleMesh) -> TriangleMesh:
    """Return the mesh with a triangle fan over each crack or hole, as Manifold requires."""
    starts, ends = mesh.boundary_edges[:, :2].T
    if not len(starts):
        return mesh
    vertex_loops = label_connected_components(mesh.boundary_edges[:, :2], len(mesh.vertices))
    _, edge_loops = np.unique(vertex_loops[starts], return_inverse=True)
    sums = np.stack([np.bincount(edge_loops, column) for column in mesh.vertices[starts].T], axis=1)
    centres = sums / np.bincount(edge_loops)[:, None]
    fans = np.stack([ends, starts, len(mesh.vertices) + edge_loops], axis=1)
    return TriangleMesh(np.vstack([mesh.vertices, centres]), np.vstack([mesh.faces, fans]))
