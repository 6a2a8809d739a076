"""Decide which predictions are accepted without review, from a model's held-out results.

A prediction must pass two tests:

1. A confidence threshold. Among the held-out predictions that reach it, a lower confidence bound on
   the precision must reach the requested precision.
2. Open-set rejection. Its familiarity must exceed that of nearly all training parts whose whole
   class is held out. Those are proxies for parts of a class that the library lacks.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from partsight.classifiers.calibration import (
    PrecisionCurve,
    compute_min_group_count,
    compute_precision_curve,
)
from partsight.core.arrays import BoolArray, FloatArray, Record

MAX_NOVELTY = 1

_NOVELTY_WEIGHT = 1.5  # in the familiarity, relative to the margin
_MAX_UNKNOWN_ACCEPTANCE = 0.02  # the fraction of leave-class-out proxies that may pass
# The proxies from a few classes underestimate how similar a new class can be. So a fraction
# min(scale / (class_count + 1), maximum) of the known parts, the least familiar, is rejected too.
_KNOWN_REJECTION_SCALE = 3
_MAX_KNOWN_REJECTION = 0.5
# For a model file without leave-class-out results, these fixed limits replace the familiarity test.
_FALLBACK_MAX_NOVELTY = 0.5
_FALLBACK_CONFIDENCE_QUANTILE = 0.5

_MIN_SUGGESTED_PRECISION = 0.5
_GROWTH_STEP = 1.1  # the ratio between the library sizes that the advice tries


class ReviewRule(NamedTuple):
    """The limits that a prediction must meet to be accepted. The default accepts nothing."""

    min_confidence: float = np.inf
    max_novelty: float = MAX_NOVELTY
    min_familiarity: float | None = None  # exclusive; None if the model provides no margins
    coverage: float = 0  # the fraction of held-out groups that it accepts; NaN if unknown
    advice: str | None = None  # for the user: what would let the model accept predictions

    @property
    def has_threshold(self) -> bool:
        return math.isfinite(self.min_confidence)

    def is_familiar(self, margins: FloatArray, novelties: FloatArray) -> BoolArray:
        """Return which of (n_parts,) predictions pass open-set rejection. NaN does not pass."""
        is_near = novelties <= self.max_novelty
        if self.min_familiarity is None:
            return is_near
        return is_near & (_compute_familiarities(margins, novelties) > self.min_familiarity)


REVIEW_ALL = ReviewRule()


class _HeldOutPredictions(NamedTuple):
    """Predictions for the training parts, each made without the part's group. All (n_parts,)."""

    confidences: FloatArray
    is_correct: BoolArray
    sample_weights: FloatArray
    is_near: BoolArray  # the novelty is at most `MAX_NOVELTY`
    is_familiar: BoolArray  # it passes open-set rejection

    @property
    def group_count(self) -> float:
        return float(self.sample_weights.sum())

    def scale(self, factor: float) -> Self:
        """Return the results of a library `factor` times as large, with the same error rates."""
        return self._replace(sample_weights=factor * self.sample_weights)

    def compute_curve(self) -> PrecisionCurve:
        """Return the precision of the predictions that pass open-set rejection.

        The rejection removes errors, but also shrinks the sample. So the bound for all near parts
        applies as well, up to the precision that is observed after the rejection.
        """
        familiar, near = (
            compute_precision_curve(self.confidences, self.is_correct, self.sample_weights * mask)
            for mask in (self.is_familiar, self.is_near)
        )
        bounds = np.maximum(familiar.bounds, np.minimum(near.bounds, familiar.precisions))
        return familiar._replace(bounds=bounds)


def build_review_rule(
    weights: Record, class_count: int, min_precision: float, max_held_out_count: int
) -> ReviewRule:
    """Return the rule with the lowest confidence threshold whose bound reaches `min_precision`.

    Args:
        weights: The fitted arrays of a `NeighbourClassifier`.
        class_count: The number of classes that it was trained on.
        min_precision: The fraction of accepted predictions that must be correct.
        max_held_out_count: The most parts that this classifier holds out, however many it has.
    """
    rule, held_out = _build_open_set_rule(weights, class_count)
    threshold = held_out.compute_curve().find_threshold(min_precision)
    if math.isinf(threshold):
        return rule._replace(advice=_format_advice(held_out, min_precision, max_held_out_count))
    is_accepted = held_out.is_familiar & (held_out.confidences >= threshold)
    coverage = float(np.average(is_accepted, weights=held_out.sample_weights))
    return rule._replace(
        min_confidence=float(held_out.confidences[is_accepted].min()),
        coverage=np.nan if rule.min_familiarity is None else coverage,
    )


