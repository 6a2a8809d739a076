"""The interface of a family's recogniser.

Recognition has two phases. `measure` needs the mesh but no unit, so it runs once in a worker and is
cached. `identify` looks the result up in the family's tables, and is cheap enough to repeat
whenever a file's unit changes.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from partsight.standard_parts.shape import PartShape

type SizeSystem = Literal["metric", "inch"]
type Value = float | int | bool | str


class Measurements(NamedTuple):
    """What a family needs to know of a part. It is stored as JSON."""

    lengths: Mapping[str, float]  # in the mesh's unit; in mm when passed to `identify`
    properties: Mapping[str, Value] = {}  # independent of scale: counts, angles, ratios, names

    def scale(self, factor: float) -> Measurements:
        return self._replace(lengths={name: value * factor for name, value in self.lengths.items()})


@dataclass(frozen=True, kw_only=True)
class Identification:
    """A standard part's type and size. Its fields become columns of the `dimensions` table."""

    standard_type: str  # such as "socket_head_screw"
    designation: str  # such as "socket head screw M5x20"; without the standard
    size_system: SizeSystem | None  # None if the dimensions fit no standard size
    standard: str | None = None  # such as "ISO 4762", if the dimensions fit one
    thread: str | None = None  # such as "M5" or "1/4"; for a washer, that of its screw
    nominal_length_mm: float | None = None  # as the standard defines it: for most screws, the shank
    parameters: Mapping[str, Value] = field(default_factory=dict)  # keys of `PARAMETERS`
    review_reason: str | None = None  # why the answer is doubtful; None if it is not

    def mark_for_review(self, reason: str) -> Identification:
        """Return a copy with `reason` before any review reason that it has."""
        return replace(self, review_reason="; ".join(filter(None, [reason, self.review_reason])))


@dataclass(frozen=True)
class Family:
    """To add a family, define one in a file under `families/`, and list it in `registry.py`."""

    name: str
    standard_types: tuple[str, ...]  # every value that `identify` can give
    measure: Callable[[PartShape], Measurements | None]  # None if the shape is of another kind
    identify: Callable[[Measurements], Identification | None]


# The columns that `Identification.parameters` can fill: name to type and description.
PARAMETERS = {
    "nominal_diameter_mm": ("float64", "Of the thread, pin, bar or tube; a bearing's bore."),
    "pitch_mm": ("float64", "Of the thread, if it is modelled."),
    "drive": ("str", "A screw's drive, such as hex_socket, torx, cross or slot."),
    "variant": ("str", "What sets it apart within its type, such as flanged or cup_point."),
    "module_mm": ("float64", "A gear's pitch diameter divided by its number of teeth."),
    "teeth": ("Int64", "A gear's number of teeth."),
    "section": (
        "str",
        "The cross-section of a bar, tube, beam or key, such as 40x40x3 or IPE 100.",
    ),
    "size_code": ("str", "The catalogue number of the size, such as 608 for a bearing."),
}
