"""Selection of a part's 12 characteristic views by frequent itemset mining (Apriori).

The items are the 62 views. A transaction is one feature of an image, such as "at least 16 pixels of
the third ring are bright", and contains the views that have it. Rings around the image centre make
the features invariant to rotation and mirroring. Two views that imply each other with high
confidence therefore look alike, as the symmetric sides of a part do, and count once.

Candidates are visited in one fixed order, so that similar parts get similar views. For the same
reason, a view outside the preferred ones is selected only if it is clearly unlike all the others.
"""

import warnings
from functools import cache

import numpy as np
import pandas as pd

from partsight.core.arrays import BoolArray, FloatArray, IntArray, UInt8Array, jit_compile
from partsight.rendering.viewpoints import VIEW_ANGLES

CHARACTERISTIC_VIEW_COUNT = 12

_RING_COUNT = 8
_GRAY_BAND_COUNT = 8
_GRAY_BAND_WIDTH = 256 // _GRAY_BAND_COUNT
# Geometric, so that a small hole weighs about as much as a large face.
_MIN_AREA_FRACTIONS = np.array([4, 16, 64, 256]) / 128**2

# The confidence from which a candidate looks like a selected view.
_PREFERRED_VIEW_CONFIDENCE = 0.9
_OTHER_VIEW_CONFIDENCE = 0.7

# (latitude, longitude) in degrees: both ends of each axis, then the vertices of an icosahedron.
_PREFERRED_ANGLES = [
    *[(90, 0), (-90, 180), (0, 90), (0, 270), (0, 0), (0, 180)],
    *[(60, 90), (0, 60), (30, 0), (-60, 270), (0, 240), (-30, 180)],
    *[(60, 270), (0, 300), (30, 180), (-60, 90), (0, 120), (-30, 0)],
]
_CORNER_ANGLES = [(30, 30), (30, 210), (-30, 330), (-30, 150)]  # the first of the other views


def _order_candidates() -> list[int]:
    index_by_angles = {tuple(angles): index for index, angles in enumerate(VIEW_ANGLES.tolist())}
    ordered_angles = dict.fromkeys([*_PREFERRED_ANGLES, *_CORNER_ANGLES, *index_by_angles])
    return [index_by_angles[angles] for angles in ordered_angles]


CANDIDATE_ORDER = _order_candidates()  # all 62 view indices


def build_transactions(views: UInt8Array) -> BoolArray:
    """Return (n_transactions, n_views): which of the (n_views, size, size) views have each feature.

    Empty transactions are dropped.
    """
    size = views.shape[-1]
    pixel_counts = np.zeros((len(views), _RING_COUNT, _GRAY_BAND_COUNT), np.int32)
    _count_foreground_pixels(views, _build_ring_indices(size), pixel_counts)
    # A feature that every view has keeps each support above 0.
    pixel_counts[:, -1, 0] = size**2
    has_feature = pixel_counts[..., None] >= _MIN_AREA_FRACTIONS * size**2
    transactions = has_feature.reshape(len(views), -1).T
    return np.asarray(transactions[transactions.any(axis=1)])


@jit_compile
def _count_foreground_pixels(
    views: UInt8Array, ring_indices: UInt8Array, pixel_counts: IntArray
) -> None:
    """Add to the (n_views, n_rings, n_bands) `pixel_counts`. The darkest band is background."""
    for view in range(len(views)):
        for row in range(len(ring_indices)):
            for column in range(len(ring_indices)):
                band = views[view, row, column] // _GRAY_BAND_WIDTH
                if band > 0:
                    pixel_counts[view, ring_indices[row, column], band] += 1


@cache
def _build_ring_indices(size: int) -> UInt8Array:
    """Return (size, size): the ring of each pixel. The outermost one includes the corners."""
    offsets = np.arange(size) - (size - 1) / 2
    relative_radii = np.hypot(offsets[:, None], offsets) / (size / 2)
    return np.asarray(np.minimum(relative_radii * _RING_COUNT, _RING_COUNT - 1), np.uint8)


def select_views(transactions: BoolArray) -> tuple[IntArray, FloatArray]:
    """Return the 12 selected view indices in order of selection, and the support of each.

    A candidate is skipped if it looks like a selected view. If fewer than 12 remain, the first of
    the skipped ones complete the selection.
    """
    is_distinct = _find_distinct_views(transactions[:, CANDIDATE_ORDER])
    ranks = np.argsort(~is_distinct, stable=True)[:CHARACTERISTIC_VIEW_COUNT]
    view_indices = np.take(CANDIDATE_ORDER, ranks)
    return view_indices, transactions.mean(axis=0)[view_indices]


def _find_distinct_views(transactions: BoolArray) -> BoolArray:
    """Return a mask of the columns, in candidate order, that are unlike every earlier one in it."""
    support = transactions.mean(axis=0)
    pair_support = mine_frequent_pairs(transactions, _OTHER_VIEW_CONFIDENCE * support.min())
    # The lower confidence of the rules "a implies b" and "b implies a".
    confidence = pair_support / np.maximum(support[:, None], support)

    is_distinct = np.zeros(len(support), bool)
    for rank, row in enumerate(confidence):
        is_preferred = rank < len(_PREFERRED_ANGLES)
        threshold = _PREFERRED_VIEW_CONFIDENCE if is_preferred else _OTHER_VIEW_CONFIDENCE
        is_distinct[rank] = (row[is_distinct] < threshold).all()
    return is_distinct


def mine_frequent_pairs(transactions: BoolArray, min_support: float) -> FloatArray:
    """Return the (n_views, n_views) support of each frequent pair, and 0 for the other pairs."""
    # Importing mlxtend enables deprecation warnings globally; this restores the warning filters.
    with warnings.catch_warnings():
        from mlxtend.frequent_patterns import apriori

    # Mirror-image views have identical columns, and mining only the unique columns is many times
    # faster. Viewing each column as one byte string lets `np.unique` compare them.
    column_bytes = np.ascontiguousarray(transactions.T).view(f"V{len(transactions)}").ravel()
    _, unique_views, view_to_item = np.unique(column_bytes, return_index=True, return_inverse=True)
    itemsets = apriori(pd.DataFrame(transactions[:, unique_views]), min_support, max_len=2)

    pair_support = np.zeros((len(unique_views), len(unique_views)))
    for support, items in itemsets.to_numpy():
        pair_support[min(items), max(items)] = support
    pair_support = np.maximum(pair_support, pair_support.T)
    return np.asarray(pair_support[view_to_item][:, view_to_item])
