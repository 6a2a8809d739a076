"""Wall time of each kind of query: on one part, on many, and on one of two million triangles.

HOME must hold a finished run. The query files are generated in DIRECTORY. Commands start cold; the
Python API is timed after a warm-up call.

python benchmarks/sweep.py HOME DIRECTORY [PART_COUNT]
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import partsight
from generated import ensure_library, write_large_part


def measure_seconds(function: Callable[..., object], *arguments: object) -> float:
    start_time = time.perf_counter()
    function(*arguments)
    return round(time.perf_counter() - start_time, 2)


def run_command(home: str, *arguments: object) -> None:
    command = [sys.executable, "-m", "partsight", *map(str, arguments), "--home", home]
    subprocess.run(command, capture_output=True, check=True)


def main(home: str, output_directory: str, part_count: str = "200") -> None:
    parts_directory = ensure_library(Path(output_directory), int(part_count), seed=3)
    workloads = {
        "one STEP": next(parts_directory.glob("gear/*.step")),
        f"{part_count} parts": parts_directory,
        "2M triangles": write_large_part(Path(output_directory, "large.stl")),
    }

    print("partsight duplicates:", measure_seconds(run_command, home, "duplicates"))
    timings = {}
    for command in ("inspect", "classify", "similar"):
        timings[f"partsight {command}"] = {
            name: measure_seconds(run_command, home, command, path)
            for name, path in workloads.items()
        }
    with partsight.open(home) as open_home:
        for query_method in (open_home.classify, open_home.similar):
            query_method(next(parts_directory.glob("nut/*.step")))  # warm-up
            timings[f"home.{query_method.__name__}"] = {
                name: measure_seconds(query_method, path) for name, path in workloads.items()
            }
    print(pd.DataFrame(timings).T.to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
