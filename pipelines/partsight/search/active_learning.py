"""Active learning: select the unlabelled parts whose labels would be most informative.

The selection is greedy facility location. A part's coverage is its kernel similarity to the nearest
labelled part, and each step selects the part that most increases the total coverage, weighted by
the uncertainty of each part's class.
"""

import numpy as np

from partsight.classifiers.ridge import (
    MAX_LANDMARKS,
    compute_rbf_kernel,
    compute_squared_distances,
    split_into_batches,
)
from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.search.index import SearchIndex

# Both bandwidths are squared distances between shape descriptors.
_COVERAGE_BANDWIDTH = 1.0
_REDUNDANCY_BANDWIDTH = 0.05  # within it, a second label adds almost no information
_UNCERTAINTY_EXPONENT = 3


def select_parts_to_label(
    index: SearchIndex, is_labelled: BoolArray, is_candidate: BoolArray, count: int
) -> IntArray:
    """Return up to `count` rows of `index`, the most informative first.

    `is_labelled` and `is_candidate` are (n_parts,) masks over the rows of `index`.
    """
    rows = np.flatnonzero(is_candidate)
    if not len(rows) or not count:
        return rows[:0]
    uncertainties = np.concatenate(
        [
            _compute_uncertainty(index.compute_class_scores(batch))
            for batch in split_into_batches(index.shape_descriptors[rows])
        ]
    )
    # The pairwise matrices below are quadratic in the number of candidates, so limit it.
    most_uncertain = np.argsort(-uncertainties, kind="stable")[:MAX_LANDMARKS]
    rows = rows[most_uncertain]
    descriptors = index.shape_descriptors[rows]

    squared_distances = compute_squared_distances(descriptors, descriptors)
    densities = compute_rbf_kernel(squared_distances / _REDUNDANCY_BANDWIDTH).sum(axis=1)
    weights = uncertainties[most_uncertain] / densities**0.5
    coverage = _compute_coverage(descriptors, index.shape_descriptors[is_labelled])
    similarities = compute_rbf_kernel(squared_distances / _COVERAGE_BANDWIDTH)
    return rows[_maximize_coverage(similarities, coverage, weights, count)]


def _compute_uncertainty(class_scores: FloatArray) -> FloatArray:
    """Return (n_parts,) margin uncertainties.

    They are 1 if the two best classes tie or there are no classes yet, and near 0 at a margin of 1.
    """
    if class_scores.shape[1] < 2:
        return np.ones(len(class_scores), np.float32)
    second_scores, best_scores = np.sort(class_scores)[:, -2:].T
    margins = best_scores - second_scores
    return np.asarray(np.clip(1 - margins, 0.01, 1) ** _UNCERTAINTY_EXPONENT)


def _compute_coverage(descriptors: FloatArray, labelled_descriptors: FloatArray) -> FloatArray:
    """Return each descriptor's similarity to the nearest labelled one, or 0 if there is none."""
    coverage = np.zeros(len(descriptors), np.float32)
    for batch in split_into_batches(labelled_descriptors):
        min_distances = compute_squared_distances(descriptors, batch).min(axis=1)
        coverage = np.maximum(coverage, compute_rbf_kernel(min_distances / _COVERAGE_BANDWIDTH))
    return coverage


def _maximize_coverage(
    similarities: FloatArray, coverage: FloatArray, weights: FloatArray, count: int
) -> list[int]:
    """Return up to `count` candidate indices, each with the largest gain in `weights @ coverage`.

    `similarities` is (n_candidates, n_candidates). `coverage` is updated in place.
    """
    gains = weights @ np.maximum(similarities - coverage[:, None], 0)
    selected_indices = []
    for _ in range(min(count, len(coverage))):
        best_index = int(gains.argmax())
        selected_indices.append(best_index)
        # Only the candidates whose coverage rises change any gain.
        improved = np.flatnonzero(similarities[best_index] > coverage)
        old_coverage = coverage[improved, None]
        new_coverage = similarities[best_index, improved, None]
        realized_gains = np.clip(similarities[improved], old_coverage, new_coverage) - old_coverage
        gains -= weights[improved] @ realized_gains
        coverage[improved] = new_coverage[:, 0]
        gains[best_index] = -np.inf
    return selected_indices
