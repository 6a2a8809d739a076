"""Approximate nearest-neighbour search, which limits exact distances to a few candidates."""

import numpy as np
from scipy.spatial import KDTree

from partsight.core.arrays import FloatArray, IntArray

PROJECTION_DIMENSIONS = 24  # a projection holds a vector's leading principal components
MAX_PROJECTION_SAMPLES = 2000  # vectors used to fit those components

_DISTANCE_TOLERANCE = 0.3  # the k-th candidate may be this fraction farther than the true k-th


def fit_projection_basis(vectors: FloatArray) -> FloatArray:
    """Return the principal axes of (n_vectors, n_features) `vectors`.

    The result is (n_features, `PROJECTION_DIMENSIONS`), with fewer columns if either dimension of
    `vectors` is smaller. `vectors @ basis` gives the projections.
    """
    from sklearn.utils.extmath import randomized_svd

    vectors = vectors.astype(np.float32)
    centred_vectors = vectors - vectors.mean(axis=0)
    _, _, components = randomized_svd(centred_vectors, PROJECTION_DIMENSIONS, random_state=0)
    return np.asarray(components.T)


class CandidateIndex:
    """A k-d tree over (n_vectors, n_dimensions) projections."""

    def __init__(self, projections: FloatArray) -> None:
        self._tree = KDTree(projections)

    def find_nearest(self, projections: FloatArray, count: int) -> IntArray:
        """Return the row indices of the approximate nearest neighbours, nearest first.

        `projections` is (..., n_dimensions). The result is (..., min(`count`, n_vectors)).
        """
        ranks = np.arange(min(count, self._tree.n)) + 1
        _, indices = self._tree.query(projections, ranks, eps=_DISTANCE_TOLERANCE)
        return np.asarray(indices)
