"""The exact surfaces behind the mesh of a boundary representation (B-rep)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray


class SurfacePoints(NamedTuple):
    points: FloatArray  # (P, 3)
    normals: FloatArray  # (P, 3) unit vectors of either sign; zero at a singularity


@dataclass(frozen=True)
class ExactGeometry:
    """A surface for each B-rep face, in the coordinates of the part's aligned mesh."""

    triangle_surfaces: IntArray  # (F,) the surface index of each triangle of the mesh
    surface_types: list[str]  # "plane", "cylinder", "cone", "sphere", "torus", or a freeform type
    # Maps (P, 3) points and (P,) surface indices to the nearest points of the untrimmed surfaces.
    project_points: Callable[[FloatArray, IntArray], SurfacePoints]

    def translate(self, offset: FloatArray) -> ExactGeometry:
        """Return the geometry of the mesh whose vertices are moved by the (3,) `offset`."""

        def project_points(points: FloatArray, surface_indices: IntArray) -> SurfacePoints:
            nearest = self.project_points(points - offset, surface_indices)
            return nearest._replace(points=nearest.points + offset)

        return replace(self, project_points=project_points)

    def select_triangles(self, *surface_types: str) -> BoolArray:
        """Return an (F,) mask of the triangles on surfaces of the given types."""
        return np.isin(self.surface_types, surface_types)[self.triangle_surfaces]
