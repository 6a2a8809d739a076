"""The main job, through the command line."""

import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import trimesh

from partsight import open as open_home
from partsight.config.settings import Settings
from partsight.pipeline.manifest import read_report
from partsight.schemas import codes, families
from partsight.storage.home import Home
from tests.release.contract import REPORT_COLUMNS
from tests.shapes import transform_randomly

METHODS = [method for method in Settings().methods if method != "scan"]  # which is deferred


def run_command(*arguments):
    command = [sys.executable, "-m", "partsight", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def finished_run(shared_parts_directory, weights_directory, tmp_path_factory):
    root = tmp_path_factory.mktemp("run")
    parts_directory = shutil.copytree(shared_parts_directory, root / "parts")
    (parts_directory / "ring").rename(parts_directory / "<img src=x> $a_$")
    (parts_directory / "rod/broken.stl").write_bytes(
        (parts_directory / "rod/0.stl").read_bytes()[:500]
    )
    transform_randomly(trimesh.creation.cylinder(1, 12.3), 0).export(parts_directory / "loose.ply")
    (parts_directory / "ball").mkdir()
    trimesh.creation.icosphere().export(parts_directory / "ball/0.stl")
    home = Home(root / "home")
    options = [
        "--weights",
        weights_directory,
        "--set",
        "training_steps=60",
        "--out",
        root / "out.csv",
    ]
    result = run_command("run", parts_directory, "--home", home.root, *options)
    assert result.returncode == 0, result.stderr
    assert "leaked" not in result.stderr  # as libraries complain after an unclean exit
    return home, result.stdout


def test_it_prints_and_writes_the_comparison(finished_run):
    home, stdout = finished_run
    accuracy = read_report(home, "accuracy")
    assert accuracy["method"].tolist() == METHODS
    assert accuracy["test_parts"].tolist() == [6] * len(METHODS)
    assert accuracy["accuracy"].min() > 0.8
    assert not accuracy["synthetic"].any()
    assert pd.read_csv(home.root.parent / "out.csv")["method"].tolist() == METHODS
    assert "Labels came from the folder names." in stdout
    assert re.search(r"\n lfd +100.0%", stdout)


def test_every_table_has_its_columns(finished_run):
    optional_tables = {*families.TABLES, *codes.TABLES, "duplicates", "parts_lists"} - {"measures"}
    for name, expected in REPORT_COLUMNS.items():
        rows = read_report(finished_run[0], name)
        assert set(rows.columns) >= set(expected.split())
        assert len(rows) or name in optional_tables


def test_a_bad_file_is_a_row_with_its_cause(finished_run):
    assert read_report(finished_run[0], "refused").to_dict("records") == [
        {"path": "rod/broken.stl", "reason": "truncated: 128 triangles declared, 8 present"}
    ]


def test_a_part_without_a_label_gets_a_prediction(finished_run):
    predictions = read_report(finished_run[0], "predictions").query("path == 'loose.ply'")
    assert predictions["predicted"].tolist() == ["rod"] * len(METHODS)


@pytest.mark.parametrize("method", METHODS)
def test_any_trained_method_classifies_as_it_did_in_the_run(finished_run, method):
    home = finished_run[0]
    stored = read_report(home, "predictions").query("path == 'loose.ply' and method == @method")
    with open_home(home.root) as opened_home:
        prediction = opened_home.classify(home.root.parent / "parts/loose.ply", method).iloc[0]
    assert (prediction["method"], prediction["label"]) == (method, "rod")
    assert prediction["confidence"] == pytest.approx(stored["confidence"].item(), abs=1e-4)
    assert prediction["needs_review"] == stored["needs_review"].item()
    assert prediction["needs_review"] or not method.startswith("alexnet")


def test_classify_prints_and_writes_its_answers(finished_run, tmp_path):
    home = finished_run[0]
    rods = home.root.parent / "parts/rod"
    result = run_command("classify", rods, "--home", home.root, "--out", "classes.json")
    assert "8 classified by fusion" in result.stdout
    assert "refused: truncated" in result.stdout
    assert pd.read_json("classes.json")["label"].value_counts().to_dict() == {"rod": 8}


def test_a_class_too_small_to_test_is_named(finished_run):
    home, stdout = finished_run
    assert "Class too small to test (1): 'ball'" in stdout
    ball = read_report(home, "per_class").query("label == 'ball'")
    assert set(ball["note"]) == {"class too small to test"}
    assert ball["accuracy"].isna().all()


def test_the_page_is_self_contained_and_names_stay_text(finished_run):
    page = (finished_run[0].reports / "report.html").read_text()
    sources = re.findall(r'<img src="?([^:" ]*)', page)
    assert len(sources) >= 8
    assert set(sources) == {"data"}


def test_without_test_parts_it_trains_and_says_so(parts_directory, home):
    result = run_command(
        "run", parts_directory, "--home", home.root, "--methods", "lfd", "--set", "test_share=0"
    )
    assert "nothing to score" in result.stdout
    assert "nothing to score" in (home.reports / "report.html").read_text()
    assert read_report(home, "accuracy")["accuracy"].isna().all()
    assert len(list(home.models.glob("lfd-*"))) == 1


def test_without_pretrained_weights_the_other_methods_finish(parts_directory, home):
    result = run_command(
        "run",
        parts_directory,
        "--home",
        home.root,
        "--methods",
        "fusion,lfd",
        "--weights",
        "nowhere",
    )
    assert result.returncode == 0
    assert re.search("fusion was not trained.*huggingface.co.*--weights DIR", result.stdout)
    assert "fusion was not trained" in (home.reports / "report.html").read_text()
    assert read_report(home, "accuracy")["method"].tolist() == ["lfd"]
