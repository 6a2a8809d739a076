"""The units of query files, which may or may not be the library's own."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from partsight.config.settings import Settings
from partsight.core.text import format_path
from partsight.core.units import UnitSource, parse_unit
from partsight.datasets.attributes import load_query_attributes
from partsight.datasets.file_units import find_pattern_units, select_units
from partsight.datasets.unit_columns import read_unit_column
from partsight.readers.tables import read_table

type UnitTable = tuple[UnitSource, Path]  # a table with a `path` column, and which kind it is

_SOURCES = [UnitSource.LABEL_TABLE, UnitSource.ATTRIBUTE_TABLE, UnitSource.PATTERN]

_logger = logging.getLogger(__name__)


def find_query_units(
    files: Sequence[Path],
    settings: Settings,
    tables: Iterable[UnitTable] = (),
    library_rows: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return `unit` and `unit_source` for each of `files`, to apply unless it declares its own.

    Args:
        files: The query files.
        settings: Gives the patterns and the default unit.
        tables: Tables that come with the query. They may lack a unit column.
        library_rows: Each file's `library_path`, `unit` and `unit_source` in the last run; all NA
            for a file outside the library.
    """
    columns = ["library_path", "unit", "unit_source"]
    rows = pd.DataFrame(library_rows, range(len(files)), columns).astype("str")
    candidates = pd.DataFrame(
        {source.value: rows["unit"].where(rows["unit_source"] == source) for source in _SOURCES}
    )
    for source, table_file in tables:
        table_units = _read_table_units(table_file, source, files)
        candidates[source.value] = table_units.fillna(candidates[source.value])

    library_paths = rows["library_path"]
    # Outside the library, there is no directory from which a pattern could count.
    absolute_paths = [format_path(file.absolute()) for file in files]
    pattern_units = find_pattern_units(library_paths.fillna("").tolist(), settings).where(
        library_paths.notna(), find_pattern_units(absolute_paths, settings, is_anchored=False)
    )
    candidates[UnitSource.PATTERN.value] = pattern_units.fillna(candidates[UnitSource.PATTERN])
    return select_units(candidates, settings.unit)


def _read_table_units(table_file: Path, source: UnitSource, files: Sequence[Path]) -> pd.Series:
    """Return the unit that the table gives each of `files`, or NA."""
    column = read_unit_column(read_table(table_file), source)
    if column is None or column.units.empty:
        if column:
            _logger.warning(column.note)
        return pd.Series(None, range(len(files)), "str")
    cells = load_query_attributes(table_file, files)[column.name]
    return cells.map(parse_unit, na_action="ignore").astype("str")
