"""Parse a PLY file row by row: slower than the libraries, but strict and in double precision."""

import io
import re
import struct
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.core.errors import UnreadableError

type _Property = tuple[bytes, bytes, bytes]  # the groups of `_PROPERTY_PATTERN`

_TYPE_NAMES_BY_STRUCT_CODE = {
    "b": b"char int8",
    "B": b"uchar uint8",
    "h": b"short int16",
    "H": b"ushort uint16",
    "i": b"int int32",
    "I": b"uint uint32",
    "q": b"int64",
    "Q": b"uint64",
    "f": b"float float32",
    "d": b"double float64",
}
_STRUCT_CODES = {
    name: code for code, names in _TYPE_NAMES_BY_STRUCT_CODE.items() for name in names.split()
}
# Groups: the type of a list's length prefix (empty for a scalar), the value type and the name.
_PROPERTY_PATTERN = re.compile(rb"(?m)^property +(?:list +(\w+) +)?(\w+) +(\S+)")
_TRUNCATED_MESSAGE = "truncated: it contains less data than its header declares"


def is_ascii_ply(content: bytes) -> bool:
    return b"format ascii" in content[: content.find(b"end_header")].lower()


def parse_ply_rows(content: bytes) -> tuple[FloatArray, list[list[int]]]:
    """Return (V, 3) float64 vertices, and the vertex indices of each face.

    Raises `UnreadableError` if the file has less data than its header declares.
    """
    header, _, remainder = content.partition(b"end_header")
    _, _, body = remainder.partition(b"\n")
    byte_order = ">" if b"binary_big_endian" in header else "<"
    reader = _AsciiReader(body) if is_ascii_ply(content) else _BinaryReader(body, byte_order)

    columns_by_element = {}
    for declaration in re.split(rb"(?m)^element +", header)[1:]:
        element_name, row_count = declaration.split()[:2]
        if properties := _PROPERTY_PATTERN.findall(declaration):
            columns_by_element[element_name] = _read_element(reader, properties, int(row_count))

    vertex_columns = [columns_by_element[b"vertex"][axis] for axis in (b"x", b"y", b"z")]
    face_columns = columns_by_element.get(b"face", {})
    polygons = face_columns.get(b"vertex_indices", face_columns.get(b"vertex_index", []))
    vertices = np.column_stack(vertex_columns).astype(np.float64)
    return vertices, [list(map(int, polygon)) for polygon in polygons]


def _read_element(
    reader: _AsciiReader | _BinaryReader, properties: list[_Property], row_count: int
) -> dict[bytes, Any]:
    """Return the `row_count` values, or lists of values, of each property by its name."""
    length_types, value_types, names = zip(*properties, strict=True)
    if not any(length_types):
        return dict(zip(names, reader.read_columns(value_types, row_count), strict=True))
    columns: dict[bytes, Any] = {name: [] for name in names}
    for _ in range(row_count):
        for length_type, value_type, name in properties:
            length = int(reader.read_values(length_type, 1)[0]) if length_type else 1
            columns[name].append(reader.read_values(value_type, length))
    return columns


class _AsciiReader:
    def __init__(self, body: bytes) -> None:
        self._tokens = iter(body.split())

    def read_values(self, _: bytes, count: int) -> Sequence[float]:
        values = list(map(float, islice(self._tokens, count)))
        if len(values) < count:
            raise UnreadableError(_TRUNCATED_MESSAGE)
        return values

    def read_columns(self, type_names: Sequence[bytes], row_count: int) -> list[FloatArray]:
        values = self.read_values(b"double", len(type_names) * row_count)
        return list(np.reshape(values, (row_count, len(type_names))).T)


class _BinaryReader:
    def __init__(self, body: bytes, byte_order: str) -> None:
        self._file = io.BytesIO(body)
        self._byte_order = byte_order

    def read_values(self, type_name: bytes, count: int) -> Sequence[float]:
        layout = f"{self._byte_order}{count}{_STRUCT_CODES[type_name]}"
        return struct.unpack(layout, self._read_bytes(struct.calcsize(layout)))

    def read_columns(self, type_names: Sequence[bytes], row_count: int) -> list[FloatArray]:
        dtype = np.dtype([("", self._byte_order + _STRUCT_CODES[name]) for name in type_names])
        rows = np.frombuffer(self._read_bytes(row_count * dtype.itemsize), dtype)
        return [rows[name] for name in dtype.names or ()]

    def _read_bytes(self, size: int) -> bytes:
        content = self._file.read(size)
        if len(content) < size:
            raise UnreadableError(_TRUNCATED_MESSAGE)
        return content
