"""Sample points on the surface of a mesh."""

import numpy as np

from partsight.core.arrays import FloatArray, IntArray
from partsight.geometry.mesh import TriangleMesh

_MAX_CREASE_COSINE = np.cos(np.radians(25))
_CREASE_INSET = 0.02  # of the part's radius: enough to keep a point off the pixels of its edge


def sample_surface(
    mesh: TriangleMesh, point_count: int, rng: np.random.Generator
) -> tuple[FloatArray, IntArray]:
    """Return (point_count, 3) points distributed uniformly by area, and the face index of each."""
    face_indices = _sample_systematically(mesh.areas, point_count)
    barycentric = rng.dirichlet(np.ones(3), point_count)
    triangles = mesh.vertices.take(mesh.faces.take(face_indices, axis=0), axis=0)
    return np.einsum("pc,pci->pi", barycentric, triangles), face_indices


def sample_patch_centres(aligned: TriangleMesh, point_count: int) -> tuple[FloatArray, IntArray]:
    """Return (point_count, 3) deterministic points, and the face index of each.

    Half are distributed by area. The other half lie beside creases and boundary edges, if there
    are any, which is where holes, teeth and other small features are visible.
    """
    rng = np.random.default_rng(0)
    edges = aligned.edges
    left_normals = aligned.normals.take(edges[:, 2], axis=0)
    right_normals = aligned.normals.take(edges[:, 3], axis=0)
    bend_cosines = np.einsum("ij,ij->i", left_normals, right_normals)
    is_boundary = edges[:, 3] < 0
    creases = edges[(abs(bend_cosines) < _MAX_CREASE_COSINE) | is_boundary]
    crease_point_count = point_count // 2 if len(creases) else 0

    points, face_indices = sample_surface(aligned, point_count - crease_point_count, rng)
    if not crease_point_count:
        return points, face_indices
    crease_points, crease_faces = _sample_beside_edges(aligned, creases, crease_point_count, rng)
    return np.concatenate([points, crease_points]), np.concatenate([face_indices, crease_faces])


def _sample_beside_edges(
    aligned: TriangleMesh, edges: IntArray, point_count: int, rng: np.random.Generator
) -> tuple[FloatArray, IntArray]:
    """Return points distributed by length along `edges` and inset into a face, and those faces."""
    starts = aligned.vertices.take(edges[:, 0], axis=0)
    edge_vectors = aligned.vertices.take(edges[:, 1], axis=0) - starts
    lengths = np.sqrt(np.einsum("ij,ij->i", edge_vectors, edge_vectors))
    edge_indices = _sample_systematically(lengths, point_count)

    left_faces, right_faces = edges[edge_indices, 2], edges[edge_indices, 3]
    use_right_face = (rng.random(point_count) < 0.5) & (right_faces >= 0)
    face_indices = np.where(use_right_face, right_faces, left_faces)

    edge_points = starts[edge_indices] + rng.random((point_count, 1)) * edge_vectors[edge_indices]
    face_centres = aligned.vertices[aligned.faces[face_indices]].mean(axis=1)
    insets = face_centres - edge_points
    centre_distances = np.linalg.norm(insets, axis=1, keepdims=True)
    insets *= _CREASE_INSET / np.maximum(centre_distances, _CREASE_INSET)
    return edge_points + insets, face_indices


def _sample_systematically(weights: FloatArray, sample_count: int) -> IntArray:
    """Return (sample_count,) indices in proportion to `weights`.

    The samples are equally spaced in cumulative weight, so no large weight is missed at random.
    """
    cumulative_weights = np.cumsum(weights)
    quantiles = (np.arange(sample_count) + 0.5) / sample_count
    return np.asarray(cumulative_weights.searchsorted(quantiles * cumulative_weights[-1]))
