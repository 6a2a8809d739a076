"""Kill runs at random times, rerun them, and compare the reports with an uninterrupted run's.

Half of the killed runs start from an empty home. The others start from a home with the reports of
another seed, which must stay intact until they are replaced.

python benchmarks/kills.py NEW_DIRECTORY PARTS_DIRECTORY [KILL_COUNT]
"""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

from measuring import build_run_command
from partsight.pipeline.manifest import read_report
from partsight.schemas import TABLES
from partsight.storage.home import Home


def read_reports(home: Home) -> dict[str, str]:
    """Return each report table as CSV text, without its timing columns."""
    tables = {name: read_report(home, name) for name in TABLES}
    return {name: table.filter(regex="^(?!.*_seconds)").to_csv() for name, table in tables.items()}


def copy_home(source: Home, target: Home) -> None:
    shutil.rmtree(target.root, ignore_errors=True)
    shutil.copytree(source.root, target.root)


def run_pipeline(
    parts_directory: str, home: Home, seed: int = 0, timeout_seconds: float | None = None
) -> bool:
    """Execute `partsight run`; return False if it was killed after `timeout_seconds`."""
    command = build_run_command(
        parts_directory, "--home", home.root, "--seed", seed, "--set", "training_steps=20"
    )
    try:
        subprocess.run(command, capture_output=True, check=True, timeout=timeout_seconds)
    except subprocess.TimeoutExpired:  # subprocess.run has sent SIGKILL
        return False
    return True


def main(work_directory: str, parts_directory: str, kill_count: str = "20") -> None:
    empty_home = Home(Path(work_directory) / "empty")
    populated_home = Home(Path(work_directory) / "populated")
    reference_home = Home(Path(work_directory) / "reference")
    killed_home = Home(Path(work_directory) / "killed")
    initial_homes = (empty_home, populated_home)

    empty_home.root.mkdir(parents=True)
    run_pipeline(parts_directory, populated_home, seed=1)
    run_seconds = {}
    for initial_home in initial_homes:
        copy_home(initial_home, reference_home)
        start_time = time.perf_counter()
        run_pipeline(parts_directory, reference_home)
        run_seconds[initial_home] = time.perf_counter() - start_time
    previous_reports = read_reports(populated_home)
    expected_reports = read_reports(reference_home)

    rng = random.Random(0)
    trial_count = 0
    success_count = 0
    while trial_count < int(kill_count):
        initial_home = initial_homes[trial_count % 2]
        copy_home(initial_home, killed_home)
        timeout_seconds = rng.uniform(0.1, 1) * run_seconds[initial_home]
        if run_pipeline(parts_directory, killed_home, timeout_seconds=timeout_seconds):
            continue  # it finished before the timeout

        is_intact = True
        if initial_home is populated_home:
            is_intact = read_reports(killed_home) in (previous_reports, expected_reports)
        run_pipeline(parts_directory, killed_home)
        is_equal = read_reports(killed_home) == expected_reports
        print(
            f"{initial_home.root.name} home, killed at {timeout_seconds:.1f} s: "
            f"reports intact {is_intact}, rerun equal {is_equal}",
            flush=True,
        )
        trial_count += 1
        if is_intact and is_equal:
            success_count += 1
    print(f"{success_count} of {trial_count} killed runs recovered completely")


if __name__ == "__main__":
    main(*sys.argv[1:])
