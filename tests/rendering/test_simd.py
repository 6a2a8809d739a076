import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from partsight.rendering import simd
from partsight.rendering.simd import LANE_COUNT, TRUE_LANE_COUNTS, TRUE_LANE_INDICES


@numba.njit
def compact_positive_values(values, output):
    vector = simd.load(values, 0)
    bits = simd.pack_bits(vector > 0)
    simd.store(output, 0, simd.permute(vector, simd.load(TRUE_LANE_INDICES, (bits, 0))))
    return TRUE_LANE_COUNTS[bits]


def test_compaction_keeps_the_order_of_the_true_lanes():
    output = np.empty(LANE_COUNT, np.float32)
    for bits in range(2**LANE_COUNT):
        values = np.float32([lane + 1 if bits >> lane & 1 else -1 for lane in range(LANE_COUNT)])
        count = compact_positive_values(values, output)
        assert output[:count].tolist() == values[values > 0].tolist()


def test_vector_operations_match_numpy():
    @numba.njit
    def apply_operations(values, output):
        even, odd = simd.deinterleave(simd.load(values, 0), simd.load(values, LANE_COUNT))
        simd.store(output, (0, 0), 1 - even / odd)
        simd.store(output, (1, 0), simd.select(even < odd, simd.ceil(even), simd.trunc(odd)))
        simd.store(output, (2, 0), simd.sqrt(simd.absolute(simd.minimum(even, 0))))
        simd.store(output, (3, 0), simd.convert(even, np.int32) * 2**30 >> 3)

    values = np.random.default_rng(0).uniform(-9, 9, 2 * LANE_COUNT).astype(np.float32)
    output = np.empty((4, LANE_COUNT))
    apply_operations(values, output)

    even, odd = values[::2], values[1::2]
    expected = [
        1 - even / odd,
        np.where(even < odd, np.ceil(even), np.trunc(odd)),
        np.sqrt(abs(np.minimum(even, 0))),
        even.astype(np.int32) * 2**30 >> 3,  # wraps around
    ]
    assert np.array_equal(output, expected)


def test_strided_array_is_rejected():
    values = np.zeros(2 * LANE_COUNT, np.float32)
    with pytest.raises(TypingError, match="load"):
        compact_positive_values(values[::2], values)
