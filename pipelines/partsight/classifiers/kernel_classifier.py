"""The base class of classifiers that fit kernel ridge regression to descriptor vectors."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from partsight.classifiers.calibration import compute_top_margins
from partsight.classifiers.candidate_index import (
    MAX_PROJECTION_SAMPLES,
    CandidateIndex,
    fit_projection_basis,
)
from partsight.classifiers.descriptor import Descriptor
from partsight.classifiers.neighbours import (
    NEAREST_PART_COUNT,
    Comparison,
    HeldOutResults,
    NeighbourClassifier,
    OpenSetSamples,
)
from partsight.classifiers.ridge import (
    MAX_LANDMARKS,
    compute_leave_class_out_scores,
    compute_rbf_kernel,
    compute_squared_distances,
    fit_ridge,
    split_into_batches,
)
from partsight.core.arrays import FloatArray, IntArray, Record

# The candidates for a part's nearest neighbours come from two sources.
_LANDMARK_CANDIDATE_COUNT = 3 * NEAREST_PART_COUNT
_INDEX_CANDIDATE_COUNT = 64


class KernelClassifier(NeighbourClassifier):
    """A subclass chooses the `descriptor`, and may train on several vectors per part."""

    descriptor: ClassVar[Descriptor]
    kernel_gamma: ClassVar[float] = 1  # the kernel is exp(-gamma * squared distance)

    def _build_training_vectors(self, part: Record) -> FloatArray:
        """Return (vectors_per_part, n_features) vectors. Calibration uses only the last one."""
        return self.descriptor.build_vector(part)[None]

    def _fit_index(
        self,
        parts: Sequence[Record],
        targets: IntArray,
        groups: IntArray,
        held_out_indices: IntArray,
    ) -> tuple[Record, HeldOutResults]:
        centre, scale = self._fit_scaling(parts[:MAX_LANDMARKS])
        vectors_per_part = len(self._build_training_vectors(parts[0]))
        part_vectors = np.empty((len(parts), vectors_per_part, len(centre)), np.float16)
        for index, part in enumerate(parts):
            part_vectors[index] = (self._build_training_vectors(part) - centre) * scale

        vectors = part_vectors.reshape(-1, len(centre))
        vector_groups = groups.repeat(vectors_per_part)
        ridge = fit_ridge(vectors, targets.repeat(vectors_per_part), vector_groups)
        basis = fit_projection_basis(vectors[:MAX_PROJECTION_SAMPLES])
        projections = np.concatenate([batch @ basis for batch in split_into_batches(vectors)])
        weights: Record = {
            "centre": centre,
            "scale": scale,
            "vectors": part_vectors,
            "sketch_basis": basis,
            "sketches": projections,
            "landmarks": ridge.landmark_indices,
            "coefficients": ridge.coefficients.astype(np.float32),
        }

        last_vector_indices = (held_out_indices + 1) * vectors_per_part - 1
        scores = ridge.held_out_scores[last_vector_indices]
        query_indices = last_vector_indices[: self.max_held_out_count]
        known = OpenSetSamples(
            part_indices=query_indices // vectors_per_part,
            margins=compute_top_margins(ridge.held_out_scores[query_indices]),
            distances=_compute_distances_to_other_groups(vectors, vector_groups, query_indices),
        )
        unknown = _hold_out_classes(part_vectors, targets, ridge.landmark_indices)
        return weights, HeldOutResults(held_out_indices, scores, known, unknown)

    def _fit_scaling(self, parts: Sequence[Record]) -> tuple[FloatArray, FloatArray]:
        """Return (centre, scale), both (n_features,). The scale incorporates `kernel_gamma`."""
        vectors = np.concatenate([self._build_training_vectors(part) for part in parts])
        scale = self.descriptor.compute_column_scales(vectors, parts[0]) * self.kernel_gamma**0.5
        return vectors.mean(axis=0), scale

    @cached_property
    def _landmarks(self) -> FloatArray:
        """The (n_landmarks, n_features) landmark vectors, as float32."""
        part_vectors = self.weights_["vectors"]
        vectors = part_vectors.reshape(-1, part_vectors.shape[2])
        return np.asarray(vectors[self.weights_["landmarks"]], np.float32)

    @cached_property
    def _landmark_squared_norms(self) -> FloatArray:
        return np.asarray(np.vecdot(self._landmarks, self._landmarks))

    @cached_property
    def _candidate_index(self) -> CandidateIndex:
        return CandidateIndex(self.weights_["sketches"])

    def _compare_parts(self, parts: Sequence[Record]) -> Iterator[Comparison]:
        weights = self.weights_
        # One part at a time: in a batch, rounding would depend on the other parts.
        for part in parts:
            vector = (self.descriptor.build_vector(part) - weights["centre"]) * weights["scale"]
            dot_products = self._landmarks @ vector
            squared_norm_sums = self._landmark_squared_norms + vector @ vector
            squared_distances = np.maximum(squared_norm_sums - 2 * dot_products, 0)
            scores = compute_rbf_kernel(squared_distances) @ weights["coefficients"]

            candidate_indices = self._find_candidate_parts(vector, squared_distances)
            differences = weights["vectors"][candidate_indices] - vector
            distances = np.linalg.norm(differences, axis=2).min(axis=1)
            margin = float(compute_top_margins(scores))
            yield Comparison(scores, candidate_indices, distances, margin)

    def _find_candidate_parts(
        self, vector: FloatArray, squared_landmark_distances: FloatArray
    ) -> IntArray:
        """Return the sorted indices of the training parts that may be nearest to `vector`."""
        nearest_landmarks = np.argsort(squared_landmark_distances)[:_LANDMARK_CANDIDATE_COUNT]
        projection = vector @ self.weights_["sketch_basis"]
        vector_indices = np.concatenate(
            [
                self.weights_["landmarks"][nearest_landmarks],
                self._candidate_index.find_nearest(projection, _INDEX_CANDIDATE_COUNT),
            ]
        )
        vectors_per_part = self.weights_["vectors"].shape[1]
        return np.unique(vector_indices // vectors_per_part)


def _hold_out_classes(
    part_vectors: FloatArray, targets: IntArray, landmark_indices: IntArray
) -> OpenSetSamples:
    """Return leave-class-out results for the parts whose first vector is a landmark.

    `part_vectors` is (n_parts, vectors_per_part, n_features). The first vector is the undamaged
    part's, which is nearer to the other classes than its scans are, so is the harder to reject.
    """
    _, vectors_per_part, feature_count = part_vectors.shape
    vectors = part_vectors.reshape(-1, feature_count)
    vector_targets = targets.repeat(vectors_per_part)
    scores = compute_leave_class_out_scores(
        vectors[landmark_indices].astype(np.float32), vector_targets[landmark_indices]
    )
    is_first_vector = landmark_indices % vectors_per_part == 0
    query_indices = landmark_indices[is_first_vector]
    return OpenSetSamples(
        part_indices=query_indices // vectors_per_part,
        margins=compute_top_margins(scores[is_first_vector]),
        distances=_compute_distances_to_other_groups(vectors, vector_targets, query_indices),
    )


def _compute_distances_to_other_groups(
    vectors: FloatArray, groups: IntArray, query_indices: IntArray
) -> FloatArray:
    """Return (n_queries,) Euclidean distances to the nearest vector outside each query's group."""
    queries = vectors[query_indices].astype(np.float32)
    min_squared_distances = np.full(len(queries), np.inf)
    batches = zip(split_into_batches(vectors), split_into_batches(groups), strict=True)
    for batch, batch_groups in batches:
        squared_distances = compute_squared_distances(queries, batch.astype(np.float32))
        squared_distances[groups[query_indices, None] == batch_groups] = np.inf
        min_squared_distances = np.minimum(min_squared_distances, squared_distances.min(axis=1))
    return np.sqrt(min_squared_distances)
