"""Scores of predictions on test parts, from the columns `label`, `predicted` and `group`."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from partsight.classifiers.calibration import compute_lower_bound

_TAIL_PROBABILITY = 0.025  # on each side of the 95% interval
_CONFIDENCE_BIN_COUNT = 10


def compute_class_scores(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each true class: `precision`, `accuracy` (recall), `f1`, `test_parts`."""
    labels = sorted(set(predictions["label"]))
    columns = ["precision", "accuracy", "f1", "test_parts"]
    if not labels:
        return pd.DataFrame(columns=["label", *columns], dtype=float)
    scores = precision_recall_fscore_support(
        predictions["label"], predictions["predicted"], labels=labels, average=None, zero_division=0
    )
    return pd.DataFrame({"label": labels, **dict(zip(columns, scores, strict=True))})


def compute_overall_scores(predictions: pd.DataFrame) -> dict[str, float]:
    """Return the headline scores, from 0 to 1. They are NaN, not zero, without test parts."""
    is_correct = predictions["label"] == predictions["predicted"]
    class_scores = compute_class_scores(predictions)
    lower_bound, upper_bound = compute_accuracy_interval(is_correct, predictions["group"])
    return {
        "accuracy": is_correct.mean(),
        "accuracy_low": lower_bound,
        "accuracy_high": upper_bound,
        "class_mean_accuracy": class_scores["accuracy"].mean(),
        "macro_f1": class_scores["f1"].mean(),
        "test_parts": len(predictions),
    }


def compute_review_scores(predictions: pd.DataFrame) -> dict[str, float]:
    """Return the coverage and the precision of the accepted predictions; NaN if undefined."""
    is_correct = predictions["label"] == predictions["predicted"]
    is_accepted = ~predictions["needs_review"]
    return {
        "accepted_share": is_accepted.mean(),
        "accepted_precision": is_correct[is_accepted].mean(),
    }


def compute_calibration_error(confidences: pd.Series, is_correct: pd.Series) -> float:
    """Return the expected calibration error: the mean gap between confidence and accuracy."""
    if is_correct.empty:
        return np.nan
    confidences = confidences.fillna(0)
    bins = np.minimum(confidences * _CONFIDENCE_BIN_COUNT, _CONFIDENCE_BIN_COUNT - 1).astype(int)
    gaps = (confidences - is_correct).groupby(bins).sum()
    return float(gaps.abs().sum() / len(is_correct))


def compute_accuracy_interval(is_correct: pd.Series, groups: pd.Series) -> tuple[float, float]:
    """Return a 95% Clopper-Pearson interval, for errors that are correlated within `groups`.

    The sample size is Kish's effective one: the number of groups if they are of equal size, and
    less otherwise. It does not depend on the errors, so another error lowers both ends.
    """
    if is_correct.empty:
        return np.nan, np.nan
    group_sizes = groups.value_counts()
    sample_size = group_sizes.sum() ** 2 / (group_sizes**2).sum()
    correct_count = sample_size * is_correct.mean()
    error_count = sample_size - correct_count
    min_accuracy = compute_lower_bound(correct_count, error_count, _TAIL_PROBABILITY)
    min_error_rate = compute_lower_bound(error_count, correct_count, _TAIL_PROBABILITY)
    return float(min_accuracy), float(1 - min_error_rate)
