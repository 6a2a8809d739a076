"""The CSV tables of standard sizes under `tables/`.

A line that starts with `#` is a comment. A column whose name ends in `_mm` holds lengths, and every
other column holds text. A length is in millimetres, or in inches if it ends in `in`, as `0.19in`,
`3/16in` and `1-1/4in` do. An empty length is NaN, and fits no dimension. A cell may list several
lengths, separated by spaces: the line then stands for every combination of its lengths.
"""

import csv
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any, NamedTuple

from partsight.core.units import MILLIMETRES_PER_UNIT

MILLIMETRES_PER_INCH = MILLIMETRES_PER_UNIT["inch"]

type Row = Mapping[str, Any]


class Tolerance(NamedTuple):
    """The permitted deviation from a nominal length: the larger of the two terms."""

    relative: float = 0.005
    absolute_mm: float = 0.0

    def get_deviation(self, length_mm: float) -> float:
        return max(self.relative * length_mm, self.absolute_mm)

    def accepts(self, length_mm: float, nominal_mm: float) -> bool:
        return abs(length_mm - nominal_mm) <= self.get_deviation(length_mm)


DEFAULT_TOLERANCE = Tolerance()


@cache
def load_table(name: str) -> tuple[Row, ...]:
    """Return the rows of `tables/<name>.csv`, with lengths in millimetres."""
    text = (files("partsight.standard_parts") / "tables" / f"{name}.csv").read_text("utf-8")
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    return tuple(row for cells in csv.DictReader(lines) for row in _expand_line(cells))


def find_rows(
    name: str, tolerance: Tolerance = DEFAULT_TOLERANCE, /, **lengths_mm: float
) -> list[Row]:
    """Return the rows of table `name` that fit all `lengths_mm`, which are keyed by column.

    The best fit comes first, and equal fits keep the table's order. The first column given is
    searched by bisection, so it should be the most selective one.
    """
    key_column, key_length = next(iter(lengths_mm.items()))
    keys, rows = _sort_table(name, key_column)
    deviation = tolerance.get_deviation(key_length)
    first_index = bisect_left(keys, key_length - deviation)
    matches = rows[first_index : bisect_right(keys, key_length + deviation)]
    for column, length in lengths_mm.items():
        deviation = tolerance.get_deviation(length)
        matches = [row for row in matches if abs(row[column] - length) <= deviation]
    if len(matches) > 1:
        matches.sort(key=lambda row: sum(abs(row[key] - lengths_mm[key]) for key in lengths_mm))
    return matches


def find_row(
    name: str, tolerance: Tolerance = DEFAULT_TOLERANCE, /, **lengths_mm: float
) -> Row | None:
    """Return the first row of `find_rows`, or None."""
    return next(iter(find_rows(name, tolerance, **lengths_mm)), None)


def parse_length(text: str) -> float:
    """Return a table's cell in millimetres."""
    if not text:
        return math.nan
    if not text.endswith("in"):
        return float(text)
    inches = sum(Fraction(term) for term in text.removesuffix("in").split("-"))
    return float(inches) * MILLIMETRES_PER_INCH


def format_millimetres(length_mm: float) -> str:
    """Return a length for a designation: to 0.01 mm, without trailing zeros."""
    return f"{round(length_mm, 2):g}"


def format_inches(length_mm: float) -> str:
    """Return a length in inches for a designation: `1-1/4` if it is in 64ths, else a decimal."""
    inches = length_mm / MILLIMETRES_PER_INCH
    numerator = round(64 * inches)
    if not numerator or abs(inches - numerator / 64) > 0.0011:
        return f"{round(inches, 3):g}"
    whole, remainder = divmod(numerator, 64)
    if not remainder:
        return str(whole)
    divisor = math.gcd(remainder, 64)
    fraction = f"{remainder // divisor}/{64 // divisor}"
    return f"{whole}-{fraction}" if whole else fraction


def format_size(lengths_mm: Iterable[float], system: str | None) -> str:
    """Return lengths such as `40x40x3`, or `1x1x1/8` if `system` is "inch"."""
    return "x".join(map(format_inches if system == "inch" else format_millimetres, lengths_mm))


def _expand_line(cells: Mapping[str, str]) -> list[Row]:
    """Return one row for each combination of the lengths in a line's `cells`."""
    column_values: list[list[Any]] = [
        [parse_length(text) for text in cell.split(" ")] if column.endswith("_mm") else [cell]
        for column, cell in cells.items()
    ]
    return [dict(zip(cells, values, strict=True)) for values in product(*column_values)]


@cache
def _sort_table(name: str, column: str) -> tuple[list[float], list[Row]]:
    """Return the ascending values of `column`, and the rows that have them."""
    rows = [row for row in load_table(name) if not math.isnan(row[column])]
    rows.sort(key=lambda row: row[column])
    return [row[column] for row in rows], rows
