"""Convert raw class scores to calibrated confidences, and bound the precision above a threshold."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, expit

from partsight.core.arrays import BoolArray, FloatArray, IntArray

TOP_CLASS_COUNT = 3  # classes reported for each prediction

_COMPETITOR_WEIGHT = 0.75  # of the best competing score, which is subtracted from a class's score
_ONE_HOT_MARGINS = np.array([1, -_COMPETITOR_WEIGHT])  # of a class scoring 1, and of one scoring 0
_L2_PENALTY = 1 / 30
_MIN_SLOPE = 0.1  # a positive slope preserves the ranking of the classes
_ERROR_PROBABILITY = 0.1  # that the true precision is below its bound


class PrecisionCurve(NamedTuple):
    """The precision above each threshold. Each array is (n_thresholds,)."""

    thresholds: FloatArray  # confidences, descending
    precisions: FloatArray  # as observed
    bounds: FloatArray  # lower confidence bounds on the true precisions

    def find_threshold(self, min_precision: float) -> float:
        """Return the lowest threshold whose bound reaches `min_precision`, or else infinity."""
        return float(self.thresholds[self.bounds >= min_precision].min(initial=np.inf))


def fit_calibration_curve(
    scores: FloatArray, targets: IntArray, sample_weights: FloatArray
) -> FloatArray:
    """Return [slope, intercept] of a logistic curve from margin to probability (Platt, 1999).

    `scores` is (n_parts, n_classes) and out of fold. Only each part's top classes are fitted.
    """
    from sklearn.linear_model import LogisticRegression

    top_classes = np.argsort(-scores, axis=1)[:, :TOP_CLASS_COUNT]
    margins = np.take_along_axis(compute_margins(scores, _COMPETITOR_WEIGHT), top_classes, axis=1)
    is_true_class = top_classes == targets[:, None]
    # Append one synthetic, correct one-hot prediction, so that the fit is defined for very few
    # parts, or none.
    regression = LogisticRegression(alpha=_L2_PENALTY).fit(
        np.append(margins, _ONE_HOT_MARGINS)[:, None],
        np.append(is_true_class, [True, False]),
        np.append(sample_weights.repeat(top_classes.shape[1]), [1, 1]),
    )
    slope = max(regression.coef_.item(), _MIN_SLOPE)
    return np.array([slope, regression.intercept_.item()])


def calibrate_scores(scores: FloatArray, curve: FloatArray) -> FloatArray:
    """Return (n_parts, n_classes) confidences for raw `scores` of the same shape.

    A part's top `TOP_CLASS_COUNT` confidences sum to at most 1. The remainder is the probability
    of any other class.
    """
    slope, intercept = curve
    confidences = expit(slope * compute_margins(scores, _COMPETITOR_WEIGHT) + intercept)
    top_sums = np.sort(confidences)[:, -TOP_CLASS_COUNT:].sum(axis=1, keepdims=True)
    return np.asarray(confidences / np.maximum(top_sums, 1))


def compute_review_threshold(
    confidences: FloatArray, is_correct: BoolArray, sample_weights: FloatArray, min_precision: float
) -> float:
    """Return the lowest confidence threshold whose precision bound reaches `min_precision`.

    The arrays are (n_samples,) and describe held-out predictions. The weights of each group of
    correlated samples must sum to at most 1. The result is infinity if no threshold qualifies.
    """
    curve = compute_precision_curve(confidences, is_correct, sample_weights)
    return curve.find_threshold(min_precision)


def compute_precision_curve(
    confidences: FloatArray, is_correct: BoolArray, sample_weights: FloatArray
) -> PrecisionCurve:
    """Return the precision of the (n_samples,) predictions at each distinct, finite confidence."""
    is_finite = np.isfinite(confidences)
    negated_thresholds, ranks = np.unique(-confidences[is_finite], return_inverse=True)
    correct_counts = np.bincount(ranks, (sample_weights * is_correct)[is_finite]).cumsum()
    error_counts = np.bincount(ranks, (sample_weights * ~is_correct)[is_finite]).cumsum()
    precisions = correct_counts / np.maximum(correct_counts + error_counts, np.finfo(float).tiny)
    bounds = compute_lower_bound(correct_counts, error_counts, _ERROR_PROBABILITY)
    return PrecisionCurve(-negated_thresholds, precisions, bounds)


def compute_lower_bound(
    success_counts: FloatArray, failure_counts: FloatArray, error_probability: float
) -> FloatArray:
    """Return the one-sided Clopper-Pearson lower bound on a proportion, elementwise.

    The true proportion is below it with at most `error_probability`. Counts may be fractional.
    """
    bounds = betaincinv(success_counts, failure_counts + 1, error_probability)
    return np.where(success_counts > 0, bounds, 0)


def compute_min_group_count(min_precision: float) -> float:
    """Return how many independent correct predictions, with no error, prove `min_precision`."""
    return float(np.ceil(np.log(_ERROR_PROBABILITY) / np.log(min_precision)))


def compute_top_margins(scores: FloatArray) -> FloatArray:
    """Return the (...,) margins of the top classes of (..., n_classes) `scores`."""
    return np.asarray(compute_margins(scores, _COMPETITOR_WEIGHT).max(axis=-1))


def compute_margins(scores: FloatArray, competitor_weight: float = 1) -> FloatArray:
    """Return each class's score minus `competitor_weight` times the best other class's score.

    `scores` and the result are (..., n_classes).
    """
    sorted_scores = np.sort(scores)
    best = sorted_scores[..., -1:]
    second_best = sorted_scores[..., -2:-1]
    competitor_scores = np.where(scores == best, second_best, best)
    return np.asarray(scores - competitor_weight * competitor_scores)
