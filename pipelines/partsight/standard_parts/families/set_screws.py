"""Set screws: no head, and a hex socket, a Torx recess or a slot in one end."""

from collections.abc import Iterator

import numpy as np

from partsight.geometry.axial_profile_fits import fit_radius
from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.screw_features import measure_recess, measure_thread
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_matching import (
    Candidate,
    choose_candidate,
    compute_length_cost,
    compute_socket_cost,
    format_size,
    is_close,
    round_length,
)
from partsight.standard_parts.size_tables import format_millimetres, load_table
from partsight.standard_parts.threads import list_threads

_MIN_LENGTH_RATIO, _MAX_LENGTH_RATIO = 0.35, 16  # to the diameter
_BODY_LEVELS = np.linspace(0.45, 0.85, 7)  # of the length, above a cone or dog point
_MIN_ROOT_RATIO = 0.69  # to the crest's radius
_SOCKET_TOLERANCE = 0.05
_MAX_SLOT_DEPTH = 1.2  # relative to the radius; a clamp's slit is deeper


def measure_set_screw(shape: PartShape) -> Measurements | None:
    profile = shape.axial_profile
    if profile is None or (shape.headed_part and shape.headed_part.shank.thread):
        return None
    core_heights = profile.core_heights
    length_ratio = profile.length / (2 * profile.max_radius)
    if core_heights is None or not _MIN_LENGTH_RATIO < length_ratio < _MAX_LENGTH_RATIO:
        return None
    floor_height = core_heights[1]
    if core_heights[0] > profile.length - floor_height:  # the deeper recess is the drive
        profile, floor_height = profile.flip(), profile.length - core_heights[0]
    recess = measure_recess(profile, floor_height)
    if recess is None or recess.drive not in ("hex_socket", "torx", "slot"):
        return None
    if recess.drive == "slot" and recess.depth > _MAX_SLOT_DEPTH * profile.max_radius:
        return None

    crest_radii = profile.compute_envelope().upper
    radius = fit_radius(crest_radii, profile.angles)
    body_radii = np.fmax.reduce(profile.compute_radii(profile.length * _BODY_LEVELS).upper, axis=1)
    if radius is None or not (body_radii > _MIN_ROOT_RATIO * radius).all():
        return None
    lengths = {"diameter": 2 * radius, "length": profile.length}
    if recess.across_flats:
        lengths["socket"] = recess.across_flats
    if thread := measure_thread(profile, crest_radii, 0, profile.length, is_internal=False):
        lengths["pitch"] = thread.pitch
    return Measurements(lengths, {"drive": recess.drive})


def identify_set_screw(screw: Measurements) -> Identification | None:
    identification = choose_candidate(_list_candidates(screw))
    if identification is not None or "socket" not in screw.lengths:
        return identification
    length_mm = screw.lengths["length"]
    size = format_size(format_millimetres(screw.lengths["diameter"]), length_mm, None)
    return Identification(
        standard_type="set_screw",
        designation=f"set screw {size}",
        size_system=None,
        nominal_length_mm=round(length_mm, 2),
        parameters=screw.properties,
        review_reason="the dimensions fit no standard size",
    )


def _list_candidates(screw: Measurements) -> Iterator[Candidate]:
    lengths = screw.lengths
    pitch_mm, socket_mm = lengths.get("pitch"), lengths.get("socket")
    threads = {thread.name: thread for thread in list_threads(lengths["diameter"])}
    for row in load_table("set_screws"):
        if (thread := threads.get(row["thread"])) is None:
            continue
        cost = thread.compute_cost(lengths["diameter"], pitch_mm)
        cost += compute_length_cost(lengths["length"], thread.system)
        fits_standard = False
        if socket_mm is not None:
            cost += compute_socket_cost(socket_mm, row["socket_mm"])
            fits_standard = is_close(socket_mm, row["socket_mm"], _SOCKET_TOLERANCE)
        is_certain = fits_standard or thread.find_pitch(pitch_mm) is not None
        length_mm = round_length(lengths["length"], thread.system)
        size = format_size(thread.format_name(pitch_mm), length_mm, thread.system)
        identification = Identification(
            standard_type="set_screw",
            designation=f"set screw {size}",
            size_system=thread.system,
            standard=row["standard"] if fits_standard else None,
            thread=thread.name,
            nominal_length_mm=length_mm,
            parameters={**thread.build_parameters(pitch_mm), **screw.properties},
            review_reason=None if is_certain else "it has no standard socket or modelled thread",
        )
        yield Candidate(cost, thread.name, identification)


FAMILY = Family("set_screws", ("set_screw",), measure_set_screw, identify_set_screw)
