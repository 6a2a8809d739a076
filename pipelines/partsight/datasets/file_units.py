"""The unit of each file, from the tables, the patterns and the `unit` setting.

A unit belongs to a path, not to a part key: two copies of one file may have different units.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from partsight.config.settings import Settings
from partsight.config.unit_patterns import match_unit_patterns
from partsight.core.units import MILLIMETRES_PER_UNIT, Unit, UnitSource
from partsight.datasets.path_tables import PathTable, validate_unique_paths
from partsight.datasets.unit_columns import UnitColumn, read_unit_column


class FileUnits(NamedTuple):
    """The units that apply to a library's files, unless a file declares its own."""

    table: pd.DataFrame  # `unit` and `unit_source`, indexed by path
    candidates: pd.DataFrame  # likewise indexed: the unit from each `UnitSource` in use, or NA
    columns: dict[UnitSource, UnitColumn]  # of the tables that have a unit column

    @property
    def notes(self) -> list[str]:
        """How each table's unit column was interpreted."""
        return [column.note for column in self.columns.values()]


def resolve_file_units(
    paths: Sequence[str], tables: Mapping[UnitSource, PathTable], settings: Settings
) -> FileUnits:
    """Return the units of the library's `paths`. `tables` is in order of precedence."""
    candidates = pd.DataFrame(index=pd.Index(paths, dtype="str", name="path"))
    columns = {}
    for source, table in tables.items():
        if column := read_unit_column(table.source_rows, source):
            columns[source] = column
            candidates[source.value] = _index_by_path(column.units, table)
    candidates[UnitSource.PATTERN.value] = find_pattern_units(paths, settings).array
    return FileUnits(select_units(candidates, settings.unit), candidates, columns)


def find_pattern_units(
    paths: Sequence[str], settings: Settings, is_anchored: bool = True
) -> pd.Series:
    """Return the unit of the first pattern that matches each path, or NA."""
    patterns = match_unit_patterns(settings.unit_patterns, paths, is_anchored)
    return pd.Series([pattern and pattern.unit for pattern in patterns], dtype="str")


def select_units(candidates: pd.DataFrame, default_unit: Unit) -> pd.DataFrame:
    """Return each row's first `unit`, and the name of its column as `unit_source`."""
    table = pd.DataFrame(
        {"unit": default_unit, "unit_source": UnitSource.DEFAULT.value}, candidates.index
    )
    for source in reversed(candidates.columns):
        is_given = candidates[source].notna()
        table["unit"] = table["unit"].mask(is_given, candidates[source])
        table["unit_source"] = table["unit_source"].mask(is_given, source)
    return table.astype("str")


def apply_declared_units(files: pd.DataFrame, states_unit: pd.Series) -> pd.DataFrame:
    """Return `files`, with the unit mm where a file declares one, since its reader converts it."""
    return files.assign(
        unit=files["unit"].mask(states_unit, "mm"),
        unit_source=files["unit_source"].mask(states_unit, UnitSource.FILE.value),
    )


def select_own_units(parts: pd.DataFrame, default_unit: Unit) -> pd.Series:
    """Return the `unit` of the rows for which `default_unit` would give another size, else NA."""
    is_declared = parts["unit_source"] == UnitSource.FILE
    return parts["unit"].mask(is_declared | (parts["unit"] == default_unit))


def compute_unit_scales(parts: pd.DataFrame, default_unit: Unit) -> pd.Series:
    """Return each row's true size divided by the size that `default_unit` would give it."""
    millimetres = select_own_units(parts, default_unit).map(MILLIMETRES_PER_UNIT).astype(float)
    return (millimetres / MILLIMETRES_PER_UNIT[default_unit]).fillna(1.0)


def _index_by_path(units: pd.Series, table: PathTable) -> pd.Series:
    """Return `units`, which is indexed by row number, for the rows that match a part."""
    rows = pd.DataFrame({"path": table.source_rows["path"], "unit": units})
    rows = rows.drop(index=list(table.unmatched_rows)).dropna().drop_duplicates()
    validate_unique_paths(rows, table.source, "units")
    return rows.set_index("path")["unit"]
