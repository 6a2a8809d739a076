"""A part's outline about its central axis: a circle, a hexagon or a square."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray
from partsight.geometry.overall_size import MAX_ALIGNMENT_ANGLE
from partsight.geometry.primitives import SegmentedMesh
from partsight.geometry.revolution_axes import MIN_PARALLEL_COSINE, Axis, measure_arc

_MAX_AXIS_COUNT = 4
_RELATIVE_TOLERANCE = 1e-3  # of a radius
_MIN_ENVELOPE_ARC = np.radians(170)  # what two flats leave of a shaft
# A cylinder with tabs or lugs still makes a part round if it has this arc, and these fractions of
# the part's smaller and larger extent across the axis.
_MIN_CYLINDER_ARC = np.radians(185)
_MIN_CYLINDER_EXTENTS = [0.8, 0.4]

_MAX_ENVELOPE_RATIO = 1.02  # of the part's extents to the polygon's
_MIN_FLAT_WIDTH = 0.3  # of the polygon's side; rounded corners take the rest
_MIN_FLAT_AREA_RATIO = 0.4  # to the largest side; the tips of an I-beam's flanges are no flat
_MIN_SQUARE_LENGTH = 0.22  # of its side; a thinner square is a plate


class RoundOutline(NamedTuple):
    axis: Axis
    diameter: float
    is_complete: bool  # whether it is the part's envelope all round


class PolygonalOutline(NamedTuple):
    axis: Axis
    across_flats: float


def find_round_outline(
    segmented: SegmentedMesh, axes: list[Axis], frame: FloatArray
) -> RoundOutline | None:
    """Return the circle that bounds the part, seen along one of `axes` or of the rows of `frame`.

    The tips of a gear or a thread count as a circle.
    """
    mesh = segmented.mesh
    for axis in [*_select_widest_axes(segmented, axes), *_build_frame_axes(mesh.centroid, frame)]:
        radii, angles, _ = axis.locate_points(mesh.vertices)
        is_outermost = radii > radii.max() * (1 - _RELATIVE_TOLERANCE)
        arc = measure_arc(angles[is_outermost])
        if arc > _MIN_ENVELOPE_ARC:
            radius = np.median(radii[radii > radii.max() - 4 * segmented.tolerance])
            return RoundOutline(axis, 2 * float(radius), is_complete=arc > 2 * np.pi - 1e-6)
    return None


def find_main_cylinder(
    segmented: SegmentedMesh, axes: list[Axis], frame: FloatArray, extents: FloatArray
) -> RoundOutline | None:
    """Return the cylinder that bounds the part apart from tabs or lugs.

    `extents` are the part's, along the rows of `frame`.
    """
    cones = segmented.cones
    for axis in _select_widest_axes(segmented, axes):
        cosines = abs(frame @ axis.direction)
        is_cylinder = cones.is_convex & (cones.slopes == 0)
        indices = axis.cone_indices[is_cylinder[axis.cone_indices]]
        if cosines.max() < MIN_PARALLEL_COSINE or not len(indices):
            continue
        radius = cones.radii[indices].max()
        indices = indices[cones.radii[indices] > radius * (1 - _RELATIVE_TOLERANCE)]
        angles = axis.locate_points(segmented.get_corners(segmented.get_cone_faces(indices))).angles
        min_diameters = np.sort(np.delete(extents, cosines.argmax())) * _MIN_CYLINDER_EXTENTS
        if 2 * radius > min_diameters.max() and measure_arc(angles) > _MIN_CYLINDER_ARC:
            return RoundOutline(axis, 2 * float(radius), is_complete=False)
    return None


def find_polygonal_outline(
    segmented: SegmentedMesh, frame: FloatArray, bounds: FloatArray
) -> PolygonalOutline | None:
    """Return the hexagon or square that bounds the part, seen along a row of `frame`.

    `bounds` are the (2, 3) lower and upper bounds of the part along those rows.
    """
    extents = bounds[1] - bounds[0]
    for index, axis in enumerate(_build_frame_axes(bounds.mean(axis=0) @ frame, frame)):
        across_flats = measure_across_flats(segmented, axis)
        smaller, larger = np.sort(np.delete(extents, index))
        across_corners = across_flats / np.cos(np.pi / 6)
        is_envelope = max(smaller / across_flats, larger / across_corners) < _MAX_ENVELOPE_RATIO
        if is_envelope and extents[index] > _MIN_SQUARE_LENGTH * across_flats:
            return PolygonalOutline(axis, across_flats)
    return None


def measure_across_flats(segmented: SegmentedMesh, axis: Axis) -> float:
    """Return the width of the largest hexagon or square on `axis`, else of a socket, else NaN."""
    planes = segmented.planes
    (indices,) = np.nonzero(abs(planes.normals @ axis.direction) < MAX_ALIGNMENT_ANGLE)
    # Negative for the walls of a socket.
    offsets = np.vecdot(planes.centres[indices] - axis.origin, planes.normals[indices])
    order = np.lexsort([-abs(offsets), offsets < 0])
    indices, offsets = indices[order], offsets[order]
    tolerances = _RELATIVE_TOLERANCE * abs(offsets[1:]) + segmented.tolerance
    group_starts = np.flatnonzero(abs(np.diff(offsets)) > tolerances) + 1
    for start, end in zip([0, *group_starts], [*group_starts, len(indices)], strict=True):
        if end - start >= 4:
            is_member = np.zeros(len(planes.areas) + 1, bool)
            is_member[indices[start:end]] = True
            apothem = abs(np.average(offsets[start:end], weights=planes.areas[indices[start:end]]))
            if _is_regular_polygon(segmented, axis, is_member, apothem):
                return 2 * float(apothem)
    return np.nan


def _select_widest_axes(segmented: SegmentedMesh, axes: list[Axis]) -> list[Axis]:
    max_radii = segmented.cones.max_radii
    return sorted(axes, key=lambda axis: -max_radii[axis.cone_indices].max())[:_MAX_AXIS_COUNT]


def _build_frame_axes(origin: FloatArray, frame: FloatArray) -> list[Axis]:
    """Return the three axes through `origin` along the rows of `frame`."""
    return [Axis(origin, direction, np.empty(0, int)) for direction in frame]


def _is_regular_polygon(
    segmented: SegmentedMesh, axis: Axis, is_member: BoolArray, apothem: float
) -> bool:
    """Return whether planes at the distance `apothem` from `axis` form a hexagon or a square.

    `is_member` selects the planes, and has a last entry of False for the faces on none.
    """
    faces = np.flatnonzero(is_member[segmented.face_planes])
    normals = segmented.planes.normals[segmented.face_planes[faces]] @ axis.frame[:2].T @ [1, 1j]
    corners = (segmented.get_corners(faces) - axis.origin) @ axis.frame[:2].T @ [1, 1j]
    lateral_offsets = (corners / normals[:, None]).imag
    turns = np.angle(normals / normals[0]) / (2 * np.pi)
    for side_count in (6, 4):
        sides = np.rint(turns * side_count).astype(int)
        if 2 * np.pi * abs(turns - sides / side_count).max() > 2 * MAX_ALIGNMENT_ANGLE:
            continue
        reaches = np.full((side_count, 2), -np.inf)
        face_reaches = np.stack([-lateral_offsets, lateral_offsets], axis=1).max(axis=2)
        np.maximum.at(reaches, sides % side_count, face_reaches)
        half_side = apothem * np.tan(np.pi / side_count)
        # Sides may stop short of rounded corners, but do not continue past them.
        is_closed = _MIN_FLAT_WIDTH * half_side < reaches.min() <= reaches.max() < 1.02 * half_side
        areas = np.bincount(sides % side_count, segmented.mesh.areas[faces])
        if is_closed and areas.min() > _MIN_FLAT_AREA_RATIO * areas.max():
            return True
    return False
