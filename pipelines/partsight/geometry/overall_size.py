"""A part's own axes, and the extents of its true surfaces along them."""

from itertools import combinations

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.geometry.domes import measure_dome_height
from partsight.geometry.primitives import SegmentedMesh, split_offsets
from partsight.geometry.revolution_axes import Axis

MAX_ALIGNMENT_ANGLE = np.radians(0.2)  # from parallel or perpendicular
_MAX_DIRECTION_COUNT = 8
_MIN_DIRECTION_AREA_FRACTION = 0.001  # of the mesh's area
_MIN_FRAME_AREA_FRACTION = 0.15  # for three directions; less leaves a freeform part as aligned
_MIN_TIED_AREA_RATIO = 0.97  # tessellations differ by this much in area


def fit_frame(segmented: SegmentedMesh) -> FloatArray:
    """Return (3, 3) orthonormal rows: the axes that most planes and cones are aligned with.

    Among equally good frames the smallest box wins. Whatever the primitives leave open is taken
    from the coordinate axes.
    """
    directions, areas = _find_main_directions(segmented)
    if areas[:3].sum() < _MIN_FRAME_AREA_FRACTION * segmented.mesh.areas.sum():
        return np.eye(3)
    frames = [
        _build_frame(first, second)
        for first, second in combinations(directions, 2)
        if abs(first @ second) < MAX_ALIGNMENT_ANGLE
    ]
    frames.append(_build_frame(directions[0], np.eye(3)[abs(directions[0]).argmin()]))
    is_aligned = abs(np.array(frames) @ directions.T).max(axis=1) > np.cos(MAX_ALIGNMENT_ANGLE)
    aligned_areas = is_aligned @ areas
    # The last frame has an arbitrary roll, so it must be strictly better.
    if aligned_areas.argmax() < len(frames) - 1:
        aligned_areas[-1] = 0
    (best_indices,) = np.nonzero(aligned_areas >= _MIN_TIED_AREA_RATIO * aligned_areas.max())
    coordinates = np.ascontiguousarray(segmented.mesh.vertices.T)
    volumes = np.array([np.ptp(frames[i] @ coordinates, axis=1).prod() for i in best_indices])
    # The first of several equal frames comes from the largest surfaces, so it is the most precise.
    return np.asarray(frames[best_indices[np.argmax(volumes <= 1.001 * volumes.min())]])


def measure_bounds(segmented: SegmentedMesh, frame: FloatArray, axes: list[Axis]) -> FloatArray:
    """Return the (2, 3) lower and upper bounds of the true surfaces along the rows of `frame`."""
    reaches = [_measure_reach(segmented, direction, axes) for direction in (*-frame, *frame)]
    return np.asarray(np.reshape(reaches, (2, 3)) * [[-1], [1]])


def _find_main_directions(segmented: SegmentedMesh) -> tuple[FloatArray, FloatArray]:
    """Return the (n, 3) plane normals and cone axes with the most area, and their (n,) areas."""
    vectors = np.vstack([segmented.planes.normals, segmented.cones.axes])
    areas = np.append(segmented.planes.areas, segmented.cones.areas)
    min_area = _MIN_DIRECTION_AREA_FRACTION * segmented.mesh.areas.sum()
    directions, direction_areas = [], []
    for _ in range(3 * _MAX_DIRECTION_COUNT):
        if not areas.any():
            break
        cosines = vectors @ vectors[areas.argmax()]
        is_parallel = abs(cosines) > np.cos(MAX_ALIGNMENT_ANGLE)
        if (area := areas[is_parallel].sum()) > min_area:
            # The direction of a small surface is much less precise.
            mean = (is_parallel * np.sign(cosines) * areas**2) @ vectors
            directions.append(mean / np.linalg.norm(mean))
            direction_areas.append(area)
        areas[is_parallel] = 0
    order = np.argsort(direction_areas)[::-1][:_MAX_DIRECTION_COUNT]
    return np.reshape(directions, (-1, 3))[order], np.array(direction_areas)[order]


def _build_frame(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return (3, 3) orthonormal rows that start with the unit `first`, and then follow `second`."""
    second = second - (second @ first) * first
    second /= np.linalg.norm(second)
    return np.array([first, second, np.cross(first, second)])


def _measure_reach(segmented: SegmentedMesh, direction: FloatArray, axes: list[Axis]) -> float:
    """Return the maximum of the true surfaces along the unit `direction`."""
    heights = segmented.mesh.vertices @ direction
    top_vertex = int(heights.argmax())
    reach = heights[top_vertex] + measure_dome_height(segmented, top_vertex, direction, axes)

    cones = segmented.cones
    sines = np.sqrt(np.maximum(1 - (cones.axes @ direction) ** 2, 0))
    cone_reaches = cones.centres @ direction + cones.max_radii * sines
    cone_reaches += cones.half_lengths * abs(cones.axes @ direction)
    is_candidate = cones.is_convex & (sines > MAX_ALIGNMENT_ANGLE) & (cone_reaches > reach)
    if not is_candidate.any():
        return float(reach)

    # A cone reaches farthest on the ruling that faces `direction`: find the edges that cross it.
    faces = np.flatnonzero(np.append(is_candidate, False)[segmented.face_cones])
    indices = segmented.face_cones[faces]
    tangents = np.cross(cones.axes, direction)[indices, None]
    starts = segmented.get_corners(faces) - cones.centres[indices, None]
    ends = starts[:, [1, 2, 0]]
    start_sides, end_sides = np.vecdot(starts, tangents), np.vecdot(ends, tangents)
    # Where a flat cuts the cone, as on a chamfered hexagon, the true edge stays in that plane.
    neighbours = segmented.neighbours[faces]
    is_cut = segmented.mesh.normals[neighbours] @ direction > np.cos(MAX_ALIGNMENT_ANGLE)
    is_cut &= segmented.face_planes[neighbours] >= 0
    is_crossing = (start_sides * end_sides < 0) & ~is_cut
    fractions = start_sides[is_crossing] / (start_sides - end_sides)[is_crossing]
    offsets = starts[is_crossing] + fractions[:, None] * (ends - starts)[is_crossing]
    indices = indices[is_crossing.nonzero()[0]]
    positions, radials = split_offsets(offsets, cones.axes[indices])
    radii = cones.radii[indices] + cones.slopes[indices] * positions
    centres = cones.centres[indices] + positions[:, None] * cones.axes[indices]
    reaches = centres @ direction + radii * sines[indices]
    return float(reaches[radials @ direction > 0].max(initial=reach))
