"""Tubes with a uniform wall: round, square and rectangular."""

import numpy as np

from partsight.geometry.cross_sections import fit_circle, fit_rounded_rectangle
from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.extrusions import Extrusion
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_tables import find_row
from partsight.standard_parts.stock import STOCK_TOLERANCE, identify_stock, is_short

_MAX_WALL_FRACTION = 0.255  # of the diameter, or of the shorter side
_WALL_TOLERANCE = 0.05  # relative variation of the thickness
_MAX_CORNER_FRACTION = 0.45  # the radius over the shorter side; beyond it, the tube is oval
_MIN_FORMED_CORNER_RATIO = 0.75  # the outer radius over the wall thickness
_MAX_SPACER_LENGTH_MM = 49.5
_MIN_UNLISTED_SLENDERNESS = 3  # length over diameter; a shorter ring of no standard size is a bush


def measure_tube(shape: PartShape) -> Measurements | None:
    for extrusion in shape.extrusions:
        if len(extrusion.loops) == 2:
            return _measure_round_tube(extrusion) or _measure_rectangular_tube(extrusion)
    return None


def identify_tube(measurements: Measurements) -> Identification | None:
    lengths, properties = measurements
    if "diameter" in lengths:
        return _identify_round_tube(**lengths)

    width, height, wall = lengths["width"], lengths["height"], lengths["wall"]
    if STOCK_TOLERANCE.accepts(width, height):
        standard_type = "square_tube"
        row = find_row("square_tubes", STOCK_TOLERANCE, width_mm=width, wall_mm=wall)
    else:
        standard_type = "rectangular_tube"
        row = find_row(
            "rectangular_tubes", STOCK_TOLERANCE, width_mm=width, height_mm=height, wall_mm=wall
        )
    if row:
        width, height, wall = row["width_mm"], row.get("height_mm", row["width_mm"]), row["wall_mm"]
    is_formed = bool(properties["has_formed_corners"])
    return identify_stock(
        standard_type, [width, height, wall], lengths["length"], row, is_distinctive=is_formed
    )


def _measure_round_tube(extrusion: Extrusion) -> Measurements | None:
    outer, inner = map(fit_circle, extrusion.loops)
    if outer is None or inner is None:
        return None
    wall = outer.radius - inner.radius
    eccentricity = np.linalg.norm(outer.centre - inner.centre)
    if eccentricity > _WALL_TOLERANCE * wall or wall > _MAX_WALL_FRACTION * 2 * outer.radius:
        return None
    return Measurements({"length": extrusion.length, "diameter": 2 * outer.radius, "wall": wall})


def _measure_rectangular_tube(extrusion: Extrusion) -> Measurements | None:
    outer, inner = extrusion.loops
    height, width = sorted(outer.extents.tolist())
    walls = (inner.bounds - outer.bounds) * [[1], [-1]]
    wall = float(walls.mean())
    if np.ptp(walls) > _WALL_TOLERANCE * wall or wall > _MAX_WALL_FRACTION * height:
        return None
    outer_radius, inner_radius = map(fit_rounded_rectangle, extrusion.loops)
    if outer_radius is None or inner_radius is None:
        return None
    if (
        outer_radius > _MAX_CORNER_FRACTION * height
        or inner_radius > _MAX_CORNER_FRACTION * inner.extents.min()
    ):
        return None
    return Measurements(
        {"length": extrusion.length, "width": width, "height": height, "wall": wall},
        {"has_formed_corners": outer_radius > _MIN_FORMED_CORNER_RATIO * wall},
    )


def _identify_round_tube(length: float, diameter: float, wall: float) -> Identification | None:
    row = find_row("round_tubes", STOCK_TOLERANCE, diameter_mm=diameter, wall_mm=wall)
    if row:
        diameter, wall = row["diameter_mm"], row["wall_mm"]
    is_slender = length >= _MIN_UNLISTED_SLENDERNESS * diameter
    if is_short([diameter], length, row) or not (row or is_slender):
        return None
    tube = identify_stock("round_tube", [diameter, wall], length, row, nominal_diameter_mm=diameter)
    if tube and not is_slender and length < _MAX_SPACER_LENGTH_MM:
        return tube.mark_for_review("a short tube may be a spacer or a bush")
    return tube


FAMILY = Family(
    "tubes", ("round_tube", "square_tube", "rectangular_tube"), measure_tube, identify_tube
)
