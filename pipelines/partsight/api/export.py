"""`partsight export`: all that the last run knows of each file, as one table."""

import pandas as pd

from partsight.api.finished_run import FinishedRun
from partsight.reports.inventory import build_inventory
from partsight.schemas import TABLES

_TABLE_NAMES = (
    "parts",
    "refused",
    "attributes",
    "predictions",
    "suspects",
    "codes",
    "duplicates",
    "clusters",
)
_OPTIONAL_TABLE_NAMES = ("dimensions", "series", "equivalents")  # absent in a first-release home


def export_library(run: FinishedRun) -> pd.DataFrame:
    """Return a row for each file of `run`, with empty columns for the tables that it lacks."""
    tables = {name: run.read_report(name) for name in _TABLE_NAMES}
    for name in _OPTIONAL_TABLE_NAMES:
        table = run.read_optional_report(name)
        tables[name] = TABLES[name].create_empty() if table is None else table
    return build_inventory(tables)
