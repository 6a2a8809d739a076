"""Scans in a complete run: training, reports, classification, and matching to a CAD model."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import trimesh
from PIL import Image
from trimesh.creation import annulus, cylinder, icosphere

import partsight
from partsight.api.open_home import OpenHome
from partsight.config.settings import Settings
from partsight.pipeline.manifest import read_report
from partsight.storage.home import Home
from partsight_assets.launching import launch_run
from tests.scans.helpers import write_scan


class MixedRun(NamedTuple):
    home: Home
    parts_directory: Path
    api: OpenHome


@pytest.fixture(scope="module")
def mixed_run(shared_parts_directory, tmp_path_factory):
    """A run on three classes of CAD models, one class of only scans, and an unlabelled scan."""
    root = tmp_path_factory.mktemp("scans")
    parts_directory = shutil.copytree(shared_parts_directory, root / "parts")
    (parts_directory / "ball").mkdir()
    for index in range(4):
        write_scan(parts_directory / f"ball/{index}.xyz", icosphere(2, 5 + index), seed=index)
    write_scan(parts_directory / "unlabelled.xyz", cylinder(1, 12))

    paths = sorted(
        path.relative_to(parts_directory).as_posix() for path in parts_directory.glob("*/*")
    )
    labels = pd.DataFrame({"path": paths, "label": [path.split("/")[0] for path in paths]})
    labels["family"] = labels["label"] + "s"
    labels.to_csv(parts_directory / "labels.csv", index=False)

    home = Home(root / "home")
    settings = Settings(parts=str(parts_directory), methods=["lfd", "scan", "kmeans"], workers=1)
    launch_run(home, settings)
    with partsight.open(home.root) as api:
        yield MixedRun(home, parts_directory, api)


def test_run_trains_on_and_predicts_scans(mixed_run):
    home = mixed_run.home
    assert read_report(home, "refused").empty
    assert read_report(home, "parts")["scan"].sum() == 5
    predictions = read_report(home, "predictions")
    prediction = predictions.query("path == 'unlabelled.xyz' and method == 'scan'")
    assert prediction["predicted"].item() == "rod"
    accuracy = read_report(home, "accuracy").set_index("method")
    assert accuracy.loc["scan", "accuracy"] == 1
    assert (accuracy["total_seconds"] > accuracy["training_seconds"]).all()


def test_families_are_reported_with_their_agreement(mixed_run):
    silhouettes = read_report(mixed_run.home, "silhouettes").set_index("k")
    assert silhouettes["chosen"].idxmax() == silhouettes["silhouette"].idxmax()
    assert silhouettes.loc[4, "agreement"] > 0.8
    family_accuracy = read_report(mixed_run.home, "family_accuracy").query("method == 'scan'")
    assert family_accuracy["family"].tolist() == ["balls", "plates", "rings", "rods"]


def test_classify_selects_the_default_method_per_file(mixed_run):
    paths = [
        write_scan("ring.xyz", annulus(4, 8, 2)),
        write_scan("ball.xyz", icosphere()),
        mixed_run.parts_directory / "rod/2.stl",
    ]
    predictions = mixed_run.api.classify(paths)
    assert predictions["label"].tolist() == ["ring", "ball", "rod"]
    assert predictions["method"].tolist() == ["scan", "scan", "lfd"]


def test_similar_finds_the_scanned_model_and_renders_its_wear_map(mixed_run):
    plate = trimesh.load(mixed_run.parts_directory / "plate/4.stl")
    matches = mixed_run.api.similar(write_scan("plate.xyz", plate), top=2, sheet="wear.png")

    assert matches["match"][0] == "plate/4.stl"
    noise_sigma_mm = 0.005 * plate.scale
    assert matches["deviation_mm"][0] == pytest.approx(noise_sigma_mm, rel=0.2)
    assert matches["reason"].isna().all()
    wear_map_pixels = np.asarray(Image.open("wear.png"), int)[254:444, 205:995]
    red, _, blue = wear_map_pixels.T
    assert (red > blue + 20).mean() > 0.1


@pytest.mark.parametrize("unit", ["m", "um"])
def test_scan_in_the_wrong_unit_is_reported_as_a_poor_match(mixed_run, unit):
    scan_path = write_scan("rod.xyz", cylinder(1, 10))
    best_match = mixed_run.api.similar(scan_path, top=1, unit=unit).iloc[0]
    assert best_match["score"] < 0.2
    assert "unit" in best_match["reason"]
