"""Kernel ridge regression on one-hot targets, with exact out-of-fold scores and no refitting.

Above `MAX_LANDMARKS` samples, the kernel is approximated from that many of them (the Nystrom
method), so the cost is linear in the number of samples.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dtrtri

from partsight.core.arrays import FloatArray, IntArray

MAX_LANDMARKS = 4000

_DEFAULT_PENALTY = 0.03
# Added to the kernel's diagonal. It exceeds the rounding error of float32 distances, which would
# otherwise make the kernel matrix of duplicate vectors indefinite.
_JITTER = 1e-3
_BATCH_SIZE = 1024


class RidgeFit(NamedTuple):
    landmark_indices: IntArray  # (n_landmarks,) rows of the training vectors
    coefficients: FloatArray  # (n_landmarks, n_classes): scores = kernel values @ coefficients
    held_out_scores: FloatArray  # (n_samples, n_classes), each with the sample's group left out


def compute_squared_distances(queries: FloatArray, references: FloatArray) -> FloatArray:
    """Return the (n_queries, n_references) squared Euclidean distances between rows."""
    dot_products = queries @ references.T
    squared_norm_sums = np.vecdot(queries, queries)[:, None] + np.vecdot(references, references)
    return np.asarray(np.maximum(squared_norm_sums - 2 * dot_products, 0))


def compute_rbf_kernel(squared_distances: FloatArray) -> FloatArray:
    """Return the Gaussian kernel with gamma = 1, elementwise."""
    return np.exp(-squared_distances)


def split_into_batches[Array: NDArray[Any]](array: Array) -> list[Array]:
    """Return views of `array` with at most `_BATCH_SIZE` consecutive rows each."""
    starts = range(0, len(array), _BATCH_SIZE)
    return [cast(Array, array[start : start + _BATCH_SIZE]) for start in starts]


def select_landmarks(targets: IntArray, groups: IntArray) -> IntArray:
    """Return the sorted indices of at most `MAX_LANDMARKS` samples.

    Every group's first sample takes priority over its near-duplicates. Classes are sampled
    round-robin, so a rare class contributes all of its samples.
    """
    samples = pd.DataFrame({"target": targets, "group": groups})
    samples["rank_in_group"] = samples.groupby(["target", "group"]).cumcount()
    samples["rank_in_class"] = samples.groupby(["target", "rank_in_group"]).cumcount()
    priority_order = samples.sort_values(["rank_in_group", "rank_in_class"]).index
    return np.sort(np.asarray(priority_order[:MAX_LANDMARKS]))


def fit_ridge(
    vectors: FloatArray, targets: IntArray, groups: IntArray, penalty: float = _DEFAULT_PENALTY
) -> RidgeFit:
    """Fit on (n_samples, n_features) `vectors`, with an L2 `penalty`.

    `targets` holds class indices and `groups` non-negative group IDs, both (n_samples,).
    """
    landmark_indices = select_landmarks(targets, groups)
    landmarks = vectors[landmark_indices].astype(np.float32)
    landmark_count = len(landmarks)
    class_indices = np.arange(targets.max() + 1)
    groups = _split_large_groups(groups)
    # Factorize in place: the two (n_landmarks, n_landmarks) matrices dominate peak memory.
    kernel_cholesky = _factorize_kernel(landmarks)

    def generate_batches() -> Iterator[tuple[IntArray, FloatArray, FloatArray]]:
        """Yield (sample indices, one-hot targets, features) for batches of complete groups.

        The features are (batch_size, n_landmarks); their dot products approximate the kernel.
        """
        batch_ids = np.cumsum(np.bincount(groups))[groups] // _BATCH_SIZE
        for indices in _group_indices_by_id(batch_ids):
            batch = vectors[indices].astype(np.float32)
            kernel = compute_rbf_kernel(compute_squared_distances(batch, landmarks))
            features = solve_triangular(kernel_cholesky, kernel.T, lower=True, check_finite=False).T
            y_true = (targets[indices, None] == class_indices).astype(float)
            yield indices, y_true, features

    # Solve the normal equations (F'F + penalty * I) W = F'Y for the features F.
    gram = np.zeros((landmark_count, landmark_count), order="F")
    gram[np.diag_indices(landmark_count)] = penalty
    right_hand_side = np.zeros((landmark_count, len(class_indices)))
    for _, y_true, features in generate_batches():
        gram = dsyrk(1, features.T, 1, gram, lower=True, overwrite_c=True)
        right_hand_side += features.T @ y_true
    gram_cholesky = cholesky(gram, lower=True, overwrite_a=True)
    weights = cho_solve((gram_cholesky, True), right_hand_side)

    # Leaving a group out turns its residuals r into inv(I - H) r, where H is the group's block of
    # the hat matrix.
    held_out_scores = np.empty((len(targets), len(class_indices)), np.float32)
    for indices, y_true, features in generate_batches():
        residuals = y_true - features @ weights
        whitened = solve_triangular(gram_cholesky, features.T, lower=True, check_finite=False).T
        for members in _group_indices_by_id(groups[indices]):
            hat_block = whitened[members] @ whitened[members].T
            corrected = np.linalg.solve(np.eye(len(members)) - hat_block, residuals[members])
            held_out_scores[indices[members]] = y_true[members] - corrected

    coefficients = solve_triangular(kernel_cholesky, weights, trans="T", lower=True)
    return RidgeFit(landmark_indices, coefficients, held_out_scores)


def compute_leave_class_out_scores(landmarks: FloatArray, targets: IntArray) -> FloatArray:
    """Return (n_landmarks, n_classes) scores, each from a fit without the landmark's whole class.

    `landmarks` is float32 (n_landmarks, n_features), and `targets` has every class index.
    """
    y_true = np.eye(targets.max() + 1)[targets]
    kernel_cholesky = _factorize_kernel(landmarks, _DEFAULT_PENALTY)
    inverse_cholesky, _ = dtrtri(kernel_cholesky, lower=True, overwrite_c=True)
    coefficients = inverse_cholesky.T @ (inverse_cholesky @ y_true)

    # Leaving a block of samples out gives them the residuals inv(A) c, where A is their block of
    # the inverse kernel matrix, and c their coefficients.
    scores = np.empty(y_true.shape, np.float32)
    for members in _group_indices_by_id(targets):
        columns = inverse_cholesky[:, members]
        residuals = np.linalg.solve(columns.T @ columns, coefficients[members])
        scores[members] = y_true[members] - residuals
    return scores


def _factorize_kernel(landmarks: FloatArray, penalty: float = 0) -> FloatArray:
    """Return the lower Cholesky factor of the kernel matrix, with `penalty` on its diagonal."""
    kernel = np.zeros((len(landmarks), len(landmarks)), order="F")
    for batch, rows in zip(split_into_batches(landmarks), split_into_batches(kernel), strict=True):
        rows[:] = compute_rbf_kernel(compute_squared_distances(batch, landmarks))
    kernel[np.diag_indices(len(landmarks))] += _JITTER + penalty
    return np.asarray(cholesky(kernel, lower=True, overwrite_a=True))


def _split_large_groups(groups: IntArray) -> IntArray:
    """Return consecutive group IDs, with each group split into chunks of at most `_BATCH_SIZE`.

    The cost of leaving a group out is cubic in its size.
    """
    chunk_indices = pd.Series(groups).groupby(groups).cumcount().to_numpy() // _BATCH_SIZE
    chunk_ids = groups + (groups.max() + 1) * chunk_indices
    return np.unique(chunk_ids, return_inverse=True)[1]


def _group_indices_by_id(ids: IntArray) -> list[IntArray]:
    """Return, for each distinct value in `ids`, the indices at which it occurs."""
    return list(pd.Series(ids).groupby(ids).indices.values())
