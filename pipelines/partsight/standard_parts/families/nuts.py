"""Nuts: hex, thin, heavy, nylon-insert, flange, cap and square."""

from collections.abc import Iterator

import numpy as np

from partsight.geometry.axial_profile import AxialProfile
from partsight.geometry.axial_profile_fits import fit_across_flats, fit_radius
from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.screw_features import measure_thread
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_matching import (
    Candidate,
    choose_candidate,
    compute_cost,
    is_close,
)
from partsight.standard_parts.size_tables import Tolerance, find_rows, format_millimetres
from partsight.standard_parts.threads import load_threads

_LEVELS = (np.arange(24) + 0.5) / 24  # of the height
_MIN_CORNER_RATIO = 1.09  # of a level's largest radius to its smallest; a hexagon has 1.155
_MIN_COLLAR_HEIGHT = 0.085  # relative to the width across flats; a chamfer is lower
_MIN_FLANGE_DIAMETER = 1.2  # relative to the width across flats
_ACROSS_FLATS_TOLERANCE = Tolerance(relative=0.03)
_STANDARD_HEIGHT_TOLERANCE = 0.06
_MAX_EXACT_SIZE_COST = 2.0  # of the bore and the width across flats
# Beyond the first deviation from a row's height a nut is doubtful, and beyond the second it is a
# standoff or a plate. Suppliers' collars, flanges and caps differ more than their plain nuts.
_HEIGHT_TOLERANCES = {"hex": (0.15, 0.35), "square": (0.15, 0.3)}
_DEFAULT_HEIGHT_TOLERANCES = (0.35, 0.5)


def measure_nut(shape: PartShape) -> Measurements | None:
    profile = shape.axial_profile
    if profile is None or not 0.25 < profile.length / profile.max_radius < 2.6:
        return None
    heights = profile.length * _LEVELS
    outer_radii = profile.compute_radii(heights).upper
    has_corners = outer_radii.max(axis=1) > _MIN_CORNER_RATIO * outer_radii.min(axis=1)
    (levels,) = has_corners.nonzero()
    if len(levels) < len(_LEVELS) / 5:
        return None
    wall_radii = outer_radii[levels[len(levels) // 2]]
    hex_width = fit_across_flats(wall_radii, profile.angles, 6)
    across_flats = hex_width or fit_across_flats(wall_radii, profile.angles, 4)
    if across_flats is None:
        return None

    bottom, top = float(heights[levels[0]]), float(heights[levels[-1]])
    margin = 0.1 * (top - bottom)
    crest_radii = profile.compute_envelope(bottom + margin, top - margin).lower
    bore_radius = fit_radius(crest_radii, profile.angles)
    if bore_radius is None or not 0.3 < 2 * bore_radius / across_flats < 0.8:
        return None
    collar_height = abs(profile.length - top - bottom)
    form = _classify_form(profile, across_flats, collar_height)
    if form is None or (hex_width is None and form != "hex"):
        return None

    lengths = {"across_flats": across_flats, "height": profile.length, "bore": 2 * bore_radius}
    if thread := measure_thread(profile, crest_radii, bottom, top, is_internal=True):
        lengths["pitch"] = thread.pitch
    return Measurements(lengths, {"form": form if hex_width else "square"})


def _classify_form(profile: AxialProfile, across_flats: float, collar_height: float) -> str | None:
    """Return the last word of the variants that fit, or None if both ends of the bore are shut."""
    if core_heights := profile.core_heights:
        return "cap" if core_heights[1] - core_heights[0] < 0.6 * profile.length else None
    outline_radius = fit_radius(profile.compute_envelope().upper, profile.angles)
    if outline_radius and 2 * outline_radius > _MIN_FLANGE_DIAMETER * across_flats:
        return "flange"
    return "nylon-insert" if collar_height > _MIN_COLLAR_HEIGHT * across_flats else "hex"


def identify_nut(nut: Measurements) -> Identification | None:
    identification = choose_candidate(_list_candidates(nut))
    if identification is not None:
        return identification
    form, across_flats_mm = nut.properties["form"], nut.lengths["across_flats"]
    max_height_mm = (0.65 if form == "hex" else 1.3) * across_flats_mm
    has_proportions = (
        0.45 < nut.lengths["bore"] / across_flats_mm < 0.72
        and 0.25 * across_flats_mm < nut.lengths["height"] < max_height_mm
    )
    if not has_proportions or (form not in ("hex", "flange") and "pitch" not in nut.lengths):
        return None
    return Identification(
        standard_type="nut",
        designation=f"{form} nut, {format_millimetres(across_flats_mm)} across flats",
        size_system=None,
        parameters={"variant": form},
        review_reason="the dimensions fit no standard size",
    )


def _list_candidates(nut: Measurements) -> Iterator[Candidate]:
    lengths, form = nut.lengths, str(nut.properties["form"])
    height_mm, pitch_mm = lengths["height"], lengths.get("pitch")
    certain_tolerance, max_tolerance = _HEIGHT_TOLERANCES.get(form, _DEFAULT_HEIGHT_TOLERANCES)
    for row in find_rows("nuts", _ACROSS_FLATS_TOLERANCE, across_flats_mm=lengths["across_flats"]):
        thread = load_threads()[row["thread"]]
        if not (
            row["variant"].endswith(form)
            and thread.accepts_diameter(lengths["bore"])
            and is_close(height_mm, row["height_mm"], max_tolerance)
        ):
            continue
        cost = thread.compute_cost(lengths["bore"], pitch_mm)
        cost += compute_cost(lengths["across_flats"], row["across_flats_mm"])
        has_exact_size = cost < _MAX_EXACT_SIZE_COST
        cost += compute_cost(height_mm, row["height_mm"])
        fits_standard = is_close(height_mm, row["height_mm"], _STANDARD_HEIGHT_TOLERANCE)
        has_usual_height = is_close(height_mm, row["height_mm"], certain_tolerance)
        is_certain = fits_standard or (has_exact_size and has_usual_height)
        identification = Identification(
            standard_type="nut",
            designation=f"{row['variant']} nut {thread.format_name(pitch_mm)}",
            size_system=thread.system,
            standard=row["standard"] or None if fits_standard else None,
            thread=thread.name,
            parameters={**thread.build_parameters(pitch_mm), "variant": row["variant"]},
            review_reason=None if is_certain else "the dimensions fit no standard",
        )
        yield Candidate(cost, thread.name, identification)


FAMILY = Family("nuts", ("nut",), measure_nut, identify_nut)
