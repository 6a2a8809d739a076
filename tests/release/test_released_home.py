"""A home that commit 949745e wrote opens whole. `make_home.py` says what is in it."""

import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from trimesh.creation import annulus

import partsight
from partsight.config.settings import Settings
from partsight.pipeline.manifest import read_manifest, read_report
from partsight.pipeline.run import open_run
from partsight.pipeline.steps.ingest import SHAPES
from partsight.reports.steps import REPORT
from partsight.storage.home import Home
from tests.release import contract

ARCHIVE = Path(__file__).with_name("home-format-1.tar.xz")
METHODS = ["alexnet-modified", "lfd", "fusion", "scan", "xgboost"]
# That release's verdicts on pairs were wrong. They are redone, from exact geometry where it exists.
PAIR_STAGES = ("matches-", "exact_geometry-")
# A run replaces that release's view selection, and the networks that were trained on it.
VIEW_STAGES = ("views-", "characteristic_views-", "alexnet-")
NEW_STAGES = ("fitted_dimensions-", "workbooks")  # a run adds a consolidation workbook


@pytest.fixture(autouse=True)
def _extract_archive(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path)


def run_command(*arguments):
    command = [sys.executable, "-m", "partsight", *arguments, "--home", "home"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def read_stored_results():
    """Return each blob by stage key and subject, except those that a run replaces."""
    with closing(sqlite3.connect("home/results.sqlite")) as database:
        return {
            (stage_key, subject): blob
            for stage_key, subject, blob in database.execute("SELECT * FROM results")
            if not stage_key.startswith((*PAIR_STAGES, *VIEW_STAGES, *NEW_STAGES, "timings"))
        }


def read_model_timestamps():
    files = [
        file for file in Path("home/models").iterdir() if not file.name.startswith(VIEW_STAGES)
    ]
    return {file.name: file.stat().st_mtime_ns for file in files}


def test_every_stored_model_classifies_as_it_did():
    stored = pd.read_parquet("home/reports/predictions.parquet")
    stored = stored.query("path == 'unlabelled.step'").set_index("method")
    with partsight.open("home") as home:
        for method in METHODS:
            row = home.classify("parts/unlabelled.step", method).iloc[0]
            assert set(row.index) >= set(contract.QUERY_COLUMNS["classify"].split())
            assert row["label"] == stored.loc[method, "predicted"] == "rod"
            # Processors with and without bfloat16 round differently.
            assert row["confidence"] == pytest.approx(stored.loc[method, "confidence"], abs=0.03)


def test_the_stored_index_finds_similar_parts_and_duplicates():
    annulus(3.6, 8, 1.9).export("query.stl")
    with partsight.open("home") as home:
        matches, duplicates = home.similar("query.stl", top=3), home.duplicates()
    assert set(matches) >= set(contract.QUERY_COLUMNS["similar"].split())
    assert matches["match"].iloc[0] == "ring/1.stl"
    assert matches["label"].tolist() == ["ring"] * 3
    assert duplicates[["part_a", "part_b", "kind"]].to_numpy().tolist() == [
        ["plate/0.stl", "plate/copy.stl", "identical"]
    ]


def test_the_stored_pose_model_flags_an_empty_table():
    Image.new("RGB", (320, 240), "gray").save("empty.png")
    with partsight.open("home") as home:
        poses = home.poses("empty.png", name="rod")
    assert set(poses) >= set(contract.QUERY_COLUMNS["poses"].split())
    assert poses["needs_review"].tolist() == [True]


def test_inspect_keeps_its_columns():
    run_command("inspect", "parts/plate/0.stl", "--out", "inspection.parquet")
    table = pd.read_parquet("inspection.parquet")
    assert set(table) >= set(contract.QUERY_COLUMNS["inspect"].split())
    assert table["volume_mm3"].item() == pytest.approx(30)


def test_export_has_empty_columns_for_what_that_run_lacks():
    with partsight.open("home") as home:
        table = home.export().set_index("path")
    assert set(table.index) >= set(pd.read_parquet("home/reports/parts.parquet")["path"])
    assert table.loc["unlabelled.step", ["label", "label_source"]].tolist() == ["rod", "fusion"]
    assert table["identical_group"].dropna().index.tolist() == ["plate/0.stl", "plate/copy.stl"]
    assert table[["designation", "length_mm", "unit", "series"]].isna().all(axis=None)


def test_a_rerun_recomputes_only_the_views_and_their_network():
    results, model_timestamps = read_stored_results(), read_model_timestamps()
    expected = pd.read_parquet("home/reports/accuracy.parquet")[["method", "accuracy"]]
    run_command(
        *("run", "parts", "--methods", ",".join(METHODS)),
        *("--set", "training_steps=100", "--set", "tuning_trials=2"),
    )
    assert read_stored_results() == results
    assert read_model_timestamps() == model_timestamps
    accuracy = pd.read_parquet("home/reports/accuracy.parquet")
    pd.testing.assert_frame_equal(accuracy[["method", "accuracy"]], expected)


def test_a_misread_part_and_a_stale_refusal_are_redone_and_nothing_else():
    home = Home("home")
    settings = Settings(parts=str(Path("parts").resolve()), methods=["lfd"])
    initial_manifest = read_manifest(home)
    keys = read_report(home, "parts").set_index("path")["key"]
    misread_key, refused_key = keys["rod/1.stl"], keys["unlabelled.step"]
    with closing(sqlite3.connect(home.results, autocommit=True)) as database:
        database.execute(
            "REPLACE INTO results SELECT stage, ?, record FROM results WHERE part = ?",
            (misread_key, keys["ring/1.stl"]),
        )
        database.execute(
            "INSERT INTO refusals SELECT stage, part, 'damaged' FROM results "
            "WHERE part = ? AND stage LIKE 'shapes-%'",
            (refused_key,),
        )
        database.execute("DELETE FROM results WHERE part = ?", (refused_key,))
    initial_results = read_stored_results()

    with open_run(home, settings) as run:
        run.get(SHAPES)  # and no more, as in an interrupted run
    with partsight.open("home") as open_home:
        assert open_home.classify("parts/rod/1.stl", "lfd")["label"].item() == "rod"
        assert len(open_home.similar("parts/rod/1.stl", top=13, sheet="sheet.png")) == 13
    with open_run(home, settings) as run:
        run.get(REPORT)

    results = read_stored_results()
    changed_subjects = {key[1] for key, blob in initial_results.items() if results.get(key) != blob}
    assert changed_subjects == {misread_key}
    assert not [key for key, _ in results.items() & initial_results.items() if misread_key in key]
    volumes = read_report(home, "parts").set_index("path")["volume_mm3"]
    assert volumes[["rod/1.stl", "unlabelled.step"]].tolist() == pytest.approx([31.2, 36.1], 0.01)
    manifest = read_manifest(home)
    assert manifest.models["lfd"] not in initial_manifest.all_models
