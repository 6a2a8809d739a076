"""Series, equivalents and both workbooks, from files to the commands."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import partsight
from partsight.cli.main import app
from partsight.config.settings import Settings
from partsight.datasets.samples.csg import build_block, build_cylinder
from partsight.datasets.samples.designs.fasteners import build_hex_prism
from partsight.datasets.samples.step_export import write_step
from partsight.datasets.samples.stl_export import write_stl
from partsight.pipeline.run import open_run
from partsight.reports.consolidation_groups import SOURCE_TABLES, Limits, build_sheets
from partsight.reports.steps import REPORT
from partsight.reports.workbook_step import CONSOLIDATION_WORKBOOK
from partsight.storage.home import Home

BRACKET_PATHS = ["=30.stl", "=40.step", "=40.stl", "=60.stl"]


def build_bracket(length):
    upright = build_block(3, 20, 0, 10 + length / 2).translate(x=1.5 - length / 2)
    return build_block(length, 20, 0, 3).fuse(upright).cut(build_cylinder(2.5, -1, 4))


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    directory = tmp_path_factory.mktemp("parts")
    for length in (30, 40, 60):
        write_stl(build_bracket(length), directory / f"={length}.stl")
    write_step(build_bracket(40), directory / "=40.step")
    for name, bore_diameter in {"major": 8, "minor": 6.647}.items():
        nut = build_hex_prism(13, 0, 6.8).cut(build_cylinder(bore_diameter / 2, -1, 8))
        write_stl(nut, directory / f"nut-{name}.stl")
    return Settings(parts=str(directory), methods=["lfd"], workers=1)


@pytest.fixture(scope="module")
def finished_home(settings, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("home"))
    with open_run(home, settings) as run:
        run.get(REPORT)
    return home


def run_command(home, *arguments):
    result = CliRunner().invoke(app, [*arguments, "--home", str(home.root)], catch_exceptions=False)
    return result.output


def read_sheets(file):
    return pd.read_excel(file, sheet_name=None, header=2, engine="calamine")


def test_series_prints_the_dimensions_that_vary(finished_home):
    for _ in range(2):  # an export may replace an earlier one
        lines = run_command(finished_home, "series", "--out", "series.parquet").splitlines()
    assert pd.read_parquet("series.parquet")["path"].tolist() == BRACKET_PATHS
    assert lines[0] == "Series 1: custom design, 4 files"
    assert lines[1].split() == ["length_mm", "width_mm", "path"]
    assert lines[2].split() == ["30.00", "25.00", "=30.stl"]


def test_equivalents_are_listed_apart_from_the_duplicates_table(finished_home):
    output = run_command(finished_home, "duplicates", "--equivalents-out", "equivalents.csv")
    assert "equivalent: " in output
    assert pd.read_csv("equivalents.csv")["path"].tolist() == ["nut-major.stl", "nut-minor.stl"]
    identical_pairs = partsight.open(finished_home.root).duplicates().query("kind == 'identical'")
    assert identical_pairs["part_a"].tolist() == ["=40.step"]


def test_types_are_suggested_without_labels(finished_home):
    rows = pd.read_excel(finished_home.labelling / "to-label-1.xlsx", header=1, engine="calamine")
    suggested = rows.dropna(subset="suggestion").set_index("path")
    assert suggested["suggestion"].to_dict() == {"nut-major.stl": "nut", "nut-minor.stl": "nut"}
    assert suggested["recognised as"].str.contains("M8").all()
    assert partsight.open(finished_home.root).clusters()["name"].dropna().tolist() == ["nut"] * 2


def test_the_workbook_has_text_images_and_dropdowns(finished_home):
    run_command(finished_home, "consolidate", "all.xlsx")
    sheets = read_sheets("all.xlsx")
    assert list(sheets) == ["Duplicates", "Equivalents", "Series"]
    assert sheets["Series"]["path"].dropna().tolist() == BRACKET_PATHS
    with zipfile.ZipFile("all.xlsx") as archive:
        sheet_xml = archive.read("xl/worksheets/sheet3.xml").decode()
        assert archive.read("xl/drawings/drawing3.xml").count(b"<xdr:pic>") == 3
    assert '"keep,replace"' in sheet_xml
    assert "<f>" not in sheet_xml


@pytest.mark.parametrize(
    ("name", "message"), [("mine.xlsx", "Refusing to write"), ("new.csv", "must end in .xlsx")]
)
def test_consolidate_writes_only_a_new_workbook(finished_home, name, message):
    pd.DataFrame({"notes": ["mine"]}).to_excel("mine.xlsx")
    with pytest.raises(partsight.PartsightError, match=message):
        partsight.open(finished_home.root).consolidate(name)


def test_limits_count_what_they_leave_out(finished_home):
    reports = finished_home.reports
    tables = {name: pd.read_parquet(reports / f"{name}.parquet") for name in SOURCE_TABLES}
    tables["series"]["series"] = [1, 1, 1, 2]
    sheet = build_sheets(tables, Limits(groups=1, rows=2, images=1))[-1]
    assert (sheet.omitted_group_count, sheet.omitted_row_count) == (1, 1)
    assert [(len(group.rows), len(group.image_keys)) for group in sheet.groups] == [(2, 1)]


def test_a_run_never_overwrites_a_workbook(finished_home, settings):
    first_workbook = finished_home.consolidation / "consolidation-1.xlsx"
    first_workbook.write_bytes(b"edited")
    with open_run(finished_home, settings) as run:
        assert run.get(CONSOLIDATION_WORKBOOK) == first_workbook
    write_stl(build_bracket(50), Path(settings.parts, "=50.stl"))
    with open_run(finished_home, settings) as run:
        assert run.get(CONSOLIDATION_WORKBOOK).name == "consolidation-2.xlsx"
    assert first_workbook.read_bytes() == b"edited"
