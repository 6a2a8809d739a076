"""Recognize holes among the cylindrical and conical faces of B-rep solids."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.readers.brep import Face

type Interval = tuple[float, float]

# In radians. A bore with a keyway spans more than this, and a rounded corner spans less.
_MIN_BORE_ANGLE = np.radians(265)
_MAX_DRAFT_SINE = np.sin(np.radians(10))  # a moulded hole has a draft angle
_RELATIVE_RADIUS_TOLERANCE = 0.05

# An arbitrary direction that real axes are unlikely to be perpendicular to.
_AXIS_SIGN_REFERENCE = [0.9, 0.37, 0.21]
_AXIS_DIRECTION_STEP = 1e-3
# Keeps round coordinates, which are common in designs, away from the quantization boundaries.
_QUANTIZATION_OFFSET = 0.37


class RevolvedFace(NamedTuple):
    """A cylindrical or conical face, described relative to its axis in the solid's unit."""

    axis_key: tuple[float, ...]  # quantized Plücker coordinates, equal for coaxial faces
    origin: FloatArray  # (3,) the point of the axis at the axial position 0
    axis: FloatArray  # (3,) unit vector
    is_concave: bool
    radius: float  # at the midpoint; NaN for a steep cone, such as a chamfer or a drill point
    axial_start: float
    axial_end: float
    angle: float  # the span around the axis, in radians


def measure_revolved_face(face: Face, tolerance: float) -> RevolvedFace:
    """Return the axis, radius and spans of a cylinder or cone face. `tolerance` is a length."""
    primitive = face.surface.Cylinder() if face.surface_type == "cylinder" else face.surface.Cone()
    origin = np.array(primitive.Location().Coord())
    axis = np.array(primitive.Axis().Direction().Coord())
    axis *= np.sign(axis @ _AXIS_SIGN_REFERENCE)  # gives antiparallel axes the same direction

    radial_vector = np.cross(axis, np.cross(face.midpoint - origin, axis))
    if abs(face.normal @ axis) < _MAX_DRAFT_SINE:
        radius = float(np.linalg.norm(radial_vector)) + tolerance  # never zero: it is a divisor
    else:
        radius = np.nan
    axial_positions = face.boundary_points @ axis
    return RevolvedFace(
        axis_key=tuple(_quantize_axes(origin, axis, tolerance).tolist()),
        origin=origin - (origin @ axis) * axis,
        axis=axis,
        is_concave=bool(face.normal @ radial_vector < 0),
        radius=radius,
        axial_start=axial_positions.min(),
        axial_end=axial_positions.max(),
        angle=face.surface.LastUParameter() - face.surface.FirstUParameter(),
    )


def find_hole_ends(faces: list[RevolvedFace], tolerance: float) -> FloatArray:
    """Return the (n_holes, 2, 3) ends of the axes of one solid's holes. `tolerance` is a length.

    A hole is a contiguous sequence of concave, coaxial faces that includes a bore. A bore with its
    counterbore is therefore one hole.
    """
    faces_by_axis: dict[tuple[float, ...], list[RevolvedFace]] = {}
    for face in faces:
        faces_by_axis.setdefault(face.axis_key, []).append(face)
    hole_ends = []
    for coaxial_faces in faces_by_axis.values():
        concave_faces = [face for face in coaxial_faces if face.is_concave]
        intervals = [(face.axial_start, face.axial_end) for face in concave_faces]
        for start, end in _merge_intervals(intervals, tolerance):
            sequence = [face for face in concave_faces if start <= face.axial_start <= end]
            if any(_is_bore(face, coaxial_faces, tolerance) for face in sequence):
                hole_ends.append(sequence[0].origin + np.outer([start, end], sequence[0].axis))
    return np.reshape(hole_ends, (-1, 2, 3))


def count_holes(hole_ends: FloatArray, tolerance: float) -> int:
    """Return the number of holes, given the (n, 2, 3) results of `find_hole_ends` for all solids.

    Coaxial holes that overlap or touch are one, as those of a bearing's rings and shields are.
    """
    axes = hole_ends[:, 1] - hole_ends[:, 0]
    axes *= (np.sign(axes @ _AXIS_SIGN_REFERENCE) / np.linalg.norm(axes, axis=1))[:, None]
    axis_keys = _quantize_axes(hole_ends[:, 0], axes, tolerance)
    intervals = np.sort(np.vecdot(hole_ends, axes[:, None]), axis=1)
    intervals_by_axis: dict[tuple[float, ...], list[Interval]] = {}
    for axis_key, (start, end) in zip(axis_keys.tolist(), intervals.tolist(), strict=True):
        intervals_by_axis.setdefault(tuple(axis_key), []).append((start, end))
    return sum(len(_merge_intervals(group, tolerance)) for group in intervals_by_axis.values())


def _quantize_axes(origins: FloatArray, axes: FloatArray, tolerance: float) -> FloatArray:
    """Return the (..., 6) quantized Plücker coordinates of the lines through (..., 3) `origins`."""
    scaled_moments = np.cross(origins, axes) / (10 * tolerance)
    coordinates = np.concatenate([axes / _AXIS_DIRECTION_STEP, scaled_moments], axis=-1)
    return np.asarray(np.floor(coordinates + _QUANTIZATION_OFFSET))


def _merge_intervals(intervals: list[Interval], tolerance: float) -> list[Interval]:
    """Return the union of `intervals` in ascending order, with gaps below `tolerance` closed."""
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if merged and start < merged[-1][1] + tolerance:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def _is_bore(face: RevolvedFace, coaxial_faces: list[RevolvedFace], tolerance: float) -> bool:
    """Return whether `face` and the faces of equal radius enclose the axis, with no boss inside.

    Exporters often split one cylinder into several faces, so their angles are summed.
    """
    overlapping_faces = [
        other for other in coaxial_faces if _compute_axial_overlap(face, other) > tolerance
    ]
    total_angle = sum(
        other.angle
        for other in overlapping_faces
        if abs(other.radius / face.radius - 1) < _RELATIVE_RADIUS_TOLERANCE
    )
    surrounds_boss = any(
        not other.is_concave and other.radius < face.radius for other in overlapping_faces
    )
    return total_angle > _MIN_BORE_ANGLE and not surrounds_boss


def _compute_axial_overlap(first: RevolvedFace, second: RevolvedFace) -> float:
    """Return the length that both faces span along the axis; negative if they are disjoint."""
    return min(first.axial_end, second.axial_end) - max(first.axial_start, second.axial_start)
