"""Test whether points on the true surface of one part lie on the exact surfaces of another."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.geometry.exact import ExactGeometry
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.transforms import PlaneConstraints, SimilarityTransform

_MAX_NORMAL_ANGLE = 2e-3  # radians
_MAX_RETRIED_FRACTION = 0.5  # if more samples miss their expected surface, the parts differ


class SurfaceSamples(NamedTuple):
    """Points on the true surface of a source part, each with a surface of the target part."""

    points: FloatArray  # (P, 3)
    normals: FloatArray  # (P, 3); zero if unknown
    target_surfaces: IntArray  # (P,) the surface on which each point is expected to lie


def sample_true_surface(
    mesh: TriangleMesh, exact: ExactGeometry | None, target_surfaces: IntArray, max_count: int
) -> SurfaceSamples:
    """Return up to `max_count` samples for each surface. `target_surfaces` is (F,), or -1.

    The samples of a B-rep are inside its faces, and those of a mesh are its vertices.
    """
    faces = np.flatnonzero(target_surfaces >= 0)
    if exact:
        faces = faces[_select_evenly(exact.triangle_surfaces[faces], max_count)]
        samples = exact.project_points(mesh.face_centres[faces], exact.triangle_surfaces[faces])
        return SurfaceSamples(*samples, target_surfaces[faces])

    vertex_count = len(mesh.vertices)
    pair_ids = np.unique(
        target_surfaces[faces, None].astype(int) * vertex_count + mesh.faces[faces]
    )
    surfaces, vertex_indices = np.divmod(pair_ids, vertex_count)
    indices = _select_evenly(surfaces, max_count)
    points = mesh.vertices[vertex_indices[indices]]
    return SurfaceSamples(points, np.zeros_like(points), surfaces[indices])


def build_surface_constraints(
    samples: SurfaceSamples, target: ExactGeometry, transform: SimilarityTransform
) -> PlaneConstraints:
    """Return constraints that put each sample on the nearest tangent plane of its surface."""
    nearest = target.project_points(transform.apply(samples.points), samples.target_surfaces)
    return PlaneConstraints(samples.points, *nearest)


def find_outlying_samples(
    samples: SurfaceSamples,
    target_mesh: TriangleMesh,
    target: ExactGeometry,
    transform: SimilarityTransform,
    tolerance: float,
    max_mesh_distance: float,
) -> BoolArray:
    """Return a (P,) mask of the samples that lie on no surface of `target`, or cross it.

    Beside an edge, the expected surface may be the wrong one. A sample that misses it is therefore
    tested on each face whose triangles' bounding box is within `max_mesh_distance`.
    """
    points = transform.apply(samples.points)
    normals = samples.normals @ transform.rotation.T

    def is_off_surface(indices: IntArray, surfaces: IntArray) -> BoolArray:
        nearest = target.project_points(points[indices], surfaces)
        distances = np.linalg.norm(nearest.points - points[indices], axis=1)
        sines = np.linalg.norm(np.cross(nearest.normals, normals[indices]), axis=1)
        return np.asarray(~((distances <= tolerance) & (sines <= _MAX_NORMAL_ANGLE)))

    is_outlier = is_off_surface(np.arange(len(points)), samples.target_surfaces)
    if not 0 < is_outlier.mean() <= _MAX_RETRIED_FRACTION:
        return is_outlier
    min_corners, max_corners = _compute_surface_boxes(target_mesh, target)
    for index in np.flatnonzero(is_outlier):
        gaps = np.maximum(min_corners - points[index], points[index] - max_corners).max(axis=1)
        surfaces = np.flatnonzero(gaps <= max_mesh_distance)
        is_outlier[index] = is_off_surface(np.full(len(surfaces), index), surfaces).all()
    return is_outlier


def _compute_surface_boxes(
    mesh: TriangleMesh, exact: ExactGeometry
) -> tuple[FloatArray, FloatArray]:
    """Return the (n_surfaces, 3) minimum and maximum coordinates of each surface's triangles."""
    triangles = mesh.vertices[mesh.faces]
    min_corners = np.full((len(exact.surface_types), 3), np.inf)
    max_corners = -min_corners
    np.minimum.at(min_corners, exact.triangle_surfaces, triangles.min(axis=1))
    np.maximum.at(max_corners, exact.triangle_surfaces, triangles.max(axis=1))
    return min_corners, max_corners


def _select_evenly(labels: IntArray, max_count: int) -> IntArray:
    """Return the indices of up to `max_count` evenly spaced elements with each label."""
    order = np.argsort(labels, kind="stable")
    _, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    ranks = np.arange(len(labels)) - starts.repeat(counts)
    return order[ranks * max_count % counts.repeat(counts) < max_count]
