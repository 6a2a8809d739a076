"""The review threshold that calibration photos set."""

import numpy as np
import pandas as pd
import pytest

from partsight.pose.review import fit_review_rule

POSES = ["front", "back"]


def build_predictions(count, kind="real", label="front", confidence=0.95, group_size=1):
    """Return `count` predictions of the pose "front", for photos whose true pose is `label`."""
    columns = {"kind": kind, "label": label, "pose": "front", "confidence": confidence}
    return pd.DataFrame({"group": np.arange(count) // group_size, **columns})


def fit_rule(*tables):
    tables = [
        rows.assign(group=rows["group"] * len(tables) + index) for index, rows in enumerate(tables)
    ]
    return fit_review_rule(pd.concat(tables, ignore_index=True), POSES, precision=0.99)


@pytest.mark.parametrize(
    ("predictions", "expected_advice"),
    [
        (build_predictions(0), "Add photos"),
        (build_predictions(100), "Add photos"),
        (build_predictions(1000, group_size=10), "not counting near-duplicates"),
        (build_predictions(100, "synthetic"), "Raise `renders`"),
        (build_predictions(1000, confidence=0.7), "confident about 0"),
        (build_predictions(1000, confidence=np.nan), "confident about 0"),
        (build_predictions(1000, label="back"), "wrong about 1000"),
    ],
)
def test_insufficient_evidence_gives_advice_instead_of_a_threshold(predictions, expected_advice):
    rule = fit_rule(predictions)
    assert not rule.has_threshold
    assert expected_advice in rule.format_description()


@pytest.mark.parametrize("label", ["back", None], ids=["another pose", "another part"])
def test_the_threshold_excludes_confident_errors(label):
    rule = fit_rule(build_predictions(1000), build_predictions(30, label=label, confidence=0.9))
    assert rule.threshold == 0.95


def test_only_the_poses_of_the_calibration_photos_are_calibrated():
    assert fit_rule(build_predictions(1000)).calibrated_pose_indices == [0]


def test_real_photos_confirm_replace_or_veto_the_synthetic_threshold():
    synthetic = build_predictions(1000, "synthetic", confidence=0.9)
    assert fit_rule(synthetic, build_predictions(20)).threshold == 0.9
    assert fit_rule(synthetic, build_predictions(1000)).threshold == 0.95
    rule = fit_rule(synthetic, build_predictions(19), build_predictions(1, label="back"))
    assert not rule.has_threshold
    assert "accepts 20 real calibration photos, of which 1 get" in rule.advice


def test_accepted_predictions_achieve_the_precision_on_new_photos():
    """An overconfident network: its error rate falls from 30% at confidence 0.8 to 0 at 0.9."""
    rng = np.random.default_rng(0)

    def sample_predictions(count):
        confidences = rng.uniform(0.8, 1, count)
        is_error = rng.random(count) < 3 * (0.9 - confidences)
        labels = np.where(is_error, "back", "front")
        return build_predictions(count, label=labels, confidence=confidences)

    new_photos = sample_predictions(20_000)
    thresholds = [fit_rule(sample_predictions(count)).threshold for count in [20, 300, 1200] * 10]
    accepted = pd.concat(new_photos[new_photos["confidence"] >= value] for value in thresholds)
    assert len(accepted) > 0
    assert (accepted["label"] == accepted["pose"]).mean() >= 0.99
