"""Cluster parts into families, such as discs, boxes and shafts, by K-Means on spatial features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from partsight.classifiers.ridge import compute_squared_distances
from partsight.core.arrays import FloatArray, IntArray, Record

MAX_FAMILIES = 8

_KMEANS_RUN_COUNT = 5
_MAX_SILHOUETTE_SAMPLES = 2000  # the silhouette score is quadratic in the number of parts
_ROUNDING_DECIMALS = 6
_MIN_MEAN_SQUARED_DISTANCE = 1e-4  # an offset that prevents division by zero
_SEED_MODULUS = 2**32  # scikit-learn accepts only 32-bit seeds


class Clustering(NamedTuple):
    """A fitted K-Means model. Its methods take (n_parts, n_features) features."""

    centres: FloatArray  # (n_clusters, n_features)
    mean_squared_distance: FloatArray  # scalar: from a training part to its cluster's centre

    def assign_clusters(self, features: FloatArray) -> IntArray:
        """Return the (n_parts,) indices of the nearest centres."""
        return find_nearest_centres(features, self.centres)

    def compute_memberships(self, features: FloatArray) -> FloatArray:
        """Return (n_parts, n_clusters) soft assignments; each row sums to 1."""
        squared_distances = compute_squared_distances(features, self.centres)
        return np.asarray(softmax(-squared_distances / self.mean_squared_distance, axis=1))


class ScoredClustering(NamedTuple):
    clustering: Clustering
    silhouette: float  # the mean over several K-Means runs; NaN for a single cluster


def stack_spatial_features(parts: Sequence[Record]) -> FloatArray:
    """Return float64 (n_parts, n_features) features from records of the cloud measure stage."""
    return np.stack([part["spatial"] for part in parts], dtype=np.float64)


def find_nearest_centres(features: FloatArray, centres: FloatArray) -> IntArray:
    """Return, for each row of `features`, the index of the nearest row of `centres`."""
    return np.asarray(compute_squared_distances(features, centres).argmin(axis=1))


def fit_kmeans(
    features: FloatArray, cluster_count: int, seed: int, run_count: int = _KMEANS_RUN_COUNT
) -> Clustering:
    """Return the best of `run_count` runs, with at most one cluster per distinct row."""
    from sklearn.cluster import KMeans

    cluster_count = min(cluster_count, len(np.unique(features, axis=0)))
    kmeans = KMeans(cluster_count, n_init=run_count, random_state=seed).fit(features)
    # Round and sort for reproducibility: the summation order across threads is nondeterministic.
    centres = np.unique(kmeans.cluster_centers_.round(_ROUNDING_DECIMALS), axis=0)
    mean_squared_distance = round(kmeans.inertia_ / len(features), _ROUNDING_DECIMALS)
    return Clustering(centres, np.array(mean_squared_distance + _MIN_MEAN_SQUARED_DISTANCE))


def fit_candidate_clusterings(features: FloatArray, seed: int) -> list[ScoredClustering]:
    """Return one scored clustering for each cluster count from 2 to `MAX_FAMILIES`.

    The count stays below the number of distinct rows. With fewer than three distinct rows, the
    only candidate has a single cluster.
    """
    sample = features[:_MAX_SILHOUETTE_SAMPLES]
    max_cluster_count = min(MAX_FAMILIES, len(np.unique(sample, axis=0)) - 1)
    if max_cluster_count < 2:
        return [ScoredClustering(fit_kmeans(features, 1, seed), np.nan)]
    return [
        ScoredClustering(
            fit_kmeans(features, cluster_count, seed),
            _compute_mean_silhouette(sample, cluster_count, seed),
        )
        for cluster_count in range(2, max_cluster_count + 1)
    ]


def select_best_clustering(candidates: list[ScoredClustering]) -> Clustering:
    """Return the clustering with the highest silhouette score."""
    return max(candidates, key=lambda candidate: candidate.silhouette).clustering


def _compute_mean_silhouette(features: FloatArray, cluster_count: int, seed: int) -> float:
    """Return the silhouette score, averaged over K-Means runs with consecutive seeds."""
    from sklearn.metrics import silhouette_score

    scores = []
    for run_index in range(_KMEANS_RUN_COUNT):
        run_seed = (seed + run_index) % _SEED_MODULUS
        clustering = fit_kmeans(features, cluster_count, run_seed, run_count=1)
        scores.append(silhouette_score(features, clustering.assign_clusters(features)))
    return float(np.mean(scores))
