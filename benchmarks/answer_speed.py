"""Query latency: a cold start, `classify` against a DINOv2 baseline, a search of 100,000 parts.

HOME must hold a finished run with `fusion`. The queries are COUNT files sampled from PARTS.

python benchmarks/answer_speed.py HOME PARTS [COUNT]
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import torch
from threadpoolctl import threadpool_limits

import partsight
from dino_peer import DinoFeatureExtractor
from measuring import CpuTimer, sample_files
from partsight.api.finished_run import FinishedRun
from partsight.encoders.backbone import compute_embedding
from partsight.geometry.measures import compute_measures
from partsight.readers.discovery import find_files
from partsight.rendering.technical_views import render_technical_views
from partsight.search.catalogue import Catalogue, SearchFilter
from partsight.search.index import SearchIndex
from partsight.storage.home import Home

LARGE_PART_COUNT = 100_000


def get_process_tree_cpu_seconds() -> float:
    """Return the user and system CPU time of this process and its running descendants."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def benchmark_classification(home: str, files: list[Path]) -> None:
    seconds_per_part = {}
    with partsight.open(home) as open_home:
        # The baseline's last step, one small matrix product, is omitted, which favours it.
        functions = {"fusion": open_home.classify, "baseline": DinoFeatureExtractor()}
        for name, process_file in functions.items():
            process_file(files[0])  # warm-up
            start_seconds = get_process_tree_cpu_seconds()
            for file in files:
                process_file(file)
            seconds_per_part[name] = (get_process_tree_cpu_seconds() - start_seconds) / len(files)
            print(f"{name}: {1000 * seconds_per_part[name]:.0f} ms of CPU per part")
    print(f"1/{seconds_per_part['baseline'] / seconds_per_part['fusion']:.1f} of the baseline")


def benchmark_cold_start(home: str, file: Path) -> None:
    for arguments in (["--help"], ["classify", str(file), "--home", home]):
        command = [sys.executable, "-m", "partsight", *arguments]
        durations = []
        for _ in range(3):
            start_time = time.perf_counter()
            subprocess.run(command, capture_output=True, check=True)
            durations.append(time.perf_counter() - start_time)
        print(f"partsight {arguments[0]}: {np.median(durations):.2f} s")


def build_large_catalogue(index: SearchIndex) -> Catalogue:
    """Return `LARGE_PART_COUNT` parts, whose vectors are resampled from `index` with noise.

    That is enough for timing: the cost of a query does not depend on the vectors' values.
    """
    rng = np.random.default_rng(0)
    vectors = rng.choice(index.vectors, LARGE_PART_COUNT)
    vectors += 0.01 * rng.standard_normal(vectors.shape, np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    keys = list(map(str, range(LARGE_PART_COUNT)))
    parts = pd.DataFrame({"path": keys, "key": keys, "label": "any", "size_mm": 1.0})
    large_index = SearchIndex(keys, index.weights | {"vectors": vectors})
    return Catalogue(large_index, parts, pd.Series(dtype="str"))


def benchmark_large_search(home: str, files: list[Path]) -> None:
    catalogue = build_large_catalogue(FinishedRun(Home(home)).catalogue.index)
    timer = CpuTimer()
    for file in files:
        aligned = partsight.read(file).aligned
        with timer.measure("embedding the query"):
            embedding = compute_embedding(render_technical_views(aligned), None)
            record = embedding | compute_measures(aligned)
        with timer.measure(f"searching {LARGE_PART_COUNT:,} parts"):
            catalogue.find_nearest(record, 1, SearchFilter())
    for step, seconds in timer.items():
        print(f"{step}: {1000 * seconds / len(files):.0f} ms of CPU")


def main(home: str, parts_directory: str, file_count: str = "30") -> None:
    files = sample_files(find_files(Path(parts_directory)), int(file_count))
    benchmark_cold_start(home, files[0])
    threadpool_limits(1)
    torch.set_num_threads(1)
    benchmark_classification(home, files)
    benchmark_large_search(home, files)


if __name__ == "__main__":
    main(*sys.argv[1:])
