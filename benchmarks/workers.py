"""Time of the default per-part stages with one worker and with two, locally and on Dask.

python benchmarks/workers.py WORK_DIRECTORY [PART_COUNT]
"""

import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pandas as pd
from distributed import LocalCluster

from generated import ensure_library
from partsight.classifiers.registry import CLASSIFIERS
from partsight.config.settings import Settings
from partsight.core.progress import hide_progress
from partsight.execution.pool_factory import open_pool
from partsight.execution.pools import Pool
from partsight.execution.sources import identify_files
from partsight.execution.stages import Stage, StageRunner
from partsight.features.stages import build_summary_stage
from partsight.readers.discovery import find_files
from partsight.storage.home import Home
from partsight.storage.keys import compute_key
from partsight.storage.results import IN_MEMORY, ResultStore

REPEAT_COUNT = 3  # the minimum time is reported, since a shared machine's speed varies
EMBEDDING_PART_COUNT = 48  # a subset, since embedding is much slower than the geometry stages


def measure_stages(store: ResultStore, pool: Pool, paths: list[Path], stages: list[Stage]) -> float:
    """Return the wall time of `stages` in seconds per part."""
    runner = StageRunner(store, pool, identify_files(paths, store))
    start_time = time.perf_counter()
    assert len(runner.run(*stages)) == len(paths)
    return (time.perf_counter() - start_time) / len(paths)


def measure_pool(pool: Pool, paths: list[Path]) -> dict[str, float]:
    """Return the seconds per part of the geometry stages and of the embedding stages."""
    settings = Settings()
    geometry_stages = [build_summary_stage()]
    embedding_stages = []
    for method in settings.methods:
        for stage in CLASSIFIERS[method](settings).inputs:
            if stage.postprocessor:
                embedding_stages.append(stage)
            else:
                geometry_stages.append(stage)
    embedding_paths = paths[:EMBEDDING_PART_COUNT]
    with closing(ResultStore(IN_MEMORY)) as store, hide_progress():
        return {
            "geometry": measure_stages(store, pool, paths, geometry_stages),
            "embedding": measure_stages(store, pool, embedding_paths, embedding_stages),
        }


def open_pools(stack: ExitStack, parts_directory: Path) -> dict[tuple[str, int], Pool]:
    """Return the pools to compare, by backend name and worker count. `stack` closes them."""
    pools = {}
    for worker_count in (1, 2):
        cluster = LocalCluster(
            n_workers=worker_count,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        )
        address = stack.enter_context(cluster).scheduler_address
        for backend, scheduler in {"local": None, "Dask": address}.items():
            settings = Settings(
                parts=str(parts_directory), workers=worker_count, scheduler=scheduler
            )
            pools[backend, worker_count] = stack.enter_context(open_pool(Home(), settings))
    return pools


def main(work_directory: str, part_count: str = "320") -> None:
    parts_directory = ensure_library(Path(work_directory), int(part_count), seed=2)
    # Sorting by hash is a reproducible shuffle, so that the embedded subset is representative.
    paths = sorted(find_files(parts_directory), key=lambda path: compute_key(path.name))
    repeats = []
    with ExitStack() as stack:
        pools = open_pools(stack, parts_directory)
        for _ in range(REPEAT_COUNT):
            seconds_by_pool = {name: measure_pool(pool, paths) for name, pool in pools.items()}
            repeats.append(pd.DataFrame(seconds_by_pool).T)

    seconds = pd.concat(repeats).groupby(level=[0, 1]).min()
    seconds["total"] = seconds.sum(axis=1)
    speedup = seconds.xs(1, level=1) / seconds.xs(2, level=1)
    print("Milliseconds per part", (1000 * seconds).round(), sep="\n")
    print("Speedup with two workers", speedup.round(2), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