def _build_open_set_rule(
    weights: Record, class_count: int
) -> tuple[ReviewRule, _HeldOutPredictions]:
    """Return a rule that lacks only its confidence threshold, and its held-out results."""
    confidences = weights["held_out_confidences"]
    sample_weights = weights["held_out_shares"]
    if "unknown_margins" in weights:
        rule = ReviewRule(min_familiarity=_compute_min_familiarity(weights, class_count))
        is_near = weights["held_out_novelties"] <= MAX_NOVELTY
        is_familiar = rule.is_familiar(weights["held_out_margins"], weights["held_out_novelties"])
    else:
        rule = ReviewRule(max_novelty=_FALLBACK_MAX_NOVELTY)
        floor = _compute_quantile(confidences, _FALLBACK_CONFIDENCE_QUANTILE, sample_weights)
        is_near = np.ones(len(confidences), bool)
        is_familiar = confidences >= floor
    is_correct = weights["held_out_right"]
    return rule, _HeldOutPredictions(confidences, is_correct, sample_weights, is_near, is_familiar)


def _compute_familiarities(margins: FloatArray, novelties: FloatArray) -> FloatArray:
    """Return scores that are high for a part that is near one class and far from the others."""
    return margins - _NOVELTY_WEIGHT * novelties


def _compute_min_familiarity(weights: Record, class_count: int) -> float:
    """Return the familiarity that a prediction must exceed."""
    known = _compute_familiarities(weights["held_out_margins"], weights["held_out_novelties"])
    unknown = _compute_familiarities(weights["unknown_margins"], weights["unknown_novelties"])
    known_rejection = min(_KNOWN_REJECTION_SCALE / (class_count + 1), _MAX_KNOWN_REJECTION)
    return max(
        _compute_quantile(known, known_rejection, weights["held_out_shares"]),
        _compute_quantile(unknown, 1 - _MAX_UNKNOWN_ACCEPTANCE, weights["unknown_shares"]),
    )


def _compute_quantile(values: FloatArray, quantile: float, sample_weights: FloatArray) -> float:
    """Return a weighted quantile, which is one of `values`; infinity if there are none."""
    if not len(values):
        return np.inf
    return float(np.quantile(values, quantile, weights=sample_weights, method="inverted_cdf"))


def _format_advice(
    held_out: _HeldOutPredictions, min_precision: float, max_group_count: int
) -> str:
    """Return sentences that say what would let the model accept predictions."""
    remedies = []
    group_count = held_out.group_count
    min_group_count = compute_min_group_count(min_precision)
    if required_count := _estimate_required_group_count(held_out, min_precision, max_group_count):
        remedies.append(f"label about {_round_up(required_count - group_count):,} more shapes")
    elif group_count < min_group_count <= max_group_count:
        remedies.append(f"label at least {_round_up(min_group_count - group_count):,} more shapes")
    max_precision = math.floor(100 * held_out.compute_curve().bounds.max(initial=0)) / 100
    if max_precision >= _MIN_SUGGESTED_PRECISION:
        remedies.append(f"lower --precision to {max_precision:g}")
    if not remedies:
        remedies.append("correct the labels that the report questions, or use another method")
    return (
        f"Its labels cannot support a precision of {100 * min_precision:g}%. "
        f"To have answers accepted, {', or '.join(remedies)}."
    )


def _estimate_required_group_count(
    held_out: _HeldOutPredictions, min_precision: float, max_group_count: int
) -> float | None:
    """Return the library size, in groups, at which the observed rates would give a threshold.

    The result is None if no size up to `max_group_count` would.
    """
    scaled = held_out.scale(_GROWTH_STEP)
    while 0 < scaled.group_count <= max_group_count:
        if math.isfinite(scaled.compute_curve().find_threshold(min_precision)):
            return scaled.group_count
        scaled = scaled.scale(_GROWTH_STEP)
    return None


def _round_up(count: float) -> int:
    """Return `count` rounded up to a multiple of ten."""
    return 10 * math.ceil(count / 10)
