"""Scan conversion: from the triangles of a mesh to horizontal runs of pixels, called spans.

A fragment is one non-negative int32: 23 bits of depth (larger is nearer) above 8 bits of shade.
That packing reduces the depth test to a `max`, and makes a face's fragments a linear function of
the pixel's row and column.
"""

from collections.abc import Iterator

import numpy as np

from partsight.core.arrays import FloatArray, IntArray, jit_compile
from partsight.geometry.mesh import TriangleMesh
from partsight.rendering import simd
from partsight.rendering.shading import AMBIENT_LEVEL, DIFFUSE_WEIGHT
from partsight.rendering.simd import LANE_COUNT, LANE_INDICES, TRUE_LANE_COUNTS, TRUE_LANE_INDICES

SHADE_BITS = 8

# The rows of `ScanConverter.planes`: the fragment at pixel (0, 0), its two increments, and +1 for
# a front face or -1 for a back face.
ORIGIN, COLUMN_STEP, ROW_STEP, SIGN = range(4)
# The rows of a batch of spans. The end column is exclusive.
FACE, ROW, START_COLUMN, END_COLUMN = range(4)
# The rows of the edge table. A face's vertices are sorted by y, so its long edge joins 0 and 2.
_X0, _Y0, _X1, _Y1, _LONG_SLOPE, _UPPER_SLOPE, _LOWER_SLOPE, _START_ROW, _END_ROW = range(9)
_NORMAL = 3  # follows the three corners in the face table

_DEPTH_LEVELS = 2.0**23
_DEPTH_MODULUS = 2.0**24  # a multiple of this is shifted out of an int32 by SHADE_BITS
_MAX_EDGE_ON_COSINE = 1e-3
_SPAN_BATCH_SIZE = 16384


class ScanConverter:
    """Converts one mesh, within the view volume, to spans of `size` x `size` images."""

    def __init__(self, mesh: TriangleMesh, size: int) -> None:
        face_count = len(mesh.faces)
        # The padding has zero normals, so it is culled as edge-on.
        padded_count = face_count + -face_count % LANE_COUNT
        self._face_table = np.zeros((4, 3, padded_count), np.float32)
        coordinates = mesh.vertices.T.astype(np.float32, order="C")
        corners = coordinates.take(mesh.faces.T, axis=1)
        self._face_table[:_NORMAL, :, :face_count] = corners.swapaxes(0, 1)
        self._face_table[_NORMAL, :, :face_count] = mesh.normals.T
        self._size = size
        self._edge_table = np.empty((9, padded_count), np.float32)
        self._visible_faces = np.empty(padded_count, np.uint32)
        # A full batch can overrun by one face, and that face by one vector.
        self._spans = np.empty((4, _SPAN_BATCH_SIZE + size + LANE_COUNT), np.uint32)
        self.planes = np.empty((4, padded_count), np.int32)

    def iterate_spans(
        self, camera: FloatArray, projection: FloatArray
    ) -> Iterator[tuple[IntArray, int]]:
        """Yield (4, n) batches of spans with their span counts, for a float32 camera.

        This overwrites `planes`, and each batch overwrites the previous one.
        """
        visible_count = _set_up_faces(
            self._face_table,
            camera,
            projection,
            self._size,
            self.planes,
            self._edge_table,
            self._visible_faces,
        )
        faces = self._visible_faces[:visible_count]
        while len(faces):
            face_count, span_count = _scan_faces(faces, self._edge_table, self._spans)
            yield self._spans, span_count
            faces = faces[face_count:]


