"""The 62 viewpoints, one every 30 degrees on a sphere around the part, and their projections.

A camera is a 3 x 3 rotation matrix whose rows point right, up, and towards the viewer. Cameras are
orthographic, and an image spans the unit sphere plus a narrow margin.
"""

import numpy as np

from partsight.core.arrays import FloatArray, jit_compile

FRAME_HALF_WIDTH = 1.02  # half the side of the cubic view volume; the part's radius is 1

# (62, 2) latitude and longitude in degrees, from the north pole down.
VIEW_ANGLES = np.array(
    [
        (90, 0),
        *((lat, lon) for lat in range(60, -90, -30) for lon in range(0, 360, 30)),
        (-90, 180),
    ]
)


def build_cameras(latitude: FloatArray, longitude: FloatArray) -> FloatArray:
    """Return (n, 3, 3) cameras with zero roll, from (n,) angles in radians."""
    ring_radius = np.cos(latitude)
    towards_viewer = np.stack(
        [ring_radius * np.cos(longitude), ring_radius * np.sin(longitude), np.sin(latitude)], axis=1
    )
    right = np.stack([-np.sin(longitude), np.cos(longitude), np.zeros_like(longitude)], axis=1)
    up = np.cross(towards_viewer, right)
    return np.stack([right, up, towards_viewer], axis=1)


VIEW_CAMERAS = build_cameras(*np.radians(VIEW_ANGLES.T))
VIEW_DIRECTIONS = VIEW_CAMERAS[:, 2]  # (62, 3) unit vectors from the part towards each camera
OPPOSITE_VIEW_INDICES = np.argmin(VIEW_DIRECTIONS @ VIEW_DIRECTIONS.T, axis=1)
# The 31 pairs of opposite view indices, each with the lower index first.
OPPOSITE_VIEW_PAIRS = [
    (index, opposite_index)
    for index, opposite_index in enumerate(OPPOSITE_VIEW_INDICES.tolist())
    if index < opposite_index
]


def build_projections(cameras: FloatArray, size: int) -> FloatArray:
    """Return (n, 3, 4) float32 affine maps from a point to (column, row, depth).

    The images are `size` pixels square, with pixel centres at integer coordinates. Depth runs from
    0 at the far plane to 1 at the near plane.
    """
    scale = np.array([size, -size, 1]) / (2 * FRAME_HALF_WIDTH)
    centre = (size - 1) / 2
    projections = np.empty((len(cameras), 3, 4), np.float32)
    projections[..., :3] = cameras * scale[:, None]
    projections[..., 3] = centre, centre, 0.5
    return projections


@jit_compile
def project_points(points: FloatArray, projection: FloatArray) -> FloatArray:
    """Return (n, 3) column, row and depth of `points` under one map from `build_projections`."""
    projected = np.empty_like(points)
    for axis in range(3):
        x, y, z, offset = projection[axis]
        for i in range(len(points)):
            projected[i, axis] = x * points[i, 0] + y * points[i, 1] + z * points[i, 2] + offset
    return projected
