"""Helpers for the benchmarks: timing a block or a complete `partsight run`, and sampling inputs."""

import random
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import dagster as dg
import numpy as np
import psutil
import trimesh

from partsight.pipeline.manifest import read_report
from partsight.storage.home import Home

_MEMORY_POLL_INTERVAL_SECONDS = 0.2


class CpuTimer(defaultdict[str, float]):
    """Accumulated CPU seconds by name, summed over all threads of this process."""

    def __init__(self) -> None:
        super().__init__(float)

    @contextmanager
    def measure(self, name: str) -> Iterator[None]:
        """Add the CPU time of the `with` block to `self[name]`."""
        start_time = time.process_time()
        yield
        self[name] += time.process_time() - start_time


class RunCost(NamedTuple):
    seconds: float  # wall time
    peak_memory_gb: float  # resident memory, summed over the run's process and its descendants


def build_run_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "partsight", "run", *map(str, arguments)]


def measure_run(*arguments: object) -> RunCost:
    """Execute `partsight run` with `arguments` in a subprocess, and return its cost."""
    peak_bytes = 0
    start_time = time.perf_counter()
    process = psutil.Popen(build_run_command(*arguments))
    while process.poll() is None:
        with suppress(psutil.Error):
            process_tree = [process, *process.children(recursive=True)]
            resident_bytes = sum(member.memory_info().rss for member in process_tree)
            peak_bytes = max(peak_bytes, resident_bytes)
        time.sleep(_MEMORY_POLL_INTERVAL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return RunCost(time.perf_counter() - start_time, peak_bytes / 1e9)


def measure_first_run(home: Home, *arguments: object) -> RunCost:
    """Like `measure_run` in a new `home`; also print the cost, store size and slow assets."""
    if home.root.exists():
        sys.exit(f"{home.root} exists; a first run needs a new home.")
    cost = measure_run(*arguments, "--home", home.root)
    part_count = read_report(home, "parts")["key"].nunique()
    kb_per_part = home.results.stat().st_size / part_count / 1000
    print(
        f"{cost.seconds:.0f} s, {cost.peak_memory_gb:.2f} GB peak memory, "
        f"{kb_per_part:.0f} KB stored per part"
    )
    print(get_asset_seconds(home))
    return cost


def get_asset_seconds(home: Home) -> dict[str, int]:
    """Return the duration of each Dagster step of the last run that took more than a second."""
    with dg.DagsterInstance.from_config(str(home.dagster)) as instance:
        steps = instance.get_run_step_stats(instance.get_runs(limit=1)[0].run_id)
    seconds_by_step = {step.step_key: round(step.end_time - step.start_time) for step in steps}
    return {name: seconds for name, seconds in seconds_by_step.items() if seconds > 1}


def write_randomly_rotated_copy(source: Path, target: Path, seed: int) -> None:
    """Write the mesh in `source` to `target`, rotated. A file without faces is skipped."""
    rng = np.random.default_rng(seed)
    rotation = trimesh.transformations.random_rotation_matrix(rng.random(3))
    mesh = trimesh.load_mesh(source, process=False)
    if len(mesh.faces):
        mesh.apply_transform(rotation).export(target)


def sample_files(files: list[Path], count: int) -> list[Path]:
    """Return a reproducible random sample of at most `count` files."""
    return random.Random(1).sample(files, min(count, len(files)))
