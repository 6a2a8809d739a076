import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from partsight.pipeline.metrics import compute_accuracy_interval, compute_overall_scores


def test_scores_match_known_values():
    predictions = pd.DataFrame(
        {"label": list("aaab"), "predicted": list("aabb"), "group": range(4)}
    )
    scores = compute_overall_scores(predictions)
    assert scores["accuracy"] == 0.75
    assert scores["class_mean_accuracy"] == pytest.approx((2 / 3 + 1) / 2)
    assert scores["macro_f1"] == pytest.approx((0.8 + 2 / 3) / 2)


def test_the_interval_is_binomial_for_distinct_parts_and_wider_for_near_duplicates():
    is_correct = pd.Series(np.arange(400) < 320)
    assert compute_accuracy_interval(is_correct, pd.Series(range(400))) == pytest.approx(
        (0.76, 0.84), abs=0.005
    )
    assert compute_accuracy_interval(is_correct, pd.Series(np.arange(400) // 4)) == pytest.approx(
        (0.708, 0.873), abs=0.001
    )


@pytest.mark.parametrize("correct_count", [0, 1, 55, 56])
def test_the_interval_is_clopper_pearson_for_distinct_parts(correct_count):
    is_correct = pd.Series(np.arange(56) < correct_count)
    expected = tuple(binomtest(correct_count, 56).proportion_ci())
    assert compute_accuracy_interval(is_correct, pd.Series(range(56))) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_every_further_error_lowers_the_interval(seed):
    groups = pd.Series(np.random.default_rng(seed).geometric(0.1, 56))
    correct_counts = np.arange(56, -1, -1)
    intervals = np.array(
        [
            compute_accuracy_interval(pd.Series(np.arange(56) < count), groups)
            for count in correct_counts
        ]
    )
    assert (np.diff(intervals, axis=0) <= 0).all()
    assert (intervals[:, 0] <= correct_counts / 56).all()
    assert (intervals[:, 1] >= correct_counts / 56).all()


def test_a_perfect_score_on_few_parts_has_a_lower_bound_below_one():
    assert compute_accuracy_interval(pd.Series([True] * 10), pd.Series(range(10))) == pytest.approx(
        (0.6915, 1), abs=1e-4
    )


def test_empty_predictions_give_nan_scores():
    scores = compute_overall_scores(pd.DataFrame(columns=["label", "predicted", "group"]))
    assert scores.pop("test_parts") == 0
    assert np.isnan(list(scores.values())).all()
