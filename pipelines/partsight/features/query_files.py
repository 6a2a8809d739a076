"""Runs query files (files outside the library) through the same stages as the library's parts."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from partsight.core.arrays import Record
from partsight.core.progress import hide_progress, track_progress
from partsight.execution.sources import identify_files
from partsight.execution.stages import Stage, StageRunner
from partsight.execution.workers import LocalPool
from partsight.features.stages import build_shape_stage
from partsight.readers.formats import is_probably_point_cloud
from partsight.storage.results import IN_MEMORY, ResultStore

_BATCH_SIZE = 64  # the number of files whose stage results are in memory at once


class QueryHandler[Result](NamedTuple):
    """How to process one kind of query file: either meshes or scans.

    Attributes:
        stages: The stages to run on each file.
        compute_results: Takes the files' records from `stages`, and the files' indices among all
            query files. Returns one result per file.
    """

    stages: Sequence[Stage]
    compute_results: Callable[[Sequence[Record], Sequence[int]], Sequence[Result]]


@contextmanager
def open_temporary_runner(
    paths: Sequence[Path], stages: Sequence[Stage], pool: LocalPool
) -> Iterator[StageRunner]:
    """Yield a runner for `paths` with an in-memory store, so that nothing is written to the home.

    The postprocessors of `stages` are preloaded in a thread, while the workers start and read.
    """
    with (
        closing(ResultStore(IN_MEMORY)) as store,
        hide_progress(),
        ThreadPoolExecutor(1) as preloader,
    ):
        for stage in stages:
            if stage.postprocessor:
                # The future is ignored: any error is raised again on first use.
                preloader.submit(stage.postprocessor.preload)
        yield StageRunner(store, pool, identify_files(paths, store))


def process_query_files[Result](
    paths: Sequence[Path], pool: LocalPool, select_handler: Callable[[bool], QueryHandler[Result]]
) -> tuple[dict[int, Result], dict[int, str]]:
    """Return the results and the rejection reasons, each keyed by the file's index in `paths`.

    `select_handler` takes `is_scan`. For each batch, it is called once with a guess, to preload
    networks, and then once for each kind of file that was read.
    """
    results: dict[int, Result] = {}
    rejection_reasons: dict[int, str] = {}
    batch_starts = range(0, len(paths), _BATCH_SIZE)
    progress_total = len(batch_starts) if len(batch_starts) > 1 else 0  # no bar for a single batch
    for start in track_progress(batch_starts, f"batches of {_BATCH_SIZE} files", progress_total):
        batch = paths[start : start + _BATCH_SIZE]
        expected_handler = select_handler(all(map(is_probably_point_cloud, batch)))
        with open_temporary_runner(batch, expected_handler.stages, pool) as runner:
            results |= _process_batch(runner, start, select_handler)
        for index, reason in enumerate(runner.get_rejection_reasons(), start):
            if index not in results:
                rejection_reasons[index] = f"refused: {reason}"
    return results, rejection_reasons


def _process_batch[Result](
    runner: StageRunner, start_index: int, select_handler: Callable[[bool], QueryHandler[Result]]
) -> dict[int, Result]:
    """Return the result of each of the runner's files that succeeds, indexed from `start_index`."""
    shape_stage = build_shape_stage()
    readable_keys = sorted(runner.run(shape_stage))
    shapes = runner.load_records([shape_stage], readable_keys)
    is_scan_by_key = {
        key: len(shape["faces"]) == 0 for key, shape in zip(readable_keys, shapes, strict=True)
    }

    file_indices = range(start_index, start_index + len(runner.files))
    part_keys = runner.files["key"].set_axis(file_indices)
    results: dict[int, Result] = {}
    # An unreadable file maps to NA, which `groupby` drops.
    for is_scan, group_keys in part_keys.groupby(part_keys.map(is_scan_by_key)):
        handler = select_handler(bool(is_scan))
        completed_parts = runner.select_parts(set(group_keys)).run(*handler.stages)
        completed_keys = group_keys[group_keys.isin(completed_parts)]
        records = runner.load_records(handler.stages, completed_keys.tolist())
        group_results = handler.compute_results(records, completed_keys.index.tolist())
        results.update(zip(completed_keys.index, group_results, strict=True))
    return results