@jit_compile
def _set_up_faces(
    face_table: FloatArray,
    camera: FloatArray,
    projection: FloatArray,
    size: int,
    planes: IntArray,
    edge_table: FloatArray,
    visible_faces: IntArray,
) -> int:
    """Write `planes`, `edge_table` and `visible_faces`, and return the visible face count.

    `face_table` is (4, 3, n_faces): x, y and z of the corners and the normal. A face is visible
    unless it is edge-on, or its bounding box contains no pixel centre.
    """
    visible_count = 0
    for face in range(0, face_table.shape[2], LANE_COUNT):
        x0, y0, depth = _transform(face_table[0], face, projection)
        x1, y1, _ = _transform(face_table[1], face, projection)
        x2, y2, _ = _transform(face_table[2], face, projection)
        right_cosine, up_cosine, view_cosine = _transform(face_table[_NORMAL], face, camera)
        x0, x1, x2 = x0 + projection[0, 3], x1 + projection[0, 3], x2 + projection[0, 3]
        y0, y1, y2 = y0 + projection[1, 3], y1 + projection[1, 3], y2 + projection[1, 3]
        depth = depth + projection[2, 3]

        # The plane equation in screen space, in fixed point.
        cosine = simd.convert(view_cosine, np.float64)
        depth_scale = _DEPTH_LEVELS / (cosine * size)
        depth_per_column = simd.convert(
            depth_scale * simd.convert(right_cosine * -1, np.float64), np.int32
        )
        depth_per_row = simd.convert(depth_scale * simd.convert(up_cosine, np.float64), np.int32)
        origin_depth = (
            simd.convert(depth, np.float64) * _DEPTH_LEVELS
            - simd.convert(depth_per_column, np.float64) * simd.convert(x0, np.float64)
            - simd.convert(depth_per_row, np.float64) * simd.convert(y0, np.float64)
        )
        shade = simd.convert(AMBIENT_LEVEL + 0.5 + DIFFUSE_WEIGHT * simd.absolute(cosine), np.int32)
        # These may overflow int32; the wrapped sum is correct for every pixel inside the triangle.
        wrapped_depth = simd.convert(
            origin_depth - simd.trunc(origin_depth / _DEPTH_MODULUS) * _DEPTH_MODULUS, np.int32
        )
        simd.store(planes, (ORIGIN, face), wrapped_depth << SHADE_BITS | shade)
        simd.store(planes, (COLUMN_STEP, face), depth_per_column << SHADE_BITS)
        simd.store(planes, (ROW_STEP, face), depth_per_row << SHADE_BITS)
        sign = simd.select(view_cosine > 0, simd.convert(1, np.int32), -1)
        simd.store(planes, (SIGN, face), sign)

        x0, y0, x1, y1 = _sort_by_y(x0, y0, x1, y1)
        x1, y1, x2, y2 = _sort_by_y(x1, y1, x2, y2)
        x0, y0, x1, y1 = _sort_by_y(x0, y0, x1, y1)
        start_row, end_row = simd.ceil(y0), simd.ceil(y2)
        simd.store(edge_table, (_X0, face), x0)
        simd.store(edge_table, (_Y0, face), y0)
        simd.store(edge_table, (_X1, face), x1)
        simd.store(edge_table, (_Y1, face), y1)
        simd.store(edge_table, (_LONG_SLOPE, face), (x2 - x0) / (y2 - y0))
        simd.store(edge_table, (_UPPER_SLOPE, face), (x1 - x0) / (y1 - y0))
        simd.store(edge_table, (_LOWER_SLOPE, face), (x2 - x1) / (y2 - y1))
        simd.store(edge_table, (_START_ROW, face), start_row)
        simd.store(edge_table, (_END_ROW, face), end_row)

        start_column = simd.ceil(simd.minimum(simd.minimum(x0, x1), x2))
        end_column = simd.ceil(simd.maximum(simd.maximum(x0, x1), x2))
        has_pixel_centre = (start_row < end_row) & (start_column < end_column)
        is_visible = has_pixel_centre & (simd.absolute(view_cosine) >= _MAX_EDGE_ON_COSINE)
        bits = simd.pack_bits(is_visible)
        simd.store(visible_faces, visible_count, simd.load(TRUE_LANE_INDICES, (bits, 0)) + face)
        visible_count += TRUE_LANE_COUNTS[bits]
    return visible_count


@simd.inline
def _transform(
    points: FloatArray, face: int, matrix: FloatArray
) -> tuple[simd.Vector, simd.Vector, simd.Vector]:
    """Return `matrix[:, :3]` times one vector of the (3, n_faces) `points`, from `face`."""
    x = simd.load(points, (0, face))
    y = simd.load(points, (1, face))
    z = simd.load(points, (2, face))
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z,
    )


@simd.inline
def _sort_by_y(
    x0: simd.Vector, y0: simd.Vector, x1: simd.Vector, y1: simd.Vector
) -> tuple[simd.Vector, simd.Vector, simd.Vector, simd.Vector]:
    """Return the two points in each lane, the one with the smaller y first."""
    is_swapped = y1 < y0
    return (
        simd.select(is_swapped, x1, x0),
        simd.minimum(y1, y0),
        simd.select(is_swapped, x0, x1),
        simd.maximum(y0, y1),
    )


@jit_compile
def _scan_faces(faces: IntArray, edge_table: FloatArray, spans: IntArray) -> tuple[int, int]:
    """Write one batch of `spans`, and return how many of `faces` it covers and its span count.

    CAD triangles are slivers, and half of their rows miss every pixel centre. Those rows are
    discarded without a branch, by compacting each vector of rows.
    """
    span_count = 0
    for index in range(len(faces)):
        if span_count >= _SPAN_BATCH_SIZE:
            return index, span_count
        face = faces[index]
        x0, y0 = edge_table[_X0, face], edge_table[_Y0, face]
        x1, y1 = edge_table[_X1, face], edge_table[_Y1, face]
        long_slope = edge_table[_LONG_SLOPE, face]
        upper_slope, lower_slope = edge_table[_UPPER_SLOPE, face], edge_table[_LOWER_SLOPE, face]
        start_row, end_row = edge_table[_START_ROW, face], edge_table[_END_ROW, face]
        y = simd.convert(simd.load(LANE_INDICES, 0), np.float32) + start_row
        row = np.int32(start_row)
        while row < np.int32(end_row):
            upper_x = x0 + (y - y0) * upper_slope
            lower_x = x1 + (y - y1) * lower_slope
            long_edge_column = simd.ceil(x0 + (y - y0) * long_slope)
            short_edge_column = simd.ceil(simd.select(y < y1, upper_x, lower_x))
            start_column = simd.minimum(long_edge_column, short_edge_column)
            end_column = simd.maximum(long_edge_column, short_edge_column)

            bits = simd.pack_bits((start_column < end_column) & (y < end_row))
            lanes = simd.load(TRUE_LANE_INDICES, (bits, 0))
            simd.store(spans, (FACE, span_count), face)
            simd.store(spans, (ROW, span_count), lanes + row)
            simd.store(spans, (START_COLUMN, span_count), simd.permute(start_column, lanes))
            simd.store(spans, (END_COLUMN, span_count), simd.permute(end_column, lanes))
            span_count += TRUE_LANE_COUNTS[bits]
            row += LANE_COUNT
            y = y + LANE_COUNT
    return len(faces), span_count
