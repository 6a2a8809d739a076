"""STL, parsed by trimesh. The checks are here because trimesh reads a truncated file as empty."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
from trimesh.exchange.stl import load_stl_ascii, load_stl_binary

from partsight.core.arrays import FloatArray
from partsight.core.errors import UnreadableError
from partsight.geometry.part import Part
from partsight.readers.cleaning import build_part_from_triangles
from partsight.readers.limits import MAX_TRIANGLES, check_limit
from partsight.readers.parsing import convert_to_utf8, reject_parse_errors

# Binary STL: an 80-byte comment, a uint32 triangle count, then one record for each triangle.
_COUNT_OFFSET = 80
_HEADER_BYTES = 84
_TRIANGLE_BYTES = 50
_SAMPLE_BYTES = 1024


def read_stl(path: Path) -> Part:
    """Return the part in a binary or ASCII STL file. The format declares no unit."""
    content = path.read_bytes()
    with reject_parse_errors("STL"):
        text = _decode_ascii_stl(content)
        vertices = _parse_binary(content) if text is None else _parse_ascii(text)
    faces = np.arange(len(vertices)).reshape(-1, 3)
    return build_part_from_triangles(vertices, faces)


def _decode_ascii_stl(content: bytes) -> bytes | None:
    """Return the text of an ASCII STL file as UTF-8, or None if the file is binary."""
    declared_count = int.from_bytes(content[_COUNT_OFFSET:_HEADER_BYTES], "little")
    if len(content) == _HEADER_BYTES + declared_count * _TRIANGLE_BYTES:
        return None
    # Many binary files also start with "solid", but their triangle count has a control byte.
    start = convert_to_utf8(content[:_SAMPLE_BYTES])
    is_binary = re.search(rb"[\0-\x08]", start[: _HEADER_BYTES + _TRIANGLE_BYTES])
    return None if is_binary else convert_to_utf8(content)


def _parse_binary(content: bytes) -> FloatArray:
    """Return (3 * F, 3) vertices, three consecutive rows for each triangle."""
    declared_count = int.from_bytes(content[_COUNT_OFFSET:_HEADER_BYTES], "little")
    actual_count = max(len(content) - _HEADER_BYTES, 0) // _TRIANGLE_BYTES
    if actual_count < declared_count or len(content) < _HEADER_BYTES:
        raise UnreadableError(
            f"truncated: {declared_count} triangles declared, {actual_count} present"
        )
    check_limit(declared_count, MAX_TRIANGLES, "triangles")
    end_offset = _HEADER_BYTES + declared_count * _TRIANGLE_BYTES
    if actual_count > declared_count and content[end_offset:].strip(b"\0"):  # allow zero padding
        raise UnreadableError(
            f"damaged: a count of {declared_count} triangles, but {actual_count} present"
        )
    return _concatenate_vertices(load_stl_binary(io.BytesIO(content[:end_offset])))


def _parse_ascii(content: bytes) -> FloatArray:
    """Return (3 * F, 3) vertices, three consecutive rows for each triangle."""
    text = content.lower().replace(b"\r", b"\n").rstrip(b"\0\x1a \t\n")  # 0x1A is the DOS EOF
    if b"solid" not in text[:1024]:
        raise UnreadableError("not an STL file: it is text, but does not begin with 'solid'")
    last_line = text.rpartition(b"\n")[2]
    if not re.match(rb"\s*end ?solid", last_line):
        raise UnreadableError("truncated: the closing 'endsolid' is missing")

    # trimesh parses words in a solid's name as keywords, and does not accept decimal commas.
    text = re.sub(rb"solid[^\n]*", b"solid", text)
    text = text.replace(b"end solid", b"endsolid").replace(b",", b".")
    vertices = _concatenate_vertices(load_stl_ascii(io.BytesIO(text)))
    facet_count = text.count(b"outer")  # each facet has one "outer loop"
    if len(vertices) != 3 * facet_count:
        raise UnreadableError("damaged: a facet does not have three vertices")
    return vertices


def _concatenate_vertices(parsed: dict[str, Any]) -> FloatArray:
    """Return the (V, 3) vertices of a trimesh result, which nests several solids in "geometry"."""
    solids = parsed["geometry"].values() if "geometry" in parsed else [parsed]
    return np.concatenate([np.empty((0, 3)), *(solid["vertices"] for solid in solids)])
