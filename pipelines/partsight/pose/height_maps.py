"""Compare how two poses look from above, allowing for any rotation about the vertical axis."""

from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import center_of_mass, map_coordinates, maximum_filter, minimum_filter

from partsight.core.arrays import FloatArray
from partsight.geometry.mesh import TriangleMesh
from partsight.rendering.rasteriser import render_depth_layers

_IMAGE_SIZE = 128  # pixels
_ANGLE_COUNT = 240
_BACKGROUND_HEIGHT = -2  # below every surface, whose heights are in [-1, 0]
_HEIGHT_TOLERANCE = 0.01  # fraction of the bounding sphere's diameter
_MAX_MISMATCH_FRACTION = 0.01  # of the silhouette's area


class PolarHeightMap(NamedTuple):
    """Heights relative to a mesh's top, in polar coordinates about its silhouette's centroid.

    Each array is (n_radii, n_angles), so a rotation about z is a roll along the last axis. The
    bounds allow for a shift of one pixel, plus _HEIGHT_TOLERANCE.
    """

    heights: FloatArray
    lower_bounds: FloatArray
    upper_bounds: FloatArray

    @classmethod
    def from_mesh(cls, mesh: TriangleMesh) -> Self:
        """Render `mesh`, which must lie in the unit sphere, looking down the z axis."""
        depth = render_depth_layers(mesh, _IMAGE_SIZE).nearest
        silhouette = depth > 0
        heights = np.where(silhouette, depth - depth.max(), _BACKGROUND_HEIGHT)
        lower_bounds = minimum_filter(heights, 3) - _HEIGHT_TOLERANCE
        upper_bounds = maximum_filter(heights, 3) + _HEIGHT_TOLERANCE

        centre = np.nan_to_num(center_of_mass(silhouette) if silhouette.any() else (0, 0))
        radii = np.arange(1, _IMAGE_SIZE * 0.7)[:, None]
        angles = np.arange(_ANGLE_COUNT) * 2 * np.pi / _ANGLE_COUNT
        polar_grid = [centre[0] + radii * np.sin(angles), centre[1] + radii * np.cos(angles)]
        polar_images = [
            map_coordinates(image, polar_grid, order=0, cval=_BACKGROUND_HEIGHT)
            for image in (heights, lower_bounds, upper_bounds)
        ]
        return cls(*polar_images)

    def matches(self, other: Self) -> bool:
        """Return whether the maps agree under some rotation.

        Reflections are not tried, because a camera can distinguish mirror images.
        """
        radii = np.arange(1, len(self.heights) + 1)  # a sample's area is proportional to its radius
        area = radii @ (self.heights > _BACKGROUND_HEIGHT).sum(axis=1)
        for angle_index in range(_ANGLE_COUNT):
            heights, lower_bounds, upper_bounds = np.roll(other, angle_index, axis=2)
            is_mismatch = (heights < self.lower_bounds) | (heights > self.upper_bounds)
            is_mismatch |= (self.heights < lower_bounds) | (self.heights > upper_bounds)
            if radii @ is_mismatch.sum(axis=1) <= _MAX_MISMATCH_FRACTION * area:
                return True
        return False
