"""Cut a mesh with an axis-aligned plane, and fit simple shapes to the outline."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.geometry.mesh import TriangleMesh

_MIN_CORNER_ANGLE = np.radians(0.3)
_MAX_DISCARDED_ANGLE = np.radians(60)
_MIN_SIDE_FRACTION = 1e-5  # of the perimeter
_MAX_GAP_FRACTION = 1e-3  # of a loop's extent: a crack in the mesh that is bridged
_MAX_CHORD_ANGLE = np.radians(42)  # an octagon is a polygon; nine sides can be a coarse circle
_MIN_FLAT_COSINE = np.cos(np.radians(1))
_MIN_FLAT_FRACTION = 0.6  # of a regular polygon's perimeter; the rest may be rounded corners
_ROUNDED_CORNER_TOLERANCE = 0.12  # of the radius; admits a chamfer and a coarse arc
_STRAIGHT_SIDE_TOLERANCE = 0.004  # of the shorter side


@dataclass(frozen=True, eq=False)
class Loop:
    """A closed polygon: counter-clockwise around material, and clockwise around a hole."""

    points: FloatArray  # (N, 2); the last one connects to the first

    @cached_property
    def signed_area(self) -> float:
        """The enclosed area, which is negative for a hole."""
        x, y = (self.points - self.points[0]).T
        return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2

    @property
    def area(self) -> float:
        return abs(self.signed_area)

    @property
    def is_hole(self) -> bool:
        return self.signed_area < 0

    @cached_property
    def bounds(self) -> FloatArray:
        """(2, 2) minimum and maximum coordinates."""
        return np.array([self.points.min(axis=0), self.points.max(axis=0)])

    @property
    def extents(self) -> FloatArray:
        """(2,) side lengths of the bounding box."""
        return np.asarray(self.bounds[1] - self.bounds[0])

    @cached_property
    def corners(self) -> FloatArray:
        """(n_corners, 2) `points`, without those that are repeated or lie on a straight side."""
        lengths = np.hypot(*_compute_sides(self.points).T)
        points = self.points[lengths > _MIN_SIDE_FRACTION * lengths.sum()]
        directions = _compute_sides(points) @ [1, 1j]
        previous_directions = np.concatenate([directions[-1:], directions[:-1]])
        bend_angles = abs(np.angle(directions * previous_directions.conj()))
        is_corner = bend_angles > _MIN_CORNER_ANGLE
        # A very finely meshed curve bends by less than the threshold at every point.
        is_fine_curve = bend_angles[~is_corner].sum() > _MAX_DISCARDED_ANGLE
        return np.asarray(points if is_fine_curve else points[is_corner])

    @cached_property
    def sides(self) -> FloatArray:
        """(n_corners, 2) vectors from each corner to the next."""
        return _compute_sides(self.corners)


class Circle(NamedTuple):
    centre: FloatArray  # (2,)
    radius: float


class RegularPolygon(NamedTuple):
    centre: FloatArray  # (2,)
    across_flats: float  # the diameter of the inscribed circle
    angle: float  # of one side's normal, in radians


def cut_mesh(mesh: TriangleMesh, axis: int, position: float) -> list[Loop]:
    """Return the closed loops in which the plane `coordinate[axis] == position` cuts the mesh.

    They are sorted by descending area. Their coordinates are those along the axes `(axis + 1) % 3`
    and `(axis + 2) % 3`. A vertex in the plane counts as below it. Open outlines are dropped.
    """
    heights = mesh.vertices[:, axis] - position
    is_above = heights > 0
    edges = mesh.edges[is_above[mesh.edges[:, 0]] != is_above[mesh.edges[:, 1]]]
    starts, ends, left_faces, right_faces = edges.T
    fractions = heights[starts] / (heights[starts] - heights[ends])
    plane_axes = [(axis + 1) % 3, (axis + 2) % 3]
    start_points = mesh.vertices[starts][:, plane_axes]
    points = start_points + fractions[:, None] * (mesh.vertices[ends][:, plane_axes] - start_points)

    # A counter-clockwise outline enters each face by the edge that the face traverses downwards.
    entered_faces = np.where(is_above[starts], left_faces, right_faces)
    exited_faces = np.where(is_above[starts], right_faces, left_faces)
    exit_edges = np.empty(len(mesh.faces) + 1, np.intp)
    exit_edges[exited_faces] = np.arange(len(edges))
    successors = exit_edges[entered_faces]
    _bridge_cracks(successors, points, entered_faces < 0, exited_faces < 0)

    loops = [Loop(points[cycle]) for cycle in _list_cycles(successors.tolist())]
    return sorted((loop for loop in loops if loop.area > 0), key=lambda loop: -loop.area)


def fit_circle(loop: Loop, tolerance: float = 0.02) -> Circle | None:
    """Return the circle of which `loop` is a tessellation, or None.

    A mesh's vertices lie on the true circle and its chords inside, so the radius is that of the
    outermost corner. No corner may be nearer the centre by more than `tolerance` times the radius.
    """
    corners = loop.corners
    if len(corners) < 2 * np.pi / _MAX_CHORD_ANGLE:
        return None
    centre = fit_centre(corners)
    distances = np.hypot(*(corners - centre).T)
    radius = float(distances.max())
    if distances.min() < (1 - tolerance) * radius:
        return None
    if np.hypot(*loop.sides.T).max() > 2 * radius * np.sin(_MAX_CHORD_ANGLE / 2):
        return None
    return Circle(centre, radius)


def fit_centre(points: FloatArray) -> FloatArray:
    """Return the (2,) centre of the algebraic least-squares circle through (N, 2) `points`."""
    mean = points.mean(axis=0)
    offsets = points - mean
    squared_norms = np.vecdot(offsets, offsets)
    return np.asarray(mean + np.linalg.lstsq(2 * offsets, squared_norms - squared_norms.mean())[0])


def fit_regular_polygon(
    loop: Loop, side_count: int, tolerance: float = 0.01
) -> RegularPolygon | None:
    """Return the regular polygon that `loop` follows, or None. Its corners may be rounded or cut.

    Each side's distance from the centre must be within `tolerance` of their mean, relatively.
    """
    if len(loop.corners) < side_count:
        return None
    lengths = np.hypot(*loop.sides.T)
    normals = loop.sides @ [-1j, 1] / lengths * np.sign(loop.signed_area)
    angle = float(np.angle(normals[lengths.argmax()]))
    flat_normals = np.exp(1j * (angle + 2 * np.pi * np.arange(side_count) / side_count))
    flat_lengths = ((flat_normals[:, None].conj() * normals).real > _MIN_FLAT_COSINE) @ lengths
    if flat_lengths.min() < _MIN_FLAT_FRACTION * lengths.sum() / side_count:
        return None

    directions = np.column_stack([flat_normals.real, flat_normals.imag])
    supports = (loop.corners @ directions.T).max(axis=0)
    centre = 2 * supports @ directions / side_count
    apothems = supports - directions @ centre
    apothem = float(apothems.mean())
    # A concave outline, such as a star or a cross, has less area than the inscribed circle.
    if abs(apothems - apothem).max() > tolerance * apothem or loop.area < np.pi * apothem**2:
        return None
    return RegularPolygon(centre, 2 * apothem, angle)


def fit_rounded_rectangle(loop: Loop) -> float | None:
    """Return the corner radius if `loop` is its own bounding box with four equal corners.

    The radius is 0 for sharp corners. A chamfer counts as the radius that removes as much area.
    """
    half_extents = loop.extents / 2
    missing_area = max(float(loop.extents.prod()) - loop.area, 0)
    rounded_radius = min(float(np.sqrt(missing_area / (4 - np.pi))), float(half_extents.min()))
    points = np.concatenate([loop.points, loop.points + _compute_sides(loop.points) / 2])
    box_offsets = abs(points - loop.bounds.mean(axis=0)) - half_extents
    side_tolerance = _STRAIGHT_SIDE_TOLERANCE * loop.extents.min()
    # The sharp rectangle comes second, since rounding noise alone gives a small radius.
    for radius in (rounded_radius, 0.0):
        offsets = box_offsets + radius
        distances = np.hypot(*np.maximum(offsets, 0).T) + np.minimum(offsets.max(axis=1), 0)
        if abs(distances - radius).max() <= _ROUNDED_CORNER_TOLERANCE * radius + side_tolerance:
            return radius
    return None


def intersect_line(points: FloatArray, axis: int, position: float) -> FloatArray:
    """Return where the line `coordinate[axis] == position` crosses the (N, 2) polygon `points`.

    The result holds the other coordinate of each crossing, in ascending order.
    """
    sides = _compute_sides(points)
    is_above = points[:, axis] > position
    is_crossing = is_above != np.concatenate([is_above[1:], is_above[:1]])
    starts, sides = points[is_crossing], sides[is_crossing]
    fractions = (position - starts[:, axis]) / sides[:, axis]
    return np.asarray(np.sort(starts[:, 1 - axis] + fractions * sides[:, 1 - axis]))


def _compute_sides(points: FloatArray) -> FloatArray:
    return np.asarray(np.concatenate([points[1:], points[:1]]) - points)


def _bridge_cracks(
    successors: IntArray, points: FloatArray, is_end: BoolArray, is_start: BoolArray
) -> None:
    """Set the successor of each open outline's end to a start that coincides with it, or to -1."""
    successors[is_end] = -1
    end_indices, start_indices = np.flatnonzero(is_end), np.flatnonzero(is_start)
    if len(end_indices) and len(start_indices):
        distances, nearest_indices = KDTree(points[start_indices]).query(points[end_indices])
        is_crack = distances < _MAX_GAP_FRACTION * np.ptp(points, axis=0).max()
        successors[end_indices[is_crack]] = start_indices[nearest_indices[is_crack]]


def _list_cycles(successors: list[int]) -> list[list[int]]:
    """Return the cycles of at least three nodes. Consumes `successors`, in which -1 ends a path."""
    cycles = []
    for first_node in range(len(successors)):
        path = []
        node = first_node
        while node >= 0 and successors[node] >= 0:
            path.append(node)
            successors[node], node = -1, successors[node]
        if node == first_node and len(path) >= 3:
            cycles.append(path)
    return cycles
