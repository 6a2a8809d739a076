"""Wear maps: the smoothed depth of a registered scan below the surface of its CAD model."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from partsight.core.arrays import FloatArray

_SMOOTHING_NEIGHBOUR_COUNT = 40
_UNCERTAINTY_IN_STANDARD_ERRORS = 4


class WearMap(NamedTuple):
    """The wear depth at each scanned point of a model."""

    points: FloatArray  # (n, 3) on the aligned model, which lies within the unit sphere
    depths_mm: FloatArray  # (n,), positive where material is missing
    uncertainty_mm: float  # the depth that scanner noise alone can produce


def smooth_depths(points: FloatArray, depths: FloatArray) -> tuple[FloatArray, float]:
    """Return the (n,) mean of `depths` over each point's nearest neighbours, and its uncertainty.

    `points` is (n, 3). Both results are in the unit of `depths`.
    """
    neighbour_count = min(_SMOOTHING_NEIGHBOUR_COUNT, len(points))
    _, neighbour_indices = KDTree(points).query(points, neighbour_count)
    smoothed = depths[neighbour_indices].mean(axis=1)
    noise_sigma = np.std(depths - smoothed)
    uncertainty = _UNCERTAINTY_IN_STANDARD_ERRORS * noise_sigma / np.sqrt(neighbour_count)
    return smoothed, float(uncertainty)
