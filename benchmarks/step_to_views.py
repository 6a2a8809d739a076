"""CPU time from STEP files to 62 views, against `trimesh.load` (cascadio) and a pyrender loop.

pip install ".[benchmarks]"; python benchmarks/step_to_views.py PARTS_DIRECTORY [PART_COUNT]
"""

import gc
import sys
from pathlib import Path

import trimesh
from threadpoolctl import threadpool_limits

import partsight
from measuring import CpuTimer, sample_files
from partsight.readers.discovery import find_files
from partsight.readers.formats import STEP, get_file_format
from peers import PyrenderLoop


def measure_cpu_time(paths: list[Path], render_peer_views: PyrenderLoop) -> tuple[CpuTimer, int]:
    """Return the CPU seconds of Partsight and of the peer, and the number of files timed.

    Files that Partsight rejects are excluded from both totals.
    """
    timer = CpuTimer()
    readable_paths = []
    for path in paths:
        try:
            with timer.measure("Partsight"):
                partsight.render_views(partsight.read(path))
        except partsight.UnreadableError:
            continue
        readable_paths.append(path)
    gc.collect()
    for path in readable_paths:
        with timer.measure("peer"):
            render_peer_views(trimesh.load(path, file_type="step", force="mesh"))
    return timer, len(readable_paths)


def main(parts_directory: str, part_count: str = "150") -> None:
    threadpool_limits(1)
    part_paths = find_files(Path(parts_directory))
    step_paths = [path for path in part_paths if get_file_format(path) == STEP]
    sampled_paths = sample_files(step_paths, int(part_count))
    render_peer_views = PyrenderLoop()
    measure_cpu_time(sampled_paths[:2], render_peer_views)  # JIT compilation and warm-up
    timer, timed_count = measure_cpu_time(sampled_paths, render_peer_views)
    for name, seconds in timer.items():
        print(f"{name:10} {1000 * seconds / timed_count:6.1f} ms per part")
    speedup = timer["peer"] / timer["Partsight"]
    print(f"1/{speedup:.1f} of the peer's CPU time, on {timed_count} parts")


if __name__ == "__main__":
    main(*sys.argv[1:])
