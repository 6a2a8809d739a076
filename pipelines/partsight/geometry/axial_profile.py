"""A mesh in cylindrical coordinates: its sections by half-planes around an axis.

Every query intersects the sections' segments, so no result depends on where the vertices are.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.geometry.axial_profile_fits import compute_median
from partsight.geometry.mesh import TriangleMesh

_RADIUS, _HEIGHT = 0, 1
_ANGLE_OFFSET = 0.318  # in meridians; keeps the half-planes off the vertices of an aligned mesh
_CORE_RADIUS = 0.02  # relative to the largest radius
_MAX_ASPECT_RATIO = 1.18  # across the axis; a hexagon has 1.155
_MAX_ECCENTRICITY = 0.07  # of the centroid, relative to the width; a spring pin has 0.05


class Bounds(NamedTuple):
    """The first and last surface along each ray: (n_levels, n_meridians), NaN for a miss."""

    lower: FloatArray
    upper: FloatArray


@dataclass(frozen=True, eq=False)
class AxialProfile:
    """Segments in (radius, height), which run upwards where they face away from the axis."""

    starts: FloatArray  # (2, n_segments)
    ends: FloatArray  # (2, n_segments)
    meridians: IntArray  # (n_segments,) indices into `angles`
    angles: FloatArray  # (n_meridians,) radians, evenly spaced
    length: float  # heights run from 0 to this

    @cached_property
    def max_radius(self) -> float:
        return float(max(self.starts[_RADIUS].max(), self.ends[_RADIUS].max()))

    def flip(self) -> AxialProfile:
        """Return the profile with its heights measured from the other end."""
        starts, ends = (
            np.array([points[_RADIUS], self.length - points[_HEIGHT]])
            for points in (self.ends, self.starts)
        )
        return AxialProfile(starts, ends, self.meridians, self.angles, self.length)

    def compute_radii(self, heights: FloatArray) -> Bounds:
        """Return the inner and outer radii at ascending `heights`. A solid's inner one is 0."""
        segments, cells, radii = self._intersect(heights, _HEIGHT)
        is_outward = self._is_outward[segments]
        shape = (len(heights), len(self.angles))
        bounds = _compute_bounds(cells, radii, shape)
        first_exits = _reduce_cells(np.fmin, cells[is_outward], radii[is_outward], shape)
        bounds.lower[first_exits == bounds.lower] = 0
        return bounds

    def compute_heights(self, radii: FloatArray) -> Bounds:
        """Return the heights of the bottom and top surfaces at ascending `radii`."""
        _, cells, heights = self._intersect(radii, _RADIUS)
        return _compute_bounds(cells, heights, (len(radii), len(self.angles)))

    def compute_envelope(self, bottom: float = -np.inf, top: float = np.inf) -> Bounds:
        """Return the (n_meridians,) smallest and largest radii between two heights."""
        _, cells, edge_radii = self._intersect(np.array([bottom, top]), _HEIGHT)
        is_inside = (bottom <= self.starts[_HEIGHT]) & (self.starts[_HEIGHT] <= top)
        meridians = np.concatenate([self.meridians[is_inside], cells % len(self.angles)])
        radii = np.concatenate([self.starts[_RADIUS][is_inside], edge_radii])
        return _compute_bounds(meridians, radii, self.angles.shape)

    @cached_property
    def core_heights(self) -> tuple[float, float] | None:
        """The heights between which the axis is in the part, or None for a through bore."""
        bottoms, tops = self.compute_heights(np.array([_CORE_RADIUS * self.max_radius]))
        bottom, top = compute_median(bottoms), compute_median(tops)
        return None if np.isnan(bottom) else (bottom, top)

    def find_crossings(self, radius: float, meridian: int) -> tuple[FloatArray, BoolArray]:
        """Return the ascending heights at which one section crosses `radius`, and which face up."""
        segments, cells, heights = self._intersect(np.array([radius]), _RADIUS)
        segments, heights = segments[cells == meridian], heights[cells == meridian]
        order = heights.argsort()
        return heights[order], self.ends[_RADIUS, segments[order]] < radius

    @cached_property
    def _is_outward(self) -> BoolArray:
        return np.asarray(self.ends[_HEIGHT] > self.starts[_HEIGHT])

    @cached_property
    def _segment_bounds(self) -> tuple[FloatArray, FloatArray]:
        return np.minimum(self.starts, self.ends), np.maximum(self.starts, self.ends)

    def _intersect(self, levels: FloatArray, axis: int) -> tuple[IntArray, IntArray, FloatArray]:
        """Return each crossing's segment, flat (level, meridian) index and other coordinate."""
        minima, maxima = self._segment_bounds
        first_levels = levels.searchsorted(minima[axis])
        segments, indices = _expand_ranges(
            first_levels, levels.searchsorted(maxima[axis]) - first_levels
        )
        starts, ends = self.starts.take(segments, axis=1), self.ends.take(segments, axis=1)
        fractions = (levels[indices] - starts[axis]) / (ends[axis] - starts[axis])
        values = starts[1 - axis] + fractions * (ends[1 - axis] - starts[1 - axis])
        return segments, indices * len(self.angles) + self.meridians[segments], values


