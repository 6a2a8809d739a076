"""Order points as the leaves of a balanced k-d tree."""

import numpy as np

from partsight.core.arrays import FloatArray, IntArray, jit_compile


@jit_compile
def sort_by_median_splits(centres: FloatArray, order: IntArray, leaf_count: int) -> None:
    """Permute the (F,) `order` so that each node is halved along the longest extent of its centres.

    Each split is Hoare's quickselect, which compiles several times faster than `np.argsort`.
    """
    face_count = len(order)
    level_size = 1
    for node in range(1, leaf_count):
        if node == 2 * level_size:
            level_size = node
        rank = node - level_size
        low = rank * face_count // level_size
        high = (rank + 1) * face_count // level_size - 1
        median = (2 * rank + 1) * face_count // (2 * level_size)
        axis = _find_longest_axis(centres, order, low, high)
        while low < high:
            pivot = centres[order[median], axis]
            left, right = low, high
            while left <= right:
                while centres[order[left], axis] < pivot:
                    left += 1
                while centres[order[right], axis] > pivot:
                    right -= 1
                if left <= right:
                    order[left], order[right] = order[right], order[left]
                    left += 1
                    right -= 1
            if right < median:
                low = left
            if median < left:
                high = right


@jit_compile
def _find_longest_axis(centres: FloatArray, order: IntArray, first: int, last: int) -> int:
    longest_axis, longest_extent = 0, 0.0
    for axis in range(3):
        minimum, maximum = np.inf, -np.inf
        for index in range(first, last + 1):
            minimum = min(minimum, centres[order[index], axis])
            maximum = max(maximum, centres[order[index], axis])
        if maximum - minimum > longest_extent:
            longest_axis, longest_extent = axis, maximum - minimum
    return longest_axis
