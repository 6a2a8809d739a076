"""The default renderer: a scanline z-buffer in Numba, which does not need OpenGL.

Opposite orthographic cameras cover the same pixels, mirrored, so one pass that records both the
nearest and the farthest fragment yields two views. The z-buffer holds the two side by side, the
farthest with its bits inverted, so that one vector `max` updates both. `spans` defines a fragment.
"""

from typing import Any, NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray, UInt8Array, jit_compile
from partsight.geometry.mesh import TriangleMesh
from partsight.rendering import simd
from partsight.rendering.shading import DEPTH_WEIGHT, Views
from partsight.rendering.simd import LANE_COUNT, LANE_INDICES
from partsight.rendering.spans import (
    COLUMN_STEP,
    END_COLUMN,
    FACE,
    ORIGIN,
    ROW,
    ROW_STEP,
    SHADE_BITS,
    SIGN,
    START_COLUMN,
    ScanConverter,
)
from partsight.rendering.viewpoints import OPPOSITE_VIEW_PAIRS, VIEW_CAMERAS, build_projections

_SHADE_MASK = 255
_DEPTH_BYTE_SHIFT = 23  # leaves the 8 most significant depth bits of a fragment
_FRAGMENT_RANGE = 2**31
_FRAGMENT_MASK = _FRAGMENT_RANGE - 1
# The section plane is slightly off-centre, because a symmetric part often has a face at the centre.
_CUT_DEPTH = int(0.503 * _FRAGMENT_RANGE)

# The last axis of the z-buffer. Both values are 0 on the background.
_NEAREST = 0
_INVERTED_FARTHEST = 1
_PIXELS_PER_VECTOR = LANE_COUNT // 2

# The four interior buffers, which only `render_depth_layers` requests. A fragment's sign is +1 on
# a front face and -1 on a back face.
_NEAREST_BEHIND_CUT = 0
_SIGNED_DEPTH_SUM = 1
_WINDING_BEFORE_CUT = 2  # the sum of the signs in front of the section plane
_WINDING_TOTAL = 3


class DepthLayers(NamedTuple):
    """What the ray through each pixel intersects, as (size, size) arrays.

    Depths and thickness are fractions of the view volume's depth. A larger depth is nearer.
    """

    nearest: FloatArray  # 0 on the background
    farthest: FloatArray
    thickness: FloatArray  # the ray's total length inside the part
    is_solid_at_cut: BoolArray  # whether the ray is inside the part at the central section plane
    nearest_behind_cut: FloatArray  # 0 where nothing lies behind that plane


def render_shaded_views(mesh: TriangleMesh, size: int) -> Views:
    """Return the 62 views, without outlines, of a mesh within the unit sphere."""
    # Allocated separately, so that a caller that keeps `grayscale` does not keep `depth` too.
    grayscale = np.empty((len(VIEW_CAMERAS), size, size), np.uint8)
    depth = np.empty_like(grayscale)
    cameras = VIEW_CAMERAS.astype(np.float32)
    projections = build_projections(VIEW_CAMERAS, size)
    converter = ScanConverter(mesh, size)
    z_buffer = _allocate_z_buffer(size)
    for front_index, back_index in OPPOSITE_VIEW_PAIRS:
        for batch in converter.iterate_spans(cameras[front_index], projections[front_index]):
            _fill_z_buffer(*batch, converter.planes, z_buffer)
        _unpack_views(z_buffer, front_index, back_index, grayscale, depth)
    return Views(grayscale, depth)


def render_depth_layers(mesh: TriangleMesh, size: int) -> DepthLayers:
    """Return the layers seen from +z, for a mesh whose coordinates lie between -1 and 1."""
    padded_interior = np.zeros((4, size, size + LANE_COUNT), np.int32)
    z_buffer = _rasterise_from_above(mesh, size, padded_interior)
    interior = padded_interior[..., :size]

    # A ray exits a closed body as often as it enters. A ray through an open sheet does not.
    is_closed = interior[_WINDING_TOTAL] == 0
    # These depths were summed without their shade bits, to avoid overflow.
    thickness = abs(_normalise_depth(interior[_SIGNED_DEPTH_SUM])) * 2**SHADE_BITS
    return DepthLayers(
        nearest=_normalise_depth(z_buffer[..., _NEAREST]),
        farthest=_normalise_depth(z_buffer[..., _INVERTED_FARTHEST] ^ _FRAGMENT_MASK),
        thickness=thickness * is_closed,
        is_solid_at_cut=(interior[_WINDING_BEFORE_CUT] != 0) & is_closed,
        nearest_behind_cut=_normalise_depth(interior[_NEAREST_BEHIND_CUT]),
    )


def render_depth(mesh: TriangleMesh, size: int) -> FloatArray:
    """Return `render_depth_layers(mesh, size).nearest`, without computing the other layers."""
    return _normalise_depth(_rasterise_from_above(mesh, size)[..., _NEAREST])


def _rasterise_from_above(
    mesh: TriangleMesh, size: int, interior: IntArray | None = None
) -> IntArray:
    """Return the (size, size, 2) z-buffer seen from +z, and accumulate `interior` in place."""
    camera = np.eye(3, dtype=np.float32)
    projection = build_projections(camera[None], size)[0]
    converter = ScanConverter(mesh, size)
    z_buffer = _allocate_z_buffer(size)
    for batch in converter.iterate_spans(camera, projection):
        _fill_z_buffer(*batch, converter.planes, z_buffer)
        if interior is not None:
            _fill_interior(*batch, converter.planes, interior)
    return z_buffer[:, :size]


