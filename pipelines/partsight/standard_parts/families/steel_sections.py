"""Open sections: I-beams, channels, tees and angles, with parallel or tapered flanges.

An outline is measured in a canonical orientation: the web is along y, and a flange is at y = 0.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.geometry.cross_sections import Loop, intersect_line
from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_tables import Tolerance, find_row, find_rows
from partsight.standard_parts.stock import STOCK_TOLERANCE, identify_stock

_MAX_FILL_FRACTION = 0.62  # of the bounding box
_BORDER_TOLERANCE = 0.002  # of the smaller extent
_MIN_BORDER_FRACTION = 0.55  # of a side of the bounding box that the back of a leg covers
_MAX_THICKNESS_FRACTION = 0.26  # of the extent across the web or flange
_SYMMETRY_TOLERANCE = 0.05  # of a thickness
_PERIMETER_TOLERANCE = 0.01
_AREA_RATIO_RANGE = (0.9, 1.2)  # of the section to its sharp-cornered, parallel equivalent
_MIN_ROLLED_PERIMETER_LOSS = 0.005  # the fraction by which radii shorten the outline
# Standards define the thickness of a tapered flange at different points.
_THICKNESS_TOLERANCE = Tolerance(relative=0.07)


class _Layout(NamedTuple):
    flange_count: int
    is_web_centred: bool


_LAYOUTS = {
    "angle": _Layout(1, False),
    "channel": _Layout(2, False),
    "tee": _Layout(1, True),
    "i_beam": _Layout(2, True),
}
# By which sides of the bounding box a leg runs along: left, bottom, right, top.
_KINDS_BY_BORDERS: dict[tuple[bool, ...], str] = {
    (True, True, False, False): "angle",
    (True, True, False, True): "channel",
    (False, True, False, False): "tee",
    (False, True, False, True): "i_beam",
}


def measure_section(shape: PartShape) -> Measurements | None:
    for extrusion in shape.extrusions:
        outline = extrusion.outline
        if len(extrusion.loops) != 1 or outline.area > _MAX_FILL_FRACTION * outline.extents.prod():
            continue
        if (oriented := _orient_outline(outline)) and (section := _measure_outline(*oriented)):
            return section._replace(lengths={**section.lengths, "length": extrusion.length})
    return None


def identify_section(measurements: Measurements) -> Identification | None:
    lengths, properties = measurements
    height, width = lengths["height"], lengths["width"]
    web, flange = lengths["web"], lengths["flange"]
    standard_type = str(properties["kind"])
    if standard_type == "angle":
        width, height = sorted([width, height])
        is_equal = STOCK_TOLERANCE.accepts(height, width)
        standard_type = "equal_angle" if is_equal else "unequal_angle"
        if is_equal:
            row = find_row("equal_angles", STOCK_TOLERANCE, height_mm=height, web_mm=web)
        else:
            row = find_row(
                "unequal_angles", STOCK_TOLERANCE, height_mm=height, width_mm=width, web_mm=web
            )
        if row:
            height, web = row["height_mm"], row["web_mm"]
            width = row.get("width_mm", height)
        section = [height, width, web]
    else:
        rows = find_rows(f"{standard_type}s", height_mm=height, width_mm=width)
        fitting_rows = (
            row
            for row in rows
            if _THICKNESS_TOLERANCE.accepts(web, row["web_mm"])
            and _THICKNESS_TOLERANCE.accepts(flange, row["flange_mm"])
        )
        row = next(fitting_rows, None)
        section = [height, width, web, flange]
    is_rolled = bool(properties["has_radii"])
    return identify_stock(standard_type, section, lengths["length"], row, is_distinctive=is_rolled)


def _orient_outline(outline: Loop) -> tuple[str, Loop] | None:
    """Return the kind of section, and the outline in its canonical orientation from the origin."""
    for axis_order, signs in product([[0, 1], [1, 0]], product([1, -1], repeat=2)):
        points = outline.points[:, axis_order] * signs
        points -= points.min(axis=0)
        if kind := _KINDS_BY_BORDERS.get(_find_covered_borders(points)):
            return kind, Loop(points)
    return None


def _find_covered_borders(points: FloatArray) -> tuple[bool, ...]:
    """Return whether the (N, 2) polygon covers its bounding box's left, bottom, right and top."""
    extents = points.max(axis=0)
    is_on_border = np.hstack([points, extents - points]) < _BORDER_TOLERANCE * extents.min()
    is_side_on_border = is_on_border & np.roll(is_on_border, -1, axis=0)
    side_lengths = np.hypot(*(np.roll(points, -1, axis=0) - points).T)
    border_lengths = extents[[1, 0, 1, 0]]
    return tuple(
        (side_lengths @ is_side_on_border > _MIN_BORDER_FRACTION * border_lengths).tolist()
    )


def _measure_outline(kind: str, outline: Loop) -> Measurements | None:
    """Return the dimensions of a canonically oriented `outline`, or None if it has other detail."""
    flange_count, is_web_centred = _LAYOUTS[kind]
    width, height = outline.extents.tolist()
    web_crossings = intersect_line(outline.points, 1, height / 2)
    flange_positions = [width / 4, 3 * width / 4] if is_web_centred else [width / 2]
    flange_crossings = [intersect_line(outline.points, 0, x) for x in flange_positions]
    if len(web_crossings) != 2 or any(len(row) != 2 * flange_count for row in flange_crossings):
        return None

    web = float(web_crossings[1] - web_crossings[0])
    flanges = np.diff(np.reshape(flange_crossings, (-1, 2)))
    flange = float(flanges.mean())
    web_offset = web_crossings.mean() - (width if is_web_centred else web) / 2
    is_symmetric = (
        abs(web_offset) < _SYMMETRY_TOLERANCE * web
        and np.ptp(flanges) < _SYMMETRY_TOLERANCE * flange
        and (kind != "angle" or abs(web - flange) < _SYMMETRY_TOLERANCE * flange)
    )
    if not is_symmetric or max(web / width, flange / height) > _MAX_THICKNESS_FRACTION:
        return None

    # Radii and tapers leave the perimeter in the L1 norm unchanged, but lips and notches add to it.
    sharp_perimeter = 2 * (width + height) + 2 * (flange_count - 1) * (width - web)
    sharp_area = web * height + flange_count * flange * (width - web)
    min_area_ratio, max_area_ratio = _AREA_RATIO_RANGE
    if (
        abs(abs(outline.sides).sum() / sharp_perimeter - 1) > _PERIMETER_TOLERANCE
        or not min_area_ratio < outline.area / sharp_area < max_area_ratio
    ):
        return None
    perimeter_loss = 1 - np.hypot(*outline.sides.T).sum() / sharp_perimeter
    return Measurements(
        {"height": height, "width": width, "web": web, "flange": flange},
        {"kind": kind, "has_radii": bool(perimeter_loss > _MIN_ROLLED_PERIMETER_LOSS)},
    )


FAMILY = Family(
    "steel_sections",
    ("i_beam", "equal_angle", "unequal_angle", "channel", "tee"),
    measure_section,
    identify_section,
)
