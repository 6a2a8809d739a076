"""The base class of classifiers that compare a part with the training parts.

They can hold parts out without retraining. The held-out results give them calibrated confidences,
a review rule, and a reference distance for novelty detection.
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from partsight.classifiers.base import Classifier, Prediction
from partsight.classifiers.calibration import calibrate_scores, fit_calibration_curve
from partsight.classifiers.review import ReviewRule, build_review_rule
from partsight.core.arrays import FloatArray, IntArray, Record

NEAREST_PART_COUNT = 3  # training parts reported with each prediction

_NOVELTY_QUANTILE = 0.95  # of the held-out nearest-neighbour distances; there, novelty is 1
_MIN_REFERENCE_DISTANCE = 1e-9  # prevents division by zero


class Comparison(NamedTuple):
    """The uncalibrated result of comparing one part with the training parts."""

    scores: FloatArray  # (n_classes,): about 1 for a certain match, and about 0 for no match
    candidate_indices: IntArray  # (n_candidates,) training parts that may be the nearest
    distances: FloatArray  # (n_candidates,)
    margin: float  # of the top class, on the scale of `OpenSetSamples.margins`
    explanations: Mapping[str, str] = {}


class OpenSetSamples(NamedTuple):
    """The inputs of open-set rejection for held-out training parts, each (n_samples,)."""

    part_indices: IntArray
    margins: FloatArray  # of the top class
    distances: FloatArray  # to the nearest part that was not held out


class HeldOutResults(NamedTuple):
    """Results for training parts, each computed without the part's group of near-duplicates."""

    part_indices: IntArray  # (n_held_out,)
    scores: FloatArray  # (n_held_out, n_classes)
    known: OpenSetSamples  # the parts that are also in `part_indices` calibrate the model
    unknown: OpenSetSamples  # each computed without the part's whole class


class NeighbourClassifier(Classifier):
    """Adds calibration, nearest parts and novelty to `_fit_index` and `_compare_parts`."""

    is_calibrated = True
    max_held_out_count: ClassVar[int] = 4000  # limits the cost of nearest-neighbour distances

    @abstractmethod
    def _fit_index(
        self,
        parts: Sequence[Record],
        targets: IntArray,
        groups: IntArray,
        held_out_indices: IntArray,
    ) -> tuple[Record, HeldOutResults]:
        """Return the fitted arrays, and held-out results for the parts at `held_out_indices`.

        Results are needed only for the first `max_held_out_count` indices.
        """

    @abstractmethod
    def _compare_parts(self, parts: Sequence[Record]) -> Iterable[Comparison]:
        """Return one comparison with the training parts for each of `parts`."""

    def _fit(self, parts: Sequence[Record], targets: IntArray, groups: IntArray) -> Record:
        held_out_indices = _select_held_out_parts(targets, groups)
        weights, held_out = self._fit_index(parts, targets, groups, held_out_indices)
        return weights | _fit_calibration(held_out, targets, groups)

    def predict(self, parts: Sequence[Record]) -> list[Prediction]:
        return [self._build_prediction(comparison) for comparison in self._compare_parts(parts)]

    def predict_proba(self, parts: Sequence[Record]) -> FloatArray:
        confidences = np.array([prediction.confidences for prediction in self.predict(parts)])
        return np.asarray(confidences / confidences.sum(axis=1, keepdims=True))

    @property
    def review_rule(self) -> ReviewRule:
        precision = self.settings.precision
        if precision not in self._review_rules:
            rule = build_review_rule(
                self.weights_, len(self.classes_), precision, self.max_held_out_count
            )
            self._review_rules[precision] = rule
        return self._review_rules[precision]

    @cached_property
    def _review_rules(self) -> dict[float, ReviewRule]:
        """The rules built so far, by precision."""
        return {}

    def _build_prediction(self, comparison: Comparison) -> Prediction:
        scores, candidate_indices, distances, margin, explanations = comparison
        nearest_first = np.lexsort((candidate_indices, distances))  # ties go to the lower index
        return Prediction(
            confidences=calibrate_scores(scores[None], self.weights_["curve"])[0],
            nearest_indices=candidate_indices[nearest_first[:NEAREST_PART_COUNT]].tolist(),
            novelty=float(_compute_novelties(distances, self.weights_["usual_distance"]).min()),
            explanations=explanations,
            margin=margin,
        )


def _fit_calibration(held_out: HeldOutResults, targets: IntArray, groups: IntArray) -> Record:
    """Return the arrays from which confidences, novelties and the review rule are computed."""
    known, unknown = held_out.known, held_out.unknown
    part_indices, score_rows, known_rows = np.intersect1d(
        held_out.part_indices, known.part_indices, return_indices=True
    )
    scores = held_out.scores[score_rows]
    y_true = targets[part_indices]
    distances = known.distances[known_rows]
    sample_weights = _compute_group_weights(groups[part_indices])

    curve = fit_calibration_curve(scores, y_true, sample_weights)
    reference_distance = np.array(
        np.quantile(distances, _NOVELTY_QUANTILE, method="higher") if len(distances) else np.nan
    )
    return {
        "curve": curve,
        "usual_distance": reference_distance,
        "held_out_confidences": calibrate_scores(scores, curve).max(axis=1),
        "held_out_right": scores.argmax(axis=1) == y_true,
        "held_out_shares": sample_weights,
        "held_out_margins": known.margins[known_rows],
        "held_out_novelties": _compute_novelties(distances, reference_distance),
        "unknown_shares": _compute_group_weights(groups[unknown.part_indices]),
        "unknown_margins": unknown.margins,
        "unknown_novelties": _compute_novelties(unknown.distances, reference_distance),
    }


def _compute_novelties(distances: FloatArray, reference_distance: FloatArray) -> FloatArray:
    return np.asarray(distances / np.maximum(reference_distance, _MIN_REFERENCE_DISTANCE))


def _compute_group_weights(groups: IntArray) -> FloatArray:
    """Return a weight for each sample, so that a group of near-duplicates counts as one."""
    return np.asarray(1 / np.bincount(groups)[groups])


def _select_held_out_parts(targets: IntArray, groups: IntArray) -> IntArray:
    """Return the shuffled indices of the parts whose class has more than one group.

    One part of every group precedes the near-duplicates, so a prefix has as many groups as it can.
    Holding out a class's only group removes the class, so that error says nothing about the model.
    """
    distinct_pairs = np.unique([targets, groups], axis=1)
    group_count_by_class = np.bincount(distinct_pairs[0])
    eligible_indices = np.flatnonzero(group_count_by_class[targets] > 1)
    indices = np.random.default_rng(0).permutation(eligible_indices)
    ranks_in_group = pd.Series(indices).groupby(groups[indices]).cumcount()
    return np.asarray(indices[np.argsort(ranks_in_group.to_numpy(), kind="stable")])
