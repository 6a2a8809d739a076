"""The search index: a unit vector for each part, whose dot products measure similarity.

A vector concatenates three blocks:

- the shape direction, a whitened PCA projection of the mesh descriptor, which separates parts;
- a diffusion embedding over the landmarks' nearest-neighbour graph, which brings together parts
  that a chain of similar parts connects, such as the two ends of a size series;
- class scores from kernel ridge regression, if the library has labels for two classes or more.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from partsight.classifiers.descriptor import MESH_DESCRIPTOR
from partsight.classifiers.ridge import (
    MAX_LANDMARKS,
    compute_rbf_kernel,
    compute_squared_distances,
    fit_ridge,
    split_into_batches,
)
from partsight.config.settings import Settings
from partsight.core.arrays import FloatArray, IntArray, Record
from partsight.execution.stages import Stage
from partsight.features.stages import build_embedding_stage, build_measure_stage
from partsight.storage.tensors import load_tensors, save_tensors

VERSION = 2  # part of cache keys: increment it when the index or any result derived from it changes

_SHAPE_DIMENSIONS = 192
_DIFFUSION_DIMENSIONS = 96
_WHITENING_EXPONENT = 0.3  # 0 is no whitening, 1 is full whitening
_DIRECTION_BIAS = 0.02  # a constant coordinate, so that even the mean shape has a direction
_MAX_GRAPH_NEIGHBOURS = 25  # outgoing edges of each landmark
_ANCHOR_COUNT = 5  # nearest landmarks from which a part's diffusion embedding is interpolated
_ONE_WAY_EDGE_WEIGHT = 0.3  # relative to an edge between mutual nearest neighbours
_WALK_CONTINUATION_PROBABILITY = 0.93
_SHAPE_WEIGHT = 0.25  # the shape block's fraction of the squared norm, without the class block
_CLASS_WEIGHT = 2.0


def build_index_inputs(settings: Settings, with_embeddings: bool) -> tuple[Stage, ...]:
    """Return the stages whose records `SearchIndex.build` and `embed_record` read."""
    if with_embeddings:
        return build_measure_stage(), build_embedding_stage(settings)
    return (build_measure_stage(),)


@dataclass(frozen=True)
class SearchIndex:
    """The search vectors of a library, and the model that embeds a query in the same space.

    Attributes:
        keys: The content key of the part in each row.
        weights: The arrays of the index file:
            `centre`, `basis`: the PCA that maps a mesh descriptor to a shape descriptor.
            `shapes`, `vectors`: each part's shape descriptor and search vector.
            `whitening`: a factor for each principal component.
            `landmarks`, `neighbourhoods`: each landmark's shape direction and diffusion embedding.
            `taught`, `coefficients`: the ridge model's landmark descriptors and coefficients.
            A run that computes the scan stages adds the arrays of `build_scan_index`.
    """

    keys: list[str]
    weights: Record

    @classmethod
    def build(cls, keys: list[str], records: Sequence[Record], labels: pd.Series) -> Self:
        """Fit an index to parts given as parallel sequences. Any of the `labels` may be NA.

        `keys` must be sorted. They are hashes, so the first `MAX_LANDMARKS` parts, which fit the
        PCA and form the graph, are an unbiased sample.
        """
        from sklearn.utils.extmath import randomized_svd

        sample = np.stack(
            [MESH_DESCRIPTOR.build_vector(record) for record in records[:MAX_LANDMARKS]]
        )
        centre = sample.mean(axis=0)
        column_scales = MESH_DESCRIPTOR.compute_column_scales(sample, records[0])
        _, singular_values, components = randomized_svd(
            (sample - centre) * column_scales, _SHAPE_DIMENSIONS, random_state=0
        )

        # Each step below uses the weights that the steps before it have stored.
        weights = {"centre": centre, "basis": (components * column_scales).T}
        index = cls(keys, weights)
        descriptors = np.stack([index._compute_shape_descriptor(record) for record in records])
        weights["shapes"] = descriptors
        relative_scales = singular_values / (singular_values[0] + 1e-9)
        weights["whitening"] = (relative_scales + 1e-2) ** -_WHITENING_EXPONENT
        weights["landmarks"] = index._compute_directions(descriptors[:MAX_LANDMARKS])
        weights["neighbourhoods"] = _compute_diffusion_embedding(weights["landmarks"])
        weights["taught"], weights["coefficients"] = _fit_class_model(descriptors, labels)
        weights["vectors"] = np.concatenate(
            [index._embed_descriptors(batch) for batch in split_into_batches(descriptors)]
        )
        return index

    def save(self, path: Path) -> None:
        save_tensors(path, self.weights, keys=self.keys)

    @classmethod
    def load(cls, path: Path) -> Self:
        weights, metadata = load_tensors(path)
        return cls(metadata["keys"], weights)

    @property
    def vectors(self) -> FloatArray:
        """(n_parts, n_dimensions) float32 search vectors of unit length."""
        return self.weights["vectors"]

    @property
    def shape_descriptors(self) -> FloatArray:
        """(n_parts, n_components) PCA projections of `fusion`'s features; independent of labels."""
        return self.weights["shapes"]

    def get_row_indices(self, keys: pd.Series) -> IntArray:
        """Return the row of each content key. Raise `KeyError` for one that is not in the index."""
        row_indices = np.asarray(pd.Index(self.keys).get_indexer(keys))
        if (row_indices < 0).any():
            raise KeyError(
                f"The search index has no part with key {keys.iloc[row_indices.argmin()]}."
            )
        return row_indices

    def embed_record(self, record: Record) -> FloatArray:
        """Return the (n_dimensions,) search vector of a record of `build_index_inputs`."""
        descriptor = self._compute_shape_descriptor(record)
        return np.asarray(self._embed_descriptors(descriptor[None])[0])

    def compute_similarities(self, query_vector: FloatArray) -> FloatArray:
        """Return (n_parts,) similarities, from 0 (nothing in common) to 1 (the same shape)."""
        return np.clip(self.vectors @ query_vector, 0, 1)

    def compute_shape_similarities(self, query_vector: FloatArray) -> FloatArray:
        """Like `compute_similarities`, but as an index without labels would give them."""
        shape_vector = query_vector.copy()
        shape_vector[self._shape_column_count :] = 0
        cosines = self.vectors @ _normalize_rows(shape_vector[None])[0] / self._shape_norms
        return np.asarray(np.clip(cosines, 0, 1))

    def compute_class_scores(self, descriptors: FloatArray) -> FloatArray:
        """Return (n_descriptors, n_classes) ridge scores, near 1 for a part's own class.

        `n_classes` is 0 if the index was built with fewer than two classes.
        """
        kernel = compute_rbf_kernel(compute_squared_distances(descriptors, self.weights["taught"]))
        return np.asarray(kernel @ self.weights["coefficients"])

    @property
    def _shape_column_count(self) -> int:
        """The number of a search vector's columns before its class block."""
        return int(self.vectors.shape[1] - self.weights["coefficients"].shape[1])

    @cached_property
    def _shape_norms(self) -> FloatArray:
        shape_blocks = self.vectors[:, : self._shape_column_count]
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", shape_blocks, shape_blocks)))

    def _compute_shape_descriptor(self, record: Record) -> FloatArray:
        centred = MESH_DESCRIPTOR.build_vector(record) - self.weights["centre"]
        return np.asarray(centred @ self.weights["basis"])

    def _compute_directions(self, descriptors: FloatArray) -> FloatArray:
        """Return (n_descriptors, n_components + 1) whitened descriptors of unit length."""
        whitened = descriptors * self.weights["whitening"]
        return _normalize_rows(np.pad(whitened, [(0, 0), (0, 1)], constant_values=_DIRECTION_BIAS))

    def _embed_descriptors(self, descriptors: FloatArray) -> FloatArray:
        """Return the (n_descriptors, n_dimensions) search vectors of shape descriptors."""
        directions = self._compute_directions(descriptors)
        affinities = _compute_affinities(directions, self.weights["landmarks"], _ANCHOR_COUNT)
        diffusion = _normalize_rows(affinities**3 @ self.weights["neighbourhoods"])
        blocks = [
            _SHAPE_WEIGHT**0.5 * directions,
            (1 - _SHAPE_WEIGHT) ** 0.5 * diffusion,
            _CLASS_WEIGHT * np.clip(self.compute_class_scores(descriptors), 0, 1),
        ]
        return _normalize_rows(np.hstack(blocks, dtype=np.float32))


