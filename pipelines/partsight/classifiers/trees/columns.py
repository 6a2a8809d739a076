"""Encode a part's text attributes as numeric feature columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.features.attributes import Attributes

_MAX_CATEGORIES = 30  # per attribute
# The fraction of non-empty values that must be numbers with the same unit for an attribute to be
# numeric. Its other values, such as "n/a", are then treated as missing.
_MIN_NUMERIC_FRACTION = 0.8
# A number with optional separators and exponent, then an optional unit: "1 250,5 kg".
_QUANTITY_PATTERN = re.compile(
    r"(?P<number>[-+]?[.,]?\d(?:[\d.,']|(?<=\d) (?=\d{3}))*(?:e[-+]?\d+)?) ?(?P<unit>\D*)"
)
# A comma that cannot be a thousands separator: after a lone 0, or not before exactly three digits.
_DECIMAL_COMMA_PATTERN = re.compile(r"(\b0,|,(\d{1,2}|\d{4,})(?!\d))")


class AttributeColumns(NamedTuple):
    """One column per numeric attribute, followed by one-hot columns for the other attributes."""

    number_formats: dict[str, tuple[str, str]]  # by attribute: (unit or "", thousands separator)
    categories: dict[str, list[str]]  # by attribute: the values that have a column

    @classmethod
    def fit(cls, parts: Sequence[Attributes]) -> Self:
        """Infer the columns from the attributes of the training parts."""
        number_formats = {}
        categories = {}
        for name in sorted({name for part in parts for name in part}):
            values = [_normalise_text(part[name]) for part in parts if name in part]
            if number_format := _infer_number_format(values):
                number_formats[name] = number_format
            else:
                categories[name] = _select_categories(values)
        return cls(number_formats, categories)

    @property
    def names(self) -> list[str]:
        """The column names, such as "weight" and "material = steel"."""
        attributes = [*self.number_formats, *self.categories]
        return [name for attribute in attributes for name in self.get_column_names(attribute)]

    def get_column_names(self, attribute: str) -> list[str]:
        """Return the names of one attribute's columns; none if training never saw it."""
        if attribute in self.number_formats:
            return [attribute]
        return [f"{attribute} = {category}" for category in self.categories.get(attribute, [])]

    def encode_row(self, attributes: Attributes) -> FloatArray:
        """Return (n_columns,) values, with NaN for an empty value or an unseen category."""
        row = [
            _parse_number(attributes.get(name, ""), unit, thousands_separator)
            for name, (unit, thousands_separator) in self.number_formats.items()
        ]
        for name, categories in self.categories.items():
            value = _normalise_text(attributes.get(name, ""))
            if value in categories:
                row += [float(value == category) for category in categories]
            else:
                row += [np.nan] * len(categories)
        return np.array(row)


def _infer_number_format(values: list[str]) -> tuple[str, str] | None:
    """Return (unit, thousands separator), or None if too few `values` are numbers in one unit."""
    matches = map(_QUANTITY_PATTERN.fullmatch, values)
    unit_counts = Counter(match["unit"] for match in matches if match)
    if not unit_counts:
        return None
    unit, count = unit_counts.most_common(1)[0]
    if count < _MIN_NUMERIC_FRACTION * len(values):
        return None
    has_decimal_comma = any(map(_DECIMAL_COMMA_PATTERN.search, values))
    return unit, "." if has_decimal_comma else ","


def _select_categories(values: list[str]) -> list[str]:
    """Return the most frequent values. A unique one, such as a part number, predicts nothing."""
    value_counts = Counter(sorted(values)).most_common(_MAX_CATEGORIES)
    return [value for value, count in value_counts if count > 1]


def _parse_number(text: str, unit: str, thousands_separator: str) -> float:
    """Return the number in `text`; NaN if there is none, or if its unit is not `unit`."""
    match = _QUANTITY_PATTERN.fullmatch(_normalise_text(text))
    if not match or match["unit"] not in (unit, ""):
        return np.nan
    separator_pattern = rf"(?<!\b0)[ '{thousands_separator}](?=\d{{3}}(?!\d))"
    number = re.sub(separator_pattern, "", match["number"])
    try:
        return float(number.replace(",", "."))
    except ValueError:  # for example, a date such as 1.2.2020
        return np.nan


def _normalise_text(text: str) -> str:
    """Return `text` in Unicode NFKC form, case-folded, with whitespace collapsed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
