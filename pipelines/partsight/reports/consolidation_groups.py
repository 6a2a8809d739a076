"""The content of the consolidation workbook: a sheet each of duplicates, equivalents and series."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from partsight.core.formatting import format_count, format_list
from partsight.search.varying_dimensions import list_varying_columns

SOURCE_TABLES = ("duplicates", "equivalents", "series", "dimensions", "parts")


class Limits(NamedTuple):
    groups: int  # on each sheet
    rows: int  # in each group
    images: int  # in each group


RUN_LIMITS = Limits(groups=40, rows=100, images=3)


class Group(NamedTuple):
    number: int  # as in its report table
    title: str
    rows: pd.DataFrame  # `path`, and then the columns to show beside it
    image_keys: dict[int, str]  # by row position: the key of the part to render


class Sheet(NamedTuple):
    name: str
    groups: list[Group]
    omitted_group_count: int
    omitted_row_count: int  # of the groups that are shown


def build_sheets(tables: Mapping[str, pd.DataFrame], limits: Limits) -> list[Sheet]:
    """Return the sheets that have a group, from the report tables named in `SOURCE_TABLES`."""
    dimensions = tables["dimensions"].merge(tables["parts"][["path", "key"]])
    duplicates = _list_duplicate_members(tables["duplicates"])
    equivalents = tables["equivalents"][["equivalent_group", "path", "geometry"]]
    equivalents = equivalents.rename(columns={"equivalent_group": "group"})
    series = tables["series"][["series", "path", "name"]].rename(columns={"series": "group"})
    sheets = [
        _build_sheet("Duplicates", duplicates.merge(dimensions), _describe_duplicates, limits),
        _build_sheet("Equivalents", equivalents.merge(dimensions), _describe_equivalents, limits),
        _build_sheet("Series", series.merge(dimensions), describe_series, limits),
    ]
    return [sheet for sheet in sheets if sheet.groups]


def describe_series(members: pd.DataFrame) -> tuple[str, list[str]]:
    """Return a series' title, and the columns in which its members differ."""
    name = members["name"].fillna("custom design").iloc[0]
    return f"{name}, {format_count(len(members), 'file')}", list_varying_columns(members)


def _describe_equivalents(members: pd.DataFrame) -> tuple[str, list[str]]:
    title = ", ".join(members[["designation", "standard"]].iloc[0].dropna())
    return title, list(dict.fromkeys(["geometry", *list_varying_columns(members), "volume_mm3"]))


def _describe_duplicates(members: pd.DataFrame) -> tuple[str, list[str]]:
    title = f"{format_list(members['kind'].unique().tolist())}, {len(members):,} files"
    return title, ["kind", "duplicate_of", *list_varying_columns(members)]


def _list_duplicate_members(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return each file of `pairs`, with its `group` and its closest pair's `kind` and other file.

    The groups with the most files in identical pairs come first, as they are safest to consolidate.
    """
    sides = [
        pairs.assign(path=pairs["part_a"], duplicate_of=pairs["part_b"]),
        pairs.assign(path=pairs["part_b"], duplicate_of=pairs["part_a"]),
    ]
    members = pd.concat(sides).sort_index(kind="stable").drop_duplicates("path")
    identical_counts = members.groupby("group")["identical_group"].transform("count")
    members = members.assign(rank=-identical_counts.to_numpy())
    members = members.sort_values(["rank", "group", "identical_group", "path"])
    return members[["group", "path", "kind", "duplicate_of"]]


def _build_sheet(
    name: str,
    members: pd.DataFrame,
    describe_group: Callable[[pd.DataFrame], tuple[str, list[str]]],
    limits: Limits,
) -> Sheet:
    groups = []
    omitted_row_count = 0
    for number, rows in islice(members.groupby("group", sort=False), limits.groups):
        title, columns = describe_group(rows)
        if len(rows) > limits.rows:
            title += f"; the first {limits.rows:,} are shown"
            omitted_row_count += len(rows) - limits.rows
        rows = rows.head(limits.rows)
        # The first row, the last, and evenly spaced ones between them.
        positions = np.linspace(0, len(rows) - 1, min(limits.images, len(rows))).round().astype(int)
        image_keys = {int(position): rows["key"].iloc[position] for position in positions}
        groups.append(Group(int(number), title, rows[["path", *columns]], image_keys))
    return Sheet(name, groups, members["group"].nunique() - len(groups), omitted_row_count)
