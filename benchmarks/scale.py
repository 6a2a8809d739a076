"""Time and peak memory of `partsight run` on generated libraries of several sizes.

python benchmarks/scale.py WORK_DIRECTORY 2000,20000 [RUN_OPTIONS...]
"""

import sys
from pathlib import Path

import numpy as np

from generated import ensure_library
from measuring import measure_first_run
from partsight.storage.home import Home

EXTRAPOLATED_PART_COUNTS = (100_000, 1_000_000)


def main(work_directory: str, library_sizes: str, *run_options: str) -> None:
    part_counts = [int(size) for size in library_sizes.split(",")]
    costs = []
    for part_count in part_counts:
        parts_directory = ensure_library(Path(work_directory), part_count)
        home = Home(Path(work_directory, f"home-{part_count}"))
        costs.append(measure_first_run(home, parts_directory, *run_options))
    if len(part_counts) < 2:
        return

    time_ratio, memory_ratio = np.divide(costs[-1], costs[0])
    print(f"{time_ratio:.1f} times the time, and {memory_ratio:.2f} times the memory")
    linear_fit = np.polyfit(part_counts, [cost.seconds for cost in costs], 1)
    for part_count in EXTRAPOLATED_PART_COUNTS:
        hours = np.polyval(linear_fit, part_count) / 3600
        print(f"Linear extrapolation to {part_count:,} parts: {hours:.1f} h")


if __name__ == "__main__":
    main(*sys.argv[1:])
