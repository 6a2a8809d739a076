"""Parallel keys with square or round ends, and Woodruff keys."""

import numpy as np

from partsight.geometry.cross_sections import Loop, fit_centre, fit_rounded_rectangle
from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.extrusions import Extrusion
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_tables import Row, Tolerance, find_row, find_rows, format_size

# Admits key stock that is 0.002 in oversize, but tells 8 mm from 5/16 in.
_TOLERANCE = Tolerance(relative=0.003, absolute_mm=0.055)
_WOODRUFF_HEIGHT_TOLERANCE = Tolerance(relative=0.08)  # flat-bottomed keys are lower
_ROUND_END_TOLERANCE = 0.05  # of the radius
_HEIGHT_RATIO_RANGE = (0.45, 1.01)  # of a parallel key's height to its width
_MIN_LENGTH_RATIO = 1.2  # of its length to its width
_MAX_SQUARE_END_RADIUS = 0.3  # of half the width
_MIN_ARC_DEPTH_FRACTION = 0.1  # of the height
_MIN_ARC_POINT_COUNT = 5
_ARC_TOLERANCE = 0.01  # of the radius
_SEGMENT_AREA_TOLERANCE = 0.07
_WOODRUFF_RATIO_RANGE = (0.25, 0.51)  # of its height to its diameter


def measure_key(shape: PartShape) -> Measurements | None:
    if shape.box_sides:
        length, width, height = shape.box_sides
        return _measure_parallel_key(width, height, length, "square ends")
    for extrusion in shape.extrusions:
        if len(extrusion.loops) != 1:
            continue
        if ends := _classify_round_ends(extrusion.outline):
            width, length = sorted(extrusion.outline.extents.tolist())
            return _measure_parallel_key(width, extrusion.length, length, ends)
        if woodruff_key := _measure_woodruff_key(extrusion):
            return woodruff_key
    return None


def identify_key(measurements: Measurements) -> Identification | None:
    lengths, properties = measurements
    variant = str(properties["variant"])
    if variant == "woodruff":
        return _identify_woodruff_key(**lengths)

    width, height, length = lengths["width"], lengths["height"], lengths["length"]
    row = find_row("parallel_keys", _TOLERANCE, width_mm=width, height_mm=height)
    is_listed_length = row is not None and (
        row["min_length_mm"] - _TOLERANCE.get_deviation(length)
        <= length
        <= row["max_length_mm"] + _TOLERANCE.get_deviation(length)
    )
    if variant == "square ends" and not is_listed_length:
        return None  # any other box is a bar or a block
    section = [row["width_mm"], row["height_mm"]] if row else [width, height]
    key = _build_key("parallel key", variant, section, length, row)
    if row and not is_listed_length:
        return key.mark_for_review(f"the length is outside the range of {row['standard']}")
    return key


def _measure_parallel_key(
    width: float, height: float, length: float, variant: str
) -> Measurements | None:
    min_ratio, max_ratio = _HEIGHT_RATIO_RANGE
    if not min_ratio < height / width < max_ratio or length < _MIN_LENGTH_RATIO * width:
        return None
    return Measurements({"width": width, "height": height, "length": length}, {"variant": variant})


def _classify_round_ends(outline: Loop) -> str | None:
    """Return the variant of a key whose plan view is `outline`, if it has a semicircular end."""
    long_axis = int(outline.extents.argmax())
    width = outline.extents.min()
    offsets = outline.points - outline.bounds.mean(axis=0)
    corner_radii = []
    for side in (1, -1):
        # Mirror one half, so that the two ends are fitted separately.
        is_in_half = side * offsets[:, long_axis] > 0
        first_index = int((is_in_half & ~np.roll(is_in_half, 1)).argmax())
        half = np.roll(offsets, -first_index, axis=0)[: is_in_half.sum()]
        mirrored_half = half[::-1] * np.where(np.arange(2) == long_axis, -1, 1)
        radius = fit_rounded_rectangle(Loop(np.concatenate([half, mirrored_half])))
        if radius is None or np.ptp(half[:, 1 - long_axis]) < (1 - _ARC_TOLERANCE) * width:
            return None
        corner_radii.append(2 * radius / width)
    smaller_radius, larger_radius = sorted(corner_radii)
    if smaller_radius > 1 - _ROUND_END_TOLERANCE:
        return "round ends"
    if larger_radius > 1 - _ROUND_END_TOLERANCE and smaller_radius < _MAX_SQUARE_END_RADIUS:
        return "one round end"
    return None


def _measure_woodruff_key(extrusion: Extrusion) -> Measurements | None:
    """Return the dimensions if the outline is a circular segment, whose tips may be cut off."""
    outline = extrusion.outline
    height = float(outline.extents.min())
    if len(outline.corners) < _MIN_ARC_POINT_COUNT or extrusion.length > height:
        return None
    # The longest side is the key's top. The corners that are not on it lie on the arc.
    top_index = int(np.hypot(*outline.sides.T).argmax())
    height_axis = int(outline.extents.argmin())
    depths = abs(outline.corners[:, height_axis] - outline.corners[top_index, height_axis])
    arc_points = outline.corners[depths > _MIN_ARC_DEPTH_FRACTION * height]
    if len(arc_points) < _MIN_ARC_POINT_COUNT:
        return None
    distances = np.hypot(*(arc_points - fit_centre(arc_points)).T)
    radius = float(distances.max())
    min_ratio, max_ratio = _WOODRUFF_RATIO_RANGE
    if (
        np.ptp(distances) > _ARC_TOLERANCE * radius
        or not min_ratio < height / radius / 2 < max_ratio
    ):
        return None

    half_angle = np.arccos(1 - height / radius)
    segment_area = radius**2 * (half_angle - np.sin(2 * half_angle) / 2)
    if abs(outline.area / segment_area - 1) > _SEGMENT_AREA_TOLERANCE:
        return None
    lengths = {"width": extrusion.length, "height": height, "diameter": 2 * radius}
    return Measurements(lengths, {"variant": "woodruff"})


def _identify_woodruff_key(width: float, height: float, diameter: float) -> Identification | None:
    for row in find_rows("woodruff_keys", _TOLERANCE, diameter_mm=diameter, width_mm=width):
        if _WOODRUFF_HEIGHT_TOLERANCE.accepts(height, row["height_mm"]):
            section = [row["width_mm"], row["height_mm"]]
            return _build_key("Woodruff key", "woodruff", section, row["diameter_mm"], row)
    return _build_key("Woodruff key", "woodruff", [width, height], diameter, None)


def _build_key(
    name: str, variant: str, section_mm: list[float], length_mm: float, row: Row | None
) -> Identification:
    system = row["system"] if row else None
    size = format_size([*section_mm, length_mm], system)
    return Identification(
        standard_type="key",
        designation=f"{name} {size} in" if system == "inch" else f"{name} {size}",
        size_system=system,
        standard=row["standard"] if row else None,
        nominal_length_mm=round(length_mm, 3),
        parameters={"section": format_size(section_mm, system), "variant": variant},
        review_reason=None if row else "the cross-section fits no standard size",
    )


FAMILY = Family("keys", ("key",), measure_key, identify_key)
