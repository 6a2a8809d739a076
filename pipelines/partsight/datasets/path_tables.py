"""Match the rows of a user's table to the library's part files, by the `path` column."""

import os
import posixpath
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PureWindowsPath

import pandas as pd

from partsight.core.errors import PartsightError


@dataclass(frozen=True)
class PathTable:
    """Labels or attributes of the library's parts."""

    source: str  # where the values came from, as shown to the user
    table: pd.DataFrame  # indexed by part path, relative to the parts directory
    unmatched_rows: dict[int, str] = field(default_factory=dict)  # row number -> `path` cell
    # Every row and column of the file, matched or not, with the part's path where there is one.
    source_rows: pd.DataFrame = field(default_factory=pd.DataFrame)


def build_path_table(
    rows: pd.DataFrame,
    table_file: Path,
    parts_directory: Path,
    part_paths: Sequence[str],
    columns: Sequence[str] | None = None,
) -> PathTable:
    """Return `columns` (default: all) of `rows`, indexed by the part that each `path` names.

    `rows` is indexed by row number in `table_file`. Raise `PartsightError` if no row matches a
    part, or if two rows for the same part have different values.
    """
    path_cells = rows["path"].fillna("")
    relative_paths = _make_relative(path_cells, table_file, parts_directory)
    matched_paths = _match_paths(relative_paths, part_paths)
    unmatched_rows = path_cells[matched_paths.isna()].to_dict()
    source_rows = rows.assign(path=matched_paths.fillna(rows["path"]))
    if columns is not None:
        rows = rows[list(columns)]
    rows = rows.assign(path=matched_paths).dropna(subset="path").drop_duplicates()
    if rows.empty and unmatched_rows:
        example_cell = next(iter(unmatched_rows.values()))
        raise PartsightError(
            f"No row of {table_file} matches a part file. Paths are relative to {parts_directory}, "
            f"as in '{part_paths[0]}', but the table has '{example_cell}'."
        )

    validate_unique_paths(rows, str(table_file), "values")
    return PathTable(str(table_file), rows.set_index("path"), unmatched_rows, source_rows)


def validate_unique_paths(rows: pd.DataFrame, source: str, value_name: str) -> None:
    """Raise `PartsightError` if two of `rows`, which are indexed by row number, have one `path`."""
    conflicts = rows[rows.duplicated("path", keep=False)].sort_values("path", kind="stable")
    if len(conflicts):
        first_row, second_row = conflicts.index[:2]
        raise PartsightError(
            f"Rows {first_row} and {second_row} of {source} have conflicting {value_name} for "
            f"'{conflicts['path'].iloc[0]}'."
        )


def normalize_path(path: str) -> str:
    """Return `path` in Unicode NFC, with forward slashes and without non-breaking spaces."""
    return unicodedata.normalize("NFC", path).replace("\\", "/").replace("\N{NBSP}", " ")


def normalize_path_cell(cell: str) -> str:
    """Return the normalized path in a table cell, without enclosing quotes or `.` components."""
    return posixpath.normpath(normalize_path(cell).strip('"'))


def _match_paths(relative_paths: pd.Series, part_paths: Sequence[str]) -> pd.Series:
    """Return the entry of `part_paths` for each list of candidate paths, or NA.

    Matching is case-insensitive, but prefers a path with the same case.
    """
    paths_by_casefold: dict[str, list[str]] = {}
    for path in part_paths:
        paths_by_casefold.setdefault(normalize_path(path).casefold(), []).append(path)

    def match_first(candidates: list[str]) -> str | None:
        for candidate in candidates:
            matches = paths_by_casefold.get(candidate.casefold(), [])
            matches = [path for path in matches if normalize_path(path) == candidate] or matches
            if len(matches) > 1:
                raise PartsightError(
                    f"The path '{candidate}' is ambiguous: "
                    f"it matches '{matches[0]}' and '{matches[1]}'."
                )
            if matches:
                return matches[0]
        return None

    return relative_paths.map(match_first).astype("str")


def _make_relative(path_cells: pd.Series, table_file: Path, parts_directory: Path) -> pd.Series:
    """Return for each cell the paths below the parts directory that it may mean, likeliest first.

    A cell may count from the parts directory, or lead through it: as an absolute path, from the
    table's directory, or from one of the parts directory's ancestors. A full path from another
    machine leads through a directory of the same name.
    """
    root = Path(os.path.realpath(parts_directory))
    base_directories = [root, table_file.absolute().parent]
    remote_roots: dict[str, str] = {}  # casefolded root -> the first cell below it

    @cache
    def is_parts_directory(prefix: str) -> bool:
        if normalize_path(root.as_posix()).casefold().endswith(f"/{prefix.casefold()}"):
            return True
        return any(Path(os.path.realpath(base / prefix)) == root for base in base_directories)

    def list_candidates(cell: str) -> list[str]:
        path = normalize_path_cell(cell)
        components = path.split("/")
        splits = [
            ("/".join(components[:index]) or "/", "/".join(components[index:]))
            for index in range(1, len(components))
        ]
        is_absolute = bool(PureWindowsPath(path).anchor)
        # A path on another drive or server is never looked up.
        if not PureWindowsPath(path).drive or PureWindowsPath(path).drive == root.drive:
            if local_paths := [tail for prefix, tail in splits if is_parts_directory(prefix)]:
                return [path, *local_paths]
            if is_absolute and Path(path).exists():
                return []  # a file outside the library
        for prefix, tail in splits if is_absolute else ():
            if posixpath.basename(prefix).casefold() == parts_directory.name.casefold():
                remote_roots.setdefault(prefix.casefold(), cell)
                return [tail]
        return [path]

    candidates = path_cells.map(list_candidates)
    if len(remote_roots) > 1:
        first_cell, second_cell = list(remote_roots.values())[:2]
        raise PartsightError(
            f"{table_file} has paths through two directories called '{parts_directory.name}': "
            f"'{first_cell}' and '{second_cell}'. Write paths relative to {parts_directory}."
        )
    return candidates
