"""How far a sphere or a torus rises above its highest vertex."""

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.geometry.facets import MAX_SMOOTH_ANGLE
from partsight.geometry.primitives import SegmentedMesh
from partsight.geometry.revolution_axes import Axis

_MAX_AXIS_COUNT = 2  # the largest, around which a torus is tried
_MIN_SPARE_POINT_COUNT = 2  # distinct points, beyond those that any sphere or circle would fit


def measure_dome_height(
    segmented: SegmentedMesh, vertex: int, direction: FloatArray, axes: list[Axis]
) -> float:
    """Return how far the surface near `vertex` exceeds it along the unit `direction`.

    That is 0 unless the nearby vertices lie on a sphere, or on a torus around one of `axes`.
    """
    mesh = segmented.mesh
    faces = np.flatnonzero(mesh.faces.ravel() == vertex) // 3
    is_smooth = (mesh.normals[faces] @ direction > np.cos(MAX_SMOOTH_ANGLE)).all()
    if not is_smooth or not len(faces) or (segmented.face_planes[faces] >= 0).any():
        return 0.0
    is_near = np.zeros(len(mesh.vertices), bool)
    is_near[mesh.faces[faces]] = True
    first_ring = mesh.vertices[is_near]
    is_near[mesh.faces[is_near[mesh.faces].any(axis=1)]] = True

    top = mesh.vertices[vertex]
    for points in (mesh.vertices[is_near], first_ring):
        for reach in _list_reaches(points, direction, axes, segmented.tolerance):
            # No facet can conceal more than this, so a larger value is of a truncated surface.
            max_height = np.ptp(first_ring @ direction)
            if 0 < (height := reach - top @ direction) < max_height:
                return float(height)
    return 0.0


def _list_reaches(
    points: FloatArray, direction: FloatArray, axes: list[Axis], tolerance: float
) -> list[float]:
    """Return the maximum along `direction` of each sphere or torus that `points` lie on."""
    if sphere := _fit_sphere(points, tolerance):
        centre, radius = sphere
        return [float(centre @ direction + radius)]
    reaches = []
    for axis in axes[:_MAX_AXIS_COUNT]:
        radii, _, positions = axis.locate_points(points)
        if circle := _fit_sphere(np.column_stack([radii, positions]), tolerance):
            (major_radius, position), minor_radius = circle
            sine = np.linalg.norm(axis.frame[:2] @ direction)
            reaches.append(
                axis.compute_point(position) @ direction + major_radius * sine + minor_radius
            )
    return reaches


def _fit_sphere(points: FloatArray, tolerance: float) -> tuple[FloatArray, float] | None:
    """Return the centre and radius of the circle or sphere through (n, 2) or (n, 3) `points`."""
    mean = points.mean(axis=0)
    offsets = points - mean
    is_repeat = np.triu(abs(offsets[:, None] - offsets).max(axis=2) < 4 * tolerance, 1).any(axis=0)
    if (~is_repeat).sum() < points.shape[1] + 1 + _MIN_SPARE_POINT_COUNT:
        return None
    coefficients = np.column_stack([2 * offsets, np.ones(len(points))])
    centre = np.linalg.lstsq(coefficients, np.vecdot(offsets, offsets))[0][:-1]
    distances = np.linalg.norm(offsets - centre, axis=1)
    return (mean + centre, float(distances.mean())) if np.ptp(distances) < tolerance else None
