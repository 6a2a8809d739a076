"""`OpenHome.classify`, with `fusion` and its pretrained weights."""

import shutil
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from trimesh.creation import annulus, box, cone, cylinder, icosphere, torus

import partsight
from partsight import PartsightError
from partsight.classifiers.fusion import Fusion
from partsight.config.settings import Settings
from partsight.encoders import backbone
from partsight.encoders.weights import DINO
from partsight.inference.predictions import REASON_NO_THRESHOLD, REASON_NOVEL
from partsight.pipeline.manifest import read_manifest, read_report
from partsight.pipeline.run import open_run
from partsight.reports.steps import REPORT
from partsight.storage.home import Home
from tests.shapes import transform_randomly

INPUTS = Path(__file__).parents[1] / "inputs"


def train_fusion(home, parts_directory, **overrides):
    settings = Settings(parts=str(parts_directory), methods=["fusion"], **overrides)
    with open_run(home, settings) as run:
        run.get(REPORT)


def load_training_keys(home):
    """Return the content keys of the parts on which the final `fusion` model was trained."""
    model_path = home.get_model_path(read_manifest(home).models["fusion"])
    return set(Fusion(Settings()).load(model_path).training_keys_)


def export_mesh(mesh, path):
    mesh.export(path)
    return path


@pytest.fixture(scope="module")
def trained_home(shared_parts_directory, tmp_path_factory):
    DINO.find_weights(None)  # fail here, with the cause, if the weights are unavailable
    home = Home(tmp_path_factory.mktemp("classify"))
    train_fusion(home, shared_parts_directory)
    return home


@pytest.fixture(scope="module")
def open_home(trained_home):
    with partsight.open(trained_home.root) as open_home:
        yield open_home


@pytest.fixture
def copied_home(trained_home, tmp_path):
    return Home(shutil.copytree(trained_home.root, tmp_path / "copied"))


def test_a_prediction_has_three_classes_and_the_nearest_training_parts(open_home):
    row = open_home.classify(export_mesh(cylinder(1, 12.3), "a.stl")).iloc[0]
    assert row["label"] == "rod"
    assert {row["second"], row["third"]} == {"plate", "ring"}
    assert row["confidence"] > 0.95 > row["second_confidence"] >= row["third_confidence"]
    assert {row["nearest_1"], row["nearest_2"]} == {"rod/3.stl", "rod/4.stl"}
    assert row["nearest_3_label"] == "rod"


def test_a_novel_shape_needs_review(open_home):
    meshes = [icosphere(), torus(5, 1), box([1, 1, 12])]
    paths = [export_mesh(mesh, f"{index}.stl") for index, mesh in enumerate(meshes)]
    table = open_home.classify(paths)
    assert table["needs_review"].all()
    assert table["label"].notna().all()
    assert set(table["reason"]) == {REASON_NOVEL}


def test_the_prediction_is_invariant_to_format_unit_pose_and_tessellation(open_home):
    ring_paths = []
    for sections, suffix in [(16, "stl"), (32, "ply"), (200, "obj")]:
        ring = transform_randomly(annulus(4, 8, 2.1, sections=sections), seed=sections)
        ring_paths.append(export_mesh(ring, f"{sections}.{suffix}"))
    rings = open_home.classify(ring_paths)
    assert set(rings["label"]) == {"ring"}
    assert rings["confidence"].min() > 0.95

    blocks = open_home.classify(
        INPUTS / name for name in ("step_mm.step", "step_inch.stp", "stl_binary.stl")
    )
    assert blocks["label"].nunique() == 1
    assert blocks["confidence"].std() < 0.05


def test_every_path_has_a_row_and_a_rejected_file_has_a_reason(open_home):
    valid_path = export_mesh(box([10, 7, 1]), "good.stl")
    invalid_paths = [INPUTS / "stl_truncated.stl", "missing.stl", INPUTS / "empty.stl"]
    table = open_home.classify([valid_path, *invalid_paths, valid_path])
    assert table["label"].fillna("").tolist() == ["plate", "", "", "", "plate"]
    assert table["needs_review"][1:4].all()
    for reason, cause in zip(table["reason"][1:4], ["truncated", "No such", "empty"], strict=True):
        assert cause in reason
    assert open_home.classify(invalid_paths[0]).dtypes.equals(table.dtypes)
    assert open_home.classify([]).dtypes.equals(table.dtypes)


def test_precision_can_be_overridden_without_retraining(open_home):
    rod_path = export_mesh(cylinder(1, 12.3), "a.stl")
    assert open_home.classify(rod_path, precision=0.999999)["reason"].item() == REASON_NO_THRESHOLD
    assert not open_home.classify(rod_path, precision=0.5)["needs_review"].item()
    with pytest.raises(PartsightError, match="precision"):
        open_home.classify(rod_path, precision=99)


def test_an_untrained_method_and_a_home_without_a_run_are_errors(open_home, home):
    with pytest.raises(PartsightError, match="no method 'lfd'; choose from fusion"):
        open_home.classify("a.stl", "lfd")
    with pytest.raises(PartsightError, match="no finished run"):
        partsight.open(home.root)


def test_weights_are_identified_by_content_and_not_by_directory(open_home, weights_directory):
    rod_path = export_mesh(cylinder(1, 12.3), "a.stl")
    with pytest.raises(PartsightError, match="weights have changed"):
        open_home.classify(rod_path, weights=weights_directory)
    pretrained_directory = str(DINO.find_weights(None).parent)
    expected = open_home.classify(rod_path)
    assert open_home.classify(rod_path, weights=pretrained_directory).equals(expected)


def test_the_final_model_is_trained_on_every_label_and_the_scored_model_is_not(trained_home):
    parts = read_report(trained_home, "parts")
    assert load_training_keys(trained_home) == set(parts["key"])
    assert read_report(trained_home, "accuracy")["training_parts"].item() == 18
    nearest_paths = read_report(trained_home, "predictions").filter(regex=r"nearest_\d$").stack()
    assert set(nearest_paths) <= set(parts.query("split == 'train'")["path"])


def test_two_labels_per_class_suffice_and_explicit_test_parts_are_never_trained_on(
    copied_home, shared_parts_directory
):
    rows = [
        (f"{label}/{index}.stl", label, "train" if index in (1, 6) else "test")
        for label in ("plate", "ring", "rod")
        for index in range(8)
    ]
    pd.DataFrame(rows, columns=["path", "label", "split"]).to_csv("labels.csv")
    train_fusion(copied_home, shared_parts_directory, labels="labels.csv")
    assert read_report(copied_home, "accuracy")["accuracy"].item() == 1
    training_parts = read_report(copied_home, "parts").query("split == 'train'")
    assert load_training_keys(copied_home) == set(training_parts["key"])


def test_adding_a_small_class_embeds_only_the_new_parts(copied_home, parts_directory, monkeypatch):
    compute_embedding = Mock(wraps=backbone.compute_embedding)
    monkeypatch.setattr(backbone, "compute_embedding", compute_embedding)
    (parts_directory / "cone").mkdir()
    for height in (3, 4):
        cone(2, height).export(parts_directory / f"cone/{height}.stl")
    with partsight.open(copied_home.root) as open_home:
        train_fusion(copied_home, parts_directory)
        assert compute_embedding.call_count == 2
        cone_path = export_mesh(cone(2, 5), "a.stl")
        assert open_home.classify(cone_path)["label"].item() == "cone"
