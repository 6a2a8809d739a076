"""Queries on one open home from short-lived threads, during runs, with workers killed at random.

Another process alternates between two sets of labels, and prunes after each run. Every part has
another class in each set, so a result that mixes the files of two runs is detected. Each
kill follows the completion of a randomly selected query by a random delay, while the other threads'
queries are in progress. The number of kills thus does not depend on the machine's speed.

python benchmarks/concurrent_queries.py NEW_DIRECTORY [QUERY_COUNT] [KILL_COUNT]
"""

import random
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import batched, cycle
from pathlib import Path

import pandas as pd
import psutil
from trimesh.creation import annulus, box, cylinder

import partsight
from partsight.api.open_home import OpenHome
from partsight.execution import worker_main

THREAD_COUNT = 16
PARTS_PER_CLASS = 8
MAX_KILL_DELAY_SECONDS = 0.5
LABEL_SETS = ("first", "second")
MESH_BUILDERS = {
    "plate": lambda size: box([10, 5 + 0.6 * size, 0.6 + 0.1 * size]),
    "ring": lambda size: annulus(3 + 0.3 * size, 8, 1.5 + 0.2 * size),
    "rod": lambda size: cylinder(1, 7 + 1.5 * size),
}


def write_inputs(directory: Path) -> None:
    """Write the library, a query for each shape, and tables with labels such as `first rod`."""
    (directory / "parts").mkdir(parents=True)
    shapes_by_path = {}
    for shape, build_mesh in MESH_BUILDERS.items():
        build_mesh(3.4).export(directory / f"{shape}.stl")
        for size in range(PARTS_PER_CLASS):
            build_mesh(size).export(directory / f"parts/{shape}-{size}.stl")
            shapes_by_path[f"{shape}-{size}.stl"] = shape
    for label_set in LABEL_SETS:
        labels = f"{label_set} " + pd.Series(shapes_by_path, name="label")
        labels.to_csv(directory / f"{label_set}.csv", index_label="path")


def run_and_prune(directory: Path, label_set: str) -> None:
    run_arguments = ["run", "parts", "--methods", "lfd", "--labels", f"{label_set}.csv"]
    for arguments in (run_arguments, ["prune"]):
        command = [sys.executable, "-m", "partsight", *arguments, "--home", "home"]
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr


def run_query(home: OpenHome, directory: Path, query_index: int) -> str:
    """Return the label set from which a query was answered. Raise if its result is wrong."""
    shape = list(MESH_BUILDERS)[query_index % len(MESH_BUILDERS)]
    if query_index % 2:
        labels = home.similar(directory / f"{shape}.stl", top=3)["label"]
    else:
        labels = home.classify(directory / f"{shape}.stl").iloc[0][["label", "nearest_1_label"]]
    [label] = set(labels)
    label_set, predicted_shape = label.split()
    assert predicted_shape == shape, label
    return label_set


def kill_random_worker(rng: random.Random) -> bool:
    """Kill one of this process's own workers; return whether there was one."""
    with suppress(psutil.Error):
        children = psutil.Process().children()
        if workers := [child for child in children if is_worker(child)]:
            rng.choice(workers).kill()
            return True
    return False


def is_worker(process: psutil.Process) -> bool:
    return process.status() != psutil.STATUS_ZOMBIE and worker_main.__name__ in process.cmdline()


def main(work_directory: str, query_count: str = "200", kill_count: str = "20") -> None:
    directory = Path(work_directory)
    write_inputs(directory)
    run_and_prune(directory, LABEL_SETS[-1])

    finished = threading.Event()
    finished_runs: list[str] = []
    kill_results: list[bool] = []
    outcomes: list[str] = []
    rng = random.Random(0)
    killing_query_indices = set(rng.sample(range(int(query_count)), int(kill_count)))

    def repeat_runs() -> None:
        for label_set in cycle(LABEL_SETS):
            run_and_prune(directory, label_set)
            if finished.is_set():
                return
            finished_runs.append(label_set)

    def record_query(home: OpenHome, query_index: int) -> None:
        try:
            outcomes.append(run_query(home, directory, query_index))
        except Exception as error:
            outcomes.append(f"failed: {error!r}")
        if query_index in killing_query_indices:
            time.sleep(rng.uniform(0, MAX_KILL_DELAY_SECONDS))
            kill_results.append(kill_random_worker(rng))

    writer = threading.Thread(target=repeat_runs)
    start_time = time.perf_counter()
    with partsight.open(directory / "home") as home:
        writer.start()
        try:
            for batch in batched(range(int(query_count)), THREAD_COUNT, strict=False):
                threads = [threading.Thread(target=record_query, args=(home, i)) for i in batch]
                for thread in threads:
                    thread.start()
                for thread in threads:
                    thread.join()
        finally:
            finished.set()
    seconds = time.perf_counter() - start_time
    writer.join()

    success_count = sum(outcome in LABEL_SETS for outcome in outcomes)
    print(f"{success_count} of {query_count} queries succeeded in {seconds:.0f} s")
    print(f"{sum(kill_results)} workers killed; {len(finished_runs)} runs finished and pruned")
    print(f"Queries by label set or error: {dict(Counter(outcomes))}")
    if success_count < int(query_count):
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
