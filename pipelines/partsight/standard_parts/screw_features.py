"""Measure a modelled thread and a drive recess on an axial profile, in the mesh's unit."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.geometry.axial_profile import AxialProfile
from partsight.geometry.axial_profile_fits import count_lobes, fit_across_flats, fit_radius

_FLANK_DEPTH = 0.05  # relative to the crest's radius; the finest threads are 0.07 deep
_PITCH_TOLERANCE = 0.04
_MAX_RELATIVE_PITCH = 0.8  # to the crest's radius
_MIN_REGULAR_FRACTION = 0.6  # of the distances between flanks
_MIN_RELATIVE_DEPTH = 0.12  # of a recess, to the largest radius
_RECESS_LEVEL = 0.45  # of the depth: below an entry chamfer, and above a drilled point
_DRIVES_BY_LOBE_COUNT = {2: "slot", 4: "cross", 6: "torx"}


class ModelledThread(NamedTuple):
    pitch: float
    top: float  # the height of the last flank


class Recess(NamedTuple):
    drive: str | None  # None for a round or irregular recess
    depth: float
    across_flats: float | None = None  # of a hex socket


def measure_thread(
    profile: AxialProfile, crest_radii: FloatArray, bottom: float, top: float, is_internal: bool
) -> ModelledThread | None:
    """Return the helix, or the rings that stand for one, between two heights, or None.

    `crest_radii` has the radius of the crests on each meridian.
    """
    radius = crest_radii[0] * (1 + _FLANK_DEPTH if is_internal else 1 - _FLANK_DEPTH)
    heights, is_facing_up = profile.find_crossings(radius, meridian=0)
    heights = heights[is_facing_up & (bottom < heights) & (heights < top)]
    if len(heights) < 3:
        return None
    distances = np.diff(heights)
    median_distance = np.sort(distances)[len(distances) // 2]
    is_regular = abs(distances - median_distance) < _PITCH_TOLERANCE * median_distance
    if is_regular.mean() < _MIN_REGULAR_FRACTION or median_distance > _MAX_RELATIVE_PITCH * radius:
        return None
    return ModelledThread(float(distances[is_regular].mean()), float(heights[1:][is_regular][-1]))


def measure_recess(profile: AxialProfile, floor_height: float) -> Recess | None:
    """Return the recess in the top end, whose floor meets the axis at `floor_height`, or None."""
    depth = profile.length - floor_height
    if depth < _MIN_RELATIVE_DEPTH * profile.max_radius:
        return None
    (radii,) = profile.compute_radii(np.array([profile.length - _RECESS_LEVEL * depth])).lower
    is_open = np.isnan(radii)  # along a slot
    if is_open.mean() > 0.5 or (radii <= 0).any():
        return Recess(None, depth)
    if not is_open.any():
        if fit_radius(radii, profile.angles) is not None:
            return Recess(None, depth)
        if (across_flats := fit_across_flats(radii, profile.angles, 6)) is not None:
            return Recess("hex_socket", depth, across_flats)
        if fit_across_flats(radii, profile.angles, 4) is not None:
            return Recess("square", depth)
    lobe_count = count_lobes(np.log(np.where(is_open, profile.max_radius, radii)))
    if is_open.any() and lobe_count == 6:
        return Recess(None, depth)
    return Recess(_DRIVES_BY_LOBE_COUNT.get(lobe_count), depth)
