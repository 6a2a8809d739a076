"""Recursive search of directories for input files."""

import os
import stat
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from partsight.core.errors import PartsightError
from partsight.core.text import format_path
from partsight.readers.formats import FORMAT_NAMES, FORMATS, is_part_file_name
from partsight.storage.home import FORMAT_FILE


class FileFilter(NamedTuple):
    description: str  # a plural noun phrase, for error messages
    suffixes: tuple[str, ...]  # lower case, with the leading dot
    matches_other_name: Callable[[str], bool] | None = None

    def matches(self, name: str) -> bool:
        if name.lower().endswith(self.suffixes):
            return True
        return self.matches_other_name is not None and self.matches_other_name(name)


class ScanEntry(NamedTuple):
    entry: os.DirEntry[str]
    relative_path: str  # below the scanned directory, with forward slashes
    is_directory: bool


PART_FILE_FILTER = FileFilter(f"part files ({FORMAT_NAMES})", tuple(FORMATS), is_part_file_name)

_IGNORED_PREFIXES = (".", "~$")  # hidden files, and Microsoft Office lock files
_SYSTEM_DIRECTORIES = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_HAS_FILE_ATTRIBUTES = hasattr(os.stat_result, "st_file_attributes")  # only on Windows
_IGNORED_ATTRIBUTES = stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM
_THREAD_COUNT = 32  # on a network share, listing a directory takes several round trips
_LOOKAHEAD_COUNT = 256  # entries, among which the subdirectories are listed in parallel


def find_files(directory: Path, file_filter: FileFilter = PART_FILE_FILTER) -> list[Path]:
    """Return the files that `scan_directory` yields."""
    entries = scan_directory(directory, file_filter)
    return [Path(item.entry) for item in entries if not item.is_directory]


def expand_directories(
    paths: Iterable[Path], file_filter: FileFilter = PART_FILE_FILTER
) -> list[Path]:
    """Return `paths` with each directory replaced by the files under it that match `file_filter`.

    Other paths are returned unchecked. Raises `PartsightError` if a directory has no match.
    """
    file_paths = []
    for path in paths:
        matches = find_files(path, file_filter) if path.is_dir() else [path]
        if not matches:
            raise PartsightError(f"There are no {file_filter.description} in {format_path(path)}.")
        file_paths += matches
    return file_paths


def scan_directory(
    directory: Path, file_filter: FileFilter = PART_FILE_FILTER, start_after: str = ""
) -> Generator[ScanEntry]:
    """Yield the subdirectories and matching files under `directory`, depth first in name order.

    Follows links, and yields a dangling one of any name as a file, since it may stand for a whole
    directory. Skips hidden and system files, and nested Partsight homes. Makes no `stat` call for
    a matching file. `start_after` is the `relative_path` at which an earlier scan stopped.
    """
    start = tuple(start_after.split("/")) if start_after else ()

    def visit_directory(
        entries: list[os.DirEntry[str]], parents: tuple[str, ...], real_paths: tuple[Path, ...]
    ) -> Iterator[ScanEntry]:
        """`real_paths` has the resolved path of this directory and of each above it in the scan."""
        start_prefix = start[: len(parents) + 1]
        remaining = (entry for entry in entries if (*parents, entry.name) >= start_prefix)
        for batch in batched(remaining, _LOOKAHEAD_COUNT, strict=False):
            items = [
                item for entry in batch if (item := _build_scan_entry(entry, parents, file_filter))
            ]
            subdirectories = [item.entry for item in items if item.is_directory]
            listings = executor.map(_list_directory, subdirectories)
            for item in items:
                components = (*parents, item.entry.name)
                if components > start:
                    yield item
                if item.is_directory:
                    children = next(listings)
                    real_path = real_paths[-1] / item.entry.name
                    if _is_link(item.entry):
                        real_path = real_path.resolve()
                    is_home = any(child.name == FORMAT_FILE for child in children)
                    if not is_home and real_path not in real_paths:  # else a cycle of links
                        yield from visit_directory(children, components, (*real_paths, real_path))

    executor = ThreadPoolExecutor(_THREAD_COUNT)
    try:
        yield from visit_directory(_list_directory(directory), (), (directory.resolve(),))
    finally:
        executor.shutdown(cancel_futures=True)


def _build_scan_entry(
    entry: os.DirEntry[str], parents: tuple[str, ...], file_filter: FileFilter
) -> ScanEntry | None:
    """Return the entry as a file or as a directory, or None if the scan skips it."""
    if _is_hidden(entry):
        return None
    relative_path = "/".join((*parents, entry.name))
    is_match = file_filter.matches(entry.name)
    if not _is_link(entry):
        is_directory = entry.is_dir()
    elif is_match:
        is_directory = False
    else:
        try:
            is_directory = stat.S_ISDIR(Path(entry).stat().st_mode)
        except OSError:  # the target is missing, or on a share that does not respond
            return ScanEntry(entry, relative_path, is_directory=False)
    return ScanEntry(entry, relative_path, is_directory) if is_directory or is_match else None


def _is_link(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink() or entry.is_junction()


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(_IGNORED_PREFIXES) or entry.name in _SYSTEM_DIRECTORIES:
        return True
    if not _HAS_FILE_ATTRIBUTES:
        return False
    # Windows returns this with the directory listing, so it makes no system call.
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0)
    return bool(attributes & _IGNORED_ATTRIBUTES)


def _list_directory(directory: os.PathLike[str]) -> list[os.DirEntry[str]]:
    """Return the directory's entries, sorted by name."""
    try:
        return sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError as error:
        raise PartsightError(
            f"Cannot list directory {os.fspath(directory)}: {error.strerror}."
        ) from None
