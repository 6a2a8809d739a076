from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from trimesh.creation import annulus

import partsight

ONE_WORKER = ("--set", "workers=1")


@pytest.fixture(autouse=True)
def _write_files():
    Path("parts/us").mkdir(parents=True)
    annulus(5, 20, 30, sections=64).export("parts/bush.stl")
    annulus(0.25, 1, 1.5, sections=64).export("parts/us/bush.stl")
    Path("parts/=broken.stl").write_text("no mesh")


def test_measure_needs_no_home_and_replaces_its_own_output(run_command, capsys):
    np.savetxt("parts/cloud.xyz", annulus(5, 20, 30).sample(2000, seed=0))
    options = ("--out", "out.xlsx", "--holes", "holes.csv", "--set", "unit_patterns=us=inch")
    for paths in (["parts/=broken.stl"], ["parts", "parts/bush.stl"]):
        assert run_command("measure", *paths, *options, *ONE_WORKER) == 0

    table = pd.read_excel("out.xlsx", index_col="path", engine="calamine")
    assert table["status"].tolist() == ["refused", "ok", "ok", "ok"]
    assert table["reason"].notna().tolist() == [True, False, False, False]
    assert table["unit"].iloc[1:].tolist() == ["mm", "mm", "inch"]
    assert table["outer_diameter_mm"].dropna().tolist() == pytest.approx([40, 50.8], abs=0.01)
    assert pd.read_csv("holes.csv").to_numpy().tolist() == [
        ["parts/bush.stl", 10, 30, True, "through", 1],
        ["parts/us/bush.stl", 12.7, 38.1, True, "through", 1],
    ]
    assert "1 through hole: diameter 12.7, depth 38.1" in capsys.readouterr().out
    assert not Path("partsight-home").exists()


def test_the_label_table_of_a_directory_gives_units():
    Path("parts/labels.csv").write_text("path,label,unit\nus/bush.stl,bush,in\nbush.stl,bush,")
    holes = partsight.measure("parts", holes=True, workers=1)
    assert holes["diameter_mm"].tolist() == pytest.approx([10, 12.7], abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["missing.stl"], "does not exist"),
        (["parts", "--holes", "units.csv"], "attribute table"),
        (["parts", "--holes", "a.csv", "--out", "a.csv"], "Choose two files"),
        (["parts", "--attributes", "units.csv"], "Row 3 of the attribute table"),
    ],
)
def test_bad_arguments_are_explained(run_command, arguments, expected):
    Path("units.csv").write_text("path,unit\nparts/bush.stl,mm\nus/bush.stl,inhc")
    assert expected in run_command("measure", *arguments)
