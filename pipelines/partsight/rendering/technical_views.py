"""Ten images in the style of a technical drawing, as input for a pretrained image encoder.

There are four corner views with edge lines, and a section and an X-ray along each axis. The part's
short axes are stretched first, so that a wire or a sheet keeps its detail. Previews for reports
use the same shading in true proportions.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, UInt8Array, jit_compile
from partsight.geometry.alignment import stretch_mesh
from partsight.geometry.mesh import TriangleMesh
from partsight.rendering import simd
from partsight.rendering.rasteriser import DepthLayers, render_depth, render_depth_layers
from partsight.rendering.simd import LANE_COUNT
from partsight.rendering.viewpoints import FRAME_HALF_WIDTH, build_cameras

TECHNICAL_VIEW_SIZE = 112

_RENDER_SIZE = 2 * TECHNICAL_VIEW_SIZE  # downsampling antialiases the lines
_STRETCH_DEGREE = 0.6
_PART_HALF_WIDTH = 0.94  # in the view volume, whose half-width is FRAME_HALF_WIDTH
_CORNER_CAMERAS = build_cameras(np.radians([35, 35, -35, -35]), np.radians([-50, 130, 40, 220]))
_AXIS_CAMERAS = build_cameras(np.radians([0, 0, 90]), np.radians([0, -90, -90]))
_LIGHT_DIRECTION = np.array([-0.35, 0.5, 0.79], np.float32)
# Edge lines fade in between these angles, so that the facets of a coarse mesh stay faint.
_NO_EDGE_COSINE, _FULL_EDGE_COSINE = np.cos(np.radians([32, 48])).tolist()
_MAX_DEPTH_STEP_COSINE = 0.1  # a pixel whose normal has a smaller z is a depth discontinuity
_CUT_COLOUR = (0.8, 0.15, 0.1)


class CornerPreview(NamedTuple):
    """A shaded corner view, with the surface point that each of the part's pixels shows."""

    grayscale: FloatArray  # (224, 224), from 0 to 1
    mask: BoolArray  # (224, 224), true on the part
    points: FloatArray  # (mask.sum(), 3) in the mesh's coordinates, in row-major pixel order


def render_technical_views(aligned: TriangleMesh) -> dict[str, UInt8Array]:
    """Return (n, 112, 112, 3) RGB images: 4 "corner_views", 3 "sections" and 3 "x_rays"."""
    mesh = stretch_mesh(aligned, _STRETCH_DEGREE)
    corner_views = []
    for camera in _CORNER_CAMERAS:
        grayscale = _downsample(_shade_with_edges(*_render_fitted_depth(mesh, camera)))
        corner_views.append(np.stack([grayscale] * 3, axis=2))
    sections = []
    x_rays = []
    for camera in _AXIS_CAMERAS:
        fitted_mesh, depth_scale = _fit_to_frame(mesh, camera)
        layers = render_depth_layers(fitted_mesh, _RENDER_SIZE)
        sections.append(_render_section(layers, depth_scale))
        x_rays.append(_render_x_ray(layers))
    return {
        "corner_views": np.stack(corner_views),
        "sections": np.stack(sections),
        "x_rays": np.stack(x_rays),
    }


def render_preview(aligned: TriangleMesh, camera: FloatArray = _CORNER_CAMERAS[0]) -> UInt8Array:
    """Return one (224, 224) grayscale view in true proportions, for display."""
    return (_shade_with_edges(*_render_fitted_depth(aligned, camera)) * 255).astype(np.uint8)


def render_corner_previews(aligned: TriangleMesh) -> Iterator[CornerPreview]:
    """Yield the four corner views in true proportions, with their pixels unprojected to 3D."""
    for camera in _CORNER_CAMERAS:
        depth, depth_scale = _render_fitted_depth(aligned, camera)
        mask = depth > 0
        rows, columns = np.nonzero(mask)
        # Offsets from the centre of the view volume, as fractions of its side.
        right, down = (np.array([columns, rows]) - (_RENDER_SIZE - 1) / 2) / _RENDER_SIZE
        offsets = np.column_stack([right, -down, depth[mask] - 0.5])
        centre, extents = _compute_view_box(aligned, camera)
        points = (centre + offsets * extents * FRAME_HALF_WIDTH / _PART_HALF_WIDTH) @ camera
        yield CornerPreview(_shade_with_edges(depth, depth_scale), mask, points)


