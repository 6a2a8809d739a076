"""Concatenate a part's feature arrays into one vector, for the kernel classifiers and search."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray, Record


class Descriptor(NamedTuple):
    """Which arrays of a part's record form its vector, and how they are weighted."""

    # By array name: its relative contribution to the squared distance between two scaled vectors.
    # That distance is 2 for a typical pair of parts.
    feature_weights: dict[str, float]
    # Added to each array's variance, or scaling would amplify the noise of a near-constant array.
    variance_offset: float

    def build_vector(self, part: Record, prefix: str = "") -> FloatArray:
        """Return the arrays named `prefix + name`, concatenated to float32 (..., n_features).

        Arrays that `part` lacks are skipped.
        """
        arrays = [part[prefix + name] for name in self.feature_weights if prefix + name in part]
        return np.concatenate(arrays, axis=-1, dtype=np.float32)

    def compute_column_scales(self, vectors: FloatArray, example_part: Record) -> FloatArray:
        """Return (n_features,) factors that make each array's total variance its normalised weight.

        `vectors` is (n_vectors, n_features), from `build_vector`. `example_part` supplies the
        length of each array.
        """
        names = [name for name in self.feature_weights if name in example_part]
        weights = np.array([self.feature_weights[name] for name in names])
        array_lengths = [len(example_part[name]) for name in names]
        array_index_by_column = np.repeat(np.arange(len(names)), array_lengths)
        variances = np.bincount(array_index_by_column, vectors.var(axis=0)) + self.variance_offset
        array_scales = np.sqrt(weights / weights.sum() / variances)
        return np.asarray(array_scales[array_index_by_column], np.float32)


MESH_DESCRIPTOR = Descriptor(
    feature_weights={
        "corner_views": 0.3,
        "sections": 0.15,
        "x_rays": 0.15,
        "proportions": 0.08,
        "creases": 0.08,
        "facing": 0.08,
        "point_pairs": 0.08,
        "stretched_point_pairs": 0.08,
    },
    variance_offset=0.02,
)
CLOUD_DESCRIPTOR = Descriptor(
    feature_weights={
        "outline": 1,
        "pairs": 1,
        "stretched_pairs": 1,
        "layers": 1,
        "box": 1,
        "texture": 1,
        "profile": 1,
        "turning": 1,
        "harmonics": 1,
    },
    variance_offset=0.005,
)
