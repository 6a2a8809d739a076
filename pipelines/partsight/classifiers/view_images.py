"""Convert (n_views, height, width) grayscale views to the small input images of a network."""

import numpy as np
from PIL import Image

from partsight.core.arrays import UInt8Array

_EDGE_GAIN = 12  # multiplies the gray-level difference between adjacent pixels
_SQUARE_MARGIN_PIXELS = 2


def resize_views(views: UInt8Array, size: int) -> UInt8Array:
    """Return (n_views, 1, size, size) images of the uncropped views."""
    return np.stack([_resize_image(Image.fromarray(view), size) for view in views])[:, None]


def build_cropped_images(views: UInt8Array, size: int) -> UInt8Array:
    """Return (n_views, 3, size, size) images, cropped to the part.

    Channel 0 is a square crop, which preserves the aspect ratio. Channel 1 is the bounding box
    stretched to a square, which preserves the detail of a long, thin part. Channel 2 is the edge
    map of that box, which preserves shallow steps that downsampling would blur.
    """
    images = np.empty((len(views), 3, size, size), np.uint8)
    for channels, view in zip(images, views, strict=True):
        image = Image.fromarray(view)
        left, top, right, bottom = image.getbbox() or (0, 0, *image.size)
        side_length = max(right - left, bottom - top) + 2 * _SQUARE_MARGIN_PIXELS
        x = (left + right - side_length) // 2
        y = (top + bottom - side_length) // 2
        square_crop = image.crop((x, y, x + side_length, y + side_length))
        tight_crop = image.crop((left - 1, top - 1, right + 1, bottom + 1))
        channels[0] = _resize_image(square_crop, size)
        channels[1] = _resize_image(tight_crop, size)
        channels[2] = _resize_image(_detect_edges(tight_crop), size)
    return images


def _detect_edges(image: Image.Image) -> Image.Image:
    """Return the amplified gradient magnitude, one pixel smaller than `image` on each axis."""
    grayscale = np.asarray(image, np.int16)
    vertical_gradient = abs(grayscale[1:, 1:] - grayscale[:-1, 1:])
    horizontal_gradient = abs(grayscale[1:, 1:] - grayscale[1:, :-1])
    gradient = np.maximum(vertical_gradient, horizontal_gradient)
    return Image.fromarray(np.minimum(gradient * _EDGE_GAIN, 255).astype(np.uint8))


def _resize_image(image: Image.Image, size: int) -> UInt8Array:
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))
