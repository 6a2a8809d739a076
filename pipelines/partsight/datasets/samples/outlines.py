"""Closed planar outlines of line segments and circular arcs. Lengths are in millimetres."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray

# (x, y), or (x, y, arc_degrees) if the edge to the next vertex is an arc with that central angle.
# A positive angle is counterclockwise.
type Vertex = tuple[float, float] | tuple[float, float, float]
type Outline = Sequence[Vertex]


class Edge(NamedTuple):
    start: complex  # x + iy
    end: complex
    arc_degrees: float  # 0 for a line segment

    def sample_points(self, segment_count: int) -> FloatArray:
        """Return (segment_count + 1, 2) evenly spaced points from `start` to `end`."""
        fractions = np.linspace(0, 1, segment_count + 1)
        if self.arc_degrees:
            offsets = np.expm1(1j * math.radians(self.arc_degrees) * fractions)
            points = self.start + (self.end - self.start) * offsets / offsets[-1]
        else:
            points = self.start + (self.end - self.start) * fractions
        return np.column_stack([points.real, points.imag])


def iterate_edges(outline: Outline) -> Iterator[Edge]:
    """Yield the edge that starts at each vertex."""
    for vertex, next_vertex in zip(outline, [*outline[1:], outline[0]], strict=True):
        arc_degrees = vertex[2] if len(vertex) == 3 else 0
        yield Edge(complex(*vertex[:2]), complex(*next_vertex[:2]), arc_degrees)


def convert_polar(radius: float, degrees: float, arc_degrees: float = 0) -> Vertex:
    """Return the vertex with these polar coordinates."""
    angle = math.radians(degrees)
    return radius * math.cos(angle), radius * math.sin(angle), arc_degrees


def build_periodic_outline(
    period_count: int, period: Iterable[tuple[float, float, float]]
) -> Outline:
    """Return an outline with `period_count`-fold rotational symmetry, such as a gear's.

    Each vertex of `period` is (phase from 0 to 1, radius, arc_degrees).
    """
    vertices = list(period)
    return [
        convert_polar(radius, 360 * (index + phase) / period_count, arc_degrees)
        for index in range(period_count)
        for phase, radius, arc_degrees in vertices
    ]


def build_hexagon(across_flats: float) -> Outline:
    return build_periodic_outline(6, [(0, across_flats / math.sqrt(3), 0)])


def build_rectangle(length: float, width: float, corner_radius: float = 0) -> Outline:
    """Return a rectangle centred on the origin, with `length` along x."""
    x, y, radius = length / 2, width / 2, corner_radius
    if not radius:
        return [(x, -y), (x, y), (-x, y), (-x, -y)]
    right_side: Outline = [(x - radius, -y, 90), (x, radius - y), (x, y - radius, 90)]
    left_side: Outline = [(radius - x, y, 90), (-x, y - radius), (-x, radius - y, 90)]
    return [*right_side, (x - radius, y), *left_side, (radius - x, -y)]


def build_slot(center_distance: float, radius: float) -> Outline:
    """Return a slot with semicircular ends, centred on the origin and parallel to x."""
    x = center_distance / 2
    return [(x, -radius, 180), (x, radius), (-x, radius, 180), (-x, -radius)]


def build_lug(base_width: float, center_height: float, radius: float) -> Outline:
    """Return a lug on the x axis, whose sides are tangent to a circle at (0, `center_height`)."""
    half_width = base_width / 2
    corner_distance = math.hypot(half_width, center_height)
    angle = math.acos(radius / corner_distance) - math.atan2(center_height, half_width)
    x, y = radius * math.cos(angle), center_height + radius * math.sin(angle)
    return [(half_width, 0), (x, y, 180 - 2 * math.degrees(angle)), (-x, y), (-half_width, 0)]
