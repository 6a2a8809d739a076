"""Washers: plain, square, square-hole, conical, spring, tab and toothed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.geometry.axial_profile_fits import (
    compute_median,
    count_lobes,
    fit_across_flats,
    fit_radius,
)
from partsight.standard_parts.base import Family, Identification, Measurements, SizeSystem
from partsight.standard_parts.flat_rings import FlatRing
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_matching import (
    Candidate,
    choose_candidate,
    compute_cost,
    is_close,
)
from partsight.standard_parts.size_tables import (
    MILLIMETRES_PER_INCH,
    Tolerance,
    find_rows,
    format_millimetres,
)
from partsight.standard_parts.threads import load_threads

_MAX_GAP_FRACTION = 0.1  # of the circumference of a spring washer
_MIN_UNIFORM_FRACTION = 0.9
_MIN_TOOTH_COUNT = 5
_BORE_TOLERANCE = Tolerance(relative=0.09)
# Relative deviations of the bore, the outer diameter and the thickness that still fit a standard.
# Inch washers are stamped from stock of a wide range of thickness.
_TOLERANCES = {"metric": (0.035, 0.025, 0.13), "inch": (0.035, 0.025, 0.3)}
_LOCK_WASHER_TOLERANCES = (0.06, 0.06, 0.35)
_LOOSE_TOLERANCES = (0.09, 0.1, 0.6)
# For a washer of no standard size, relative to its outer diameter.
_MAX_THICKNESS_RATIOS = {"plain": 0.15, "conical": 0.1, "spring": 0.2, "toothed": 0.08, "tab": 0.06}


class _Outline(NamedTuple):
    form: str  # the last word of the variants that fit
    inner_diameter: float
    outer_diameter: float


def measure_washer(shape: PartShape) -> Measurements | None:
    ring = shape.flat_ring
    if ring is None:
        return None
    outline = _measure_spring(ring) or _measure_closed_ring(ring)
    if outline is None or not 0.14 < outline.inner_diameter / outline.outer_diameter < 0.75:
        return None
    lengths = {
        "inner_diameter": outline.inner_diameter,
        "outer_diameter": outline.outer_diameter,
        "thickness": ring.thickness,
    }
    return Measurements(lengths, {"form": outline.form})


def _measure_spring(ring: FlatRing) -> _Outline | None:
    """Return the outline of a round ring that is split or helical, or None."""
    is_split = ring.is_gap.any() or ring.rise > 0.4 * ring.thickness
    if not is_split or ring.is_gap.mean() > _MAX_GAP_FRACTION:
        return None
    diameters = []
    for radii in (ring.inner_radii, ring.outer_radii):
        # A tilted wall and a chord both reduce the radii, so the true one is among the largest.
        radius = float(np.quantile(radii[~ring.is_gap], 0.85))
        if (abs(radii / radius - 0.96) < 0.08).mean() < 0.85:
            return None
        diameters.append(2 * radius)
    return _Outline("spring", *diameters)


def _measure_closed_ring(ring: FlatRing) -> _Outline | None:
    if ring.is_gap.any():
        return None
    inner_radius = fit_radius(ring.inner_radii, ring.angles)
    outer_radius = fit_radius(ring.outer_radii, ring.angles)
    has_inner_teeth = inner_radius is None and _has_teeth(ring.inner_radii)
    has_outer_teeth = outer_radius is None and _has_teeth(ring.outer_radii)
    if (has_inner_teeth and (outer_radius or has_outer_teeth)) or (
        has_outer_teeth and inner_radius
    ):
        min_radius, max_radius = float(ring.inner_radii.min()), float(ring.outer_radii.max())
        return _Outline("toothed", 2 * min_radius, 2 * max_radius)
    if inner_radius is None:
        hole_width = fit_across_flats(ring.inner_radii, ring.angles, 4)
        if hole_width and outer_radius and ring.is_flat:
            return _Outline("square-hole", hole_width, 2 * outer_radius)
        return None
    if outer_radius is None:
        if width := fit_across_flats(ring.outer_radii, ring.angles, 4):
            return _Outline("square", 2 * inner_radius, width)
        return _measure_tabs(ring, inner_radius)
    if ring.uniform_fraction < _MIN_UNIFORM_FRACTION:
        return None
    return _Outline("plain" if ring.is_flat else "conical", 2 * inner_radius, 2 * outer_radius)


def _has_teeth(radii: FloatArray) -> bool:
    # The corners of a hexagon are 1.155 times as far out as its flats.
    return bool(radii.max() > 1.17 * radii.min()) and count_lobes(radii) >= _MIN_TOOTH_COUNT


def _measure_tabs(ring: FlatRing, inner_radius: float) -> _Outline | None:
    """Return the outline of a disc with tabs on a part of its rim, or None."""
    radii = ring.outer_radii
    is_rim = radii < 1.04 * np.sort(radii)[len(radii) // 10]
    radius = compute_median(radii[is_rim])
    if is_rim.mean() < 0.3 or radii.min() < 0.9 * radius or not 1.15 < radii.max() / radius < 4.5:
        return None
    return _Outline("tab", 2 * inner_radius, 2 * radius)


def identify_washer(washer: Measurements) -> Identification | None:
    identification = choose_candidate(_list_candidates(washer))
    if identification is not None:
        return identification
    form = str(washer.properties["form"])
    inner_mm, outer_mm, thickness_mm = _get_dimensions(washer)
    if thickness_mm > _MAX_THICKNESS_RATIOS.get(form, 0) * outer_mm or inner_mm < 0.22 * outer_mm:
        return None
    return Identification(
        standard_type="washer",
        designation=f"{form} washer {_format_dimensions([inner_mm, outer_mm, thickness_mm], None)}",
        size_system=None,
        parameters={"variant": form},
        review_reason="the dimensions fit no standard size",
    )


def _get_dimensions(washer: Measurements) -> list[float]:
    return [washer.lengths[name] for name in ("inner_diameter", "outer_diameter", "thickness")]


def _format_dimensions(dimensions_mm: list[float], system: SizeSystem | None) -> str:
    if system == "inch":
        return "x".join(f"{length / MILLIMETRES_PER_INCH:.3f}" for length in dimensions_mm) + " in"
    return "x".join(map(format_millimetres, dimensions_mm))


def _list_candidates(washer: Measurements) -> Iterator[Candidate]:
    form, dimensions = str(washer.properties["form"]), _get_dimensions(washer)
    for row in find_rows("washers", _BORE_TOLERANCE, inner_diameter_mm=dimensions[0]):
        nominals = [row["inner_diameter_mm"], row["outer_diameter_mm"], row["thickness_mm"]]
        if not row["variant"].endswith(form):
            continue
        if not all(map(is_close, dimensions, nominals, _LOOSE_TOLERANCES, strict=True)):
            continue
        thread = load_threads()[row["thread"]]
        is_lock_washer = form in ("spring", "toothed")
        tolerances = _LOCK_WASHER_TOLERANCES if is_lock_washer else _TOLERANCES[thread.system]
        fits_row = all(map(is_close, dimensions, nominals, tolerances, strict=True))
        size = _format_dimensions(nominals if fits_row else dimensions, thread.system)
        identification = Identification(
            standard_type="washer",
            designation=f"{row['variant']} washer {thread.name} ({size})",
            size_system=thread.system,
            standard=row["standard"] or None if fits_row else None,
            thread=thread.name,
            parameters={**thread.build_parameters(None), "variant": row["variant"]},
            review_reason=None if fits_row else "the dimensions fit no standard",
        )
        cost = sum(map(compute_cost, dimensions, nominals, strict=True))
        yield Candidate(cost, thread.name, identification)


FAMILY = Family("washers", ("washer",), measure_washer, identify_washer)
