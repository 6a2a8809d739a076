"""Read camera and phone photos as small grayscale arrays."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from partsight.core.arrays import UInt8Array
from partsight.core.errors import UnreadableError
from partsight.readers.discovery import FileFilter

_SUPPORTED_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".bmp",
    ".tif",
    ".tiff",
    ".pgm",
    ".ppm",
    ".pnm",
    ".webp",
)
_HEIF_SUFFIXES = (".heic", ".heif", ".hif")  # listed so that they are refused instead of skipped
PHOTOS = FileFilter(
    "photos (JPEG, PNG, BMP, TIFF, PGM, WebP)", _SUPPORTED_SUFFIXES + _HEIF_SUFFIXES
)

_HEIF_SIGNATURES = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")  # from the fifth byte
_DECODERS = ["JPEG", "PNG", "BMP", "TIFF", "PPM", "WEBP"]
_MAX_OUTPUT_SIDE = 384  # pixels
_MIN_INPUT_SIDE = 16  # pixels
_MAX_ASPECT_RATIO = 20


def read_photo(path: Path) -> UInt8Array:
    """Return a (height, width) grayscale image of at most 384 pixels a side.

    Intensities are stretched to 0..255, since 12-bit data fills little of a 16-bit file's range.
    Raises UnreadableError for a file that is unsupported, damaged, too large or too small.
    """
    try:
        image = _decode_grayscale(path)
    except UnidentifiedImageError:
        if _is_heif_file(path):
            raise UnreadableError(
                "HEIC/HEIF photos are not supported: export them as JPEG or PNG"
            ) from None
        raise UnreadableError(f"damaged, or none of the supported {PHOTOS.description}") from None
    except Image.DecompressionBombError as error:
        raise UnreadableError(f"too large: {error}") from None
    except Exception as error:  # each decoder raises its own exception types
        os_message = getattr(error, "strerror", None)
        reason = f"cannot be opened: {os_message}" if os_message else f"damaged: {error}"
        raise UnreadableError(reason) from None
    if min(image.size) < max(_MIN_INPUT_SIDE, max(image.size) / _MAX_ASPECT_RATIO):
        raise UnreadableError(f"too small or narrow: {image.width} x {image.height} pixels")

    image.thumbnail((_MAX_OUTPUT_SIDE, _MAX_OUTPUT_SIDE), Image.Resampling.BILINEAR)
    intensities = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
    normalised = (intensities - intensities.min()) / (np.ptp(intensities) or 1)
    return np.asarray(np.rint(normalised * 255), np.uint8)


def _is_heif_file(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(12)
    return path.suffix.lower() in _HEIF_SUFFIXES or header[4:].startswith(_HEIF_SIGNATURES)


def _decode_grayscale(path: Path) -> Image.Image:
    """Return a float32 image with its EXIF rotation applied, and transparency filled with white."""
    with (
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        Image.open(path, formats=_DECODERS) as image,
    ):
        image.draft("L", (_MAX_OUTPUT_SIDE, _MAX_OUTPUT_SIDE))  # decodes a JPEG at reduced size
        upright = ImageOps.exif_transpose(image)
        if upright.has_transparency_data and len(upright.getbands()) > 1:
            white = Image.new("RGBA", upright.size, "white")
            upright = Image.alpha_composite(white, upright.convert("RGBA"))
        return upright.convert("F")
