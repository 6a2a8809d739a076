"""How the commands print size series and equivalents."""

import pandas as pd

from partsight.cli.listings import print_entry
from partsight.core.formatting import MISSING_VALUE, format_count
from partsight.reports.consolidation_groups import describe_series


def print_series(table: pd.DataFrame) -> None:
    for number, members in table.groupby("series"):
        title, columns = describe_series(members)
        print_entry(f"Series {number}: {title}", _format_table(members, columns))
    print_entry(format_series_count(table))


def print_equivalents(table: pd.DataFrame) -> None:
    for _, members in table.groupby("equivalent_group"):
        name = ", ".join(members[["designation", "standard"]].iloc[0].dropna())
        lines = [f"{row.path}  (geometry {row.geometry})" for row in members.itertuples()]
        print_entry(f"equivalent: {name}", lines)
    print_entry(format_equivalent_count(table))


def format_series_count(table: pd.DataFrame) -> str:
    return f"Size series: {_format_group_count(table['series'])}."


def format_equivalent_count(table: pd.DataFrame) -> str:
    return f"Groups of equivalents: {_format_group_count(table['equivalent_group'])}."


def _format_group_count(groups: pd.Series) -> str:
    if groups.empty:
        return "none"
    return f"{groups.nunique():,}, with {format_count(len(groups), 'file')}"


def _format_table(members: pd.DataFrame, columns: list[str]) -> list[str]:
    """Return a header and a line for each member: `columns`, aligned right, and then the path."""
    cells_by_column = []
    for name in columns:
        cells = [name, *map(_format_cell, members[name].tolist())]
        width = max(map(len, cells))
        cells_by_column.append([cell.rjust(width) for cell in cells])
    rows = zip(*cells_by_column, ["path", *members["path"]], strict=True)
    return ["  ".join(cells) for cells in rows]


def _format_cell(value: object) -> str:
    if pd.isna(value):
        return MISSING_VALUE
    return f"{value:.2f}" if isinstance(value, float) else str(value)
