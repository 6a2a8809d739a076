"""OBJ and OFF, whose faces are polygons.

trimesh parses only the vertices. The faces are parsed here because trimesh uses fan triangulation,
which is wrong for concave polygons, and resolves negative OBJ indices from the end of the file
instead of from the current line.
"""

import io
import re
from pathlib import Path

import mapbox_earcut
import numpy as np
from trimesh.exchange.obj import load_obj
from trimesh.exchange.off import load_off

from partsight.core.arrays import FloatArray, IntArray
from partsight.core.errors import UnreadableError
from partsight.geometry.part import Part
from partsight.readers.cleaning import (
    build_part_from_triangles,
    check_last_line,
    check_vertex_indices,
)
from partsight.readers.limits import MAX_TRIANGLES, check_limit
from partsight.readers.parsing import convert_to_utf8, decode_text, reject_parse_errors

# The prefixes declare texture coordinates, colours and normals. Some files, such as ModelNet's,
# have the element counts on the same line; the group captures those.
_OFF_HEADER_PATTERN = re.compile(r"(?:ST)?C?N?OFF *([\d ]*)")
# A backslash before a new statement is the end of a name or a Windows path, not a continuation.
_CONTINUATION_PATTERN = re.compile(r"\\[ \t]*\n(?![ \t]*[a-z]+\s)")


def read_obj(path: Path) -> Part:
    """Return all objects in an OBJ file as one part. The format declares no unit."""
    with reject_parse_errors("OBJ"):
        vertices, polygons = _parse_obj(path.read_bytes())
    return build_part_from_triangles(vertices, triangulate_polygons(vertices, polygons))


def read_off(path: Path) -> Part:
    """Return the part in an OFF file. The format declares no unit."""
    content = convert_to_utf8(path.read_bytes())
    with reject_parse_errors("OFF"):
        vertices, polygons = _parse_off(content)
    part = build_part_from_triangles(vertices, triangulate_polygons(vertices, polygons))
    check_last_line(content, part, len(vertices))
    return part


def _parse_obj(content: bytes) -> tuple[FloatArray, list[list[int]]]:
    """Return (V, 3) vertices, and the 0-based vertex indices of each polygon."""
    vertex_lines: list[str] = []
    polygons = []
    for keyword, *fields in _split_token_rows(content):
        if keyword == "v":
            vertex_lines.append("v {} {} {}".format(*fields).replace(",", "."))
        elif keyword == "f":
            # A field is "vertex/texture/normal". Indices are 1-based, or relative if negative.
            indices = (int(field.partition("/")[0]) for field in fields)
            vertex_count = len(vertex_lines)
            polygons.append([index + vertex_count if index < 0 else index - 1 for index in indices])
        elif keyword == "surf":
            raise UnreadableError("unsupported: it contains free-form surfaces")
    if not polygons:
        raise UnreadableError("no surfaces: the file contains no faces")
    parsed = load_obj(io.StringIO("\n".join(vertex_lines)))
    return parsed.get("vertices", np.empty((0, 3))), polygons


def _parse_off(content: bytes) -> tuple[FloatArray, list[list[int]]]:
    """Return (V, 3) vertices, and the vertex indices of each polygon."""
    first_row, *rows = _split_token_rows(content)
    header = _OFF_HEADER_PATTERN.fullmatch(" ".join(first_row))
    if not header:
        raise UnreadableError("not an OFF file: it does not begin with 'OFF'")
    element_counts = header[1].split() or rows.pop(0)
    vertex_count, face_count = map(int, element_counts[:2])
    check_limit(face_count, MAX_TRIANGLES, "triangles")

    # A face row has its vertex count, that many indices, and optionally a colour.
    face_rows = rows[vertex_count:][:face_count]
    complete_rows = [row for row in face_rows if len(row) > int(row[0])]
    if len(complete_rows) < face_count:
        raise UnreadableError(
            f"truncated: {face_count} faces declared, {len(complete_rows)} present"
        )

    vertex_lines = (" ".join(row) for row in rows[:vertex_count])
    text_without_faces = "\n".join(["OFF", f"{vertex_count} 0", *vertex_lines])
    vertices = load_off(io.StringIO(text_without_faces))["vertices"]
    return vertices, [list(map(int, row[1 : int(row[0]) + 1])) for row in complete_rows]


def _split_token_rows(content: bytes) -> list[list[str]]:
    """Return the tokens of each non-empty line, with comments removed and continuations joined."""
    text = re.sub("#.*", "", decode_text(content))
    lines = _CONTINUATION_PATTERN.sub(" ", text).split("\n")
    return [tokens for tokens in map(str.split, lines) if tokens]


def triangulate_polygons(vertices: FloatArray, polygons: list[list[int]]) -> IntArray:
    """Return (F, 3) triangles: a fan for each polygon where that is valid, else ear clipping."""
    polygons_by_size: dict[int, list[list[int]]] = {}
    for polygon in polygons:
        polygons_by_size.setdefault(len(polygon), []).append(polygon)
    if min(polygons_by_size, default=3) < 3:
        raise UnreadableError("damaged or truncated: a face has fewer than three vertices")

    triangle_blocks = [np.empty((0, 3), int)]
    for size, same_size_polygons in polygons_by_size.items():
        faces = np.array(same_size_polygons)  # (P, size)
        check_vertex_indices(faces, len(vertices))
        fans = faces[:, [[0, corner, corner + 1] for corner in range(1, size - 1)]]
        corners = vertices[fans]  # (P, size - 2, 3 corners, 3 coordinates)
        triangle_normals = np.cross(
            corners[:, :, 1] - corners[:, :, 0], corners[:, :, 2] - corners[:, :, 0]
        )
        polygon_normals = triangle_normals.sum(axis=1)
        # A fan that extends outside its polygon has a triangle with a reversed normal.
        is_invalid_fan = np.any(np.vecdot(triangle_normals, polygon_normals[:, None]) < 0, axis=1)
        triangle_blocks.append(fans[~is_invalid_fan].reshape(-1, 3))
        for face, normal in zip(
            faces[is_invalid_fan], polygon_normals[is_invalid_fan], strict=True
        ):
            triangle_blocks.append(_clip_ears(vertices, face, normal))
    return np.concatenate(triangle_blocks)


def _clip_ears(vertices: FloatArray, polygon: IntArray, normal: FloatArray) -> IntArray:
    """Return (F, 3) triangles for one concave polygon, as indices into `vertices`."""
    dominant_axis = np.argmax(abs(normal))
    projected = np.ascontiguousarray(np.delete(vertices[polygon], dominant_axis, axis=1), float)
    ring_ends = np.array([len(polygon)], np.uint32)
    triangles = mapbox_earcut.triangulate_float64(projected, ring_ends).reshape(-1, 3)
    # Sorting the corners into the polygon's order gives each triangle the polygon's winding.
    return np.asarray(polygon[np.sort(triangles, axis=1)])
