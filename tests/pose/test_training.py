"""Training, reporting and prediction, end to end through the CLI and the Dagster assets."""

import re
import shutil
from typing import NamedTuple

import dagster as dg
import pandas as pd
import pytest
from trimesh.creation import cylinder
from typer.testing import CliRunner

import partsight
from partsight import PartsightError
from partsight.cli.main import app
from partsight.pose.dataset import open_pose_dataset
from partsight.pose.models import MODEL_FILE
from partsight.pose.recogniser import REASON_NO_PART, REASON_NO_THRESHOLD, PoseRecogniser
from partsight.pose.settings import PoseSettings
from partsight.pose.training import load_or_train_model, train_baselines
from partsight.reports.pose import publish_pose_report
from partsight.storage.home import Home
from partsight_assets.assets.pose import pose_model, pose_photos, pose_report, poses
from tests.pose.sample_photos import draw_photo

POSE_ASSETS = [poses, pose_photos, pose_model, pose_report]


class TrainingRun(NamedTuple):
    home: Home
    output: str


def run_pose_command(*arguments):
    """Return the output of `partsight pose` with these arguments."""
    return CliRunner().invoke(app, ["pose", *map(str, arguments)], catch_exceptions=False).output


def materialize_asset(asset, home, settings):
    """Run one asset alone, and return the keys that it materialized."""
    with open_pose_dataset(home, settings) as dataset:
        result = dg.materialize(POSE_ASSETS, selection=[asset], resources={"station": dataset})
    return [event.asset_key for event in result.get_asset_materialization_events()]


@pytest.fixture(scope="module")
def training_run(photo_directory, tmp_path_factory):
    """A home with one model, "widget", trained on `photo_directory`."""
    home_directory = tmp_path_factory.mktemp("pose") / "home"
    options = ["--home", home_directory, "--set", "training_steps=70", "--set", "renders=10"]
    output = run_pose_command("train", photo_directory, *options)
    return TrainingRun(Home(home_directory), output)


def test_training_on_photos_writes_a_report(training_run):
    assert "100.0% of 4 real test photos" in training_run.output
    assert "Refused bar/<b>cut.png: damaged" in training_run.output
    model_directory = training_run.home.poses / "widget"
    scores = pd.read_parquet(model_directory / "per_class.parquet")
    assert scores[["label", "f1"]].to_numpy().tolist() == [["bar", 1], ["ring", 1]]
    page = (model_directory / "report.html").read_text()
    assert re.findall(r'<img src="(\w*)', page) == ["data"] * 2
    assert page.count('<td class="correct"') == 2
    assert "<b>cut" not in page


def test_predict_returns_the_pose_and_flags_an_empty_station(training_run):
    for pose in ("ring", "bar", "empty"):
        draw_photo(pose, 99).save(f"{pose}.jpg")
    photo_paths = ["ring.jpg", "bar.jpg", "empty.jpg", "missing.jpg"]
    run_pose_command("predict", *photo_paths, "--home", training_run.home.root, "--out", "out.csv")
    predictions = pd.read_csv("out.csv")
    assert predictions["pose"][:2].tolist() == ["ring", "bar"]
    assert predictions["reason"][2] == REASON_NO_PART
    assert predictions["reason"][3].startswith("refused: cannot be opened")
    assert predictions["reason"][0] == REASON_NO_THRESHOLD
    assert predictions["needs_review"].all()


def test_a_model_from_few_photos_accepts_nothing_and_says_what_would_help(training_run):
    model_directory = training_run.home.poses / "widget"
    accuracy = pd.read_parquet(model_directory / "accuracy.parquet").iloc[0]
    assert (accuracy["accepted_share"], accuracy["accepted_photos"]) == (0, 0)
    assert pd.isna(accuracy["accepted_precision"])
    for text in (training_run.output, (model_directory / "report.html").read_text()):
        assert re.search(r"no threshold achieves 99% precision.*Add photos", " ".join(text.split()))


