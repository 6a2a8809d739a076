"""A key that changes with any input of a run, computed from file metadata.

On a network share every `stat` is a round trip, so they are made in parallel, and a scan can stop
at a deadline and be resumed.
"""

import math
import os
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import batched, chain
from pathlib import Path
from typing import NamedTuple

from partsight.config.settings import Settings
from partsight.datasets.labels import find_label_file
from partsight.pipeline.plan import build_plan
from partsight.readers.discovery import ScanEntry, scan_directory
from partsight.readers.formats import list_external_files
from partsight.storage.home import Home
from partsight.storage.keys import compute_key

_THREAD_COUNT = 64
_BATCH_SIZE = 16  # entries for each task


class ScanState(NamedTuple):
    """The progress of a scan. Its final `digest` does not depend on where it was paused."""

    directory: str
    digest: str = ""  # of the paths and metadata of the files so far
    last_path: str = ""  # relative to `directory`
    is_complete: bool = False


def compute_fingerprint(home: Home, settings: Settings) -> str:
    """Return a key for the part files, tables, settings and code versions."""
    return finish_fingerprint(scan_library(home, settings), settings)


def scan_library(
    home: Home, settings: Settings, state: ScanState | None = None, max_seconds: float = math.inf
) -> ScanState:
    """Scan the part files for about `max_seconds`, resuming `state` if it is this library's."""
    directory = Path(settings.parts or home.sample_catalogue)
    if state is None or state.is_complete or state.directory != str(directory):
        state = ScanState(str(directory))
    deadline = time.monotonic() + max_seconds
    digest, last_path = state.digest, state.last_path
    is_complete = True

    def stop_at_deadline(entries: Iterable[ScanEntry]) -> Iterator[ScanEntry]:
        nonlocal is_complete, last_path
        for entry in entries:
            yield entry
            if time.monotonic() > deadline:
                is_complete, last_path = False, entry.relative_path
                return

    with (
        closing(scan_directory(directory, start_after=last_path)) as entries,
        ThreadPoolExecutor(_THREAD_COUNT) as executor,
    ):
        files = (entry for entry in stop_at_deadline(entries) if not entry.is_directory)
        batches = batched(files, _BATCH_SIZE, strict=False)
        descriptions = executor.map(_describe_files, batches, buffersize=2 * _THREAD_COUNT)
        for description in chain.from_iterable(descriptions):
            digest = compute_key(digest, description)
    return ScanState(str(directory), digest, last_path, is_complete)


def finish_fingerprint(state: ScanState, settings: Settings) -> str:
    """Return the result of `compute_fingerprint`, given a complete scan."""
    tables = [find_label_file(Path(state.directory), settings.labels), settings.attributes]
    table_signatures = [_read_signature(Path(table)) for table in tables if table]
    result_settings = settings.model_dump(exclude={"workers", "scheduler"})
    code_version = build_plan(settings).code_version
    return compute_key(state.digest, table_signatures, result_settings, code_version)


def _describe_files(files: Iterable[ScanEntry]) -> list[object]:
    """Return each file's path and signature, and the signatures of the files that it refers to."""
    return [
        (
            file.relative_path,
            _read_signature(file.entry),
            [_read_signature(path) for path in list_external_files(Path(file.entry))],
        )
        for file in files
    ]


def _read_signature(file: os.DirEntry[str] | Path) -> tuple[int, int, int] | None:
    """Return the size, mtime and ctime, or None if the file is unavailable."""
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
