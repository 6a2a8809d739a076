"""Support that the parsers share: text decoding, precision, and the meaning of their exceptions."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.core.errors import PartsightError, TransientReadError, UnreadableError

# A pattern matches a byte order mark, or ASCII characters padded with zero bytes. UTF-32 comes
# first, because its little-endian mark starts with that of UTF-16.
_WIDE_ENCODING_PATTERNS = {
    "utf-32-le": re.compile(rb"\xff\xfe\0\0"),
    "utf-32-be": re.compile(rb"\0\0\xfe\xff"),
    "utf-16-le": re.compile(rb"\xff\xfe|(?:[\t-~]\0){5}"),
    "utf-16-be": re.compile(rb"\xfe\xff|(?:\0[\t-~]){5}"),
}
_MAX_RELATIVE_ROUNDING = 1e-5  # a fraction of the longest extent
# Unlike a ValueError or a BadZipFile, these are more typical of a bug than of a damaged file.
_PROGRAMMING_ERRORS = (ArithmeticError, AttributeError, NameError, RecursionError, TypeError)


def convert_to_utf8(content: bytes) -> bytes:
    """Return `content` without a byte order mark, transcoded to UTF-8 if it is UTF-16 or UTF-32."""
    for encoding, pattern in _WIDE_ENCODING_PATTERNS.items():
        if pattern.match(content):
            content = content.decode(encoding, errors="replace").encode()
            break
    return content.removeprefix(codecs.BOM_UTF8)


def decode_text(content: bytes) -> str:
    """Return `content` as text, with every line break converted to a line feed."""
    text = convert_to_utf8(content).decode(errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_imprecise(points: FloatArray) -> bool:
    """Return whether (N, 3) points are float32, and too far from the origin for their extent.

    Parsers round to float32, so a file at map coordinates may have held more digits.
    """
    if points.dtype.itemsize != 4 or not len(points):
        return False
    # fmin and fmax ignore NaN, and are fastest on one column at a time.
    bounds = np.array([[np.fmin.reduce(column), np.fmax.reduce(column)] for column in points.T])
    return bool(np.spacing(abs(bounds).max()) > _MAX_RELATIVE_ROUNDING * np.ptp(bounds, 1).max())


@contextmanager
def reject_parse_errors(format_name: str) -> Iterator[None]:
    """Convert the exceptions of a parser, which has its own types, to `UnreadableError`.

    A run caches that error, so enclose only the code that interprets the file's bytes. A likely
    programming error becomes `TransientReadError`, which is not cached.
    """
    try:
        yield
    except PartsightError, ImportError, MemoryError:
        raise
    except _PROGRAMMING_ERRORS as error:
        raise TransientReadError(
            f"the {format_name} reader failed: {type(error).__name__}: {error}"
        ) from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise UnreadableError(f"damaged, truncated or not {format_name}: {error}") from error
