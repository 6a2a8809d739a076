"""External spur gears, with or without a hub.

The module follows from the tip diameter and the number of teeth. The depth, thickness and flank
angle of the teeth, in modules, tell a gear from a sprocket, a timing pulley, a spline or a knurl.
"""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import ComplexArray, FloatArray
from partsight.geometry.cross_sections import cut_mesh
from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.cylindrical_frames import CylindricalFrame
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_tables import (
    MILLIMETRES_PER_INCH,
    Tolerance,
    find_row,
    format_size,
)

_MODULE_TOLERANCE = Tolerance(relative=0.005)
_MIN_TOOTH_COUNT = 8
_MIN_RIM_FRACTION = 0.7  # of the tip radius
_MIN_FLANK_COSINE = 0.7  # between a flank's normal and the tangential direction
_MIN_FLANK_AREA_FRACTION = 0.01
_PITCH_TOLERANCE = 0.04  # relative variation of the pitch and tooth thickness
_MAX_TWIST = 0.015  # in pitches, over a quarter of the face width
_DEPTH_RANGE = (1.65, 2.7)  # in modules; 2.25 is standard
_MIN_FULL_DEPTH = 1.95  # the module of shallower teeth does not follow from the tip diameter
_THICKNESS_RANGE = (0.41, 0.57)  # of the pitch, at the pitch circle
_PRESSURE_ANGLE_RANGE = (np.radians(11), np.radians(29))
_FLANK_PROBE_HEIGHT = 0.4  # in modules above the pitch circle


class _Teeth(NamedTuple):
    """Where regularly spaced teeth cross a circle."""

    tooth_count: int
    thickness: float  # as a fraction of the pitch
    phase: complex  # unit phasor of the teeth's centres, with a period of one pitch


def measure_gear(shape: PartShape) -> Measurements | None:
    frame = shape.cylindrical_frame
    if frame is None or (face_range := _find_face_range(frame)) is None:
        return None
    start, end = face_range
    outline = _cut_outline(frame, (start + end) / 2)
    if outline is None:
        return None
    root_radius, tip_radius = float(abs(outline).min()), float(abs(outline).max())
    teeth = _measure_teeth(outline, (root_radius + tip_radius) / 2)
    if teeth is None:
        return None
    module = 2 * tip_radius / (teeth.tooth_count + 2)
    depth = (tip_radius - root_radius) / module
    if not _DEPTH_RANGE[0] < depth < _DEPTH_RANGE[1]:
        return None
    if not _has_gear_flanks(outline, tip_radius - module, module):
        return None

    # The teeth of a helical or bevel gear differ in a second cross-section.
    second_outline = _cut_outline(frame, (3 * start + end) / 4)
    if second_outline is None:
        return None
    second_teeth = _measure_teeth(second_outline, (root_radius + tip_radius) / 2)
    if (
        second_teeth is None
        or abs(np.angle(second_teeth.phase / teeth.phase)) > 2 * np.pi * _MAX_TWIST
        or abs(second_teeth.thickness - teeth.thickness) > _MAX_TWIST
    ):
        return None
    return Measurements(
        {"module": module, "face_width": end - start},
        {"teeth": teeth.tooth_count, "is_full_depth": depth > _MIN_FULL_DEPTH},
    )


def identify_gear(measurements: Measurements) -> Identification:
    lengths, properties = measurements
    row = None
    if properties["is_full_depth"]:
        row = find_row("gear_modules", _MODULE_TOLERANCE, module_mm=lengths["module"])
    module = row["module_mm"] if row else lengths["module"]
    system = row["system"] if row else None
    face_width = format_size([lengths["face_width"]], system)
    if system == "inch":
        size = (
            f"{MILLIMETRES_PER_INCH / module:.0f} DP, {properties['teeth']} teeth, {face_width} in"
        )
    else:
        size = f"module {module:.4g}, {properties['teeth']} teeth, {face_width}"
    return Identification(
        standard_type="spur_gear",
        designation=f"spur gear {size} wide",
        size_system=system,
        standard=row["standard"] if row else None,
        parameters={"module_mm": module, "teeth": properties["teeth"]},
        review_reason=None if row else "the teeth fit no standard module or diametral pitch",
    )


