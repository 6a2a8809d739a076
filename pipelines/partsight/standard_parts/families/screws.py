"""Screws with a head: hex, hex flange, socket, button, pan, cheese and countersunk."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from partsight.standard_parts.base import Family, Identification, Measurements, Value
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_matching import (
    MAX_COST,
    Candidate,
    choose_candidate,
    compute_cost,
    compute_length_cost,
    compute_socket_cost,
    format_size,
    is_close,
    round_length,
)
from partsight.standard_parts.size_tables import Row, format_millimetres, load_table
from partsight.standard_parts.threads import Thread, list_threads

_TYPES_BY_HEAD = {
    "hex": "hex_head_screw",
    "hex_flange": "hex_flange_screw",
    "socket": "socket_head_screw",
    "button": "button_head_screw",
    "pan": "pan_head_screw",
    "cheese": "cheese_head_screw",
    "countersunk": "countersunk_screw",
}
_PARTLY_THREADED_STANDARDS = {"ISO 4017": "ISO 4014", "DIN 933": "DIN 931"}
_CONE_DEGREES = {"metric": 90, "inch": 82}
_NO_DRIVE = "none"
_MAX_LOW_HEAD_RATIO = 0.8  # of the height to the thread's diameter

# Relative deviations from a row: up to which the standard is named, and up to which the row still
# gives the thread. The recess takes the top off a domed head, so its height varies more.
_STANDARD_TOLERANCES = {"diameter": 0.035, "height": 0.08, "dome_height": 0.16, "socket": 0.05}
_LOOSE_TOLERANCES = {"diameter": 0.1, "height": 0.3, "dome_height": 0.3, "socket": 0.22}
_MIN_CREST_RATIO = 0.9  # of a modelled thread's diameter to the nominal one
_MAJOR_DIAMETER_TOLERANCE = 0.01
_OTHER_DRIVE_COST = 2.0


def measure_screw(shape: PartShape) -> Measurements | None:
    if shape.headed_part is None:
        return None
    head, shank, recess = shape.headed_part
    drive = recess.drive if recess and recess.drive else _NO_DRIVE
    if drive == _NO_DRIVE and recess and recess.depth > head.height:
        return None  # a bore, as in a standoff
    if head.shape.startswith("hex"):
        drive = "external_hex"
    elif drive == _NO_DRIVE and shank.has_cross_hole:
        return None

    lengths = {
        "shank_diameter": shank.diameter,
        "tip_diameter": shank.tip_diameter,
        "length": shank.length + (head.height if head.shape == "cone" else 0),
        "head_diameter": head.diameter,
        "head_height": head.height,
    }
    properties: dict[str, Value] = {"head_shape": head.shape, "drive": drive}
    if recess and recess.across_flats:
        lengths["socket"] = recess.across_flats
    if shank.thread:
        lengths["pitch"] = shank.thread.pitch
        properties["is_partly_threaded"] = shank.length - shank.thread.top > 4 * shank.thread.pitch
    if head.cone_degrees:
        properties["cone_degrees"] = head.cone_degrees
    return Measurements(lengths, properties)


def identify_screw(screw: Measurements) -> Identification | None:
    return choose_candidate(_list_candidates(screw)) or _describe_unknown_size(screw)


def _list_heads(screw: Measurements) -> list[str]:
    """Return the kinds of head that the screw may have, the most likely first."""
    shape, drive = screw.properties["head_shape"], screw.properties["drive"]
    if shape == "cone":
        return ["countersunk"]
    if drive == "external_hex":
        return [str(shape)]
    if drive == "hex_socket":
        return ["button"] if shape == "dome" else ["socket", "button"]
    if drive in ("torx", _NO_DRIVE):
        return ["pan", "button"] if shape == "dome" else ["socket", "cheese", "pan"]
    return ["pan"] if shape == "dome" else ["cheese", "pan"]


@cache
def _list_rows(head: str, thread: str) -> list[Row]:
    rows = load_table("screw_heads")
    return [row for row in rows if row["head"] == head and row["thread"] == thread]


def _list_candidates(screw: Measurements) -> Iterator[Candidate]:
    lengths = screw.lengths
    for thread in list_threads(lengths["shank_diameter"]):
        if "pitch" in lengths and lengths["shank_diameter"] < _MIN_CREST_RATIO * thread.diameter_mm:
            continue
        thread_cost = thread.compute_cost(lengths["shank_diameter"], lengths.get("pitch"))
        thread_cost += compute_length_cost(lengths["length"], thread.system)
        if "cone_degrees" in screw.properties:
            degrees = float(screw.properties["cone_degrees"])
            thread_cost += min(compute_cost(degrees, _CONE_DEGREES[thread.system]), 3)
        for row in (row for head in _list_heads(screw) for row in _list_rows(head, thread.name)):
            pairs = _pair_dimensions(screw, row)
            if not all(is_close(*pairs[name], _LOOSE_TOLERANCES[name]) for name in pairs):
                continue
            cost = sum(
                compute_socket_cost(*pair)
                if name == "socket"
                else min(compute_cost(*pair), MAX_COST)
                for name, pair in pairs.items()
            )
            misfits = [
                name for name in pairs if not is_close(*pairs[name], _STANDARD_TOLERANCES[name])
            ]
            has_drive = screw.properties["drive"] in row["drives"].split()
            if not has_drive:
                cost += _OTHER_DRIVE_COST
            identification = _build_identification(screw, thread, row, misfits, has_drive)
            if not misfits or _has_screw_features(screw):
                yield Candidate(thread_cost + cost, thread.name, identification)


def _pair_dimensions(screw: Measurements, row: Row) -> dict[str, tuple[float, float]]:
    """Return the measured and the nominal value of each dimension that both have."""
    diameter = screw.lengths["head_diameter"]
    nominal_diameter = row["diameter_mm"]
    if diameter < nominal_diameter and not math.isnan(row["min_diameter_mm"]):
        nominal_diameter = max(diameter, row["min_diameter_mm"])
    height_name = "dome_height" if screw.properties["head_shape"] == "dome" else "height"
    pairs = {
        "diameter": (diameter, nominal_diameter),
        height_name: (screw.lengths["head_height"], row["height_mm"]),
        "socket": (screw.lengths.get("socket", math.nan), row["socket_mm"]),
    }
    return {name: pair for name, pair in pairs.items() if not math.isnan(sum(pair))}


def _has_screw_features(screw: Measurements) -> bool:
    """Return whether a drive or a thread tells the part from a stepped shaft or a rivet."""
    return screw.properties["drive"] != _NO_DRIVE or "pitch" in screw.lengths


def _build_identification(
    screw: Measurements, thread: Thread, row: Row, misfits: list[str], has_drive: bool
) -> Identification:
    """`misfits` names the dimensions of the head that deviate from `row`."""
    standard = row["standard"]
    if screw.properties.get("is_partly_threaded"):
        standard = _PARTLY_THREADED_STANDARDS.get(standard, standard)
    is_low = row["head"] == "socket" and row["height_mm"] < _MAX_LOW_HEAD_RATIO * thread.diameter_mm
    return replace(
        _describe_screw(screw, _TYPES_BY_HEAD[row["head"]], thread, "low head" if is_low else None),
        standard=standard if has_drive and not misfits else None,
        review_reason=_find_review_reason(screw, thread, misfits),
    )


def _describe_screw(
    screw: Measurements, standard_type: str, thread: Thread, variant: str | None = None
) -> Identification:
    pitch_mm = screw.lengths.get("pitch")
    length_mm = round_length(screw.lengths["length"], thread.system)
    size = format_size(thread.format_name(pitch_mm), length_mm, thread.system)
    parameters = thread.build_parameters(pitch_mm) | _build_drive_parameter(screw)
    if variant is not None:
        parameters["variant"] = variant
        size += f", {variant}"
    return Identification(
        standard_type=standard_type,
        designation=f"{standard_type.replace('_', ' ')} {size}",
        size_system=thread.system,
        thread=thread.name,
        nominal_length_mm=length_mm,
        parameters=parameters,
    )


def _find_review_reason(screw: Measurements, thread: Thread, misfits: list[str]) -> str | None:
    lengths = screw.lengths
    if screw.properties["drive"] == _NO_DRIVE:
        return "the head has no drive"
    if _is_stepped(screw, thread):
        return "the shank is stepped"
    if not misfits or thread.find_pitch(lengths.get("pitch")) is not None:
        return None
    # A shank at the major diameter and a hex socket outweigh one odd dimension.
    is_major = is_close(lengths["shank_diameter"], thread.diameter_mm, _MAJOR_DIAMETER_TOLERANCE)
    if is_major and "socket" in lengths and len(misfits) == 1:
        return None
    return "the head fits no standard"


def _is_stepped(screw: Measurements, thread: Thread) -> bool:
    """Return whether the shank's tip is too thin to be this thread."""
    tip_diameter_mm = screw.lengths["tip_diameter"]
    if "pitch" in screw.lengths:
        return tip_diameter_mm < _MIN_CREST_RATIO * screw.lengths["shank_diameter"]
    return not thread.accepts_diameter(tip_diameter_mm)


