"""The scan model and scan index of a run that deferred them, built at the first scan query.

Queries write them to a directory of their own, which has the layout and the lock of a home. So a
query neither waits for a run nor blocks one, and only a run ever writes to `results.sqlite`.
"""

import logging
import sqlite3
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from partsight.classifiers.scan import ScanMeasures
from partsight.config.settings import Settings
from partsight.core.errors import PartsightError
from partsight.core.progress import show_progress
from partsight.execution.stages import Stage, StageRunner
from partsight.execution.workers import LocalPool
from partsight.features.stages import build_shape_stage, build_summary_stage
from partsight.pipeline.evaluation import evaluate_method
from partsight.pipeline.manifest import DeferredScans, RunManifest
from partsight.pipeline.training import ModelCache, add_sample_keys
from partsight.search import index
from partsight.search.index import SearchIndex
from partsight.search.scan_index import build_scan_index, build_scan_index_inputs
from partsight.storage.errors import DamagedStateError
from partsight.storage.filesystem import remove_path
from partsight.storage.home import FORMAT_FILE, Home
from partsight.storage.keys import compute_key
from partsight.storage.results import ResultStore
from partsight.storage.tensors import load_tensors

# Takes the cache, a runner whose scan stages are complete, and the path of the file to write.
type _FileWriter = Callable[[Home, StageRunner, Path], None]

_LIBRARY_STAGES = (build_shape_stage(), build_summary_stage())  # read from the home's own store

_logger = logging.getLogger(__name__)


class ScanCache:
    """The deferred files of one finished run, whose `parts` table is given. It is thread-safe."""

    def __init__(
        self, home: Home, manifest: RunManifest, deferred: DeferredScans, parts: pd.DataFrame
    ) -> None:
        self._home = home
        self._manifest = manifest
        self._deferred = deferred
        self._parts = parts
        self._cache = _get_cache_home(home, deferred.reader_revision)
        self._lock = threading.Lock()
        self._model_path: Path | None = None
        self._index_path: Path | None = None

    def ensure_model(self, settings: Settings) -> Path:
        """Return the file of the final `scan` model, training it unless it is stored."""
        if self._model_path is None:
            samples = self._parts[["key", "label", "split", "group"]].to_csv(index=False)
            key = _compute_file_key(ScanMeasures.version, samples, self._deferred.reserved_groups)
            write_model = partial(self._write_model, settings)
            self._model_path = self._ensure_file(f"model-{key}", write_model, settings)
        return self._model_path

    def ensure_index(self, part_keys: Sequence[str], settings: Settings) -> Path:
        """Return the file of a `SearchIndex` of the run's indexed parts, with only scan arrays."""
        if self._index_path is None:
            key = _compute_file_key(index.VERSION, part_keys, self._manifest.unit)
            write_index = partial(self._write_index, part_keys)
            self._index_path = self._ensure_file(f"index-{key}", write_index, settings)
        return self._index_path

    def _write_model(
        self, settings: Settings, cache: Home, runner: StageRunner, path: Path
    ) -> None:
        is_usable = self._parts["key"].isin(runner.run(*ScanMeasures(settings).inputs))
        result = evaluate_method(
            ModelCache(cache, settings, runner, self._manifest.labels_source),
            ScanMeasures.name,
            add_sample_keys(self._parts[is_usable], pd.DataFrame()),
            self._parts,
            self._deferred.reserved_groups,
        )
        result.final.file.rename(path)
        remove_path(result.scored.file)

    def _write_index(
        self, part_keys: Sequence[str], _cache: Home, runner: StageRunner, path: Path
    ) -> None:
        stages = build_scan_index_inputs()
        keys = sorted(runner.run(*stages).intersection(part_keys))
        if not keys:
            raise PartsightError("No library part could be converted to a point cloud.")
        arrays = build_scan_index(runner.load_records(stages, keys), self._manifest.unit)
        SearchIndex(keys, arrays).save(path)

    def _ensure_file(self, name: str, write_file: _FileWriter, settings: Settings) -> Path:
        """Return the path of an intact tensor file. If there is one, no lock is taken."""
        if _is_intact(path := self._cache.get_model_path(name)):
            return path
        _logger.warning("Preparing the library's %d parts for scan queries.", len(self._parts))
        with self._lock, self._lock_cache() as (cache, store):
            # Again, since another query may have written it while this one waited for the lock.
            if not _is_intact(path := cache.get_model_path(name)):
                with (
                    show_progress(),
                    LocalPool.from_settings(settings) as pool,
                    cache.create_atomically(path) as temporary_path,
                ):
                    runner = self._compute_scan_stages(cache, store, pool)
                    write_file(cache, runner, temporary_path)
        return path

    def _compute_scan_stages(self, cache: Home, store: ResultStore, pool: LocalPool) -> StageRunner:
        """Return a runner that has computed the scan stages from the library's stored shapes."""
        paths_by_key = dict(zip(self._parts["key"], self._parts["path"], strict=True))
        part_keys = set(paths_by_key)
        runner = StageRunner.for_stored_parts(store, pool, part_keys, _LIBRARY_STAGES)
        for stage in build_scan_index_inputs():
            if cache is not self._cache:  # a temporary cache starts with what the home's has
                revision = self._deferred.reader_revision
                import_scan_results(self._home, revision, store, stage, part_keys)
            runner.run(stage)
        for part_key, error in runner.failures.items():
            _logger.warning("Scan queries omit %s: %s.", paths_by_key[part_key], error.reason)
        return runner

    @contextmanager
    def _lock_cache(self) -> Iterator[tuple[Home, ResultStore]]:
        """Yield the locked cache and its store; a temporary one if the home is not writable."""
        with ExitStack() as stack:
            try:
                cache = self._cache
                store = stack.enter_context(_open_cache_store(cache, self._home))
            except (OSError, sqlite3.OperationalError) as error:
                _logger.warning(
                    "Cannot write to %s (%s), so the scan data is not saved. "
                    "Make one scan query with write permission to save it.",
                    self._home.scan_cache,
                    error,
                )
                cache = self._temporary_cache
                store = stack.enter_context(_open_cache_store(cache, self._home))
            yield cache, store

    @cached_property
    def _temporary_cache(self) -> Home:
        directory = Path(tempfile.mkdtemp(prefix="partsight-scans-"))
        weakref.finalize(self, remove_path, directory)
        return Home(directory)


