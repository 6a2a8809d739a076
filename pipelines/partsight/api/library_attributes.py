"""The attributes of query files that are the library's own files."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import pandas as pd

from partsight.core.progress import hide_progress
from partsight.core.text import format_path
from partsight.execution.sources import identify_files
from partsight.storage.results import IN_MEMORY, ResultStore


def select_library_attributes(
    files: Sequence[Path], parts_directory: Path, parts: pd.DataFrame, attributes: pd.DataFrame
) -> pd.DataFrame:
    """Return a row of attributes for each of `files`; all NA for one that is not in the library.

    Equal content is not enough: a rubber washer and a steel one may have identical files.

    Args:
        files: The query files.
        parts_directory: The library's directory at the time of the run.
        parts: The `parts` report table, with `path` and `key`.
        attributes: A report table with a row for each `path`, such as `attributes`.
    """
    keys_by_path = dict(zip(parts["path"], parts["key"], strict=True))
    if parts_directory.is_dir():
        paths = [_find_library_path(file, parts_directory, keys_by_path) for file in files]
    else:
        paths = _match_moved_library(files, keys_by_path)
    return attributes.set_index("path").reindex(paths).reset_index(drop=True)


def _find_library_path(
    file: Path, parts_directory: Path, keys_by_path: dict[str, str]
) -> str | None:
    """Return the path of `file` in the library, or None."""
    # Unresolved first, since a link in the library has a row of its own.
    for spelling in (file.absolute(), file.resolve()):
        for directory, path in _split_path(spelling):
            if path in keys_by_path and directory.exists() and directory.samefile(parts_directory):
                return path
    return None


def _match_moved_library(files: Sequence[Path], keys_by_path: dict[str, str]) -> list[str | None]:
    """Return, for each file, the longest library path that ends its path and has its content."""
    with closing(ResultStore(IN_MEMORY)) as store, hide_progress():
        query_keys = identify_files(files, store)["key"]
    paths = []
    for file, query_key in zip(files, query_keys, strict=True):
        suffixes = (path for _, path in _split_path(file.absolute()))
        paths.append(next((path for path in suffixes if keys_by_path.get(path) == query_key), None))
    return paths


def _split_path(file: Path) -> Iterator[tuple[Path, str]]:
    """Yield each ancestor of `file`, from the root down, with the file's path relative to it."""
    for directory in reversed(file.parents):
        yield directory, format_path(file.relative_to(directory))
