"""Numbers, lengths, ranges and sizes as engineers write them, in lower-case text."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray
from partsight.core.units import MILLIMETRES_PER_UNIT, Unit

_UNIT_PATTERNS: dict[Unit, str] = {
    "mm": "mm|millimet(?:re|er)s?",
    "cm": "cm",
    "um": "[uμ]m",
    "m": "met(?:re|er)s?|m",
    "inch": "inch(?:es)?|in(?! (?:stock|the|our|my|stainless|steel))|\"|''",
    "foot": "ft|foot|feet",
}

FRACTION = r"(?:\d+[ -])?\d+/[1-9]\d*"
# Not `1,000`, whose comma may separate either thousands or decimals.
DECIMAL = r"(?![1-9]\d{0,2},\d{3}(?!\d))(?:\d+(?:[.,]\d+)?|\.\d+)(?!\d|[.,/]\d)"
UNIT = rf"(?:(?:mm|cm|in)\^?3|{'|'.join(_UNIT_PATTERNS.values())})(?![^\Wx])"
QUANTITY = rf"(?:{FRACTION}|{DECIMAL})(?:[ -]?{UNIT})?"
TIMES = r" ?[x*] ?"
SIZE = rf"{QUANTITY}(?:{TIMES}{QUANTITY})*"

_QUANTITY_PATTERN = re.compile(rf"({FRACTION}|{DECIMAL})(?:[ -]?({UNIT}))?")
# The forms of a range, longest first. `Q` stands for a quantity.
_RANGE_FORMS = {
    "between": r"(?:between Q and |(?:from )?Q ?(?:\.\.\.?|-|to) ?)Q",
    "tolerance": r"Q ?(?:±|\+/?-) ?Q",
    "min": r"(?:>=|=>|≥|at least|min(?:imum)?\.?) ?Q|Q(?: or more|\+|\.\.)",
    "max": r"(?:<=|=<|≤|at most|max(?:imum)?\.?|up to|\.\.) ?Q|Q or (?:less|fewer)",
    "above": r"(?:>|over|above|(?:more|greater|larger) than) ?Q",
    "below": r"(?:<|under|below|(?:less|fewer|smaller) than) ?Q",
    "about": r"(?:~|≈|about|around|roughly|approx(?:imately)?\.?) ?Q",
    "exact": r"(?:exactly )?Q",
}
# A mixed number such as 1-1/2 is not a range.
_RANGE_PATTERNS = {
    name: form.replace("Q", f"(?>{QUANTITY})") for name, form in _RANGE_FORMS.items()
}
RANGE = f"(?:{'|'.join(_RANGE_PATTERNS.values())})"

_APPROXIMATE_FRACTION = 0.1
# Measurement error, as (mm, fraction): the larger applies. A mesh's diameter may be 0.5% off.
_VALUE_TOLERANCE = (0.02, 0.005)
_BOUND_TOLERANCE = (0.01, 0.001)


class Range(NamedTuple):
    """An interval of values in millimetres, cubic millimetres or without a unit."""

    low: float = -math.inf
    high: float = math.inf
    is_strict: bool = False  # whether the bounds are excluded

    @property
    def is_value(self) -> bool:
        return self.low == self.high

    def contains(self, values: FloatArray, is_measured: bool = True) -> BoolArray:
        """Return a mask of the `values` in the range, within their error if `is_measured`."""
        absolute, relative = _VALUE_TOLERANCE if self.is_value else _BOUND_TOLERANCE
        errors = np.maximum(absolute, relative * abs(values)) if is_measured else 0
        if self.is_strict:
            return (values - errors > self.low) & (values + errors < self.high)
        return (values + errors >= self.low) & (values - errors <= self.high)

    def compute_offsets(self, values: FloatArray) -> FloatArray:
        """Return how far `values` are from the middle, in widths; 0 unless that is defined."""
        width = self.high - self.low
        if not 0 < width < math.inf:
            return np.zeros(len(values))
        offsets = abs(values - (self.low + self.high) / 2) / width
        return np.asarray(np.minimum(offsets, 0.5).round(2))

    def format(self, unit_suffix: str) -> str:
        low, high = format_number(self.low), format_number(self.high)
        if self.is_value:
            text = low
        elif self.high == math.inf:
            text = f"> {low}" if self.is_strict else f">= {low}"
        elif self.low == -math.inf:
            text = f"< {high}" if self.is_strict else f"<= {high}"
        else:
            text = f"{low} to {high}"
        return text + unit_suffix


def format_number(value: float) -> str:
    return f"{value:.10g}"


def has_unit(text: str) -> bool:
    """Return whether a quantity in `text` has a unit, or is a fraction, which implies inches."""
    return any(unit or "/" in number for number, unit in _QUANTITY_PATTERN.findall(text))


def parse_quantities(text: str, exponent: int = 1, default_unit: Unit = "mm") -> list[float]:
    """Return each quantity in `text`, in millimetres to the power of `exponent`.

    A number without a unit has the last one in `text`. If there is none, a fraction makes all of
    them inches.
    """
    quantities = _QUANTITY_PATTERN.findall(text)
    if stated_units := [unit for _, unit in quantities if unit]:
        default_unit = _parse_unit(stated_units[-1])
    elif has_unit(text):
        default_unit = "inch"
    return [
        _parse_number(number)
        * MILLIMETRES_PER_UNIT[_parse_unit(unit) if unit else default_unit] ** exponent
        for number, unit in quantities
    ]


def parse_range(text: str, exponent: int = 1) -> Range:
    """Return the range in `text`, which must match `RANGE`."""
    form = next(name for name, pattern in _RANGE_PATTERNS.items() if re.fullmatch(pattern, text))
    values = parse_quantities(re.sub(r"\.{2,}", " to ", text), exponent)
    value = values[0]
    match form:
        case "between":
            return Range(min(values), max(values))
        case "tolerance":
            return Range(value - values[1], value + values[1])
        case "min" | "above":
            return Range(low=value, is_strict=form == "above")
        case "max" | "below":
            return Range(high=value, is_strict=form == "below")
        case "about":
            return Range(value * (1 - _APPROXIMATE_FRACTION), value * (1 + _APPROXIMATE_FRACTION))
    return Range(value, value)


def _parse_number(text: str) -> float:
    return float(sum(map(Fraction, re.split("[ -]", text.replace(",", ".")))))


def _parse_unit(text: str) -> Unit:
    name = text.rstrip("^3")
    return next(unit for unit, pattern in _UNIT_PATTERNS.items() if re.fullmatch(pattern, name))