def import_scan_results(
    home: Home, reader_revision: int, store: ResultStore, stage: Stage, part_keys: set[str]
) -> None:
    """Copy into `store` the results of `part_keys` that it lacks and that queries have computed."""
    path = _get_cache_home(home, reader_revision).results
    if not path.exists():
        return
    # Whatever is damaged or unreadable is computed again.
    with suppress(PartsightError), closing(ResultStore(path, read_only=True)) as source:
        missing_keys = part_keys - store.list_subjects(stage.key)
        for part_key in sorted(missing_keys & source.list_subjects(stage.key)):
            store.put(stage.key, part_key, source.get(stage.key, part_key))
    store.commit()


class _CacheStore(ResultStore):
    """The cache's own results, and the shapes and summaries of `library_store`."""

    def __init__(self, path: Path, library_store: ResultStore) -> None:
        super().__init__(path)
        self._library_store = library_store
        self._library_stage_keys = {stage.key for stage in _LIBRARY_STAGES}

    def get(self, stage_key: str, subject: str) -> bytes:
        if stage_key in self._library_stage_keys:
            return self._library_store.get(stage_key, subject)
        return super().get(stage_key, subject)


@contextmanager
def _open_cache_store(cache: Home, home: Home) -> Iterator[ResultStore]:
    """Create `cache` if necessary, wait for its lock, and yield its writable store."""
    cache.root.mkdir(parents=True, exist_ok=True)
    (cache.root / FORMAT_FILE).touch()  # or a concurrent query's files would look like a user's
    with (
        cache.lock_for_writing(wait=True),
        closing(ResultStore(home.results, read_only=True)) as library_store,
        closing(_CacheStore(cache.results, library_store)) as store,
    ):
        yield store


def _get_cache_home(home: Home, reader_revision: int) -> Home:
    """Return the cache for the shapes of one reader revision, since a later one may change them."""
    return Home(home.scan_cache / f"revision-{reader_revision}")


def _compute_file_key(*inputs: object) -> str:
    return compute_key([stage.key for stage in build_scan_index_inputs()], inputs)


def _is_intact(path: Path) -> bool:
    try:
        load_tensors(path)
    except DamagedStateError:
        return False
    return True
