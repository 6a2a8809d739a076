import numpy as np
import pandas as pd
import pytest

from partsight.classifiers.calibration import (
    calibrate_scores,
    compute_min_group_count,
    compute_review_threshold,
    fit_calibration_curve,
)
from partsight.pipeline.metrics import compute_calibration_error


def find_threshold(confidences, is_correct, sample_weight=1, min_precision=0.99):
    sample_weights = np.full(len(confidences), sample_weight)
    return compute_review_threshold(confidences, is_correct, sample_weights, min_precision)


@pytest.mark.parametrize(
    ("count", "error_count", "sample_weight", "expected"),
    [
        (0, 0, 1, np.inf),
        (229, 0, 1, np.inf),
        (230, 0, 1, 0.9),
        (387, 1, 1, np.inf),
        (388, 1, 1, 0.9),
        (458, 0, 0.5, np.inf),
        (460, 0, 0.5, 0.9),
    ],
)
def test_threshold_needs_enough_independent_samples(count, error_count, sample_weight, expected):
    is_correct = np.arange(count) >= error_count
    assert find_threshold(np.full(count, 0.9), is_correct, sample_weight) == expected


def test_min_group_count_matches_known_values():
    assert [compute_min_group_count(precision) for precision in (0.9, 0.99)] == [22, 230]


def test_threshold_is_the_lowest_whose_bound_reaches_the_precision():
    confidences = np.linspace(1, 0.5, 500)
    assert find_threshold(confidences, np.arange(500) < 300) == confidences[299]


def test_nan_confidences_do_not_count_towards_a_threshold():
    confidences = np.repeat([0.9, np.nan], 200)
    assert find_threshold(confidences, np.ones(400, bool)) == np.inf


@pytest.mark.parametrize("count", [30, 300, 3000])
def test_true_precision_rarely_falls_below_the_requested_precision(count):
    rng = np.random.default_rng(0)
    violation_count = 0
    for _ in range(100):
        confidences = rng.uniform(0.7, 1, count)
        is_correct = rng.random(count) < confidences
        threshold = find_threshold(confidences, is_correct, min_precision=0.95)
        violation_count += (threshold + 1) / 2 < 0.95  # the mean confidence above it
    assert violation_count <= 20


def test_calibrated_confidence_matches_accuracy_on_unseen_samples():
    rng = np.random.default_rng(0)
    targets = rng.integers(5, size=4000)
    scores = 0.5 * np.eye(5)[targets] + rng.normal(0.1, 0.25, (4000, 5))
    curve = fit_calibration_curve(scores[:2000], targets[:2000], np.ones(2000))

    test_scores = scores[2000:]
    confidences = calibrate_scores(test_scores, curve)
    is_correct = pd.Series(confidences.argmax(axis=1) == targets[2000:])
    raw_confidences = pd.Series(test_scores.max(axis=1).clip(0, 1))
    assert np.array_equal(confidences.argmax(axis=1), test_scores.argmax(axis=1))
    assert compute_calibration_error(raw_confidences, is_correct) > 0.1
    assert compute_calibration_error(pd.Series(confidences.max(axis=1)), is_correct) < 0.05


def test_calibration_error_matches_known_value():
    confidences = pd.Series([0.95, 0.95, 0.55, 0.55])
    is_correct = pd.Series([1, 1, 0, 0])
    assert compute_calibration_error(confidences, is_correct) == pytest.approx(0.3)
