"""The `unit_patterns` setting: an ordered table from glob to unit.

Its stored form is a list of `GLOB=UNIT` strings, since JSON objects and Dagster's run
configuration do not preserve the order of their keys.
"""

import glob
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from partsight.core.units import MILLIMETRES_PER_UNIT, Unit, parse_unit


class UnitPattern(NamedTuple):
    glob: str
    unit: Unit


def list_pattern_entries(value: object) -> object:
    """Return a table or a comma-separated string as a list of entries; any other value as it is."""
    if isinstance(value, Mapping):
        return [f"{pattern}={unit}" for pattern, unit in value.items()]
    if isinstance(value, str):
        # A comma ends an entry only after its unit, so that a glob may contain one.
        return re.findall(r"[^\s,][^=]*(?:=[^,]*)?", value)
    return value


def parse_unit_pattern(entry: str) -> UnitPattern:
    """Return the parts of a `GLOB=UNIT` entry. Raise `ValueError` if it is invalid."""
    pattern, _, unit_name = (text.strip() for text in entry.rpartition("="))
    if not pattern:
        raise ValueError(f"expected GLOB=UNIT, such as 'imports/us=inch', not '{entry}'")
    unit = parse_unit(unit_name)
    if unit is None:
        raise ValueError(
            f"'{unit_name}' in '{entry}' is no unit; choose from {', '.join(MILLIMETRES_PER_UNIT)}"
        )
    return UnitPattern(pattern, unit)


def match_unit_patterns(
    entries: Sequence[str], paths: Sequence[str], is_anchored: bool = True
) -> list[UnitPattern | None]:
    """Return the first of `entries` that matches each path or one of its directories, or None.

    Case is ignored. A glob without a slash matches a name at any depth. One with a slash matches
    from the start of the path if `is_anchored`, and otherwise from any directory.
    """
    patterns = [parse_unit_pattern(entry) for entry in entries]
    expressions = {pattern: _compile_glob(pattern.glob, is_anchored) for pattern in patterns}
    matches = []
    for path in paths:
        path = unicodedata.normalize("NFC", path).lstrip("/")
        candidates = (pattern for pattern in patterns if expressions[pattern].match(path))
        matches.append(next(candidates, None))
    return matches


def _compile_glob(pattern: str, is_anchored: bool) -> re.Pattern[str]:
    pattern = unicodedata.normalize("NFC", pattern).replace("\\", "/").rstrip("/")
    prefix = "" if is_anchored and "/" in pattern else "**/"
    pattern = prefix + pattern.removeprefix("./").lstrip("/")
    alternatives = [
        glob.translate(text, recursive=True, include_hidden=True, seps="/")
        for text in (pattern, f"{pattern}/**")
    ]
    return re.compile("|".join(alternatives), re.IGNORECASE)
