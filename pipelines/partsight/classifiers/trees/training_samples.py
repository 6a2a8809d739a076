"""Augment the training rows, so that a file's format and unit do not predict its class."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.features.named_features import FEATURE_NAMES, SIZE_EXPONENTS, VOLUME_RATIO_NAMES
from partsight.geometry.part import TOPOLOGY_COUNT_NAMES

_VOLUME_DROPOUT_PROBABILITY = 0.15  # simulates a scan or an open mesh, which has no volume
_UNIT_ERROR_PROBABILITY = 0.2
_UNIT_ERROR_FACTORS = [0.001, 1 / 25.4, 0.1, 10, 25.4, 1000]  # between mm and m, inch or cm

_VOLUME_COLUMNS = [
    FEATURE_NAMES.index(name) for name in ("volume_mm3", "area_mm2", *VOLUME_RATIO_NAMES)
]
_TOPOLOGY_COLUMNS = [FEATURE_NAMES.index(name) for name in TOPOLOGY_COUNT_NAMES]


class TrainingSamples(NamedTuple):
    """Augmented rows; there may be several for each part."""

    features: FloatArray  # (n_samples, n_features); NaN marks a missing value
    part_indices: IntArray  # (n_samples,) the part that each sample was generated from
    targets: IntArray  # (n_samples,)
    weights: FloatArray  # (n_samples,)

    def select(self, mask: BoolArray) -> TrainingSamples:
        """Return the samples for which the (n_samples,) `mask` is true."""
        return TrainingSamples(
            self.features[mask], self.part_indices[mask], self.targets[mask], self.weights[mask]
        )

    def select_columns(self, columns: slice) -> TrainingSamples:
        return self._replace(features=self.features[:, columns])


def compute_sample_weights(targets: IntArray, groups: IntArray) -> FloatArray:
    """Return (n_parts,) weights with mean 1, lower in large groups and in large classes."""
    weights = np.bincount(groups)[groups] ** -0.5
    weights /= np.sqrt(np.bincount(targets, weights)[targets])
    return np.asarray(weights / weights.mean())


def build_training_samples(
    features: FloatArray,
    targets: IntArray,
    weights: FloatArray,
    format_dependent_columns: list[int],
    seed: int,
) -> TrainingSamples:
    """Return one or more augmented copies of (n_parts, n_features) `features`, concatenated.

    If all bolts were STEP files and all nuts STL files, the trees would separate them by their
    missing values. So each part appears both with and without the values that a format may lack.
    A part's weight is divided among its copies.

    The first columns of `features` are `FEATURE_NAMES`. `format_dependent_columns` are the indices
    of any later columns that only some file formats fill.
    """
    rng = np.random.default_rng(seed)
    column_sets = [_TOPOLOGY_COLUMNS, format_dependent_columns]
    if np.isnan(features[:, _VOLUME_COLUMNS]).any():
        column_sets.append(_VOLUME_COLUMNS)
    copies = _build_masked_copies(features, targets, column_sets, rng)

    sample_features = np.vstack(copies)
    sample_count = len(sample_features)
    drops_volume = rng.random(sample_count) < _VOLUME_DROPOUT_PROBABILITY
    sample_features[np.ix_(drops_volume, _VOLUME_COLUMNS)] = np.nan

    error_factors = rng.choice(_UNIT_ERROR_FACTORS, sample_count)
    has_unit_error = rng.random(sample_count) < _UNIT_ERROR_PROBABILITY
    length_factors = np.where(has_unit_error, error_factors, 1)
    exponents = list(SIZE_EXPONENTS.values())  # of the first columns: 3 for volume, 2 for area
    sample_features[:, : len(exponents)] *= length_factors[:, None] ** exponents

    part_indices = np.tile(np.arange(len(features)), len(copies))
    sample_weights = weights[part_indices] / len(copies)
    return TrainingSamples(sample_features, part_indices, targets[part_indices], sample_weights)


def _build_masked_copies(
    features: FloatArray, targets: IntArray, column_sets: list[list[int]], rng: np.random.Generator
) -> list[FloatArray]:
    """Return a copy of `features` with `column_sets` imputed, then copies that mask them in turn.

    Masking is cumulative. A column set that no part has values for is skipped.
    """
    copies = [features.copy()]
    for columns in column_sets:
        if np.isnan(features[:, columns]).all():
            continue
        donor_indices = _select_donors(features[:, columns], targets, rng)
        copies[0][:, columns] = features[np.ix_(donor_indices, columns)]
        masked_copy = copies[-1].copy()
        masked_copy[:, columns] = np.nan
        copies.append(masked_copy)
    return copies


def _select_donors(values: FloatArray, targets: IntArray, rng: np.random.Generator) -> IntArray:
    """Return (n_parts,) indices of the parts to copy `values` from (hot-deck imputation).

    A part that has values is its own donor. Any other gets a random part that has them, from the
    same class if possible.
    """
    donor_indices = np.arange(len(values))
    has_values = ~np.isnan(values).all(axis=1)
    for target in np.unique(targets[~has_values]):
        is_recipient = ~has_values & (targets == target)
        is_class_donor = has_values & (targets == target)
        candidate_indices = np.flatnonzero(is_class_donor if is_class_donor.any() else has_values)
        donor_indices[is_recipient] = rng.choice(candidate_indices, is_recipient.sum())
    return donor_indices
