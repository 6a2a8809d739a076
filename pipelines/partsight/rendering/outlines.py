"""Outline edges, where a surface turns away from the camera, and the silhouettes that they bound.

A rasteriser samples pixel centres, so it misses a wire, or a plate seen edge-on. Drawing the
outline over the background keeps such parts visible.
"""

import math
from collections.abc import Iterator

import numpy as np

from partsight.core.arrays import FloatArray, IntArray, UInt8Array, jit_compile
from partsight.geometry.mesh import TriangleMesh
from partsight.rendering import simd
from partsight.rendering.shading import OUTLINE_LEVEL
from partsight.rendering.simd import LANE_COUNT, TRUE_LANE_COUNTS, TRUE_LANE_INDICES
from partsight.rendering.viewpoints import OPPOSITE_VIEW_PAIRS, VIEW_CAMERAS, build_projections

_MAX_EDGE_ON_COSINE = 1e-3
_CAMERAS_PER_MASK = 32  # the bits of an int32
# Added to a coordinate before truncation. An aligned sheet lies exactly between two pixels, so with
# 0.5, floating-point error would decide which of them is drawn.
_ROUNDING_OFFSET = 0.51

# The columns of an outline, which has one row per segment: the column and row of both endpoints,
# and the signed number of surface layers that begin at the segment. That number is 2 at a fold,
# and 1 at the boundary of an open mesh.
_X0, _Y0, _X1, _Y1, _LAYER_CHANGE = range(5)


def draw_view_outlines(mesh: TriangleMesh, images: UInt8Array) -> None:
    """Draw the outline on the background pixels of the (62, size, size) `images`, in place."""
    size = images.shape[-1]
    cameras = VIEW_CAMERAS[[front_index for front_index, _ in OPPOSITE_VIEW_PAIRS]]
    outlines = _iterate_outlines(mesh, cameras, size)
    for (front_index, back_index), outline in zip(OPPOSITE_VIEW_PAIRS, outlines, strict=True):
        lines = np.zeros((size, size), np.uint8)
        _draw_segments(outline, lines, OUTLINE_LEVEL)
        _composite_lines(lines, images[front_index], images[back_index])


def render_silhouettes(mesh: TriangleMesh, cameras: FloatArray, size: int) -> UInt8Array:
    """Return (n_cameras, size, size) images that are 255 on the part and 0 on the background."""
    return np.stack(list(iterate_silhouettes(mesh, cameras, size)))


def iterate_silhouettes(mesh: TriangleMesh, cameras: FloatArray, size: int) -> Iterator[UInt8Array]:
    """Yield the images of `render_silhouettes` one at a time, so that each stays in the cache."""
    layer_counts = np.zeros((size + 1, size), np.int16)
    for outline in _iterate_outlines(mesh, cameras, size):
        image = np.zeros((size, size), np.uint8)
        _fill_outline(outline, layer_counts, image)
        _draw_segments(outline, image, 255)
        yield image


def _iterate_outlines(mesh: TriangleMesh, cameras: FloatArray, size: int) -> Iterator[FloatArray]:
    """Yield the (n_segments, 5) outline for each camera. Each overwrites the previous one."""
    projections = build_projections(cameras, size)
    edge_indices = np.empty(len(mesh.edges) + LANE_COUNT, np.uint32)
    outline = np.empty((len(mesh.edges), 5))
    for index, direction in enumerate(cameras[:, 2].copy()):
        bit_index = index % _CAMERAS_PER_MASK
        if bit_index == 0:
            edge_masks = _classify_edges(mesh, cameras[index : index + _CAMERAS_PER_MASK, 2])
        segment_count = _select_edges(edge_masks, bit_index, edge_indices)
        _project_edges(
            mesh.vertices,
            mesh.normals,
            mesh.edges,
            edge_indices[:segment_count],
            direction,
            projections[index],
            outline,
        )
        yield outline[:segment_count]


def _classify_edges(mesh: TriangleMesh, directions: FloatArray) -> IntArray:
    """Return an int32 per edge, whose bit i is set if it is on the outline from `directions[i]`.

    There are at most 32 `directions`. The result is padded with zeros to whole vectors.
    """
    # A boundary edge's right face has index -1, which selects the last row: edge-on to all views.
    face_masks = np.full((len(mesh.faces) + 1, 2), -1, np.int32)
    padded_directions = np.zeros((3, _CAMERAS_PER_MASK), np.float32)
    padded_directions[:, : len(directions)] = directions.T
    edge_masks = np.zeros(len(mesh.edges) + -len(mesh.edges) % LANE_COUNT, np.int32)
    _write_edge_masks(mesh.normals, mesh.edges, padded_directions, face_masks, edge_masks)
    return edge_masks


@jit_compile
def _write_edge_masks(
    normals: FloatArray,
    edges: IntArray,
    directions: FloatArray,
    face_masks: IntArray,
    edge_masks: IntArray,
) -> None:
    """The kernel of `_classify_edges`, for (3, 32) `directions`.

    A row of `face_masks` has the bits of the directions that see the face's back, and those that
    see its front. An edge-on face counts as both.
    """
    for face in range(len(normals)):
        back_mask = front_mask = 0
        for index in range(0, _CAMERAS_PER_MASK, LANE_COUNT):
            cosines = (
                simd.load(directions, (0, index)) * normals[face, 0]
                + simd.load(directions, (1, index)) * normals[face, 1]
                + simd.load(directions, (2, index)) * normals[face, 2]
            )
            back_mask |= simd.pack_bits(cosines < _MAX_EDGE_ON_COSINE) << index
            front_mask |= simd.pack_bits(cosines > -_MAX_EDGE_ON_COSINE) << index
        face_masks[face, 0], face_masks[face, 1] = back_mask, front_mask
    for edge in range(len(edges)):
        left, right = edges[edge, 2], edges[edge, 3]
        has_back_face = face_masks[left, 0] | face_masks[right, 0]
        has_front_face = face_masks[left, 1] | face_masks[right, 1]
        edge_masks[edge] = has_back_face & has_front_face


