"""Point clouds in delimited text: XYZ, PTS and ASC."""

import io
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.core.errors import UnreadableError
from partsight.geometry.part import Part
from partsight.readers.cleaning import build_part_from_points, check_point_count
from partsight.readers.parsing import decode_text, reject_parse_errors

_NUMBER_REGEX = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_THREE_NUMBERS_REGEX = rf"{_NUMBER_REGEX}(?:[ \t,;]+{_NUMBER_REGEX}){{2}}"
_POINT_LINE_PATTERN = re.compile(rf"(?m)^[ \t]*{_THREE_NUMBERS_REGEX}")
# A point's name, such as P12, before its coordinates.
_POINT_NAME_PATTERN = re.compile(rf"(?m)^[ \t]*[^\W\d][\w.-]*(?=[ \t,;]+{_THREE_NUMBERS_REGEX})")
_COUNT_LINE_PATTERN = re.compile(r"\n[ \t]*(\d+)[ \t]*(?=\n)")
# A column name such as X, x_mm, X [m], //X, Points:X or pos_x. The group captures the axis.
_AXIS_NAME_PATTERN = re.compile(r"\W*(?:(?:pos|position|points?|coord)[\W_]?)?([xyz])(?![a-z]).*")
_SAMPLE_LENGTH = 4096  # characters from which the delimiters are inferred
_MIN_ROWS_FOR_INDEX = 20  # with fewer, a coordinate may be ordered or distinct by chance


def read_xyz(path: Path) -> Part:
    """Return the point cloud in a delimited text file, which declares no unit.

    An optional header gives the column names or the point count.
    """
    header, body = _split_header(decode_text(path.read_bytes()).replace('"', ""))
    declared_count = 0
    if header.strip().isdecimal():
        # In a PTS file, each of several scans starts with its point count.
        declared_count = sum(map(int, [header, *_COUNT_LINE_PATTERN.findall(body)]))
        body = _COUNT_LINE_PATTERN.sub("", body)
    body = _normalize_delimiters(body)
    with reject_parse_errors("XYZ"):
        columns = _find_coordinate_columns(header, body)
        points = _load_columns(body, columns)
    check_point_count(declared_count, len(points))
    return build_part_from_points(points)


def _split_header(text: str) -> tuple[str, str]:
    """Return the text before the first point, and the rest. A point's name becomes a number."""
    if text.lstrip()[:5].lower() == "ncols":
        raise UnreadableError("unsupported: it is an Esri height grid; export it as XYZ points")
    if not _POINT_LINE_PATTERN.search(text):
        row_numbers = map(str, count())
        text = _POINT_NAME_PATTERN.sub(lambda _: next(row_numbers), text)
    first_point = _POINT_LINE_PATTERN.search(text)
    if first_point is None:
        raise UnreadableError("not an XYZ point cloud: no line starts with three numbers")
    return text[: first_point.start()].strip(" \n"), text[first_point.start() :]


def _normalize_delimiters(body: str) -> str:
    """Return `body` with whitespace between columns and points as decimal separators."""
    sample = body[:_SAMPLE_LENGTH]
    if ";" in sample or re.search(r"\d[ \t]+[-+\d]", sample):
        # The columns have another delimiter, so any comma is a decimal separator.
        return body.replace(",", ".").replace(";", " ")
    if "." not in sample and re.search(r",0\d", sample):
        raise UnreadableError("ambiguous: commas are both column delimiters and decimal separators")
    return body.replace(",", " ")


def _find_coordinate_columns(header: str, body: str) -> list[int]:
    """Return the indices of the x, y and z columns: by name, else the first after any index."""
    column_count = len(body[:_SAMPLE_LENGTH].partition("\n")[0].partition("#")[0].split())
    axis_names = _parse_axis_names(header.rpartition("\n")[2])
    is_named = {"x", "y", "z"} <= set(axis_names)
    named_columns = [axis_names.index(axis) for axis in "xyz"] if is_named else [0, 1, 2]
    if is_named and len(axis_names) == column_count:
        return named_columns

    first_column = 0
    while first_column + 3 < column_count and _is_index_column(body, first_column):
        first_column += 1
    # R and pandas can write a header that has no entry for the index.
    if len(axis_names) != column_count - first_column:
        named_columns = [0, 1, 2]
    return [first_column + column for column in named_columns]


def _parse_axis_names(header_line: str) -> list[str]:
    """Return "x", "y", "z" or "" for each column of the header."""
    header_line = re.sub(r"^\s*(?:#|//)\s*| *[(\[].*?[)\]]", "", header_line.lower())
    header_line = header_line.rstrip(",; \t")
    has_delimiter = re.search(r"[,;\t]", header_line)
    names = re.split(r"[,;\t]", header_line) if has_delimiter else header_line.split()
    matches = map(_AXIS_NAME_PATTERN.fullmatch, names)
    return [match[1] if match else "" for match in matches]


def _is_index_column(body: str, column: int) -> bool:
    """Return whether a column numbers the points. It may have gaps, or be shuffled."""
    if float(body[:_SAMPLE_LENGTH].split()[column]) % 1:  # spares most files a second parse
        return False
    rows = _load_columns(body, range(column, column + 4))
    values = rows[:, 0]
    if np.any(values % 1):
        return False
    steps = np.diff(values)
    if len(values) < _MIN_ROWS_FOR_INDEX:
        return bool(np.all(steps == 1))
    if np.all(steps > 0):
        return True
    # Where the other columns are integers too, this may be a coordinate on a grid.
    has_fractional_coordinates = np.any(rows[:, 1:] % 1, axis=0).all()
    return bool(has_fractional_coordinates and len(np.unique(values)) == len(values))


def _load_columns(body: str, columns: Sequence[int]) -> FloatArray:
    """Return the (N, len(columns)) numbers in the whitespace-delimited `body`."""
    return np.loadtxt(io.StringIO(body), usecols=columns, comments="#", ndmin=2)
