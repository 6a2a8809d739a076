"""PCD point clouds. pypcd4 decodes binary data, under a header rewritten to version 0.7."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from pypcd4.pypcd4 import PointCloud

from partsight.core.arrays import FloatArray
from partsight.core.errors import UnreadableError
from partsight.geometry.part import Part
from partsight.readers.cleaning import build_part_from_points, check_last_line, check_point_count
from partsight.readers.limits import MAX_BYTES, MAX_POINTS, check_limit
from partsight.readers.parsing import convert_to_utf8, is_imprecise, reject_parse_errors

_DATA_LINE_PATTERN = re.compile(rb"(?m)^DATA +(\w+)[ \r]*\n")
_PADDING_NAME = "_"


class _Field(NamedTuple):
    name: str
    size: int  # bytes per value
    type_code: str  # F, I or U
    value_count: int


def read_pcd(path: Path) -> Part:
    """Return the point cloud in an ASCII, binary or compressed PCD file, which declares no unit."""
    content = convert_to_utf8(path.read_bytes())
    data_line = _DATA_LINE_PATTERN.search(content)
    if not data_line:
        raise UnreadableError("truncated, or not PCD: the header has no DATA line")
    encoding = data_line[1].decode().lower()
    body = content[data_line.end() :]
    with reject_parse_errors("PCD"):
        fields, point_count = _parse_header(content[: data_line.start()])
        check_limit(point_count, MAX_POINTS, "points")
        if encoding == "ascii":
            points = _parse_ascii(body, fields)
        else:
            points = _parse_binary(body, fields, point_count, encoding)
    check_point_count(point_count, len(points))
    part = build_part_from_points(points)
    if encoding == "ascii":
        check_last_line(content, part)
    return part


def _parse_header(header: bytes) -> tuple[list[_Field], int]:
    """Return the fields that occupy any bytes, and the point count. Old versions omit entries."""
    rows = filter(None, map(str.split, header.decode(errors="replace").splitlines()))
    entries = {keyword.upper(): values for keyword, *values in rows}
    names = entries.get("FIELDS") or entries.get("COLUMNS", [])
    if not {"x", "y", "z"} <= set(names):
        raise UnreadableError("unsupported: its fields do not include x, y and z")
    sizes = map(int, entries.get("SIZE", "4" * len(names)))
    type_codes = entries.get("TYPE", "F" * len(names))
    value_counts = map(int, entries.get("COUNT", "1" * len(names)))
    fields = map(_Field, names, sizes, type_codes, value_counts, strict=True)

    if "POINTS" in entries:
        point_count = int(entries["POINTS"][0])
    else:
        point_count = int(entries["WIDTH"][0]) * int(entries.get("HEIGHT", "1")[0])
    return [field for field in fields if field.size and field.value_count], point_count


def _parse_ascii(body: bytes, fields: list[_Field]) -> FloatArray:
    """Return (N, 3) points, as float32 if the header says so and that keeps their shape."""
    column_names = [field.name for field in fields for _ in range(field.value_count)]
    if len(body.lstrip().partition(b"\n")[0].split()) < len(column_names):
        column_names = [name for name in column_names if name != _PADDING_NAME]
    columns = [column_names.index(axis) for axis in "xyz"]
    points = np.loadtxt(io.BytesIO(body), usecols=columns, ndmin=2)
    is_single = all(field[1:3] == (4, "F") for field in fields if field.name in ("x", "y", "z"))
    rounded_points = points.astype(np.float32)
    return rounded_points if is_single and not is_imprecise(rounded_points) else points


def _parse_binary(body: bytes, fields: list[_Field], point_count: int, encoding: str) -> FloatArray:
    """Return (N, 3) points from binary or compressed data."""
    if encoding == "binary":
        point_size = sum(field.size * field.value_count for field in fields)
        check_point_count(point_count, len(body) // point_size)
    else:
        # The data starts with two uint32 sizes: compressed, then decompressed.
        check_limit(int.from_bytes(body[4:8], "little"), MAX_BYTES, "bytes unpacked")
    header_rows: list[list[Any]] = [
        ["FIELDS", *(field.name for field in fields)],
        ["SIZE", *(field.size for field in fields)],
        ["TYPE", *(field.type_code for field in fields)],
        ["COUNT", *(field.value_count for field in fields)],
        ["WIDTH", point_count],
        ["POINTS", point_count],
        ["DATA", encoding],
    ]
    header = "".join(" ".join(map(str, row)) + "\n" for row in header_rows)
    cloud = PointCloud.from_fileobj(cast(io.BufferedReader, io.BytesIO(header.encode() + body)))
    return np.asarray(cloud.numpy(("x", "y", "z")))
