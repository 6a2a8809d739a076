"""The axes that cylinders and cones share, and cylindrical coordinates about them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray, IntArray, jit_compile
from partsight.geometry.cone_fits import build_basis
from partsight.geometry.facets import MAX_SMOOTH_ANGLE
from partsight.geometry.primitives import SegmentedMesh
from partsight.geometry.vectors import cross, dot, get_row, subtract

MIN_PARALLEL_COSINE = np.cos(np.radians(1))
_MAX_COAXIAL_OFFSET = 0.01  # of the smaller radius
# The mean of unit vectors is 0.64 long over a half circle, and 0.9 over a quarter.
_MAX_MEAN_NORMAL_LENGTH = 0.75


class CylindricalCoordinates(NamedTuple):
    radii: FloatArray
    angles: FloatArray  # radians, from -pi to pi
    positions: FloatArray  # along the axis


@dataclass(frozen=True, eq=False)
class Axis:
    origin: FloatArray  # (3,)
    direction: FloatArray  # (3,) unit vector
    cone_indices: IntArray  # the cones around it, if any

    @cached_property
    def frame(self) -> FloatArray:
        """(3, 3) orthonormal rows, of which the last is `direction`."""
        x, y, z = self.direction.tolist()
        return np.array([*build_basis((x, y, z)), (x, y, z)])

    def locate_points(self, points: FloatArray) -> CylindricalCoordinates:
        """Return the (...) coordinates of (..., 3) `points`."""
        local = (points - self.origin) @ self.frame.T
        x, y = local[..., 0], local[..., 1]
        return CylindricalCoordinates(np.sqrt(x * x + y * y), np.arctan2(y, x), local[..., 2])

    def compute_point(self, position: float) -> FloatArray:
        """Return the (3,) point at `position` along the axis."""
        return self.origin + position * self.direction

    def is_collinear(self, other: Axis, radius: float) -> bool:
        """Return whether circles of about `radius` around the two axes are coaxial."""
        return bool(
            abs(self.direction @ other.direction) > MIN_PARALLEL_COSINE
            and self.locate_points(other.origin).radii < _MAX_COAXIAL_OFFSET * radius
        )


def find_axes(segmented: SegmentedMesh) -> list[Axis]:
    """Return the axes that cones surround by about half a turn or more, largest cone first."""
    cones, mesh = segmented.cones, segmented.mesh
    order = np.argsort(-cones.areas)
    leaders = np.empty_like(order)
    _find_leaders(cones.centres, cones.axes, cones.max_radii, order, leaders)

    faces = np.flatnonzero(segmented.face_cones >= 0)
    face_cones = segmented.face_cones[faces]
    # The cross product drops the axial component, and flips no sign within one group.
    radial_areas = np.cross(mesh.normals[faces], cones.axes[leaders[face_cones]])
    radial_areas *= np.where(cones.is_convex[face_cones], 1, -1)[:, None] * mesh.areas[faces, None]
    sums = np.zeros((len(order), 4))
    lengths = np.linalg.norm(radial_areas, axis=1, keepdims=True)
    np.add.at(sums, leaders[face_cones], np.hstack([radial_areas, lengths]))
    is_surrounded = np.linalg.norm(sums[:, :3], axis=1) < _MAX_MEAN_NORMAL_LENGTH * sums[:, 3]
    return [
        Axis(cones.centres[leader], cones.axes[leader], np.flatnonzero(leaders == leader))
        for leader in order[is_surrounded[order]]
    ]


def measure_arc(angles: FloatArray) -> float:
    """Return the radians of a circle that vertices at `angles` cover, with the facets between."""
    angles = np.sort(angles, axis=None)
    gaps = np.diff(angles, append=angles[0] + 2 * np.pi)
    return float(gaps[gaps < MAX_SMOOTH_ANGLE].sum())


@jit_compile
def _find_leaders(
    centres: FloatArray, axes: FloatArray, radii: FloatArray, order: IntArray, leaders: IntArray
) -> None:
    """Write for each cone the first cone in `order` that is coaxial with it."""
    for rank in range(len(order)):
        cone = order[rank]
        leaders[cone] = cone
        for other_rank in range(rank):
            other = order[other_rank]
            axis = get_row(axes, other)
            if leaders[other] != other or abs(dot(axis, get_row(axes, cone))) < MIN_PARALLEL_COSINE:
                continue
            moment = cross(subtract(get_row(centres, cone), get_row(centres, other)), axis)
            if dot(moment, moment) < (_MAX_COAXIAL_OFFSET * min(radii[cone], radii[other])) ** 2:
                leaders[cone] = other
                break
