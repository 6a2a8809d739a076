"""PLY meshes and point clouds, parsed by trimesh, or by miniply if a face is not a triangle."""

import io
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyvista_miniply
from trimesh.exchange.ply import load_ply

from partsight.core.arrays import FloatArray, IntArray
from partsight.core.errors import UnreadableError
from partsight.geometry.part import Part
from partsight.readers.cleaning import (
    build_part_from_points,
    build_part_from_triangles,
    check_last_line,
)
from partsight.readers.limits import MAX_POINTS, MAX_TRIANGLES, check_limit
from partsight.readers.parsing import convert_to_utf8, is_imprecise, reject_parse_errors
from partsight.readers.ply_rows import is_ascii_ply, parse_ply_rows
from partsight.readers.polygons import triangulate_polygons

# Groups: the element's name and its row count.
_ELEMENT_PATTERN = re.compile(rb"(?m)^element +(\S+) +(\d+)")
_DOUBLE_PATTERN = re.compile(rb"property +(?:double|float64) +[xyz]\b")


def read_ply(path: Path) -> Part:
    """Return the mesh in a PLY file, or a point cloud if it has no faces. PLY declares no unit."""
    content = convert_to_utf8(path.read_bytes())
    header, terminator, body = content.partition(b"end_header")
    if not terminator:
        raise UnreadableError("truncated, or not PLY: the header has no 'end_header'")
    element_counts = {name: int(count) for name, count in _ELEMENT_PATTERN.findall(header)}
    vertex_count = element_counts.get(b"vertex", 0)
    face_count = element_counts.get(b"face", 0)
    check_limit(vertex_count, MAX_POINTS, "points")
    check_limit(face_count, MAX_TRIANGLES, "triangles")
    if element_counts.get(b"tristrips"):
        raise UnreadableError("unsupported: its surface is stored as triangle strips")
    is_ascii = is_ascii_ply(content)
    if is_ascii:
        _check_ascii_length(body, sum(element_counts.values()))

    with reject_parse_errors("PLY"):
        vertices, faces = _parse_triangles(content, face_count) or _parse_polygons(content)
        if (is_ascii or _DOUBLE_PATTERN.search(header)) and is_imprecise(vertices):
            vertices, polygons = parse_ply_rows(content)
            faces = triangulate_polygons(vertices, polygons)
    if len(faces) < face_count:
        raise UnreadableError(f"truncated: {face_count} faces declared, {len(faces)} present")

    if face_count:
        part = build_part_from_triangles(vertices, faces)
    else:
        part = build_part_from_points(vertices)
    if is_ascii:
        check_last_line(content, part, vertex_count)
    return part


def _parse_triangles(content: bytes, face_count: int) -> tuple[FloatArray, IntArray] | None:
    """Return (V, 3) vertices and (face_count, 3) faces, or None unless all faces are triangles.

    trimesh preserves double precision, but mishandles faces with more than three vertices.
    """
    try:
        parsed = load_ply(io.BytesIO(content), skip_materials=True, fix_texture=False)
    except ValueError:
        return None
    faces = np.asarray(parsed.get("faces", np.empty((0, 3))), np.int64)
    if faces.shape != (face_count, 3):
        return None
    vertices = parsed.get("vertices", np.empty((0, 3)))
    if vertices.dtype == object:  # trimesh's result for rows of unequal length
        raise UnreadableError("damaged or truncated: a vertex row lacks some of its values")
    return vertices, faces


def _parse_polygons(content: bytes) -> tuple[FloatArray, IntArray]:
    """Return (V, 3) float32 vertices and (F, 3) faces, triangulated by miniply."""
    if not is_ascii_ply(content):
        # At the end of a truncated file, miniply drops faces or builds them from invalid bytes.
        parse_ply_rows(content)
    with TemporaryDirectory() as temporary_directory:  # miniply accepts only a path
        copy_path = Path(temporary_directory) / "part.ply"
        copy_path.write_bytes(content)
        try:
            vertices, faces, *_ = pyvista_miniply.read(copy_path)
        except AttributeError:  # miniply raises this for an element that it could not load
            raise UnreadableError("damaged: its vertices or faces could not be read") from None
    return vertices, np.empty((0, 3), int) if faces is None else faces


def _check_ascii_length(body: bytes, declared_count: int) -> None:
    row_count = len(body.strip().splitlines())
    if row_count < declared_count:
        raise UnreadableError(f"truncated: {declared_count} rows declared, {row_count} present")
