"""A library of mixed units gives the sizes of the same library in millimetres."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import trimesh

import partsight
from partsight.classifiers import boosted
from partsight.config.settings import Settings
from partsight.pipeline import unit_problems
from partsight.pipeline.manifest import read_manifest, read_report
from partsight.pipeline.run import open_run
from partsight.pipeline.steps.ingest import SPLIT
from partsight.pipeline.steps.models import select_samples
from partsight.reports.steps import REPORT
from partsight.storage.home import Home
from tests.shapes import write_assembly, write_library

SHIM_MM = [10, 5, 0.6]  # `plate/0.stl`, and a component of the assembly
RING_DIAMETER_MM = 16


def convert_file(path, millimetres_per_unit):
    trimesh.load_mesh(path).apply_scale(1 / millimetres_per_unit).export(path)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """`plate/0.stl` is in inches by the label table, and the rings in metres by a pattern."""
    directory = write_library(tmp_path_factory.mktemp("units") / "parts", parts_per_class=4)
    paths = [file.relative_to(directory).as_posix() for file in sorted(directory.glob("*/*"))]
    shutil.copy(directory / "ring/0.stl", directory / "ring in mm.stl")
    convert_file(directory / "plate/0.stl", 25.4)
    for file in directory.glob("ring/*"):
        convert_file(file, 1000)
    shutil.copy(directory / "rod/0.stl", directory / "rod in cm.stl")
    write_assembly(directory / "machine.step")

    units = {"plate/0.stl": "Inches", "rod in cm.stl": "cm", "machine.step": "in"}
    rows = [f"{path},{path.split('/')[0]},{units.pop(path, '')}" for path in paths]
    rows += [f"{path},,{unit}" for path, unit in units.items()]
    (directory / "labels.csv").write_text("\n".join(["path,label,unit", *rows]))
    return Settings(
        parts=str(directory),
        methods=["xgboost"],
        xgboost_pictures=False,
        tuning_trials=1,
        unit_patterns={"ring": "m", "plate/0.*": "cm"},
    )


@pytest.fixture(scope="module")
def home(settings, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("home"))
    with open_run(home, settings) as run:
        run.get(REPORT)
    return home


@pytest.fixture(scope="module")
def open_home(home):
    with partsight.open(home.root) as open_home:
        yield open_home


@pytest.mark.parametrize(
    ("table_name", "column"),
    [("parts", "size_mm"), ("measures", "length_mm"), ("dimensions", "length_mm")],
)
def test_every_table_has_true_sizes_even_for_copies_in_two_units(home, table_name, column):
    sizes = read_report(home, table_name).set_index("path")[column]
    paths = ["plate/0.stl", "ring/0.stl", "rod/0.stl", "rod in cm.stl"]
    assert sizes[paths].tolist() == pytest.approx([10, RING_DIAMETER_MM, 7, 70], rel=0.005)


def test_duplicates_compare_true_sizes(home):
    pairs = read_report(home, "duplicates").set_index(["part_a", "part_b"])
    assert pairs.loc[("ring in mm.stl", "ring/0.stl"), "kind"] == "identical"
    copies = pairs.loc[("rod in cm.stl", "rod/0.stl")]
    assert (copies["kind"], copies["scale"]) == ("scaled", pytest.approx(0.1))


def test_a_component_matches_a_library_part_in_inches(home, settings, open_home):
    query_rows = open_home.classify(Path(settings.parts, "machine.step"), bom=True)
    for rows in (read_report(home, "parts_lists"), query_rows):
        shim = rows.set_index("name").loc["=shim"]
        assert (shim["match"], shim["match_kind"]) == ("plate/0.stl", "identical")


def test_conflicts_and_the_decision_are_reported(home):
    problems = read_report(home, "problems").groupby("problem")["subject"].agg(set)
    assert problems[unit_problems.UNIT_NOT_APPLIED] == {"plate/0.stl", "machine.step"}
    assert problems[unit_problems.COPIES_WITH_TWO_UNITS] == {"rod/0.stl", "rod in cm.stl"}
    (note,) = read_manifest(home).unit_notes
    assert note.endswith("the files' units: 2 inch, 1 cm.")
    assert "Standard parts and units" in (home.reports / "report.html").read_text()


def test_a_sample_key_has_the_unit_only_where_the_default_is_wrong(home, settings):
    with open_run(home, settings) as run:
        samples = select_samples(run, "xgboost", run.get(SPLIT)).set_index("path")
    suffixes = samples["sample_key"].str.partition(" ")[2]
    assert suffixes[["plate/0.stl", "plate/1.stl", "machine.step"]].tolist() == ["inch", "", ""]


def test_classify_gives_a_library_file_the_features_that_it_had_in_the_run(
    settings, open_home, monkeypatch
):
    lengths = []
    compute_features = boosted.compute_named_features

    def record_length(record, unit):
        features = compute_features(record, unit)
        lengths.append(features[boosted.FEATURE_NAMES.index("length_mm")])
        return features

    monkeypatch.setattr(boosted, "compute_named_features", record_length)
    open_home.classify(Path(settings.parts, "plate/0.stl"))
    assert lengths
    assert lengths == pytest.approx([10] * len(lengths), rel=1e-4)


def test_a_query_in_the_library_has_its_unit_and_a_copy_elsewhere_has_not(settings, open_home):
    file = Path(settings.parts, "plate/0.stl")
    matches = open_home.similar([file, shutil.copy(file, "copy.stl")], top=1, size_within=0.01)
    assert matches["match"].fillna("").tolist() == ["plate/0.stl", ""]


def test_measure_gives_library_files_the_rows_of_the_run(home, settings):
    expected = read_report(home, "dimensions").drop(columns="path")
    table = partsight.measure(settings.parts, home=home.root, workers=1)
    pd.testing.assert_frame_equal(table[expected.columns], expected)


def test_a_scan_in_millimetres_finds_its_model_in_inches(open_home):
    points, _ = trimesh.sample.sample_surface(trimesh.creation.box(SHIM_MM), 4000, seed=0)
    np.savetxt("scan.xyz", points)
    best = open_home.similar("scan.xyz", top=1).iloc[0]
    assert best["match"] == "plate/0.stl"
    assert best["deviation_mm"] < 0.05


def test_export_has_each_files_unit_size_and_groups(open_home):
    rows = open_home.export().set_index("path").loc[["ring/0.stl", "ring in mm.stl"]]
    assert rows[["unit", "unit_source", "label_source"]].to_numpy().tolist() == [
        ["m", "pattern", "label"],
        ["mm", "default", "xgboost"],
    ]
    assert rows["outer_diameter_mm"].tolist() == pytest.approx([RING_DIAMETER_MM] * 2, abs=0.01)
    assert rows["identical_group"].notna().all()