def find_symmetry_axis(mesh: TriangleMesh, bounds: FloatArray) -> int | None:
    """Return the coordinate axis about which an aligned mesh may be round or a regular prism.

    `bounds` are its (2, 3) minimum and maximum coordinates.
    """
    extents = (bounds[1] - bounds[0]).tolist()
    if min(extents) <= 0:
        return None
    centre = bounds.mean(axis=0)
    axes = []
    for axis in range(3):
        u, v = (axis + 1) % 3, (axis + 2) % 3
        if 1 / _MAX_ASPECT_RATIO < extents[u] / extents[v] < _MAX_ASPECT_RATIO:
            offset = mesh.centroid - centre
            if np.hypot(offset[u], offset[v]) < _MAX_ECCENTRICITY * extents[u]:
                axes.append(axis)
    if len(axes) < 2:
        return next(iter(axes), None)
    # The normals of a surface of revolution have no moment about its axis.
    moments = np.cross(mesh.vertices[mesh.faces[:, 0]] - centre, mesh.normals)
    return min(axes, key=lambda axis: mesh.areas @ moments[:, axis] ** 2)


def cut_meridians(
    mesh: TriangleMesh, axis: int, centre: FloatArray, meridian_count: int
) -> AxialProfile:
    """Return the profile about the line that is parallel to coordinate `axis`.

    `centre` is the line's (2,) position on the axes `(axis + 1) % 3` and `(axis + 2) % 3`. A prime
    `meridian_count` samples a faceted circle at every phase.
    """
    x = mesh.vertices[:, (axis + 1) % 3] - centre[0]
    y = mesh.vertices[:, (axis + 2) % 3] - centre[1]
    z = mesh.vertices[:, axis] - mesh.vertices[:, axis].min()
    angles = (np.arange(meridian_count) + _ANGLE_OFFSET) * (2 * np.pi / meridian_count)
    faces, meridians = _pair_faces_with_meridians(mesh.faces, np.arctan2(y, x), meridian_count)

    corners = mesh.faces.T.take(faces, axis=1)  # (3, n_pairs)
    cosines, sines = np.cos(angles)[meridians], np.sin(angles)[meridians]
    corner_x, corner_y = x[corners], y[corners]
    distances = corner_y * cosines - corner_x * sines
    is_ahead = distances > 0
    is_next_ahead = is_ahead[[1, 2, 0]]
    is_entry, is_exit = ~is_ahead & is_next_ahead, is_ahead & ~is_next_ahead
    (pairs,) = (is_entry[0] | is_entry[1] | is_entry[2]).nonzero()
    points = np.array([corner_x * cosines + corner_y * sines, z[corners]])
    starts = _interpolate_edges(points, distances, is_entry, pairs)
    ends = _interpolate_edges(points, distances, is_exit, pairs)

    # The cuts are by whole planes: drop what lies beyond the axis.
    is_kept = (starts[_RADIUS] > 0) | (ends[_RADIUS] > 0)
    starts, ends = starts.compress(is_kept, axis=1), ends.compress(is_kept, axis=1)
    return AxialProfile(starts, ends, meridians[pairs[is_kept]], angles, float(z.max()))


def _pair_faces_with_meridians(
    faces: IntArray, vertex_angles: FloatArray, meridian_count: int
) -> tuple[IntArray, IntArray]:
    """Return (n_pairs,) face and meridian indices that include every pair that intersects."""
    positions = (vertex_angles * (meridian_count / (2 * np.pi)) - _ANGLE_OFFSET)[faces.T]
    positions -= meridian_count * np.rint((positions - positions[0]) / meridian_count)
    minima, maxima = positions.min(axis=0), positions.max(axis=0)
    first_meridians = np.ceil(minima).astype(np.intp)
    counts = np.ceil(maxima).astype(np.intp) - first_meridians
    counts[maxima - minima > 0.49 * meridian_count] = meridian_count  # the axis may pierce these
    face_indices, meridians = _expand_ranges(first_meridians, counts)
    return face_indices, meridians % meridian_count


def _interpolate_edges(
    points: FloatArray, distances: FloatArray, is_edge: BoolArray, pairs: IntArray
) -> FloatArray:
    """Return the (2, len(pairs)) points of zero distance on the marked edge of each triangle.

    `points` is (2, 3, n_pairs). `distances` and `is_edge` are (3, n_pairs).
    """
    pair_count = distances.shape[1]
    edges = (is_edge[1] + 2 * is_edge[2])[pairs]
    first, second = edges * pair_count + pairs, (edges + 1) % 3 * pair_count + pairs
    first_distances = distances.take(first)
    fractions = first_distances / (first_distances - distances.take(second))
    points = points.reshape(2, -1)
    starts = points.take(first, axis=1)
    return np.asarray(starts + fractions * (points.take(second, axis=1) - starts))


def _expand_ranges(starts: IntArray, counts: IntArray) -> tuple[IntArray, IntArray]:
    """Return the index of the range, and the value, of every element of the integer ranges."""
    range_indices = np.repeat(np.arange(len(counts)), counts)
    offsets = starts + counts - counts.cumsum()
    return range_indices, np.arange(len(range_indices)) + offsets[range_indices]


def _compute_bounds(cells: IntArray, values: FloatArray, shape: tuple[int, ...]) -> Bounds:
    minima = _reduce_cells(np.fmin, cells, values, shape)
    return Bounds(minima, _reduce_cells(np.fmax, cells, values, shape))


def _reduce_cells(
    ufunc: np.ufunc, cells: IntArray, values: FloatArray, shape: tuple[int, ...]
) -> FloatArray:
    result = np.full(shape, np.nan)
    ufunc.at(result.ravel(), cells, values)
    return result