@jit_compile
def _select_edges(edge_masks: IntArray, bit_index: int, edge_indices: IntArray) -> int:
    """Write the indices of the `edge_masks` with bit `bit_index` set, and return their count."""
    edge_count = 0
    for edge in range(0, len(edge_masks), LANE_COUNT):
        bits = simd.pack_bits(simd.load(edge_masks, edge) & (1 << bit_index) != 0)
        simd.store(edge_indices, edge_count, simd.load(TRUE_LANE_INDICES, (bits, 0)) + edge)
        edge_count += TRUE_LANE_COUNTS[bits]
    return edge_count


@jit_compile
def _project_edges(
    vertices: FloatArray,
    normals: FloatArray,
    edges: IntArray,
    edge_indices: IntArray,
    direction: FloatArray,
    projection: FloatArray,
    outline: FloatArray,
) -> None:
    """Write one row of `outline` for each of `edges[edge_indices]`, as seen from `direction`."""
    for segment in range(len(edge_indices)):
        edge = edge_indices[segment]
        layer_change = 0
        for side in range(2):
            if edges[edge, 2 + side] >= 0:
                face = np.uint32(edges[edge, 2 + side])
                cosine = (
                    direction[0] * normals[face, 0]
                    + direction[1] * normals[face, 1]
                    + direction[2] * normals[face, 2]
                )
                layer_change += ((cosine > 0) - (cosine < 0)) * (1 - 2 * side)
        outline[segment, _LAYER_CHANGE] = layer_change
        for endpoint in range(2):
            vertex = np.uint32(edges[edge, endpoint])
            x, y, z = vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2]
            for axis in range(2):
                outline[segment, 2 * endpoint + axis] = (
                    projection[axis, 0] * x
                    + projection[axis, 1] * y
                    + projection[axis, 2] * z
                    + projection[axis, 3]
                )


@jit_compile
def _draw_segments(outline: FloatArray, image: UInt8Array, gray_level: int) -> None:
    """Draw one-pixel lines on `image`, in place. A non-empty `outline` sets at least one pixel."""
    pixel_count = 0
    for segment in range(len(outline)):
        x0, y0 = outline[segment, _X0], outline[segment, _Y0]
        x1, y1 = outline[segment, _X1], outline[segment, _Y1]
        is_steep = abs(y1 - y0) > abs(x1 - x0) + 1e-3
        if is_steep:  # transpose, so that x is always the major axis
            x0, y0, x1, y1 = y0, x0, y1, x1
        slope = (y1 - y0) / (x1 - x0)
        for x in range(math.ceil(min(x0, x1)), math.ceil(max(x0, x1))):
            major = np.uint32(x)
            minor = np.uint32(y0 + (x - x0) * slope + _ROUNDING_OFFSET)
            row, column = (major, minor) if is_steep else (minor, major)
            image[row, column] = gray_level
            pixel_count += 1
    if len(outline) and not pixel_count:  # a wire seen end-on is smaller than a pixel
        first_row = np.uint32(outline[0, _Y0] + _ROUNDING_OFFSET)
        first_column = np.uint32(outline[0, _X0] + _ROUNDING_OFFSET)
        image[first_row, first_column] = gray_level


@jit_compile
def _composite_lines(lines: UInt8Array, front_image: UInt8Array, back_image: UInt8Array) -> None:
    """Copy `lines` to the background pixels of `front_image`, and mirrored to `back_image`."""
    last_column = len(lines) - 1
    for row in range(len(lines)):
        for column in range(len(lines)):
            line_level = lines[row, column]
            mirrored_line_level = lines[row, np.uint64(last_column - column)]
            front_image[row, column] += line_level * (front_image[row, column] == 0)
            back_image[row, column] += mirrored_line_level * (back_image[row, column] == 0)


@jit_compile
def _fill_outline(outline: FloatArray, layer_counts: IntArray, image: UInt8Array) -> None:
    """Set the pixels of the blank `image` that the surface covers to 255, in place.

    This is a fill by winding number: down a column, the number of surface layers changes only at
    the outline. Summing down the columns processes a whole row per step, which vectorises.
    `layer_counts` is a (size + 1, size) scratch array, all zeros before and after the call.
    """
    start_row, end_row = len(image), 0
    for segment in range(len(outline)):
        x0, y0 = outline[segment, _X0], outline[segment, _Y0]
        x1, y1 = outline[segment, _X1], outline[segment, _Y1]
        change = np.int16(outline[segment, _LAYER_CHANGE]) * (1 if x1 < x0 else -1)
        slope = (y1 - y0) / (x1 - x0)
        for column in range(math.ceil(min(x0, x1)), math.ceil(max(x0, x1))):
            row = math.ceil(y0 + (column - x0) * slope)
            layer_counts[np.uint32(row), np.uint32(column)] += change
            start_row, end_row = min(start_row, row), max(end_row, row)
    # An outline is closed, so each column's changes sum to 0, which leaves `end_row` cleared too.
    for row in range(start_row, end_row):
        counts, next_counts, pixels = layer_counts[row], layer_counts[row + 1], image[row]
        for column in range(len(pixels)):
            layer_count = counts[column]
            counts[column] = 0
            next_counts[column] += layer_count
            pixels[column] = 255 if layer_count > 0 else 0
