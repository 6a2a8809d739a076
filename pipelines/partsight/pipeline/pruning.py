"""Delete the stored results and models that the last finished run does not refer to."""

import re
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from partsight.core.errors import PartsightError
from partsight.pipeline.manifest import read_manifest, read_report
from partsight.storage.database import is_damage_error
from partsight.storage.errors import DamagedStateError
from partsight.storage.filesystem import remove_path
from partsight.storage.home import Home
from partsight.storage.results import ResultStore
from partsight.storage.tensors import get_checksum_path

# A file with any other name was put there by the user.
_MODEL_FILE_PATTERN = re.compile(r".+-[0-9a-f]{24}\.safetensors")


class PruneResult(NamedTuple):
    result_count: int
    model_count: int
    freed_bytes: int


def prune_home(home: Home) -> PruneResult:
    """Delete what is unused, in small transactions, so that it works on a nearly full disk."""
    if not home.last_reports.exists():
        raise PartsightError(f"The home {home.root} has no finished run, so nothing can be pruned.")
    with home.lock_for_writing():
        manifest = read_manifest(home)
        if manifest is None:
            raise PartsightError(f"The reports in {home.root} do not say which run made them.")
        part_keys = set(read_report(home, "parts")["key"])
        model_keys = {*manifest.all_models, manifest.index}

        # Models first, since deleting them needs no free space at all.
        unused_files = [
            file
            for file in home.models.iterdir()
            if _MODEL_FILE_PATTERN.fullmatch(file.name) and file.stem not in model_keys
        ]
        freed_bytes = sum(file.stat().st_size for file in unused_files)
        for file in unused_files:
            remove_path(file)
            remove_path(get_checksum_path(file))
        if manifest.deferred_scans is None:  # that run has its own scan model and index
            cache_files = [path for path in home.scan_cache.rglob("*") if path.is_file()]
            freed_bytes += sum(file.stat().st_size for file in cache_files)
            remove_path(home.scan_cache)

        if not home.results.exists():
            raise DamagedStateError(str(home.results), "the file does not exist")
        initial_size = home.results.stat().st_size
        result_count = _prune_store(home.results, {*manifest.stages, *model_keys}, part_keys)
        freed_bytes += max(initial_size - home.results.stat().st_size, 0)
    return PruneResult(result_count, len(unused_files), freed_bytes)


def _prune_store(path: Path, stage_keys: Collection[str], part_keys: set[str]) -> int:
    """Return the number of results deleted. Repairs are left to a run, as they need free space."""
    try:
        with closing(ResultStore(path, repair=False)) as store:
            return store.prune_results(stage_keys, part_keys)
    except sqlite3.DatabaseError as error:
        if is_damage_error(error):
            raise DamagedStateError(str(path), str(error)) from error
        raise
