"""Rank labels by how strongly a model of the rest of the library contradicts them."""

import numpy as np
import pandas as pd

from partsight.classifiers.candidate_index import PROJECTION_DIMENSIONS, CandidateIndex
from partsight.classifiers.ridge import fit_ridge
from partsight.core.arrays import FloatArray, IntArray

_NEIGHBOUR_COUNT = 3
# Ten times a classifier's penalty, so that one wrong label cannot flip its neighbours' predictions.
_RIDGE_PENALTY = 0.3
_SINGLETON_DISCOUNT = 0.5
_PROBABLY_WRONG_THRESHOLD = 0.3


def rank_label_issues(parts: pd.DataFrame, shape_descriptors: FloatArray) -> pd.DataFrame:
    """Return the rows of the `suspects` table: every part, the most suspicious label first.

    A part's `suspicion` is the best score of any other class minus the score of its own, from a
    ridge model fitted without that part and its copies.

    Args:
        parts: Labelled parts with `path`, `label` and `copies`, an ID shared by identical shapes.
        shape_descriptors: (n_parts, n_components) rows of `SearchIndex.shape_descriptors`.
    """
    classes, targets = np.unique(parts["label"].tolist(), return_inverse=True)
    groups = pd.factorize(parts["copies"])[0]
    rows = np.arange(len(parts))
    scores = fit_ridge(shape_descriptors, targets, groups, _RIDGE_PENALTY).held_out_scores
    own_class_scores = scores[rows, targets]
    scores[rows, targets] = -np.inf
    proposed_targets = scores.argmax(axis=1)
    suspicion = scores.max(axis=1) - own_class_scores

    # Holding out the only shape of a class removes the class, so its low score is no evidence.
    group_targets = np.unique([targets, groups], axis=1)[0]
    is_singleton = np.bincount(group_targets)[targets] == 1
    suspicion[is_singleton] -= _SINGLETON_DISCOUNT

    table = parts[["path", "label"]].assign(
        proposed=classes[proposed_targets],
        suspicion=suspicion,
        probably_wrong=suspicion > _PROBABLY_WRONG_THRESHOLD,
    )
    neighbours = _find_neighbours_in_proposed_class(shape_descriptors, targets, proposed_targets)
    for rank, part_indices in enumerate(neighbours.T, start=1):
        table[f"neighbour_{rank}"] = parts["path"].array.take(part_indices, allow_fill=True)
    table = table.sort_values("suspicion", ascending=False, kind="stable")
    return table.assign(rank=rows + 1)


def _find_neighbours_in_proposed_class(
    shape_descriptors: FloatArray, targets: IntArray, proposed_targets: IntArray
) -> IntArray:
    """Return (n_parts, _NEIGHBOUR_COUNT) part indices, nearest first, padded with -1."""
    # The descriptors are principal components, so truncating them is the projection.
    projections = shape_descriptors[:, :PROJECTION_DIMENSIONS]
    neighbours = np.full((len(targets), _NEIGHBOUR_COUNT), -1)
    for target in np.unique(proposed_targets):
        members = np.flatnonzero(targets == target)
        is_query = proposed_targets == target
        class_index = CandidateIndex(projections[members])
        nearest = members[class_index.find_nearest(projections[is_query], _NEIGHBOUR_COUNT)]
        neighbours[is_query, : nearest.shape[1]] = nearest
    return neighbours
