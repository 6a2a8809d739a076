"""Weighted histograms with linear binning, which vary continuously with their input values."""

import numpy as np

from partsight.core.arrays import FloatArray, jit_compile


def compute_soft_histogram(weights: FloatArray, *axes: tuple[FloatArray, int]) -> FloatArray:
    """Return the flattened joint histogram of 2 or 3 `axes`, as square roots of weight fractions.

    Each axis is (values, bin_count), with one value per weight, clipped to the range 0 to 1. A
    weight is divided between the adjacent bins, so there are no hard bin edges. The square root
    increases the influence of sparsely filled bins.
    """
    # The kernel is three-dimensional. A missing third axis has 2 bins and all of its values at 0.
    values = np.zeros((3, len(weights)))
    shape = [2, 2, 2]
    for axis, (axis_values, bin_count) in enumerate(axes):
        values[axis] = axis_values
        shape[axis] = bin_count
    bins = np.zeros(shape)
    _accumulate_trilinear(values, weights, bins)
    if len(axes) == 2:
        bins = bins[..., 0]
    return np.asarray(np.sqrt(bins / bins.sum()).ravel())


@jit_compile
def _accumulate_trilinear(values: FloatArray, weights: FloatArray, bins: FloatArray) -> None:
    """Add each weight to the 8 `bins` around its column of the (3, n) `values`, in place."""
    for index in range(len(weights)):
        i, x = _locate_bin(values[0, index], bins.shape[0])
        j, y = _locate_bin(values[1, index], bins.shape[1])
        k, z = _locate_bin(values[2, index], bins.shape[2])
        for di in range(2):
            for dj in range(2):
                weight = weights[index] * (x if di else 1 - x) * (y if dj else 1 - y)
                bins[i + di, j + dj, k] += weight * (1 - z)
                bins[i + di, j + dj, k + 1] += weight * z


@jit_compile
def _locate_bin(value: float, bin_count: int) -> tuple[int, float]:
    """Return the index of the bin at or below `value`, and the next bin's fraction of it."""
    clipped = min(value, 1 - 1e-9) if value > 0 else 0.0
    position = clipped * (bin_count - 1)
    return int(position), position - int(position)
