"""Measure a part that is a head on a solid round shank, such as a screw or a clevis pin."""

import math
from typing import Literal, NamedTuple

import numpy as np

from partsight.geometry.axial_profile import AxialProfile
from partsight.geometry.axial_profile_fits import (
    compute_median,
    fit_across_flats,
    fit_radius,
    remove_eccentricity,
)
from partsight.standard_parts.screw_features import (
    ModelledThread,
    Recess,
    measure_recess,
    measure_thread,
)

type HeadShape = Literal["hex", "hex_flange", "cylinder", "dome", "cone"]

# Radii and heights that are relative to the head's inscribed radius.
_UNDERSIDE_RADII = np.array([0.72, 0.8, 0.88])
_FILLET_CLEARANCE = 0.25
_MAX_SHANK_RADIUS = 0.87
_MIN_SHANK_RADIUS = 0.25
_MAX_BEARING_FACE_STEP = 0.02
_MAX_HEAD_HEIGHT = 1.7

_MIN_CONE_SLOPE, _MAX_CONE_SLOPE = 0.7, 1.35  # included angles of 110 and 73 degrees
_MIN_ROOT_RATIO = 0.55  # to the shank's largest radius, for a shoulder screw's thread


class Head(NamedTuple):
    shape: HeadShape
    diameter: float  # across flats for a hex head
    height: float
    cone_degrees: float | None  # the included angle of a countersunk head


class Shank(NamedTuple):
    diameter: float  # the largest
    length: float  # under the head
    tip_diameter: float  # near the free end
    tip_length: float  # up to the step, if the tip is thinner than the rest; otherwise 0
    thread: ModelledThread | None
    has_cross_hole: bool


class HeadedPart(NamedTuple):
    """Lengths are in the mesh's unit."""

    head: Head
    shank: Shank
    recess: Recess | None


def measure_headed_part(profile: AxialProfile) -> HeadedPart | None:
    """Return the part's head, shank and recess, or None if it has another shape."""
    if profile.length < 0.6 * profile.max_radius or profile.core_heights is None:
        return None
    if (
        min(profile.core_heights[0], profile.length - profile.core_heights[1])
        > profile.max_radius / 3
    ):
        return None  # both ends are hollow
    radii, heights = profile.starts
    if heights[radii >= 0.9 * radii.max()].mean() < profile.length / 2:
        profile = profile.flip()
    outline = np.sort(remove_eccentricity(profile.compute_envelope().upper, profile.angles))
    head_radius = float(outline[len(outline) // 4])  # a slot cuts few of the meridians
    core_heights = profile.core_heights
    if core_heights is None or core_heights[0] > 0.3 * head_radius or np.isnan(outline[-1]):
        return None

    bottoms = profile.compute_heights(head_radius * _UNDERSIDE_RADII).lower
    underside = np.array([compute_median(row) for row in bottoms])
    slopes = np.diff(underside) / np.diff(head_radius * _UNDERSIDE_RADII)
    is_cone = bool(((slopes > _MIN_CONE_SLOPE) & (slopes < _MAX_CONE_SLOPE)).all())
    # A cone reaches the shank at no less than a third of its radius.
    clearance = 0.55 * slopes.mean() if is_cone else _FILLET_CLEARANCE
    shank_top = float(underside[-1] - clearance * head_radius)
    if not shank_top > 0.1 * head_radius or core_heights[1] < 0.4 * shank_top:
        return None
    crest_radii = profile.compute_envelope(0, shank_top).upper
    if is_cone and shank_top < head_radius:  # a short shank needs all its length for a whole turn
        cone_depth = slopes.mean() * (_UNDERSIDE_RADII[-1] * head_radius - crest_radii.max())
        shank_top = max(shank_top, float(underside[-1] - 1.02 * cone_depth))
        crest_radii = profile.compute_envelope(0, shank_top).upper
    radius = fit_radius(crest_radii, profile.angles)
    if radius is None or not _MIN_SHANK_RADIUS < radius / head_radius < _MAX_SHANK_RADIUS:
        return None

    if is_cone:
        cone_degrees = 2 * math.degrees(math.atan2(1, slopes.mean()))
        length = float(underside[0] - slopes.mean() * (_UNDERSIDE_RADII[0] * head_radius - radius))
    else:
        cone_degrees = None
        length = _measure_bearing_face(profile, radius, head_radius)
    if not 0 < profile.length - length < _MAX_HEAD_HEIGHT * head_radius:
        return None
    head = _measure_head(profile, head_radius, float(outline[-1]), length, cone_degrees)
    shank = _measure_shank(profile, radius, length, shank_top)
    if head is None or shank is None:
        return None
    return HeadedPart(head, shank, measure_recess(profile, core_heights[1]))


def _measure_bearing_face(profile: AxialProfile, shank_radius: float, head_radius: float) -> float:
    """Return the height of the flat face under the head, or NaN.

    It is probed outside the fillet, and inside the edge of a washer face.
    """
    radii = shank_radius + np.array([0.36, 0.5]) * (head_radius - shank_radius)
    inner_height, outer_height = map(compute_median, profile.compute_heights(radii).lower)
    is_flat = abs(outer_height - inner_height) < _MAX_BEARING_FACE_STEP * head_radius
    return outer_height if is_flat else math.nan


def _measure_head(
    profile: AxialProfile,
    inscribed_radius: float,
    max_radius: float,
    bottom: float,
    cone_degrees: float | None,
) -> Head | None:
    height = profile.length - bottom
    is_round = inscribed_radius > 0.92 * max_radius
    if cone_degrees is not None:
        return Head("cone", 2 * max_radius, height, cone_degrees) if is_round else None
    wall_radii, top_radii = profile.compute_radii(bottom + height * np.array([0.6, 0.8])).upper
    across_flats = fit_across_flats(wall_radii, profile.angles, 6)
    if across_flats is not None:
        has_flange = is_round and inscribed_radius > 0.6 * across_flats
        return Head("hex_flange" if has_flange else "hex", across_flats, height, None)
    if not is_round:
        return None
    is_domed = compute_median(top_radii) < 0.88 * max_radius
    return Head("dome" if is_domed else "cylinder", 2 * max_radius, height, None)


def _measure_shank(profile: AxialProfile, radius: float, length: float, top: float) -> Shank | None:
    """Return the shank, which is clear of the head below `top`, or None if it is irregular."""
    tip_bottom, tip_top = min(0.5 * radius, 0.3 * top), min(1.4 * radius, 0.8 * top)
    tip_radii = profile.compute_envelope(tip_bottom, tip_top).upper
    is_full_size = tip_radii.max() > 0.97 * radius
    tip_radius = radius if is_full_size else fit_radius(tip_radii, profile.angles)
    # The first levels lie close enough together to meet a cotter pin's hole.
    levels = tip_bottom + (top - tip_bottom) * np.linspace(0, 1, 32) ** 2
    outer_radii = profile.compute_radii(levels).upper
    thin_fraction = (np.fmax.reduce(outer_radii, axis=1) < _MIN_ROOT_RATIO * radius).mean()
    if tip_radius is None or thin_fraction > 0.3:
        return None

    thread = measure_thread(profile, tip_radii, 0, length, is_internal=False)
    tip_length = 0.0
    if tip_radius < 0.95 * radius:
        step_radius = np.array([tip_radius + 0.3 * (radius - tip_radius)])
        tip_length = compute_median(profile.compute_heights(step_radius).lower)
    has_cross_hole = bool(np.isnan(outer_radii).any())
    return Shank(2 * radius, length, 2 * tip_radius, tip_length, thread, has_cross_hole)
