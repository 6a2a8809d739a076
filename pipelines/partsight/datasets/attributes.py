"""Load the user's attribute tables: arbitrary text columns, such as material, for part files."""

import posixpath
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import pandas as pd

from partsight.core.errors import PartsightError
from partsight.core.text import format_path
from partsight.datasets.path_tables import (
    PathTable,
    build_path_table,
    normalize_path,
    normalize_path_cell,
)
from partsight.readers.tables import read_table


def load_attributes(
    attributes_file: str, parts_directory: Path, part_paths: Sequence[str]
) -> PathTable:
    """Return the attributes of the library's parts."""
    table_file = Path(attributes_file)
    return build_path_table(read_table(table_file), table_file, parts_directory, part_paths)


def load_query_attributes(attributes_file: str | Path, query_files: Sequence[Path]) -> pd.DataFrame:
    """Return one row of attributes for each of `query_files`, in order; all NA if none matches.

    A row matches a file if its path leads there from the table's directory, or else is a suffix
    of the file's path and names no other file; the longest wins. Raise `PartsightError` if a row
    or a file has two matches, or if no file has a row.
    """
    table_file = Path(attributes_file)
    rows = read_table(table_file).drop_duplicates()
    row_paths = rows["path"].fillna("").map(normalize_path_cell)
    file_names = row_paths.map(posixpath.basename).str.casefold()
    row_numbers_by_name = row_paths.groupby(file_names).groups

    matched_row_numbers: list[int | None] = []
    file_by_row_number: dict[int, Path] = {}
    for query_file in query_files:
        file_name = normalize_path(format_path(Path(query_file.name))).casefold()
        candidates = row_paths.loc[row_numbers_by_name.get(file_name, [])]
        row_numbers = _find_matching_rows(candidates, table_file.parent, query_file)
        if len(row_numbers) > 1:
            raise PartsightError(
                f"Rows {row_numbers[0]} and {row_numbers[1]} of {table_file} both match "
                f"{query_file}."
            )
        for row_number in row_numbers:
            other_file = file_by_row_number.setdefault(row_number, query_file)
            if other_file.resolve() != query_file.resolve():
                raise PartsightError(
                    f"Row {row_number} of {table_file} matches both {other_file} and {query_file}."
                )
        matched_row_numbers.append(row_numbers[0] if row_numbers else None)

    if query_files and all(row_number is None for row_number in matched_row_numbers):
        raise PartsightError(
            f"No row of {attributes_file} matches a file, such as {format_path(query_files[0])}."
        )
    return rows.reindex(matched_row_numbers).drop(columns="path").reset_index(drop=True)


def _find_matching_rows(row_paths: pd.Series, table_directory: Path, query_file: Path) -> list[int]:
    """Return the numbers of the rows that match `query_file` best."""
    query_path = normalize_path(format_path(query_file.absolute())).casefold()
    suffix_lengths = {}
    for row_number, row_path in row_paths.items():
        named_file = table_directory / row_path
        if not PureWindowsPath(row_path).drive and named_file.exists():
            if named_file.resolve() == query_file.resolve():
                suffix_lengths[row_number] = len(query_path)
        elif f"/{query_path}".endswith(f"/{row_path.casefold()}"):
            suffix_lengths[row_number] = len(row_path)
    max_length = max(suffix_lengths.values(), default=0)
    return [number for number, length in suffix_lengths.items() if length == max_length]
