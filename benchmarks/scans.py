"""Classify or match simulated scans, using a home that was trained only on the CAD models.

python benchmarks/scans.py HOME PARTS_DIRECTORY [SCANS_PER_PART [POINT_COUNT]]

If the home has trained models, scans of the test parts are classified by the default method for
scans, and by `pointnet` if it was trained. Otherwise, each part's scan is a query against the
library. Damaged scans use the default `Damage`.
"""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from pypcd4 import PointCloud

import partsight
from partsight.api.finished_run import FinishedRun
from partsight.classifiers.registry import select_default_method
from partsight.features.cloud_stages import build_cloud_measure_stage
from partsight.features.records import build_shape_record
from partsight.scans.simulator import NO_DAMAGE, Damage, simulate
from partsight.storage.home import Home

SEED = 2027
MATCH_COUNT = 5
TIMED_SCAN_COUNT = 20


def write_scans(parts, damage, parts_directory, output_directory, scans_per_part, point_count):
    """Write PCD scans of `parts`, and return a table of each scan's file, part path and label."""
    rng = np.random.default_rng(SEED)
    rows = []
    for part in parts.itertuples():
        mesh = partsight.read(parts_directory / part.path).mesh
        for _ in range(scans_per_part):
            scan_path = output_directory / f"{len(rows)}.pcd"
            PointCloud.from_xyz_points(simulate(mesh, point_count, damage, rng)).save(scan_path)
            rows.append({"file": str(scan_path), "path": part.path, "label": part.label})
    return pd.DataFrame(rows)


def measure_classification_seconds(run, scan_paths):
    """Return the median CPU seconds from a loaded scan to its prediction."""
    classifier = run.load_classifier(None, run.load_settings({}), for_scan=True)
    durations = []
    for part in map(partsight.read, scan_paths):
        start_time = time.process_time()
        classifier.predict([build_cloud_measure_stage().compute(build_shape_record(part))])
        durations.append(time.process_time() - start_time)
    return np.median(durations)


def print_classification_accuracy(home, run, scans, description):
    methods = [select_default_method(run.methods, for_scan=True)]
    if "pointnet" in run.manifest.models and "pointnet" not in methods:
        methods.append("pointnet")
    for method in methods:
        predictions = home.classify(scans["file"], method)
        is_correct = predictions["label"] == scans["label"]
        is_accepted = ~predictions["needs_review"]
        print(
            f"{method}, {len(scans)} {description}: accuracy {is_correct.mean():.1%}; "
            f"{is_accepted.mean():.1%} accepted, with accuracy {is_correct[is_accepted].mean():.1%}"
        )


def print_retrieval_accuracy(home, scans):
    """Print how often a scan retrieves the model it was simulated from, and list the mismatches."""
    start_time = time.perf_counter()
    matches = home.similar(scans["file"], top=MATCH_COUNT)
    seconds_per_scan = (time.perf_counter() - start_time) / len(scans)

    matches["expected"] = matches["query"].map(scans.set_index("file")["path"])
    ranks = matches.query("match == expected").set_index("query")["rank"]
    ranks = ranks.reindex(scans["file"]).fillna(MATCH_COUNT + 1)
    print(
        f"Top-1 accuracy: {(ranks == 1).mean():.1%}; "
        f"top-{MATCH_COUNT}: {(ranks <= MATCH_COUNT).mean():.1%}"
    )
    print(f"{len(scans)} scans, {seconds_per_scan:.2f} s each")
    for row in matches.query("rank == 1 and match != expected").itertuples():
        print(f"    expected {row.expected} (rank {ranks[row.query]}), got {row.match}")


def main(home_directory, parts_directory, scans_per_part=1, point_count=10_000):
    run = FinishedRun(Home(home_directory))
    with partsight.open(home_directory) as home, TemporaryDirectory() as output_directory:
        generate_scans = partial(
            write_scans,
            parts_directory=Path(parts_directory),
            output_directory=Path(output_directory),
            scans_per_part=int(scans_per_part),
            point_count=int(point_count),
        )
        if not run.manifest.models:
            print_retrieval_accuracy(home, generate_scans(run.parts, Damage()))
            return

        test_parts = run.parts.query("split == 'test'")
        for description, damage in {"clean clouds": NO_DAMAGE, "damaged scans": Damage()}.items():
            scans = generate_scans(test_parts, damage)
            print_classification_accuracy(home, run, scans, description)
        seconds = measure_classification_seconds(run, scans["file"][:TIMED_SCAN_COUNT])
        print(f"CPU time to classify a scan: {seconds:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
