"""`partsight.measure`: the dimensions, standard type and holes of any files. It needs no run."""

from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from partsight.api.input_files import list_input_files
from partsight.api.query_units import find_query_units
from partsight.config.settings import Settings, load_settings
from partsight.core.progress import track_progress
from partsight.core.text import format_path
from partsight.execution.workers import LocalPool
from partsight.features.query_files import open_temporary_runner
from partsight.pipeline.dimension_tables import build_dimensions_table, build_holes_table
from partsight.pipeline.run_settings import load_saved_settings
from partsight.pipeline.shapes import build_refused_table, build_shape_table
from partsight.schemas import TABLES
from partsight.schemas.dimensions import MEASUREMENTS
from partsight.storage.home import Home

_BATCH_SIZE = 256  # the number of files whose meshes are in memory at once


class MeasurementTables(NamedTuple):
    dimensions: pd.DataFrame  # a row for each file, in order, with the columns of `MEASUREMENTS`
    holes: pd.DataFrame


def measure(
    paths: str | Path | Iterable[str | Path],
    holes: bool = False,
    *,
    attributes: str | Path | None = None,
    home: str | Path | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Return a row of dimensions for each file; with `holes`, for each size of hole in each file.

    Args:
        paths: Files, or directories to search. A directory's `labels.csv` may give units.
        holes: Whether to return the columns of the `holes` table instead of `dimensions`.
        attributes: A table of `path` and `unit`, for files that declare no unit.
        home: If it has a finished run, that gives the settings, and the units of its own files.
        settings: Overrides, as in `unit="inch"` or `unit_patterns={"imports/us": "inch"}`.
    """
    tables = measure_paths(paths, attributes, Home(home), settings)
    return tables.holes if holes else tables.dimensions


def measure_paths(
    paths: str | Path | Iterable[str | Path],
    attributes_file: str | Path | None,
    home: Home,
    overrides: dict[str, Any],
) -> MeasurementTables:
    """Return both tables of `measure`. Nothing is written, and `home` need not exist."""
    input_paths = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    settings = load_settings(home.root, overrides, load_saved_settings(home))
    files, units = list_input_files(input_paths, settings, home, attributes_file)
    with LocalPool.from_settings(settings) as pool:
        return _measure_batches(files, units, pool)


def measure_files(
    files: Sequence[Path], settings: Settings, pool: LocalPool, units: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return a row of `MEASUREMENTS` for each of `files`, in order.

    `units` is a result of `find_query_units`; by default, that for `settings` alone.
    """
    units = find_query_units(files, settings) if units is None else units
    return _measure_batches(files, units, pool).dimensions


def _measure_batches(
    files: Sequence[Path], units: pd.DataFrame, pool: LocalPool
) -> MeasurementTables:
    paths = pd.Series(map(format_path, files), dtype="str")
    distinct_indices = paths.drop_duplicates().index
    units = units.set_axis(paths).iloc[distinct_indices]
    batches = list(batched((files[index] for index in distinct_indices), _BATCH_SIZE, strict=False))
    progress_total = len(batches) if len(batches) > 1 else 0  # no bar for a single batch
    results = [
        _measure_batch(batch, units, pool)
        for batch in track_progress(batches, f"batches of {_BATCH_SIZE} files", progress_total)
    ]
    dimensions = MEASUREMENTS.concatenate(result.dimensions for result in results)
    return MeasurementTables(
        paths.to_frame("path").merge(dimensions, how="left"),
        TABLES["holes"].concatenate(result.holes for result in results),
    )


def _measure_batch(
    files: Sequence[Path], units: pd.DataFrame, pool: LocalPool
) -> MeasurementTables:
    """Return the tables of `files`, the refused ones last. `units` is indexed by path."""
    with open_temporary_runner(files, (), pool) as runner:
        runner.files["path"] = list(map(format_path, files))
        shapes = build_shape_table(runner, units)
        refused = build_refused_table(runner, shapes).assign(status="refused", needs_review=True)
        measured = build_dimensions_table(runner, shapes).assign(status="ok")
        return MeasurementTables(pd.concat([measured, refused]), build_holes_table(runner, shapes))