def _find_face_range(frame: CylindricalFrame) -> tuple[float, float] | None:
    """Return the axial range of the tooth flanks, or None if the rim has too few flanks."""
    is_flank = (abs(frame.normals[1]) > _MIN_FLANK_COSINE) & (
        frame.face_radii.max(axis=0) > _MIN_RIM_FRACTION * frame.radii.max()
    )
    if frame.mesh.areas[is_flank].sum() < _MIN_FLANK_AREA_FRACTION * frame.mesh.areas.sum():
        return None
    # Set screw holes and keyways in a hub do not reach the outermost flanks' root circle.
    outer_radii = frame.face_radii.max(axis=0)[is_flank]
    areas = frame.mesh.areas[is_flank]
    min_radius = np.quantile(outer_radii, 0.3, weights=areas, method="inverted_cdf")
    heights = frame.heights.take(frame.mesh.faces[is_flank][outer_radii >= min_radius])
    return float(heights.min()), float(heights.max())


def _cut_outline(frame: CylindricalFrame, height: float) -> ComplexArray | None:
    """Return the (N,) outer outline at `height`, counter-clockwise about its own centroid."""
    loops = cut_mesh(frame.mesh, frame.axis, height)
    if not loops:
        return None
    points = loops[0].points @ [1, 1j]
    points = points[::-1] if loops[0].is_hole else points
    next_points = np.roll(points, -1)
    areas = (points.conj() * next_points).imag
    return np.asarray(points - (points + next_points) @ areas / (3 * areas.sum()))


def _measure_teeth(outline: ComplexArray, radius: float) -> _Teeth | None:
    """Return the teeth of `outline` at `radius`, or None if they are too few or irregular."""
    heights = abs(outline) - radius
    next_heights = np.roll(heights, -1)
    (indices,) = ((heights > 0) != (next_heights > 0)).nonzero()
    tooth_count = len(indices) // 2
    if tooth_count < _MIN_TOOTH_COUNT:
        return None
    if heights[indices[0]] > 0:  # start with a rising flank
        indices = np.roll(indices, -1)
    fractions = heights[indices] / (heights[indices] - next_heights[indices])
    crossings = outline[indices] + fractions * (np.roll(outline, -1) - outline)[indices]
    angles = np.angle(np.roll(crossings, -1) / crossings).reshape(tooth_count, 2)
    fractions_of_pitch: FloatArray = angles * tooth_count / (2 * np.pi)
    if np.ptp(fractions_of_pitch, axis=0).max() > _PITCH_TOLERANCE:
        return None
    centres = np.angle(crossings[::2]) + angles[:, 0] / 2
    phase = complex(np.exp(1j * tooth_count * centres).mean())
    return _Teeth(tooth_count, float(fractions_of_pitch[:, 0].mean()), phase)


def _has_gear_flanks(outline: ComplexArray, pitch_radius: float, module: float) -> bool:
    """Return whether the teeth have a gear's thickness and pressure angle at the pitch circle."""
    probe_height = _FLANK_PROBE_HEIGHT * module
    lower = _measure_teeth(outline, pitch_radius)
    upper = _measure_teeth(outline, pitch_radius + probe_height)
    if lower is None or upper is None:
        return False
    flank_shift = (lower.thickness - upper.thickness) * np.pi * module / 2
    # An involute's pressure angle grows with the radius: convert it to that at the pitch circle.
    probe_ratio = 1 + probe_height / (2 * pitch_radius)
    probe_angle = np.arctan(probe_ratio * flank_shift / probe_height)
    pressure_angle = np.arccos(min(probe_ratio * np.cos(probe_angle), 1))
    return bool(
        _THICKNESS_RANGE[0] < lower.thickness < _THICKNESS_RANGE[1]
        and probe_angle > _PRESSURE_ANGLE_RANGE[0]
        and pressure_angle < _PRESSURE_ANGLE_RANGE[1]
    )


FAMILY = Family("spur_gears", ("spur_gear",), measure_gear, identify_gear)