def _compute_view_box(mesh: TriangleMesh, camera: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the (3,) centre and (3,) extents of a bounding box in camera coordinates.

    The box is square in the image plane, and at least one pixel deep.
    """
    coordinates = camera @ mesh.vertices.T
    extents = np.ptp(coordinates, axis=1)
    centre = coordinates.min(axis=1) + extents / 2
    width = extents[:2].max()
    depth = max(extents[2], width / _RENDER_SIZE)
    return centre, np.array([width, width, depth])


def _fit_to_frame(mesh: TriangleMesh, camera: FloatArray) -> tuple[TriangleMesh, float]:
    """Return `mesh` in camera coordinates, filling the frame, and the pixels per unit depth."""
    centre, extents = _compute_view_box(mesh, camera)
    vertices = (mesh.vertices @ camera.T - centre) * (2 * _PART_HALF_WIDTH / extents)
    depth_scale = float(_RENDER_SIZE * extents[2] / extents[0])
    return TriangleMesh(vertices, mesh.faces), depth_scale


def _render_fitted_depth(mesh: TriangleMesh, camera: FloatArray) -> tuple[FloatArray, float]:
    """Return the depth image of `mesh` scaled to fill the frame, and the pixels per unit depth."""
    fitted_mesh, depth_scale = _fit_to_frame(mesh, camera)
    return render_depth(fitted_mesh, _RENDER_SIZE), depth_scale


def _shade_with_edges(depth: FloatArray, depth_scale: float) -> FloatArray:
    """Return a shaded grayscale image, from 0 to 1 on white, of a depth image.

    Creases, depth discontinuities and the outline are drawn as dark lines. `depth_scale` converts
    `depth` to pixels.
    """
    normals = np.empty((3, *depth.shape), np.float32)
    _compute_pixel_normals(depth, depth_scale, normals)
    image = np.ones_like(depth)
    _shade_pixels(depth, normals, image)
    return image


@jit_compile
def _compute_pixel_normals(depth: FloatArray, depth_scale: float, normals: FloatArray) -> None:
    """Write the (3, 224, 224) unit `normals` from forward differences, except in the last row."""
    for row in range(_RENDER_SIZE - 1):
        for column in range(0, _RENDER_SIZE, LANE_COUNT):
            heights = _load_heights(depth, row, column, depth_scale)
            x = heights - _load_heights(depth, row, column + 1, depth_scale)
            y = _load_heights(depth, row + 1, column, depth_scale) - heights
            z = 1 / simd.sqrt(x * x + y * y + 1)
            simd.store(normals, (0, row, column), x * z)
            simd.store(normals, (1, row, column), y * z)
            simd.store(normals, (2, row, column), z)


@simd.inline
def _load_heights(depth: FloatArray, row: int, column: int, depth_scale: float) -> simd.Vector:
    """Return one vector of heights in pixels, with the background far behind the part."""
    depths = simd.load(depth, (row, column))
    return simd.select(depths > 0, depths * depth_scale, -_RENDER_SIZE)


@jit_compile
def _shade_pixels(depth: FloatArray, normals: FloatArray, image: FloatArray) -> None:
    """Shade the part's pixels in the white `image`. The part does not reach the image's border."""
    for row in range(1, _RENDER_SIZE - 2):
        for column in range(0, _RENDER_SIZE, LANE_COUNT):
            depths = simd.load(depth, (row, column))
            if not simd.pack_bits(depths > 0):
                continue
            # Creases are measured across a pixel, because its own normal may straddle the edge.
            vertical_cosine = horizontal_cosine = diffuse = simd.convert(0, np.float32)
            for axis in range(3):
                above = simd.load(normals, (axis, row - 1, column))
                below = simd.load(normals, (axis, row + 1, column))
                left = simd.load(normals, (axis, row, column - 1))
                right = simd.load(normals, (axis, row, column + 1))
                vertical_cosine = vertical_cosine + above * below
                horizontal_cosine = horizontal_cosine + left * right
                diffuse = diffuse + _LIGHT_DIRECTION[axis] * simd.load(normals, (axis, row, column))

            is_continuous = simd.load(normals, (2, row, column)) >= _MAX_DEPTH_STEP_COSINE
            cosine = simd.select(is_continuous, simd.minimum(vertical_cosine, horizontal_cosine), 0)
            smoothness = (cosine - _FULL_EDGE_COSINE) / (_NO_EDGE_COSINE - _FULL_EDGE_COSINE)
            edge_attenuation = simd.minimum(simd.maximum(smoothness, 0.1), 1)
            # Ambient light, diffuse light and a depth cue.
            brightness = 0.2 + 0.5 * simd.maximum(diffuse, 0) + 0.2 * depths
            simd.store(
                image, (row, column), simd.select(depths > 0, brightness * edge_attenuation, 1)
            )


def _render_section(layers: DepthLayers, depth_scale: float) -> UInt8Array:
    """Return a (112, 112, 3) RGB image of the part's far half, with the cut face in red."""
    is_cut = layers.is_solid_at_cut
    depth = np.where(is_cut, np.float32(0.5), layers.nearest_behind_cut)
    grayscale = _shade_with_edges(depth, depth_scale)
    channels = [
        _downsample(np.where(is_cut, np.float32(level), grayscale)) for level in _CUT_COLOUR
    ]
    return np.stack(channels, axis=2)


def _render_x_ray(layers: DepthLayers) -> UInt8Array:
    """Return a (112, 112, 3) RGB image on black: near-side height, thickness, far-side height."""
    max_thickness = _PART_HALF_WIDTH / FRAME_HALF_WIDTH
    red = 0.2 + 0.8 * layers.nearest
    green = 0.15 + 0.85 * np.sqrt(layers.thickness / max_thickness)
    blue = 1 - 0.8 * layers.farthest
    mask = (layers.nearest > 0).astype(np.float32)
    return np.stack([_downsample(mask * channel) for channel in (red, green, blue)], axis=2)


def _downsample(image: FloatArray) -> UInt8Array:
    """Return the (112, 112) 8-bit version of one supersampled channel from 0 to 1."""
    downsampled = np.empty((TECHNICAL_VIEW_SIZE, TECHNICAL_VIEW_SIZE), np.uint8)
    _average_blocks(image, downsampled)
    return downsampled


@jit_compile
def _average_blocks(image: FloatArray, downsampled: UInt8Array) -> None:
    """Quantise `image`, and write the rounded mean of each 2 x 2 block to `downsampled`."""
    for row in range(TECHNICAL_VIEW_SIZE):
        for column in range(0, TECHNICAL_VIEW_SIZE, LANE_COUNT):
            total = simd.convert(2, np.int32)
            for source_row in range(2 * row, 2 * row + 2):
                left = simd.load(image, (source_row, 2 * column))
                right = simd.load(image, (source_row, 2 * column + LANE_COUNT))
                for values in simd.deinterleave(left, right):
                    levels = simd.minimum(simd.maximum(values, 0), 1) * 255
                    total = total + simd.convert(levels, np.int32)
            simd.store(downsampled, (row, column), total >> 2)