def _allocate_z_buffer(size: int) -> IntArray:
    """Return a zeroed z-buffer, with each row padded by at least one vector.

    The padding also keeps the rows of a power-of-two `size` from mapping to the same cache sets.
    """
    return np.zeros((size, size + LANE_COUNT, 2), np.int32)


def _normalise_depth(fragments: IntArray) -> FloatArray:
    return np.multiply(fragments, 1 / _FRAGMENT_RANGE, dtype=np.float32)


@jit_compile
def _fill_z_buffer(spans: IntArray, span_count: int, planes: IntArray, z_buffer: IntArray) -> None:
    """Merge the fragments of a batch of spans into `z_buffer`."""
    column_offsets = simd.load(LANE_INDICES, 0) >> 1
    inversion = (simd.load(LANE_INDICES, 0) & 1) * _FRAGMENT_MASK
    for span in range(span_count):
        face, row = spans[FACE, span], spans[ROW, span]
        column, end_column = np.int64(spans[START_COLUMN, span]), spans[END_COLUMN, span]
        column_step = planes[COLUMN_STEP, face]
        first_fragment = planes[ORIGIN, face] + row * planes[ROW_STEP, face] + column * column_step
        fragments = first_fragment + column_offsets * column_step
        while column + _PIXELS_PER_VECTOR < end_column:
            _merge_maximum(z_buffer, (row, column, 0), fragments ^ inversion)
            column += _PIXELS_PER_VECTOR
            fragments = fragments + _PIXELS_PER_VECTOR * column_step
        is_in_span = column_offsets < end_column - column
        _merge_maximum(
            z_buffer, (row, column, 0), simd.select(is_in_span, fragments ^ inversion, 0)
        )


@simd.inline
def _merge_maximum(buffer: IntArray, index: tuple[Any, ...], values: simd.Vector) -> None:
    simd.store(buffer, index, simd.maximum(simd.load(buffer, index), values))


@jit_compile
def _fill_interior(spans: IntArray, span_count: int, planes: IntArray, interior: IntArray) -> None:
    """Accumulate the fragments of a batch of spans in the four padded `interior` buffers."""
    for span in range(span_count):
        face, row, end_column = spans[FACE, span], spans[ROW, span], spans[END_COLUMN, span]
        row_origin = planes[ORIGIN, face] + row * planes[ROW_STEP, face]
        for column in range(spans[START_COLUMN, span], end_column, LANE_COUNT):
            columns = simd.load(LANE_INDICES, 0) + column
            is_in_span = columns < end_column
            fragments = row_origin + columns * planes[COLUMN_STEP, face]
            signs = simd.select(is_in_span, simd.convert(planes[SIGN, face], np.int32), 0)

            behind_cut = simd.select(is_in_span & (fragments < _CUT_DEPTH), fragments, 0)
            _merge_maximum(interior, (_NEAREST_BEHIND_CUT, row, column), behind_cut)
            index = (_SIGNED_DEPTH_SUM, row, column)
            signed_depths = signs * (fragments >> SHADE_BITS)
            simd.store(interior, index, simd.load(interior, index) + signed_depths)
            index = (_WINDING_BEFORE_CUT, row, column)
            signs_before_cut = simd.select(fragments >= _CUT_DEPTH, signs, 0)
            simd.store(interior, index, simd.load(interior, index) + signs_before_cut)
            index = (_WINDING_TOTAL, row, column)
            simd.store(interior, index, simd.load(interior, index) + signs)


@jit_compile
def _unpack_views(
    z_buffer: IntArray, front_index: int, back_index: int, grayscale: UInt8Array, depth: UInt8Array
) -> None:
    """Write the camera's view and the mirrored opposite view, and clear `z_buffer`."""
    size = len(z_buffer)
    last_start = size - LANE_COUNT
    mirrored_lanes = LANE_COUNT - 1 - simd.load(LANE_INDICES, 0)
    for row in range(size):
        is_row_empty = True
        for start in range(0, size, LANE_COUNT):
            column = start if start < last_start else last_start  # the last two vectors may overlap
            front_pixel = (front_index, row, column)
            back_pixel = (back_index, row, last_start - column)
            left = simd.load(z_buffer, (row, column, 0))
            right = simd.load(z_buffer, (row, column + _PIXELS_PER_VECTOR, 0))
            if not simd.pack_bits(left | right != 0):
                _store_pixels(simd.convert(0, np.int32), front_pixel, grayscale, depth)
                _store_pixels(simd.convert(0, np.int32), back_pixel, grayscale, depth)
                continue
            is_row_empty = False
            nearest, inverted_farthest = simd.deinterleave(left, right)
            _store_pixels(nearest, front_pixel, grayscale, depth)
            # From the opposite side the depth is inverted, but the shade is not.
            opposite = simd.permute(inverted_farthest, mirrored_lanes)
            opposite = simd.select(opposite != 0, opposite ^ _SHADE_MASK, 0)
            _store_pixels(opposite, back_pixel, grayscale, depth)
        if not is_row_empty:
            for column in range(0, size, _PIXELS_PER_VECTOR):
                simd.store(z_buffer, (row, column, 0), 0)


@simd.inline
def _store_pixels(
    fragments: simd.Vector, index: tuple[int, int, int], grayscale: UInt8Array, depth: UInt8Array
) -> None:
    depth_bytes = fragments >> _DEPTH_BYTE_SHIFT
    simd.store(depth, index, depth_bytes)
    simd.store(grayscale, index, (fragments & _SHADE_MASK) + (depth_bytes * DEPTH_WEIGHT >> 8))
