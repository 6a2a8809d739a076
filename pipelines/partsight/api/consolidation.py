"""A finished run's size series and equivalents, and a workbook of all its groups."""

import sys
from contextlib import closing
from pathlib import Path

import pandas as pd

from partsight.api.finished_run import FinishedRun
from partsight.core.errors import PartsightError
from partsight.reports.consolidation_groups import SOURCE_TABLES, Limits, build_sheets


def read_group_table(run: FinishedRun, table_name: str) -> pd.DataFrame:
    """Return `series` or `equivalents`. Raise `PartsightError` if the run predates them."""
    table = run.read_optional_report(table_name)
    if table is None:
        raise PartsightError(
            f"The last run was made by an earlier version, which found no {table_name}. "
            "Run `partsight run` again; it reuses the features and models."
        )
    return table


def write_consolidation_workbook(run: FinishedRun, path: Path, pictures: int) -> None:
    """Write every group to the new file `path`, with up to `pictures` images for each."""
    # Imported only if needed, as Matplotlib is slow to import.
    from partsight.reports.consolidation_workbook import encode_consolidation_workbook

    if path.suffix.lower() != ".xlsx":
        raise PartsightError(f"The workbook's name must end in .xlsx: {path}")
    if pictures < 0:
        raise PartsightError(f"pictures must be at least 0, not {pictures}.")
    if path.exists(follow_symlinks=False):
        raise PartsightError(
            f"Refusing to write {path}: it exists, and may hold decisions. Choose another name."
        )
    read_group_table(run, "series")
    tables = {name: run.read_report(name) for name in SOURCE_TABLES}
    sheets = build_sheets(tables, Limits(sys.maxsize, sys.maxsize, pictures))
    if not sheets:
        raise PartsightError("The last run found no duplicates, equivalents or series.")
    with closing(run.open_store()) as store:
        content = encode_consolidation_workbook(sheets, store)
    with path.open("xb") as file:
        file.write(content)