def test_the_report_describes_the_stored_model_at_another_precision(tmp_path, monkeypatch):
    for pose in ("ring", "bar"):
        (tmp_path / "widget" / pose).mkdir(parents=True)
        for seed in range(30):
            draw_photo(pose, seed).save(tmp_path / f"widget/{pose}/{seed}.png")
    home = Home(tmp_path / "home")
    settings = PoseSettings(source="widget", precision=0.5, training_steps=70, renders=10)
    with open_pose_dataset(home, settings) as dataset:
        result = load_or_train_model(dataset)
        accuracy = publish_pose_report(dataset, result)["accuracy"].iloc[0]
        test_photos = dataset.test_photos
        assert (
            dataset.build_sampler().image_count
            == 10 + (dataset.real_photos["split"] == "train").sum()
        )
        assert set(dataset.calibration_photos["path"]).isdisjoint(test_photos["path"])
    with partsight.open(home.root) as open_home:
        predictions = open_home.poses([f"widget/{path}" for path in test_photos["path"]])
    assert predictions["confidence"].tolist() == pytest.approx(
        result.predictions["confidence"].tolist()
    )
    assert accuracy["accepted_photos"] == (~predictions["needs_review"]).sum() > 0
    assert accuracy["accepted_precision"] == 1

    monkeypatch.delattr(PoseRecogniser, "fit")
    with open_pose_dataset(home, settings.model_copy(update={"precision": 0.55})) as dataset:
        assert load_or_train_model(dataset).recogniser.review_rule.precision == 0.55


def test_baselines_load_vgg16_from_the_weights_setting(photo_directory, home, tmp_path):
    (tmp_path / "weights").mkdir()
    (tmp_path / "partsight.toml").write_text('weights = "weights"')
    with (
        open_pose_dataset(home, PoseSettings(source=str(photo_directory))) as dataset,
        pytest.raises(PartsightError, match=r"does not exist: .*weights.vgg16\.safetensors"),
    ):
        train_baselines(dataset)


def test_a_second_model_trains_from_cad_and_is_renamed_without_retraining(
    training_run, photo_directory, tmp_path, monkeypatch
):
    home_directory = tmp_path / "home"
    shutil.copytree(training_run.home.poses, home_directory / "poses")
    cylinder(1, 3).export("pin.stl")
    options = ["--home", home_directory, "--set", "training_steps=3", "--set", "renders=10"]
    assert "of 6 synthetic test photos" in run_pose_command("train", "pin.stl", *options)

    monkeypatch.delattr(PoseRecogniser, "fit")
    run_pose_command("train", "pin.stl", *options, "--pose-names", "lying, standing")
    table = pd.read_parquet(home_directory / "poses/pin/poses.parquet").set_index("pose")
    assert abs(table["up_z"]).to_dict() == pytest.approx({"lying": 0, "standing": 1}, abs=1e-6)

    photo_path = photo_directory / "ring/0.png"
    assert partsight.open(home_directory).poses(photo_path, "PIN")["pose"].item() in table.index
    with pytest.raises(PartsightError, match="choose from pin, widget"):
        partsight.open(home_directory).poses(photo_path)


@pytest.mark.parametrize("asset", POSE_ASSETS, ids=lambda asset: asset.key.to_user_string())
def test_no_asset_is_materialized_without_a_source(asset, home, capfd):
    assert materialize_asset(asset, home, PoseSettings()) == []
    assert "has no `source`" in capfd.readouterr().err


def test_each_asset_materializes_alone_and_only_a_damaged_model_is_retrained(
    photo_directory, home, monkeypatch
):
    settings = PoseSettings(source=str(photo_directory), training_steps=3, renders=10)
    model_directory = home.poses / "widget"
    with home.lock_for_writing():
        model_directory.mkdir(parents=True)
        (model_directory / MODEL_FILE).write_bytes(b"truncated")
    for asset in (poses, pose_photos, pose_model):
        assert materialize_asset(asset, home, settings) == [asset.key]
    assert [path.name for path in model_directory.iterdir()] == [MODEL_FILE]

    monkeypatch.delattr(PoseRecogniser, "fit")
    assert materialize_asset(pose_report, home, settings) == [pose_report.key]
    assert (model_directory / "report.html").exists()
