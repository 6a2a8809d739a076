"""Find the axes along which a part has a constant cross-section."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray, IntArray
from partsight.geometry.cross_sections import Loop, cut_mesh, fit_rounded_rectangle
from partsight.geometry.mesh import TriangleMesh

_MAX_WALL_SINE = 0.03  # of a wall's slope; the triangles of a coarse cylinder can be skewed
_MAX_MEAN_WALL_SINE = 0.007  # a taper pin has 0.01
_MAX_ALIGNMENT_ERROR = 0.004  # radians
_MIN_END_FACE_COSINE = 0.9999
_MAX_CHAMFER_FRACTION = 0.25  # of the smallest extent
_MAX_STRAY_AREA_FRACTION = 1e-5  # sliver triangles, whose normals are noise
_LENGTH_TOLERANCE = 2e-3  # of the smallest extent
_MIN_END_AREA_FRACTION = 0.2  # of the cross-section; the rest may be chamfers
_EXTENT_TOLERANCE = 0.005
_SAMPLE_SIZE = 200
# The cut is near one end, where the outline of a skewed tessellation is still on the true curve.
_CUT_FRACTION = 0.03


class Extrusion(NamedTuple):
    length: float
    loops: list[Loop]  # the cross-section, by descending area
    is_chamfered: bool  # whether an end has a chamfer or a fillet

    @property
    def outline(self) -> Loop:
        return self.loops[0]


def find_extrusions(mesh: TriangleMesh, bounds: FloatArray) -> list[Extrusion]:
    """Return an extrusion for each coordinate axis that has one, longest first. A box has three.

    `mesh` is aligned, and `bounds` holds its (2, 3) minimum and maximum coordinates.
    """
    face_count = len(mesh.faces)
    sample_indices = np.arange(0, face_count, face_count // _SAMPLE_SIZE + 1)
    # A sample of the faces rules out most parts at a fraction of the cost.
    if not _list_prismatic_axes(mesh, bounds, sample_indices):
        return []
    axes = _list_prismatic_axes(mesh, bounds, np.arange(face_count))
    if not axes:
        return []
    mesh = _refine_alignment(mesh)
    bounds = compute_bounds(mesh)
    results = (_measure_extrusion(mesh, bounds, axis) for axis in axes)
    return sorted((result for result in results if result), key=lambda result: -result.length)


def compute_bounds(mesh: TriangleMesh) -> FloatArray:
    """Return the (2, 3) minimum and maximum coordinates."""
    coordinates = np.ascontiguousarray(mesh.vertices.T)  # reductions are faster along rows
    return np.array([coordinates.min(axis=1), coordinates.max(axis=1)])


def measure_box(extrusions: Sequence[Extrusion]) -> list[float] | None:
    """Return the three sides, longest first, if the part is a cuboid. Its edges may be broken."""
    if not extrusions or len(extrusions[0].loops) != 1:
        return None
    length, (outline,), _ = extrusions[0]
    sides = sorted([length, *outline.extents.tolist()], reverse=True)
    radius = fit_rounded_rectangle(outline)
    return sides if radius is not None and radius <= _MAX_CHAMFER_FRACTION * sides[-1] else None


def _compute_depths(mesh: TriangleMesh, bounds: FloatArray, face_indices: IntArray) -> FloatArray:
    """Return how far each face reaches from the nearer end along each axis, as (n_faces, 3)."""
    corners = mesh.vertices.take(mesh.faces.take(face_indices, axis=0).T, axis=0)
    return np.asarray(np.minimum(corners.max(axis=0) - bounds[0], bounds[1] - corners.min(axis=0)))


def _list_prismatic_axes(
    mesh: TriangleMesh, bounds: FloatArray, face_indices: IntArray
) -> list[int]:
    """Return the axes for which each of the faces is parallel to the axis, or lies at an end."""
    max_depth = _MAX_CHAMFER_FRACTION * (bounds[1] - bounds[0]).min()
    is_stray = (_compute_depths(mesh, bounds, face_indices) >= max_depth) & (
        abs(mesh.normals.take(face_indices, axis=0)) > _MAX_WALL_SINE
    )
    stray_fractions = mesh.areas.take(face_indices) @ is_stray / mesh.areas.sum()
    return [axis for axis in range(3) if stray_fractions[axis] <= _MAX_STRAY_AREA_FRACTION]


def _refine_alignment(mesh: TriangleMesh) -> TriangleMesh:
    """Return the mesh rotated so that faces nearly parallel to an axis are so, by least squares.

    A tilt of 0.0001 radians, which rounding noise can cause, widens a slender bar by 1%.
    """
    face_indices, axes = (abs(mesh.normals) < _MAX_ALIGNMENT_ERROR).nonzero()
    jacobian = np.cross(mesh.normals[face_indices], np.eye(3)[axes])
    weighted_jacobian = jacobian.T * mesh.areas[face_indices]
    residuals = mesh.normals[face_indices, axes]
    rotation_vector = np.linalg.lstsq(
        weighted_jacobian @ jacobian, -weighted_jacobian @ residuals, rcond=1e-6
    )[0]
    return TriangleMesh(mesh.vertices + np.cross(rotation_vector, mesh.vertices), mesh.faces)


def _measure_extrusion(mesh: TriangleMesh, bounds: FloatArray, axis: int) -> Extrusion | None:
    """Return the extrusion along `axis`, or None if the part is stepped, tapered or domed."""
    extents = bounds[1] - bounds[0]
    cosines = abs(mesh.normals[:, axis])
    (end_faces,) = (cosines > _MAX_WALL_SINE).nonzero()
    depths = _compute_depths(mesh, bounds, end_faces)[:, axis]
    areas = mesh.areas[end_faces]
    max_stray_area = _MAX_STRAY_AREA_FRACTION * mesh.areas.sum()
    is_flush = depths < _LENGTH_TOLERANCE * extents.min()
    is_step = (cosines[end_faces] > _MIN_END_FACE_COSINE) & ~is_flush
    wall_areas = mesh.areas * (cosines <= _MAX_WALL_SINE)
    has_sloped_walls = wall_areas @ cosines > _MAX_MEAN_WALL_SINE * wall_areas.sum()
    if has_sloped_walls or areas @ is_step > max_stray_area:
        return None

    length = float(extents[axis])
    chamfer_depth = depths.max(where=depths < _MAX_CHAMFER_FRACTION * extents.min(), initial=0)
    cut_depth = chamfer_depth + _CUT_FRACTION * (length - 2 * chamfer_depth)
    loops = cut_mesh(mesh, axis, bounds[0, axis] + cut_depth)
    if not loops:
        return None
    section_area = abs(sum(loop.signed_area for loop in loops))
    section_extents = extents[[(axis + 1) % 3, (axis + 2) % 3]]
    has_flat_ends = areas @ is_flush > 2 * _MIN_END_AREA_FRACTION * section_area
    if not has_flat_ends or (loops[0].extents < (1 - _EXTENT_TOLERANCE) * section_extents).any():
        return None
    return Extrusion(length, loops, bool(areas @ ~is_flush > max_stray_area))
