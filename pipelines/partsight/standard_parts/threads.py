"""Metric and unified inch screw threads: their sizes and names."""

import re
from functools import cache
from typing import NamedTuple

from partsight.standard_parts.base import SizeSystem, Value
from partsight.standard_parts.size_matching import compute_cost
from partsight.standard_parts.size_tables import (
    MILLIMETRES_PER_INCH,
    format_millimetres,
    load_table,
)

# The diameters at which a thread is modelled as a plain cylinder, in pitches below the major one:
# the pitch diameter, the tap drill, the nut's minor diameter and the screw's.
_REDUCED_DIAMETER_DEPTHS = (0.6495, 1.0, 1.0825, 1.2269)
_REDUCED_DIAMETER_COST = 0.7
_MAX_DEPTH = 1.5  # in pitches
_MAX_OVERSIZE = 1.03
_PITCH_TOLERANCE = 0.02
_MAX_PITCH_COST = 5.0
_INCH_SUFFIX = re.compile(r"""(-\d\d?)?\s*(UN[CF]?|"|IN)?""")


class Thread(NamedTuple):
    name: str  # such as "M5", "1/4" or "#10"
    diameter_mm: float  # the major diameter
    system: SizeSystem
    coarse_pitch_mm: float
    fine_pitch_mm: float

    def accepts_diameter(self, diameter_mm: float) -> bool:
        """Return whether a shank or bore of `diameter_mm` can stand for this thread."""
        min_diameter_mm = self.diameter_mm - _MAX_DEPTH * self.coarse_pitch_mm
        return min_diameter_mm <= diameter_mm <= _MAX_OVERSIZE * self.diameter_mm

    def compute_cost(self, diameter_mm: float, pitch_mm: float | None) -> float:
        """Return how badly a shank or bore fits. `pitch_mm` is None unless a thread is modelled."""
        costs = [compute_cost(diameter_mm, self.diameter_mm)]
        for depth in _REDUCED_DIAMETER_DEPTHS:
            reduced_diameter_mm = self.diameter_mm - depth * self.coarse_pitch_mm
            costs.append(compute_cost(diameter_mm, reduced_diameter_mm) + _REDUCED_DIAMETER_COST)
        if pitch_mm is None:
            return min(costs)
        pitch_costs = [compute_cost(pitch_mm, pitch) for pitch in self._pitches_mm]
        return min(costs) + min(*pitch_costs, _MAX_PITCH_COST)

    def find_pitch(self, pitch_mm: float | None) -> float | None:
        """Return the coarse or fine pitch that the measured `pitch_mm` fits, or None."""
        if pitch_mm is None:
            return None
        return next((p for p in self._pitches_mm if abs(pitch_mm / p - 1) < _PITCH_TOLERANCE), None)

    def format_name(self, pitch_mm: float | None) -> str:
        """Return the name, with the pitch if the fine one is modelled: `M8x1` or `1/4-28`."""
        pitch_mm = self.find_pitch(pitch_mm)
        if pitch_mm is None or pitch_mm == self.coarse_pitch_mm:
            return self.name
        if self.system == "metric":
            return f"{self.name}x{format_millimetres(pitch_mm)}"
        return f"{self.name}-{MILLIMETRES_PER_INCH / pitch_mm:.0f}"

    def build_parameters(self, pitch_mm: float | None) -> dict[str, Value]:
        """Return the nominal diameter, and the pitch if a thread is modelled."""
        parameters: dict[str, Value] = {"nominal_diameter_mm": self.diameter_mm}
        if pitch_mm is not None:
            parameters["pitch_mm"] = round(self.find_pitch(pitch_mm) or pitch_mm, 4)
        return parameters

    @property
    def _pitches_mm(self) -> tuple[float, float]:
        return self.coarse_pitch_mm, self.fine_pitch_mm


@cache
def load_threads() -> dict[str, Thread]:
    """Return every thread by name."""
    return {row["name"]: Thread(**row) for row in load_table("threads")}


def list_threads(diameter_mm: float) -> list[Thread]:
    """Return the threads that a shank or bore of `diameter_mm` can stand for."""
    return [thread for thread in load_threads().values() if thread.accepts_diameter(diameter_mm)]


def parse_thread(text: str) -> Thread | None:
    """Return the thread that `text` names, such as `M5`, `m2,5`, `#10-32` or `1/4"`, or None."""
    name = text.strip().upper().replace(",", ".")
    threads = load_threads()
    if name in threads:
        return threads[name]
    for thread in threads.values():
        has_prefix = thread.system == "inch" and name.startswith(thread.name)
        if has_prefix and _INCH_SUFFIX.fullmatch(name.removeprefix(thread.name)):
            return thread
    return None
