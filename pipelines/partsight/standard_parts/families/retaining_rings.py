"""Retaining rings: external and internal circlips, and E-type rings."""

from collections.abc import Iterator

import numpy as np

from partsight.geometry.axial_profile_fits import fit_arc
from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_matching import (
    Candidate,
    choose_candidate,
    compute_cost,
    format_length,
    is_close,
)
from partsight.standard_parts.size_tables import Tolerance, find_rows, format_millimetres

_BACK_ANGLE = np.radians(95)  # to either side of the point opposite the gap; clear of the lugs
_MIN_LUG_HEIGHT = 0.04  # relative to the radius
_MIN_ECCENTRICITY = 0.012  # of a tapered section, relative to the radius
_MAX_THICKNESS_RATIO = 0.15  # to the outer diameter
_MIN_E_TYPE_GAP = 0.08  # of the circumference
_SEARCH_TOLERANCE = Tolerance(relative=0.14)
_DIAMETER_TOLERANCE = 0.025
_THICKNESS_TOLERANCE = 0.13
# A ring is modelled as supplied, as fitted in its groove, or at its nominal size.
_DIAMETER_COSTS = {"free_diameter_mm": 0.0, "groove_diameter_mm": 1.2, "size_mm": 1.2}


def measure_retaining_ring(shape: PartShape) -> Measurements | None:
    ring = shape.flat_ring
    if ring is None or not ring.is_flat or not ring.is_gap.any():
        return None
    directions = np.exp(1j * ring.angles)
    gap_direction = directions[ring.is_gap].sum()
    is_back = abs(np.angle(-directions * gap_direction.conjugate())) < _BACK_ANGLE
    if ring.is_gap[is_back].any():
        return None
    inner_points, outer_points = ring.inner_radii * directions, ring.outer_radii * directions
    inner_arc, outer_arc = fit_arc(inner_points[is_back]), fit_arc(outer_points[is_back])
    if outer_arc is None or ring.thickness > _MAX_THICKNESS_RATIO * 2 * outer_arc[1]:
        return None
    outer_centre, outer_radius = outer_arc

    if inner_arc is None:  # reliefs between the three prongs of an E
        diameter = 2 * float(np.nanmin(abs(inner_points - outer_centre)))
        if ring.is_gap.mean() < _MIN_E_TYPE_GAP or not 0.7 < diameter / outer_radius < 1.3:
            return None
        return Measurements({"E-type": diameter, "thickness": ring.thickness})

    inner_centre, inner_radius = inner_arc
    if inner_radius < 0.5 * outer_radius:
        return None
    outer_lug_height = np.nanmax(abs(outer_points - outer_centre)) / outer_radius - 1
    inner_lug_height = 1 - np.nanmin(abs(inner_points - inner_centre)) / inner_radius
    has_lugs = max(outer_lug_height, inner_lug_height) > _MIN_LUG_HEIGHT
    lengths = {"thickness": ring.thickness}
    if not has_lugs or outer_lug_height > inner_lug_height:
        lengths["external"] = 2 * inner_radius
    if not has_lugs or outer_lug_height <= inner_lug_height:
        lengths["internal"] = 2 * outer_radius
    is_tapered = abs(outer_centre - inner_centre) > _MIN_ECCENTRICITY * outer_radius
    return Measurements(lengths, {"is_plain": not (has_lugs or is_tapered)})


def identify_retaining_ring(ring: Measurements) -> Identification | None:
    """`ring.lengths` has the diameter that would sit in the groove for each possible variant."""
    diameters_mm = {name: length for name, length in ring.lengths.items() if name != "thickness"}
    identification = choose_candidate(
        candidate
        for variant, diameter_mm in diameters_mm.items()
        for candidate in _list_candidates(ring, variant, diameter_mm)
    )
    if identification is not None or ring.properties.get("is_plain"):
        return identification
    variant, diameter_mm = next(iter(diameters_mm.items()))
    size = "x".join(map(format_millimetres, (diameter_mm, ring.lengths["thickness"])))
    return Identification(
        standard_type="retaining_ring",
        designation=f"{variant} retaining ring {size}",
        size_system=None,
        parameters={"variant": variant},
        review_reason="the dimensions fit no standard size",
    )


def _list_candidates(ring: Measurements, variant: str, diameter_mm: float) -> Iterator[Candidate]:
    thickness_mm = ring.lengths["thickness"]
    for row in find_rows("retaining_rings", _SEARCH_TOLERANCE, free_diameter_mm=diameter_mm):
        costs = [
            compute_cost(diameter_mm, row[column]) + cost
            for column, cost in _DIAMETER_COSTS.items()
            if is_close(diameter_mm, row[column], _DIAMETER_TOLERANCE)
        ]
        fits_thickness = is_close(thickness_mm, row["thickness_mm"], _THICKNESS_TOLERANCE)
        if row["variant"] != variant or not costs or not fits_thickness:
            continue
        size = format_length(row["size_mm"], row["system"])
        identification = Identification(
            standard_type="retaining_ring",
            designation=f"{variant} retaining ring {size}",
            size_system=row["system"],
            standard=row["standard"],
            parameters={"nominal_diameter_mm": row["size_mm"], "variant": variant},
            review_reason="it has no lugs or taper" if ring.properties.get("is_plain") else None,
        )
        cost = min(costs) + compute_cost(thickness_mm, row["thickness_mm"])
        yield Candidate(cost, identification.designation, identification)


FAMILY = Family(
    "retaining_rings", ("retaining_ring",), measure_retaining_ring, identify_retaining_ring
)
