"""The distance between light field descriptors (Chen et al., 2003).

As |a - b| = a + b - 2 min(a, b), the L1 distance between two light fields is the sum of all their
coefficients, less twice their intersection: the sum of the minima, which takes half the work.
"""

import numpy as np

from partsight.core.arrays import IntArray, UInt8Array, jit_compile
from partsight.rendering.light_fields import LIGHT_FIELD_COUNT, VIEW_PERMUTATIONS, VIEWS_PER_FIELD

_PARTS_PER_BLOCK = 32  # so that a block and its intersections fit in the L2 cache


def compute_light_field_distances(query: UInt8Array, library: UInt8Array) -> IntArray:
    """Return (n_parts,) distances from a (100, 45) `query` to (n_parts, 100, 45) descriptors.

    The distance is the minimum sum of ten L1 view distances, over all pairs of light fields and
    all 60 rotations of the dodecahedron.
    """
    query_fields = query.astype(np.int16, order="C").reshape(LIGHT_FIELD_COUNT, VIEWS_PER_FIELD, -1)
    distances = np.empty(len(library), np.int32)
    for start in range(0, len(library), _PARTS_PER_BLOCK):
        block = slice(start, start + _PARTS_PER_BLOCK)
        fields = library[block].reshape(-1, *query_fields.shape[1:])
        field_distances = _compute_field_distances(query_fields, fields).min(axis=0)
        distances[block] = field_distances.reshape(-1, LIGHT_FIELD_COUNT).min(axis=1)
    return distances


class DistanceCache:
    """Distances within `library`, which computes those between `query_indices` only once.

    The distance is symmetric. Threads may share it: a race only computes a distance twice.
    """

    def __init__(self, library: UInt8Array, query_indices: IntArray) -> None:
        self._library = library
        # Every other part maps to the last row, which is never written.
        query_count = len(query_indices)
        self._rows = np.full(len(library), query_count)
        self._rows[query_indices] = np.arange(query_count)
        self._distances = np.full((query_count + 1, query_count + 1), -1, np.int32)

    def compute_distances(self, query_index: int, part_indices: IntArray) -> IntArray:
        """Return (n_parts,) distances from one of `query_indices` to the parts."""
        query_row, part_rows = self._rows[query_index], self._rows[part_indices]
        distances = self._distances[part_rows, query_row]
        is_missing = distances < 0
        distances[is_missing] = compute_light_field_distances(
            self._library[query_index], self._library[part_indices[is_missing]]
        )
        self._distances[query_row, part_rows] = distances
        return np.asarray(distances)


def _compute_field_distances(query_fields: IntArray, fields: UInt8Array) -> IntArray:
    """Return (10, n_fields) distances from (10, 10, 45) to (n_fields, 10, 45) light fields."""
    # Make the fields the last axis, so that the innermost loops are long and vectorize.
    transposed_fields = fields.transpose(1, 2, 0).astype(np.int16, order="C")
    view_intersections = np.empty((VIEWS_PER_FIELD, VIEWS_PER_FIELD, len(fields)), np.int16)
    totals = np.empty(len(fields), np.int32)
    intersections = np.zeros((len(query_fields), len(fields)), np.int32)
    for query_views, max_totals in zip(query_fields, intersections, strict=True):
        view_intersections.fill(0)
        _add_view_intersections(query_views, transposed_fields, view_intersections)
        _maximize_over_rotations(view_intersections, VIEW_PERMUTATIONS, totals, max_totals)
    query_sums = query_fields.sum(axis=(1, 2), dtype=np.int32)
    field_sums = transposed_fields.sum(axis=(0, 1), dtype=np.int32)
    return np.asarray(query_sums[:, None] + field_sums - 2 * intersections)


@jit_compile
def _add_view_intersections(query_views: IntArray, fields: IntArray, out: IntArray) -> None:
    """Add to (10, 10, n_fields) `out` those of (10, 45) views with (10, 45, n_fields) views."""
    for view in range(VIEWS_PER_FIELD):
        for query_view in range(VIEWS_PER_FIELD):
            # Five of the 45 coefficients for each load and store of `out`.
            for index in range(0, fields.shape[1], 5):
                a = query_views[query_view, index]
                b = query_views[query_view, index + 1]
                c = query_views[query_view, index + 2]
                d = query_views[query_view, index + 3]
                e = query_views[query_view, index + 4]
                for field in range(fields.shape[2]):
                    out[query_view, view, field] += (
                        min(a, fields[view, index, field])
                        + min(b, fields[view, index + 1, field])
                        + min(c, fields[view, index + 2, field])
                        + min(d, fields[view, index + 3, field])
                        + min(e, fields[view, index + 4, field])
                    )


@jit_compile
def _maximize_over_rotations(
    view_intersections: IntArray,
    view_permutations: IntArray,
    totals: IntArray,
    max_totals: IntArray,
) -> None:
    """Raise (n_fields,) `max_totals` to the sum under each permutation. `totals` is a buffer."""
    field_count = len(totals)
    for rotation in range(len(view_permutations)):
        for field in range(field_count):
            totals[field] = 0
        for query_view in range(VIEWS_PER_FIELD):
            view = view_permutations[rotation, query_view]
            for field in range(field_count):
                totals[field] += view_intersections[query_view, view, field]
        for field in range(field_count):
            max_totals[field] = max(max_totals[field], totals[field])
