"""Validate and clean the triangles or points from a parser, and build a `Part` from them."""

import numpy as np

from partsight.core.arrays import FloatArray, IntArray
from partsight.core.errors import UnreadableError
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.overlaps import compute_mesh_overlap
from partsight.geometry.part import Part
from partsight.geometry.repeated_faces import remove_repeated_faces
from partsight.geometry.shells import flip_faces, measure_shells, repair_winding
from partsight.readers.limits import MAX_POINTS, MAX_TRIANGLES, check_limit

_GRID_BITS = 21  # per axis, so that three quantized coordinates fit in one int64
_MIN_RELATIVE_AREA = 1e-12  # as a fraction of the squared bounding box diagonal
_MIN_POINTS = 4

UNKNOWN_OVERLAP_WARNING = "no volume: its bodies may overlap, and their union was not computed"


def build_part_from_triangles(vertices: FloatArray, faces: IntArray) -> Part:
    """Return the part that `clean_triangles` gives, with the volume of the union of its bodies."""
    mesh, warnings = clean_triangles(vertices, faces)
    shells = measure_shells(mesh)
    if shells.volume is None:
        return Part(mesh, shells.body_count, None, warnings)
    overlap = compute_mesh_overlap(mesh, shells)
    if overlap is None:
        return Part(mesh, shells.body_count, None, (*warnings, UNKNOWN_OVERLAP_WARNING))
    return Part(mesh, shells.body_count, shells.volume - overlap, warnings)


def clean_triangles(vertices: FloatArray, faces: IntArray) -> tuple[TriangleMesh, tuple[str, ...]]:
    """Return a mesh with merged vertices, no repeated faces and consistent winding, and warnings.

    `vertices` is (V, 3) and `faces` is (F, 3). Triangles with non-finite coordinates are dropped
    with a warning, up to 1% of the triangles or a single one; more raise `UnreadableError`.
    """
    if not len(faces):
        raise UnreadableError("no surfaces: the file contains no triangles")
    check_limit(len(faces), MAX_TRIANGLES, "triangles")
    check_vertex_indices(faces, len(vertices))

    warnings = []
    is_finite = np.isfinite(vertices.sum(axis=1)[faces].sum(axis=1))
    if not is_finite.all():
        dropped_count = np.sum(~is_finite)
        if dropped_count > max(1, len(faces) / 100) or not is_finite.any():
            raise UnreadableError(f"damaged: {dropped_count} triangles have NaN coordinates")
        warnings.append(f"dropped {dropped_count} of {len(faces)} triangles with NaN coordinates")

    mesh = _merge_vertices(np.asarray(vertices, np.float64), faces[is_finite])
    squared_diagonal = np.sum(np.ptp(mesh.vertices, axis=0) ** 2)
    if mesh.areas.sum() <= _MIN_RELATIVE_AREA * squared_diagonal:
        raise UnreadableError("no surfaces: every triangle has zero area")
    return repair_winding(remove_repeated_faces(mesh)), tuple(warnings)


def build_outward_mesh(vertices: FloatArray, faces: IntArray) -> TriangleMesh | None:
    """Return the cleaned mesh with its normals pointing out of the material, or None if open."""
    mesh, _ = clean_triangles(vertices, faces)
    shells = measure_shells(mesh)
    return None if shells.volume is None else flip_faces(mesh, shells.is_face_inverted)


def build_part_from_points(points: FloatArray) -> Part:
    """Return a point cloud part from the finite rows of the (N, 3) `points`, in the same unit."""
    check_limit(len(points), MAX_POINTS, "points")
    # Depth cameras write NaN for pixels without a measurement.
    is_finite = np.isfinite(points.sum(axis=1))
    points = np.asarray(points[is_finite], np.float64)
    if len(points) < _MIN_POINTS or not np.ptp(points, axis=0).any():
        raise UnreadableError("no surfaces, and too few distinct points for a cloud")
    return Part(TriangleMesh(points, np.empty((0, 3), np.int32)))


def check_vertex_indices(faces: IntArray, vertex_count: int) -> None:
    """Raise `UnreadableError` if an index in `faces` is outside [0, vertex_count)."""
    if faces.size and (faces.min() < 0 or faces.max() >= vertex_count):
        raise UnreadableError("damaged: a face refers to a vertex that is not in the file")


def check_point_count(declared_count: int, actual_count: int) -> None:
    """Raise `UnreadableError` if a file has fewer points than it declares."""
    if actual_count < declared_count:
        raise UnreadableError(
            f"truncated: {declared_count} points declared, {actual_count} present"
        )


def check_last_line(content: bytes, part: Part, vertex_count: int = 0) -> None:
    """Reject a text file that may be truncated inside its last number.

    The element counts in a header cannot detect this. `part` is the result of parsing `content`,
    and `vertex_count` is the count that its header declares.
    """
    if content[-1:].isspace():
        return
    # A truncated vertex index leaves boundary edges, and would be in range with one more digit.
    last_token = content[-32:].split()[-1]
    has_boundary = (part.mesh.edges[:, 3] < 0).any()
    may_be_truncated_index = (
        has_boundary and last_token.isdigit() and 10 * int(last_token) < vertex_count
    )
    if part.is_cloud or may_be_truncated_index:
        raise UnreadableError("probably truncated: it ends in a number, without a line break")


def _merge_vertices(vertices: FloatArray, faces: IntArray) -> TriangleMesh:
    """Return the mesh with coincident vertices merged and degenerate triangles removed.

    Vertices coincide if they round to the same cell of a uniform grid over the bounding box.
    """
    vertices, faces = _remove_unreferenced_vertices(vertices, faces)
    offsets = vertices - vertices.min(axis=0)
    cells_per_unit = (2**_GRID_BITS - 1) / (offsets.max() or 1)
    cells = np.rint(offsets * cells_per_unit).astype(np.int64)
    cell_keys = (cells[:, 0] << 2 * _GRID_BITS) | (cells[:, 1] << _GRID_BITS) | cells[:, 2]
    _, first_indices, merged_indices = np.unique(cell_keys, return_index=True, return_inverse=True)
    faces = merged_indices[faces]
    has_distinct_vertices = (faces != faces[:, [1, 2, 0]]).all(axis=1)
    if not has_distinct_vertices.any():
        raise UnreadableError("no surfaces: every triangle has zero area")
    vertices, faces = _remove_unreferenced_vertices(
        vertices[first_indices], faces[has_distinct_vertices]
    )
    return TriangleMesh(vertices, faces)


def _remove_unreferenced_vertices(
    vertices: FloatArray, faces: IntArray
) -> tuple[FloatArray, IntArray]:
    """Return the vertices that `faces` refers to, and the reindexed (F, 3) int32 faces."""
    is_referenced = np.bincount(faces.ravel(), minlength=len(vertices)) > 0
    new_indices = np.cumsum(is_referenced) - 1
    return vertices[is_referenced], np.ascontiguousarray(new_indices[faces], np.int32)
