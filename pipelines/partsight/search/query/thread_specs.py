"""Thread designations such as `M8x1x20` and `1/4-20 UNC x 1`, and the conditions that they give."""

import re
from typing import NamedTuple

from partsight.core.units import MILLIMETRES_PER_UNIT
from partsight.search.query import conditions
from partsight.search.query.conditions import Condition
from partsight.search.query.part_table import PartTable
from partsight.search.query.quantities import Range, format_number, parse_quantities
from partsight.search.query.tokens import Phrase, split_tokens
from partsight.standard_parts.size_tables import format_inches
from partsight.standard_parts.threads import parse_thread

_MAX_PITCH_TO_DIAMETER = 0.25  # a smaller number after the diameter is a pitch, not a length
_MILLIMETRES_PER_INCH = MILLIMETRES_PER_UNIT["inch"]


class ThreadSpec(NamedTuple):
    name: str  # such as "M5", "1/4" or "#10"
    pitch_mm: float | None
    length: str | None  # as it was typed

    @property
    def is_metric(self) -> bool:
        return self.name.startswith("M")

    def build_conditions(self, table: PartTable) -> list[Condition]:
        spellings = self._list_spellings()
        if self.pitch_mm and not self.is_metric:
            spellings = spellings[1:]  # a bare `1 4` is in too many names
        result = [conditions.match_thread(table, self.name, list(map(Phrase, spellings)))]
        if self.pitch_mm:
            result.append(conditions.match_pitch(table, self.pitch_mm))
        if self.length:
            result.append(self.match_length(table, self.length))
        return result

    def match_length(self, table: PartTable, text: str) -> Condition:
        """Match the nominal length in `text`, which is in inches by default for an inch thread."""
        (length_mm,) = parse_quantities(text, default_unit="mm" if self.is_metric else "inch")
        length_text = format_number(length_mm) if self.is_metric else format_inches(length_mm)
        length_tokens = split_tokens(length_text)
        phrases = [
            Phrase([*spelling, *separator, *length_tokens], ends_number=not self.is_metric)
            for spelling in self._list_spellings()
            for separator in (["x"], [])
        ]
        return conditions.match_screw_length(table, Range(length_mm, length_mm), phrases)

    def _list_spellings(self) -> list[list[str]]:
        """Return the thread's tokens in a name: first alone, then with its pitch."""
        tokens = split_tokens(self.name)
        thread = parse_thread(self.name)
        pitch_mm = self.pitch_mm or (thread.coarse_pitch_mm if thread else None)
        if pitch_mm is None:
            return [tokens]
        if self.is_metric:
            return [tokens, [*tokens, "x", format_number(pitch_mm)]]
        return [tokens, [*tokens, f"{_MILLIMETRES_PER_INCH / pitch_mm:.0f}"]]


def parse_metric_thread(match: re.Match[str]) -> ThreadSpec | None:
    """Return the thread in a match of `METRIC_THREAD`; None if its pitch is impossible."""
    (diameter_mm,) = parse_quantities(match["diameter"])
    max_pitch_mm = _MAX_PITCH_TO_DIAMETER * diameter_mm
    pitch, length = match["pitch"], match["length"]
    if length and not pitch and parse_quantities(length)[0] < max_pitch_mm:
        pitch, length = length, None
    pitch_mm = parse_quantities(pitch)[0] if pitch else None
    if pitch_mm is not None and not 0 < pitch_mm <= max_pitch_mm:
        return None
    return ThreadSpec(f"M{format_number(diameter_mm)}", pitch_mm, length)


def parse_inch_thread(match: re.Match[str], expects_thread: bool) -> ThreadSpec | None:
    """Return the thread in a match of `INCH_THREAD`; None if the text may mean something else.

    `1/4` may be a length and `10-32` a range, unless the text names a fastener: `expects_thread`.
    """
    size = match["size"].replace("# ", "#").replace(" ", "-")
    series = match["series"] or ""
    count = int(match["count"] or 0)
    for name in (size, f"#{size}"):
        thread = parse_thread(name)
        if thread is None:
            continue
        pitches_mm = {"unc": thread.coarse_pitch_mm, "unf": thread.fine_pitch_mm}
        pitch_mm = _MILLIMETRES_PER_INCH / count if count else pitches_mm.get(series.strip(" -"))
        if size.isdigit():
            counts = [round(_MILLIMETRES_PER_INCH / pitch) for pitch in pitches_mm.values()]
            is_thread = count in counts and (expects_thread or series or match["length"])
        else:
            is_thread = expects_thread or series or count or size.startswith("#")
        if is_thread:
            return ThreadSpec(thread.name, pitch_mm, match["length"])
    return None