def _describe_unknown_size(screw: Measurements) -> Identification | None:
    """Return a doubtful answer for a part with a screw's features and proportions, or None."""
    diameter_mm, length_mm = screw.lengths["shank_diameter"], screw.lengths["length"]
    has_proportions = (
        1.3 < screw.lengths["head_diameter"] / diameter_mm < 2.9
        and 0.25 < screw.lengths["head_height"] / diameter_mm < 1.3
    )
    if not has_proportions or not _has_screw_features(screw):
        return None
    standard_type = _TYPES_BY_HEAD[_list_heads(screw)[0]]
    pitch_mm = screw.lengths.get("pitch")
    for thread in list_threads(diameter_mm):
        is_major = is_close(diameter_mm, thread.diameter_mm, _MAJOR_DIAMETER_TOLERANCE)
        if is_major and thread.find_pitch(pitch_mm) is not None:
            identification = _describe_screw(screw, standard_type, thread)
            return identification.mark_for_review("the head fits no standard")
    size = format_size(format_millimetres(diameter_mm), length_mm, None)
    return Identification(
        standard_type=standard_type,
        designation=f"{standard_type.replace('_', ' ')} {size}",
        size_system=None,
        nominal_length_mm=round(length_mm, 2),
        parameters=_build_drive_parameter(screw),
        review_reason="the dimensions fit no standard size",
    )


def _build_drive_parameter(screw: Measurements) -> dict[str, Value]:
    drive = screw.properties["drive"]
    return {} if drive == _NO_DRIVE else {"drive": drive}


FAMILY = Family("screws", tuple(_TYPES_BY_HEAD.values()), measure_screw, identify_screw)
