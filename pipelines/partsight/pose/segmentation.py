"""Separate a part from the table in a photo, with the photo's border as the background model."""

import math
from functools import lru_cache

import numpy as np
from PIL import Image
from scipy import ndimage

from partsight.core.arrays import BoolArray, FloatArray, UInt8Array

BORDER_FRACTION = 0.07  # of the width and height, at each edge: assumed to show only the table

_TARGET_MASK_SIDE = 110  # pixels
_MIN_COMPONENT_FRACTION = 0.15  # of the largest connected component's area
_MIN_COMPONENT_AREA = 24  # mask pixels


def get_downsampling_factor(photo: UInt8Array) -> int:
    """Return how many photo pixels one pixel of `segment_part`'s mask spans, along each axis."""
    factor = math.ceil(max(photo.shape) / _TARGET_MASK_SIDE)
    max_factor = min(photo.shape) // 4 or 1  # a narrow photo's mask keeps four pixels across
    return int(min(factor, max_factor))


def segment_part(photo: UInt8Array) -> BoolArray:
    """Return a downsampled mask of what differs from the border in edges, intensity or texture."""
    factor = get_downsampling_factor(photo)
    image = np.asarray(Image.fromarray(photo).reduce(factor), np.float32)
    is_border = _build_border_mask(*image.shape)

    gradient = ndimage.gaussian_gradient_magnitude(image, 0.8)
    border_gradient = float(np.quantile(gradient[is_border], 0.98))
    is_foreground = gradient > max(1.6 * border_gradient, 0.15 * float(gradient.max()))
    filtered_images = (
        ndimage.gaussian_filter(image, 1),
        ndimage.gaussian_filter(image, 3),
        # Closing and opening flatten a textured table to its highest and lowest intensity.
        ndimage.grey_closing(image, 9),
        ndimage.grey_opening(image, 9),
    )
    for filtered_image in filtered_images:
        is_foreground |= _find_intensity_outliers(filtered_image, is_border)
    return _remove_small_components(is_foreground)


def _build_border_mask(height: int, width: int) -> BoolArray:
    row_count = max(round(BORDER_FRACTION * height), 1)
    column_count = max(round(BORDER_FRACTION * width), 1)
    is_border = np.ones((height, width), bool)
    is_border[row_count:-row_count, column_count:-column_count] = False
    return is_border


def _find_intensity_outliers(image: FloatArray, is_border: BoolArray) -> BoolArray:
    """Return a mask of the pixels far from a least-squares quadratic fit to the border.

    The quadratic surface allows for uneven illumination.
    """
    basis = _build_quadratic_basis(*image.shape)
    border_basis = basis[:, is_border]
    # einsum avoids BLAS, whose threads would busy-wait and compete with torch's.
    gram_matrix = np.einsum("ip,jp->ij", border_basis, border_basis)
    coefficients = np.linalg.solve(gram_matrix, np.einsum("ip,p", border_basis, image[is_border]))
    residuals = abs(image - np.einsum("i,irc->rc", coefficients, basis))
    border_residual = float(np.quantile(residuals[is_border], 0.97))
    return np.asarray(residuals > max(2 * border_residual, 0.33 * float(residuals.max())))


@lru_cache(4)
def _build_quadratic_basis(height: int, width: int) -> FloatArray:
    """Return the (6, height, width) monomials of x and y up to degree 2, over [-1, 1]."""
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return np.stack([np.ones_like(x), x, y, x * y, x * x, y * y])


def _remove_small_components(mask: BoolArray) -> BoolArray:
    """Return `mask` without its small components. Dilation first connects nearby fragments."""
    dilated_labels, _ = ndimage.label(ndimage.maximum_filter(mask, 7))
    labels = dilated_labels * mask
    areas = np.bincount(labels.ravel(), minlength=2)[1:]  # label 0 is the background
    min_area = max(_MIN_COMPONENT_FRACTION * areas.max(), _MIN_COMPONENT_AREA)
    return np.isin(labels, 1 + np.flatnonzero(areas > min_area))
