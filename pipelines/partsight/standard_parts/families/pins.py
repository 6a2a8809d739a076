"""Pins: solid dowel pins, slotted spring pins, and clevis pins with a head and a cross hole."""

from collections.abc import Iterator

import numpy as np

from partsight.core.arrays import ComplexArray
from partsight.geometry.axial_profile import AxialProfile
from partsight.geometry.axial_profile_fits import compute_median, fit_arc, fit_radius
from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.headed_parts import HeadedPart
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_matching import (
    Candidate,
    choose_candidate,
    compute_cost,
    compute_length_cost,
    find_preferred_length,
    format_length,
    format_size,
    is_close,
    round_length,
)
from partsight.standard_parts.size_tables import Row, Tolerance, find_rows

_MIN_LENGTH_RATIO, _MAX_LENGTH_RATIO = 1.4, 20  # to the diameter
_MAX_DOWEL_LENGTH_RATIO = 12.5
_END_LEVEL = 0.01  # of the radius: where a chamfer or a crown has reduced the diameter
_SEARCH_TOLERANCE = Tolerance(relative=0.25)
_DIAMETER_TOLERANCES = {"dowel": 0.006, "spring": 0.01, "clevis": 0.03}
_FREE_DIAMETER_COST = 1.5  # most models of a spring pin have its nominal diameter
_WALL_TOLERANCE = 0.2
_HEAD_DIAMETER_TOLERANCE = 0.08
_HEAD_HEIGHT_TOLERANCE = 0.35


def measure_pin(shape: PartShape) -> Measurements | None:
    profile = shape.axial_profile
    if profile is None:
        return None
    if shape.headed_part is not None:
        return _measure_clevis_pin(shape.headed_part)
    if not _MIN_LENGTH_RATIO < profile.length / (2 * profile.max_radius) < _MAX_LENGTH_RATIO:
        return None
    core_heights = profile.core_heights
    if core_heights is None:
        return _measure_spring_pin(profile)
    has_recess = profile.length - (core_heights[1] - core_heights[0]) > 0.3 * profile.max_radius
    return None if has_recess else _measure_dowel_pin(profile)


def _measure_clevis_pin(part: HeadedPart) -> Measurements | None:
    head, shank, recess = part
    is_plain = recess is None and shank.thread is None and not shank.tip_length
    if head.shape != "cylinder" or not is_plain:
        return None
    lengths = {
        "diameter": shank.diameter,
        "length": shank.length,
        "head_diameter": head.diameter,
        "head_height": head.height,
    }
    return Measurements(lengths, {"variant": "clevis", "is_distinct": shank.has_cross_hole})


def _measure_dowel_pin(profile: AxialProfile) -> Measurements | None:
    margin = min(0.3 * profile.length, 1.2 * profile.max_radius)  # for a lead-in taper
    min_radii, max_radii = profile.compute_envelope(margin, profile.length - margin)
    radius = fit_radius(max_radii, profile.angles)
    if radius is None or profile.max_radius > 1.03 * radius:
        return None
    if (
        min_radii < 0.985 * max_radii
    ).any() or profile.length > _MAX_DOWEL_LENGTH_RATIO * 2 * radius:
        return None
    heights = np.array([_END_LEVEL * radius, profile.length - _END_LEVEL * radius])
    end_radii = [compute_median(radii) for radii in profile.compute_radii(heights).upper]
    has_lead_in = min(end_radii) < 0.98 * compute_median(max_radii)
    lengths = {"diameter": 2 * radius, "length": profile.length}
    return Measurements(lengths, {"variant": "dowel", "is_distinct": has_lead_in})


def _measure_spring_pin(profile: AxialProfile) -> Measurements | None:
    inner_radii, outer_radii = profile.compute_envelope(
        0.25 * profile.length, 0.75 * profile.length
    )
    is_slit = np.isnan(outer_radii)
    if not 0 < is_slit.mean() < 0.2:
        return None
    is_wall = ~(is_slit | np.roll(is_slit, 2) | np.roll(is_slit, -2))
    is_wall &= np.roll(is_wall, 1) & np.roll(is_wall, -1)  # clear of the slit's faces
    if is_wall.mean() < 0.5:
        return None
    directions: ComplexArray = np.exp(1j * profile.angles[is_wall])
    inner_arc = fit_arc(directions * inner_radii[is_wall])
    outer_arc = fit_arc(directions * outer_radii[is_wall])
    if inner_arc is None or outer_arc is None:
        return None
    wall = outer_arc[1] - inner_arc[1]
    lengths = {"diameter": 2 * outer_arc[1], "length": profile.length, "wall": wall}
    return Measurements(lengths, {"variant": "spring", "is_distinct": True})


def identify_pin(pin: Measurements) -> Identification | None:
    return choose_candidate(_list_candidates(pin))


def _list_candidates(pin: Measurements) -> Iterator[Candidate]:
    variant, length_mm = pin.properties["variant"], pin.lengths["length"]
    for row in find_rows("pins", _SEARCH_TOLERANCE, diameter_mm=pin.lengths["diameter"]):
        system = row["system"]
        if row["variant"] != variant or (cost := _compute_row_cost(pin, row)) is None:
            continue
        if variant == "dowel" and find_preferred_length(length_mm, system) is None:
            continue
        nominal_length_mm = round_length(length_mm, system)
        size = format_size(format_length(row["diameter_mm"], system), nominal_length_mm, system)
        feature = "cross hole" if variant == "clevis" else "chamfer"
        identification = Identification(
            standard_type=f"{variant}_pin",
            designation=f"{variant} pin {size}",
            size_system=system,
            standard=row["standard"],
            nominal_length_mm=nominal_length_mm,
            parameters={"nominal_diameter_mm": row["diameter_mm"]},
            review_reason=None if pin.properties["is_distinct"] else f"it has no {feature}",
        )
        yield Candidate(cost + compute_length_cost(length_mm, system), size, identification)


def _compute_row_cost(pin: Measurements, row: Row) -> float | None:
    """Return how badly the pin fits `row`, or None if a dimension is out of tolerance."""
    lengths = pin.lengths
    nominal_mm = row["diameter_mm"]
    if "wall" in lengths:  # as fitted, as supplied, or in between
        nominal_mm = min(max(lengths["diameter"], nominal_mm), row["free_diameter_mm"])
    comparisons = [(lengths["diameter"], nominal_mm, _DIAMETER_TOLERANCES[row["variant"]])]
    if "wall" in lengths:
        comparisons.append((lengths["wall"], row["wall_mm"], _WALL_TOLERANCE))
    if "head_diameter" in lengths:
        comparisons += [
            (lengths["head_diameter"], row["head_diameter_mm"], _HEAD_DIAMETER_TOLERANCE),
            (lengths["head_height"], row["head_height_mm"], _HEAD_HEIGHT_TOLERANCE),
        ]
    if not all(is_close(*comparison) for comparison in comparisons):
        return None
    cost = sum(compute_cost(measured, nominal) for measured, nominal, _ in comparisons)
    return cost + min(compute_cost(nominal_mm, row["diameter_mm"]), _FREE_DIAMETER_COST)


FAMILY = Family("pins", ("dowel_pin", "spring_pin", "clevis_pin"), measure_pin, identify_pin)
