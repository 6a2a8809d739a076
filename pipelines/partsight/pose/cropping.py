"""Cut the square crops that a network takes as input from a (height, width) grayscale photo."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from partsight.core.arrays import UInt8Array
from partsight.pose.segmentation import BORDER_FRACTION, get_downsampling_factor, segment_part

CROP_SIZE = 108  # pixels
FILL_FRACTION = 0.82  # diameter of the part's bounding circle / side of the crop

_MIN_REGION_SIDE = 16  # pixels


class _Region(NamedTuple):
    """A square in a photo: its centre and side in pixels, and its rotation."""

    x: float
    y: float
    side: float
    degrees: float = 0


def extract_crops(photo: UInt8Array) -> UInt8Array:
    """Return (3, CROP_SIZE, CROP_SIZE): tight around the part, 15% wider, and the centre crop."""
    tight = _locate_part(photo)
    wide = tight._replace(side=1.15 * tight.side)
    return _crop_regions(photo, [tight, wide, _get_centre_region(photo)])


def extract_rotated_crops(photo: UInt8Array) -> UInt8Array:
    """Return (9, CROP_SIZE, CROP_SIZE): the part at three scales and three angles for each.

    These are test-time augmentation, for a prediction with low confidence.
    """
    tight = _locate_part(photo)
    regions = []
    for index, scale in enumerate(np.repeat([1, 1.15, 1.35], 3)):
        degrees = 10 + 30 * index + 10 * (index // 3)
        regions.append(_Region(tight.x, tight.y, tight.side * scale, degrees))
    return _crop_regions(photo, regions)


def extract_grid_crops(photo: UInt8Array) -> UInt8Array:
    """Return (27, CROP_SIZE, CROP_SIZE): a 3 x 3 grid around the photo's centre, at three scales.

    These cover a part that segmentation cannot separate from the background.
    """
    height, width = photo.shape
    centres = (0.39, 0.5, 0.61)  # fractions of the width or height
    sides = min(photo.shape) * np.array([0.55, 0.72, 0.95])
    regions = [
        _Region(x * width, y * height, side) for x, y, side in product(centres, centres, sides)
    ]
    return _crop_regions(photo, regions)


def extract_background(photo: UInt8Array) -> UInt8Array:
    """Return (CROP_SIZE, CROP_SIZE) of the table alone: the photo's top rows, mirrored down."""
    height = len(photo)
    top_rows = photo[: max(round(2 * BORDER_FRACTION * height), 1)]
    background = np.pad(top_rows, [(0, height - len(top_rows)), (0, 0)], "symmetric")
    _, _, centre_crop = extract_crops(background)
    return np.asarray(centre_crop)


def _get_centre_region(photo: UInt8Array) -> _Region:
    height, width = photo.shape
    return _Region(width / 2, height / 2, min(height, width))


def _locate_part(photo: UInt8Array) -> _Region:
    """Return the region that the part fills to FILL_FRACTION, or a central one without a part."""
    part_pixels = np.argwhere(segment_part(photo))
    if not len(part_pixels):
        centre_region = _get_centre_region(photo)
        return centre_region._replace(side=0.75 * centre_region.side)
    factor = get_downsampling_factor(photo)
    centre = (part_pixels.min(axis=0) + part_pixels.max(axis=0)) / 2
    radius = (np.linalg.norm(part_pixels - centre, axis=1).max() - 0.5) * factor
    y, x = (centre + 0.5) * factor
    side = np.clip(2 * radius / FILL_FRACTION, _MIN_REGION_SIDE, 1.4 * max(photo.shape))
    return _Region(x, y, float(side))


def _crop_regions(photo: UInt8Array, regions: Sequence[_Region]) -> UInt8Array:
    """Return (n_regions, CROP_SIZE, CROP_SIZE). Outside the photo, its edge pixels repeat."""
    margin = int(max(region.side for region in regions) / 2) + 2
    padded = Image.fromarray(np.pad(photo, margin, "edge"))
    crops = []
    for x, y, side, degrees in regions:
        centre = (x + margin, y + margin)
        box = np.tile(centre, 2) + side * np.array([-1, -1, 1, 1]) / 2
        rotated = padded.rotate(degrees, center=centre) if degrees else padded
        crop = rotated.resize((CROP_SIZE, CROP_SIZE), Image.Resampling.BILINEAR, tuple(box))
        crops.append(np.asarray(crop))
    return np.stack(crops)
