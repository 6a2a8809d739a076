"""Solid bars: round, square, flat and hexagonal."""

from dataclasses import replace

from partsight.geometry.cross_sections import fit_circle, fit_regular_polygon
from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_tables import find_row
from partsight.standard_parts.stock import STOCK_TOLERANCE, identify_stock

_MIN_UNLISTED_SLENDERNESS = 3  # length over width; a shorter box of no standard size is a block
_MAX_UNLISTED_ASPECT_RATIO = 25  # width over thickness; a thinner one is a sheet
_CUT_LENGTH_STEP_MM = 50


def measure_bar(shape: PartShape) -> Measurements | None:
    if shape.box_sides:
        length, width, height = shape.box_sides
        return Measurements({"length": length, "width": width, "height": height}, {"kind": "box"})
    for extrusion in shape.extrusions:
        if len(extrusion.loops) != 1:
            continue
        if circle := fit_circle(extrusion.outline):
            lengths = {"length": extrusion.length, "diameter": 2 * circle.radius}
            return Measurements(lengths, {"kind": "round", "is_chamfered": extrusion.is_chamfered})
        if hexagon := fit_regular_polygon(extrusion.outline, 6):
            lengths = {"length": extrusion.length, "across_flats": hexagon.across_flats}
            return Measurements(lengths, {"kind": "hex"})
    return None


def identify_bar(measurements: Measurements) -> Identification | None:
    lengths, properties = measurements
    if properties["kind"] == "box":
        return _identify_box(**lengths)
    if properties["kind"] == "round":
        return _identify_round_bar(**lengths, is_chamfered=bool(properties["is_chamfered"]))
    row = find_row("hex_bars", STOCK_TOLERANCE, across_flats_mm=lengths["across_flats"])
    across_flats = row["across_flats_mm"] if row else lengths["across_flats"]
    return identify_stock("hex_bar", [across_flats], lengths["length"], row)


def _identify_round_bar(
    length: float, diameter: float, *, is_chamfered: bool
) -> Identification | None:
    row = find_row("round_bars", STOCK_TOLERANCE, diameter_mm=diameter)
    diameter = row["diameter_mm"] if row else diameter
    bar = identify_stock("round_bar", [diameter], length, row, nominal_diameter_mm=diameter)
    if bar is None or not is_chamfered:
        return bar
    # Without a standard, it does not tie with a dowel pin of the same size.
    return replace(bar, standard=None).mark_for_review("a chamfered bar may be a shaft or a pin")


def _identify_box(length: float, width: float, height: float) -> Identification | None:
    """Return the most likely reading of a box, any of whose sides may be the cut length."""
    readings = [
        _identify_rectangular_bar(width, height, length),
        _identify_rectangular_bar(length, height, width),
        _identify_rectangular_bar(length, width, height),
    ]
    bars = [bar for bar in readings if bar is not None]
    if not bars:
        return None
    best = max(bars, key=_rank_reading)
    for bar in bars:
        if bar.standard_type != best.standard_type and bar.standard is not None:
            return best.mark_for_review(f"the dimensions also fit {bar.designation}")
    return best


def _identify_rectangular_bar(
    width: float, thickness: float, length: float
) -> Identification | None:
    is_square = STOCK_TOLERANCE.accepts(width, thickness)
    table_name = "square_bars" if is_square else "flat_bars"
    if is_square:
        row = find_row(table_name, STOCK_TOLERANCE, width_mm=width)
    else:
        row = find_row(table_name, STOCK_TOLERANCE, width_mm=width, thickness_mm=thickness)
    if row:
        width, thickness = row["width_mm"], row.get("thickness_mm", row["width_mm"])
    elif (
        length < _MIN_UNLISTED_SLENDERNESS * width or width > _MAX_UNLISTED_ASPECT_RATIO * thickness
    ):
        return None
    return identify_stock(table_name.removesuffix("s"), [width, thickness], length, row)


def _rank_reading(bar: Identification) -> tuple[bool, ...]:
    """Return a sort key that prefers a standard section, then a round cut length, then a square."""
    length_mm = bar.nominal_length_mm or 0
    round_length_mm = _CUT_LENGTH_STEP_MM * round(length_mm / _CUT_LENGTH_STEP_MM)
    return (
        bar.standard is not None,
        bar.review_reason is None,
        STOCK_TOLERANCE.accepts(length_mm, round_length_mm),
        bar.standard_type == "square_bar",
    )


FAMILY = Family(
    "bars", ("round_bar", "square_bar", "flat_bar", "hex_bar"), measure_bar, identify_bar
)
