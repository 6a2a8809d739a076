import pytest
from trimesh.creation import annulus

from partsight.config.settings import Settings
from partsight.features.dimension_stage import build_dimension_stage, compute_source_key
from partsight.geometry.holes import Hole
from partsight.pipeline.dimension_tables import count_equal_holes
from partsight.pipeline.plan import build_plan
from partsight.pipeline.problems import STAGE_FAILED
from partsight.pipeline.run import open_run
from partsight.pipeline.steps.ingest import SHAPES
from partsight.pipeline.unit_problems import FITS_ONLY_IN_INCHES
from partsight.reports.steps import REPORT
from partsight.storage.home import Home
from tests.shapes import write_library


def test_equal_holes_share_a_row():
    holes = [
        Hole(0.25, 0.5, True, "through"),
        Hole(0.25, 0.5, False, "blind"),
        Hole(0.25001, 0.49999, True, "through"),
        Hole(0.251, 0.5, True, "through"),
        Hole(0.25, 0.4, True, "through"),
    ]
    assert count_equal_holes(holes, 25.4) == {
        Hole(6.35, 10.16, True, "through"): 1,
        Hole(6.35, 12.7, False, "blind"): 1,
        Hole(6.35, 12.7, True, "through"): 2,
        Hole(6.3754, 12.7, True, "through"): 1,
    }


def test_the_source_key_changes_with_code_and_tables_but_not_with_newlines(tmp_path):
    def compute_key(code, table):
        (tmp_path / "nuts.py").write_bytes(code)
        (tmp_path / "nuts.csv").write_bytes(table)
        return compute_source_key.__wrapped__(tmp_path)

    key = compute_key(b"a = 1\n", b"M5\n")
    assert compute_key(b"a = 1\r\n", b"M5\r\n") == key
    assert key not in (compute_key(b"a = 2\n", b"M5\n"), compute_key(b"a = 1\n", b"M6\n"))


def test_a_changed_recogniser_changes_no_other_key(monkeypatch):
    old_keys = build_plan(Settings()).stage_keys
    monkeypatch.setattr("partsight.features.dimension_stage.compute_source_key", lambda _: "new")
    assert set(build_plan(Settings()).stage_keys) - set(old_keys) == {build_dimension_stage().key}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """The reports of a library with an inch washer, in which `rod/0.stl` cannot be measured."""
    directory = tmp_path_factory.mktemp("dimensions")
    parts_directory = write_library(directory / "parts", parts_per_class=2)
    for name in ("washer.stl", "washer_in.stl"):
        annulus(0.281 / 2, 0.625 / 2, 0.065).export(parts_directory / name)
    settings = Settings(
        parts=str(parts_directory), methods=["lfd"], workers=1, unit_patterns={"*_in.stl": "inch"}
    )
    with open_run(Home(directory / "home"), settings) as run:
        key = run.get(SHAPES).set_index("path")["key"]["rod/0.stl"]
        run.store.put_rejection(build_dimension_stage().key, key, "no surface fits")
        return run.get(REPORT)


def test_a_part_that_cannot_be_measured_stays_in_every_table(tables):
    row = tables["dimensions"].set_index("path").loc["rod/0.stl"]
    assert (row["needs_review"], row["review_reason"]) == (True, "not measured: no surface fits")
    assert row["length_mm"] == pytest.approx(7, rel=1e-4)
    assert tables["refused"].empty
    assert [len(tables[name]) for name in ("parts", "measures", "clusters")] == [8, 8, 8]
    assert tables["accuracy"]["training_parts"].item() == 6
    assert tables["problems"].set_index("problem").loc[STAGE_FAILED, "subject"] == "rod/0.stl"


def test_an_inch_part_is_a_problem_only_while_it_has_no_unit(tables):
    washers = tables["dimensions"].set_index("path").loc[["washer.stl", "washer_in.stl"]]
    assert washers["thread"].tolist() == ["1/4", "1/4"]
    assert washers["needs_review"].tolist() == [True, False]
    assert washers["outer_diameter_mm"].tolist() == pytest.approx([0.625, 15.875], rel=1e-4)
    subjects = tables["problems"].groupby("problem")["subject"].agg(list)
    assert subjects[FITS_ONLY_IN_INCHES] == ["washer.stl"]
