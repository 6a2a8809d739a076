"""Shoulder screws: a socket head, a plain shoulder, and a shorter, thinner thread."""

from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_matching import (
    format_length,
    format_size,
    is_close,
    round_length,
)
from partsight.standard_parts.size_tables import Tolerance, find_rows
from partsight.standard_parts.threads import load_threads

_SHOULDER_TOLERANCE = Tolerance(relative=0.015)
_HEAD_DIAMETER_TOLERANCE = 0.035
_HEAD_HEIGHT_TOLERANCE = 0.08
_MAX_TIP_RATIO = 0.9  # to the shoulder's diameter


def measure_shoulder_screw(shape: PartShape) -> Measurements | None:
    if shape.headed_part is None:
        return None
    head, shank, recess = shape.headed_part
    if head.shape != "cylinder" or recess is None or recess.drive is None:
        return None
    if shank.tip_diameter > _MAX_TIP_RATIO * shank.diameter:
        return None
    lengths = {
        "shoulder_diameter": shank.diameter,
        "shoulder_length": shank.length - shank.tip_length,
        "tip_diameter": shank.tip_diameter,
        "head_diameter": head.diameter,
        "head_height": head.height,
    }
    if shank.thread:
        lengths["pitch"] = shank.thread.pitch
    return Measurements(lengths, {"drive": recess.drive})


def identify_shoulder_screw(screw: Measurements) -> Identification | None:
    lengths = screw.lengths
    shoulder_mm = lengths["shoulder_diameter"]
    for row in find_rows("shoulder_screws", _SHOULDER_TOLERANCE, shoulder_diameter_mm=shoulder_mm):
        thread = load_threads()[row["thread"]]
        if not (
            thread.accepts_diameter(lengths["tip_diameter"])
            and is_close(
                lengths["head_diameter"], row["head_diameter_mm"], _HEAD_DIAMETER_TOLERANCE
            )
            and is_close(lengths["head_height"], row["head_height_mm"], _HEAD_HEIGHT_TOLERANCE)
        ):
            continue
        length_mm = round_length(lengths["shoulder_length"], thread.system)
        diameter = format_length(row["shoulder_diameter_mm"], thread.system)
        size = format_size(diameter, length_mm, thread.system)
        return Identification(
            standard_type="shoulder_screw",
            designation=f"shoulder screw {size}, thread {thread.name}",
            size_system=thread.system,
            standard=row["standard"] or None,
            thread=thread.name,
            nominal_length_mm=length_mm,
            parameters={**thread.build_parameters(lengths.get("pitch")), **screw.properties},
        )
    return None


FAMILY = Family(
    "shoulder_screws", ("shoulder_screw",), measure_shoulder_screw, identify_shoulder_screw
)
