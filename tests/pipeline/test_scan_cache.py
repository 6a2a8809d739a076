"""A run that defers the scan stages answers scans exactly as one that computes them."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from trimesh.creation import annulus, cylinder

import partsight
from partsight.execution.stages import StageRunner
from partsight.pipeline import scan_cache
from partsight.pipeline.manifest import read_manifest, read_report
from partsight.pipeline.pruning import prune_home
from partsight.pipeline.run import open_run
from partsight.pipeline.run_settings import RunOptions
from partsight.pipeline.steps.ingest import PLAN
from partsight.reports.steps import REPORT
from partsight.storage.home import Home
from tests.scans.helpers import write_scan
from tests.shapes import write_library


class Library(NamedTuple):
    deferred_home: Path
    scan_path: str
    expected_prediction: pd.DataFrame  # from a home whose run computed the scan stages
    expected_matches: pd.DataFrame


def run_pipeline(home, **overrides):
    with open_run(home, RunOptions(overrides)) as run:
        run.get(REPORT)


@pytest.fixture(scope="module")
def library(tmp_path_factory, weights_directory):
    """The home of a default run. One part is reserved for testing by its label row."""
    root = tmp_path_factory.mktemp("deferred")
    parts_directory = write_library(root / "parts", parts_per_class=4)
    paths = sorted(path.relative_to(parts_directory) for path in parts_directory.glob("*/*"))
    labels = pd.DataFrame({"path": paths, "label": [path.parent for path in paths]})
    labels.assign(split=["test", *[None] * 11]).to_csv(parts_directory / "labels.csv", index=False)
    scan_path = write_scan(root / "ring.xyz", annulus(3.3, 8, 1.7))

    home = Home(root / "home")
    settings = {"weights": weights_directory, "training_steps": 1, "workers": 1}
    run_pipeline(home, parts=str(parts_directory), **settings)
    deferred_home = shutil.copytree(home.root, root / "deferred-home")
    run_pipeline(home, methods=["fusion", "scan"])
    with partsight.open(home.root) as api:
        return Library(deferred_home, scan_path, api.classify(scan_path), api.similar(scan_path, 2))


@pytest.fixture
def home(library, tmp_path):
    return Home(shutil.copytree(library.deferred_home, tmp_path / "home"))


@pytest.fixture
def computed_counts(monkeypatch):
    """The part count of each computation of simulated scans, which query files never need."""
    counts = []
    compute_results = StageRunner._compute_results

    def record_count(runner, stage, part_keys, tracker):
        if stage.name == "simulated_scans":
            counts.append(len(part_keys))
        return compute_results(runner, stage, part_keys, tracker)

    monkeypatch.setattr(StageRunner, "_compute_results", record_count)
    return counts


def test_a_default_run_trains_no_scan_model(home):
    assert "scan" not in set(read_report(home, "accuracy")["method"])
    assert read_manifest(home).deferred_scans.has_model


def test_the_stages_are_computed_once_for_all_queries_and_runs(library, home, computed_counts):
    parts_directory = library.deferred_home.with_name("parts")
    moved_directory = parts_directory.rename(parts_directory.with_name("moved"))
    try:
        with home.lock_for_writing(), ThreadPoolExecutor(2) as executor:  # as during a run
            prediction = executor.submit(partsight.open(home.root).classify, library.scan_path)
            matches = executor.submit(partsight.open(home.root).similar, library.scan_path, 2)
    finally:
        moved_directory.rename(parts_directory)
    pd.testing.assert_frame_equal(prediction.result(), library.expected_prediction)
    pd.testing.assert_frame_equal(matches.result(), library.expected_matches)
    assert prediction.result()[["label", "method"]].to_numpy().tolist() == [["ring", "scan"]]

    prune_home(home)
    assert len(list(home.scan_cache.rglob("*.safetensors"))) == 2
    run_pipeline(home)
    assert "scan" in read_manifest(home).models
    assert computed_counts == [12]

    prune_home(home)
    assert not home.scan_cache.exists()
    with open_run(home, RunOptions()) as run:
        assert not run.get(PLAN).defers_scans


def test_an_interrupted_build_resumes_in_a_read_only_home(
    library, home, computed_counts, monkeypatch, caplog
):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(scan_cache, "evaluate_method", interrupt)
        with pytest.raises(KeyboardInterrupt):
            partsight.open(home.root).classify(library.scan_path)

    lock_for_writing = Home.lock_for_writing

    def reject_writes(locked_home, wait):
        if locked_home.root.is_relative_to(home.root):
            raise PermissionError("read-only")
        return lock_for_writing(locked_home, wait)

    monkeypatch.setattr(Home, "lock_for_writing", reject_writes)
    with partsight.open(home.root) as api:
        pd.testing.assert_frame_equal(api.classify(library.scan_path), library.expected_prediction)
    assert "the scan data is not saved" in caplog.text
    assert computed_counts == [12]


def test_a_library_with_a_scan_defers_nothing(tmp_path):
    Path("parts").mkdir()
    write_scan("parts/rod.xyz", cylinder(1, 12))
    options = RunOptions({"parts": "parts", "methods": ["lfd"], "workers": 1})
    with open_run(Home(tmp_path / "new-home"), options) as run:
        assert not run.get(PLAN).defers_scans
