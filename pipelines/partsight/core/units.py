"""Units of length."""

import unicodedata
from enum import StrEnum
from typing import Literal

Unit = Literal["um", "mm", "cm", "m", "inch", "foot"]

MILLIMETRES_PER_UNIT: dict[Unit, float] = {
    "um": 0.001,
    "mm": 1,
    "cm": 10,
    "m": 1000,
    "inch": 25.4,
    "foot": 304.8,
}

FILE_UNIT_COLUMN = "file_unit"  # unlike the other names, it never means a unit of purchase
UNIT_COLUMN_NAMES = (FILE_UNIT_COLUMN, "unit", "units")  # in a user's table; the first one counts

# In NFKC form and casefolded, without a plural "s".
_SPELLINGS: dict[Unit, str] = {
    "um": "um \N{GREEK SMALL LETTER MU}m micron micrometre micrometer",
    "mm": "mm millimetre millimeter",
    "cm": "cm centimetre centimeter",
    "m": "m metre meter",
    "inch": "inch inches in zoll \" '' \u201c \u201d \u2032\u2032",
    "foot": "foot feet ft \u2032",
}
_UNIT_BY_SPELLING = {name: unit for unit, names in _SPELLINGS.items() for name in names.split()}


class UnitSource(StrEnum):
    """What gives a file its unit, in order of precedence."""

    FILE = "file"
    LABEL_TABLE = "label table"
    ATTRIBUTE_TABLE = "attribute table"
    PATTERN = "pattern"
    DEFAULT = "default"  # the `unit` setting


def parse_unit(text: str) -> Unit | None:
    """Return the unit that `text` names, such as "MM", "in." or "Inches"; None if it names none."""
    name = unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".")
    singular = name.removesuffix("s") if len(name) > len("ms") else name
    return _UNIT_BY_SPELLING.get(name) or _UNIT_BY_SPELLING.get(singular)
