"""The files of a command that needs no finished run, and their units."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from partsight.api.finished_run import FinishedRun
from partsight.api.query_units import UnitTable, find_query_units
from partsight.config.settings import Settings
from partsight.core.errors import PartsightError
from partsight.core.text import format_path
from partsight.core.units import UNIT_COLUMN_NAMES, UnitSource
from partsight.datasets.labels import find_label_file
from partsight.pipeline.manifest import read_intact_manifest
from partsight.readers.discovery import expand_directories
from partsight.readers.tables import read_headers
from partsight.storage.home import Home


def list_input_files(
    paths: Sequence[Path], settings: Settings, home: Home, attributes_file: str | Path | None = None
) -> tuple[list[Path], pd.DataFrame]:
    """Return the distinct files in and below `paths`, and their result of `find_query_units`.

    The units come from a directory's own label table, from `attributes_file`, from the home's last
    run if there is one, and from `settings`.
    """
    for path in paths:
        if not path.exists():
            raise PartsightError(f"File or directory does not exist: {format_path(path)}")
    files = list(dict.fromkeys(expand_directories(paths)))
    tables = [table for path in paths if (table := _find_unit_table(path, settings))]
    if attributes_file:
        tables.append((UnitSource.ATTRIBUTE_TABLE, Path(attributes_file)))
    if read_intact_manifest(home):
        return files, FinishedRun(home).find_unit_table(files, settings, tables)
    return files, find_query_units(files, settings, tables)


def _find_unit_table(path: Path, settings: Settings) -> UnitTable | None:
    """Return the label table that a run would find in the directory `path`, if it gives units."""
    is_overridden = settings.labels and settings.parts in (None, str(path.resolve()))
    label_file = find_label_file(path, None) if path.is_dir() and not is_overridden else None
    if label_file is None:
        return None
    headers = read_headers(label_file, ["path"])
    has_units = any(not header.isdisjoint(UNIT_COLUMN_NAMES) for header in headers)
    return (UnitSource.LABEL_TABLE, label_file) if has_units else None