def _fit_class_model(descriptors: FloatArray, labels: pd.Series) -> tuple[FloatArray, FloatArray]:
    """Return a ridge model's landmark descriptors and (n_landmarks, n_classes) coefficients.

    Both are empty if `labels` has fewer than two classes.
    """
    labelled = descriptors[labels.notna().to_numpy()]
    targets, classes = pd.factorize(labels.dropna())
    if len(classes) < 2:
        return labelled[:0], np.empty((0, 0), np.float32)
    ridge = fit_ridge(labelled, targets, np.arange(len(labelled)))
    return labelled[ridge.landmark_indices], ridge.coefficients.astype(np.float32)


def _compute_diffusion_embedding(landmarks: FloatArray) -> FloatArray:
    """Return a unit row for each landmark; rows are close if random walks from them end close.

    The columns are the leading eigenvectors of the normalized affinity matrix, which are the modes
    that a random walk on the nearest-neighbour graph attenuates least.
    """
    landmark_count = len(landmarks)
    neighbour_count = min(_MAX_GRAPH_NEIGHBOURS, int(landmark_count**0.5 / 1.5) + 1)
    directed = _compute_affinities(landmarks, landmarks, neighbour_count)
    affinities = (1 - _ONE_WAY_EDGE_WEIGHT) * np.minimum(directed, directed.T)
    affinities += _ONE_WAY_EDGE_WEIGHT * np.maximum(directed, directed.T)
    del directed  # (n_landmarks, n_landmarks): free it before the eigendecomposition

    degree_scales = affinities.sum(axis=1) ** -0.5
    leading_range = [max(landmark_count - _DIFFUSION_DIMENSIONS, 0), landmark_count - 1]
    eigenvalues, eigenvectors = eigh(
        affinities * degree_scales * degree_scales[:, None], subset_by_index=leading_range
    )
    return _normalize_rows(eigenvectors / (1 - _WALK_CONTINUATION_PROBABILITY * eigenvalues))


def _compute_affinities(
    directions: FloatArray, landmarks: FloatArray, neighbour_count: int
) -> FloatArray:
    """Return (n_directions, n_landmarks) cubed cosines, 0 for all but each row's nearest."""
    cosines = directions @ landmarks.T
    kth = -min(neighbour_count, len(landmarks))
    min_cosines = np.partition(cosines, kth, axis=1)[:, kth]
    return np.where(cosines >= min_cosines[:, None], np.maximum(cosines, 0) ** 3, 0)


def _normalize_rows(rows: FloatArray) -> FloatArray:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-20))
