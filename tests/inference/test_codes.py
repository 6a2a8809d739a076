"""Function and structure codes, and the attributes that their classifiers may use."""

import shutil
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from typer.testing import CliRunner

import partsight
from partsight.classifiers.trees.tuning import CrossValidator
from partsight.cli.main import app
from partsight.config.settings import Settings
from partsight.datasets.attributes import load_query_attributes
from partsight.datasets.labels import load_labels
from partsight.inference.codes import resolve_letter_names
from partsight.pipeline.manifest import read_report
from partsight.storage.home import Home
from partsight_assets.launching import launch_run
from tests.shapes import write_assembly

STRUCTURE_LETTERS = {"plate": "I", "ring": "H", "rod": "G"}


class CodedRun(NamedTuple):
    home: Home
    parts_directory: Path
    settings: Settings


@pytest.fixture(scope="module")
def coded_run(shared_parts_directory, tmp_path_factory):
    """A run in which the shape determines the structure, and only the material the function."""
    root = tmp_path_factory.mktemp("coded")
    parts_directory = shutil.copytree(shared_parts_directory, root / "parts")
    labels = pd.DataFrame(
        {
            "path": f"{label}/{index}.stl",
            "label": label,
            "structure": structure,
            "function": "DF"[index % 2],
            "material": ["Rubber", "Steel"][index % 2],
            "split": "test" if index in (3, 4) else "train",
        }
        for label, structure in STRUCTURE_LETTERS.items()
        for index in range(8)
    )
    labels.to_csv(parts_directory / "labels.csv", index=False)
    settings = Settings(
        parts=str(parts_directory),
        attributes=str(parts_directory / "labels.csv"),
        methods=["lfd"],
        xgboost_pictures=False,
        tuning_trials=7,
        workers=1,
    )
    home = Home(root / "home")
    launch_run(home, settings)
    return CodedRun(home, parts_directory, settings)


def test_both_letters_are_scored_before_and_after_tuning(coded_run):
    accuracy = read_report(coded_run.home, "code_accuracy").set_index(["target", "tuned"])
    assert accuracy["accuracy"].to_dict() == {
        (target, is_tuned): 1 for target in ("function", "structure") for is_tuned in (True, False)
    }
    scores = read_report(coded_run.home, "code_scores").query("tuned").set_index("label")
    assert scores.loc["D", ["name", "f1", "test_parts"]].tolist() == ["seal", 1, 3]
    trials = read_report(coded_run.home, "trials").query("target == 'function'")
    assert trials["exploring"].tolist() == [True] * 5 + [False] * 2
    assert trials["defaults"].tolist() == [True] + [False] * 6
    keeps_defaults = trials.query("best")["defaults"].item()
    answering_row = accuracy.query("answers").loc["function"]
    assert answering_row["parameters"].item() == ("defaults" if keeps_defaults else "tuned")
    assert "99%" in answering_row["review_advice"].item()


def test_material_is_the_top_feature_for_function_and_no_target_is_a_feature(coded_run):
    importance = read_report(coded_run.home, "feature_importance")
    top_row = importance.query("target == 'function' and by == 'gain' and rank == 1")
    assert top_row["feature"].item().startswith("material = ")
    assert not importance["feature"].str.match("label|function|structure|split").any()


def test_classify_returns_the_code_with_its_explanation(coded_run, tmp_path):
    shutil.copy(coded_run.parts_directory / "ring/3.stl", "new.stl")
    (tmp_path / "attributes.csv").write_text("Path;Material\nNEW.stl;  rubber\n")
    with partsight.open(coded_run.home.root) as open_home:
        # Without a table, a file in the library has its own attributes.
        library_file = coded_run.parts_directory / "ring/3.stl"
        assert open_home.classify(library_file)["code"].item() == "F-H"
        table = open_home.classify(["new.stl", "missing.stl"], attributes="attributes.csv")
    row, rejected_row = table.itertuples()
    assert (row.code, row.function_name, row.structure_name) == ("D-H", "seal", "disc")
    assert row.function_decided_by.startswith("material = ")
    assert row.function_confidence > 0.5
    assert pd.isna(rejected_row.code)


def test_a_parts_list_exported_to_excel_has_codes(coded_run, tmp_path):
    write_assembly(tmp_path / "machine.step")
    arguments = ["machine.step", "--bom", "--home", str(coded_run.home.root), "--out", "list.xlsx"]
    result = CliRunner().invoke(app, ["classify", *arguments], catch_exceptions=False)
    parts = pd.read_excel("list.xlsx", engine="calamine").query("kind == 'part'")
    assert parts["structure"].tolist() == ["G", "G", "I"]
    assert f"code {parts['code'].iloc[0]}" in result.output


def test_a_rerun_does_not_repeat_the_hyperparameter_search(coded_run, monkeypatch):
    expected = read_report(coded_run.home, "codes")
    monkeypatch.delattr(CrossValidator, "search_parameters")
    launch_run(coded_run.home, coded_run.settings)
    pd.testing.assert_frame_equal(read_report(coded_run.home, "codes"), expected)


def test_a_query_file_that_matches_two_attribute_rows_is_an_error(tmp_path):
    (tmp_path / "attributes.csv").write_text("path,weight\na/x.stl,1\nb/x.stl,2\n")
    assert load_query_attributes("attributes.csv", [tmp_path / "b/x.stl"])["weight"].item() == "2"
    (tmp_path / "attributes.csv").write_text("path,weight\nx.stl,1\nx.stl,2\n")
    with pytest.raises(partsight.PartsightError, match="Rows 2 and 3"):
        load_query_attributes("attributes.csv", [tmp_path / "c/x.stl"])


def test_custom_letters_need_no_label_column_and_get_no_default_names(tmp_path):
    (tmp_path / "labels.csv").write_text(
        "path,function,structure,function_name\na.stl,A,H,\nb.stl,X,H,guard\n"
    )
    labels = load_labels(tmp_path, ["a.stl", "b.stl"], None).table
    assert labels["label"].tolist() == ["A-H", "X-H"]
    assert resolve_letter_names(labels) == {"function": {"X": "guard"}, "structure": {}}
