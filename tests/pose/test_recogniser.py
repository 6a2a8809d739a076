"""The recogniser's two architectures, and its review rule."""

import numpy as np
import pytest
import torch
from torch import nn

from partsight.inference.predictions import REASON_LOW_CONFIDENCE
from partsight.pose.cropping import CROP_SIZE
from partsight.pose.recogniser import (
    MODEL_VERSION,
    REASON_NO_PART,
    REASON_NO_THRESHOLD,
    REASON_UNCALIBRATED_POSE,
    PoseRecogniser,
)
from partsight.pose.review import ReviewRule
from partsight.storage.tensors import save_tensors

POSES = ["front", "back", "end"]
RULE = ReviewRule(precision=0.99, threshold=0.9, calibrated_pose_indices=[0, 1])


def test_the_paper_profile_builds_the_published_network():
    network = PoseRecogniser(POSES, published=True).build_network()
    convolutions = [layer for layer in network if isinstance(layer, nn.Conv2d)]
    assert [layer.out_channels for layer in convolutions] == [32, 32, 64, 128, 128]
    assert {(layer.kernel_size, layer.padding) for layer in convolutions} == {((3, 3), (0, 0))}
    assert [layer.out_features for layer in network if isinstance(layer, nn.Linear)] == [256, 30, 4]
    assert [layer.p for layer in network if isinstance(layer, nn.Dropout)] == [0.6, 0.4]
    assert network(torch.rand(2, 1, CROP_SIZE, CROP_SIZE)).shape == (2, 4)


def test_the_laptop_network_is_invariant_to_90_degree_rotation_but_not_reflection():
    torch.manual_seed(0)
    network = PoseRecogniser(POSES, published=False).build_network().eval()
    image = torch.rand(1, 1, CROP_SIZE, CROP_SIZE)
    assert torch.allclose(network(image), network(image.rot90(1, (2, 3))), atol=1e-4)
    assert not torch.allclose(network(image), network(image.flip(3)), atol=1e-3)


def predict_with_probabilities(recogniser, *probabilities):
    """Return the prediction of a network that gives each of `probabilities` in turn."""
    results = iter([*probabilities, *[probabilities[-1]] * 2])
    recogniser.predict_probabilities = lambda _crops: np.array(next(results))
    return recogniser.predict(np.zeros((60, 80), np.uint8))


@pytest.mark.parametrize(
    ("probabilities", "expected_reason"),
    [
        ([0.9, 0.1, 0, 0], None),
        ([0.89, 0.11, 0, 0], REASON_LOW_CONFIDENCE),
        ([0, 0, 1, 0], REASON_UNCALIBRATED_POSE),
        ([0.1, 0, 0, 0.9], REASON_NO_PART),
        ([np.nan] * 4, REASON_LOW_CONFIDENCE),
        ([1, np.nan, 0, 0], REASON_LOW_CONFIDENCE),
    ],
)
def test_the_review_rule_gives_the_reason(probabilities, expected_reason):
    recogniser = PoseRecogniser(POSES, published=False)
    recogniser.review_rule = RULE
    prediction = predict_with_probabilities(recogniser, probabilities)
    assert prediction.reason == expected_reason
    assert prediction.needs_review == (expected_reason is not None)


def test_test_time_augmentation_changes_the_pose_but_never_accepts_it():
    recogniser = PoseRecogniser(POSES, published=False)
    recogniser.review_rule = RULE
    prediction = predict_with_probabilities(recogniser, [0.6, 0.4, 0, 0], [0, 1, 0, 0])
    assert (prediction.pose, prediction.needs_review) == ("back", True)


def test_an_uncalibrated_model_accepts_nothing():
    prediction = predict_with_probabilities(PoseRecogniser(POSES, published=False), [1, 0, 0, 0])
    assert prediction.reason == REASON_NO_THRESHOLD


def test_the_model_file_stores_the_review_rule(tmp_path):
    recogniser = PoseRecogniser(POSES, published=False)
    recogniser.weights_ = {}
    recogniser.review_rule = RULE
    recogniser.save(tmp_path / "model.safetensors")
    assert PoseRecogniser.load(tmp_path / "model.safetensors").review_rule == RULE


@pytest.mark.parametrize(
    ("kinds", "needs_review", "expected_threshold"),
    [
        (["synthetic"] * 600, False, 0.95),
        (["synthetic"] * 600, True, np.inf),  # confident only after test-time augmentation
        (["synthetic"] * 50, False, np.inf),
        (["synthetic"] * 600 + ["real"], False, np.inf),  # fine-tuned after these predictions
        ([], False, np.inf),
    ],
)
def test_a_file_without_a_rule_is_calibrated_on_its_test_predictions(
    tmp_path, kinds, needs_review, expected_threshold
):
    row = {"label": "end", "pose": "end", "confidence": 0.95, "needs_review": needs_review}
    answers = {"kind": kinds} | {name: [value] * len(kinds) for name, value in row.items()}
    path = tmp_path / "model.safetensors"
    save_tensors(path, {}, version=MODEL_VERSION, poses=POSES, published=False, answers=answers)
    assert PoseRecogniser.load(path).review_rule.threshold == expected_threshold
