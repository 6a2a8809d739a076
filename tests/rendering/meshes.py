"""Open and hollow meshes that several rendering tests share."""

import trimesh
from trimesh.creation import box

SHEET = trimesh.Trimesh([[0, 0, 0], [4, 0, 0], [4, 2, 0], [0, 2, 0]], [[0, 1, 2], [0, 2, 3]])
OPEN_BOX = trimesh.Trimesh(box([3, 2, 1]).vertices, box([3, 2, 1]).faces[:8])


def build_hollow_cube():
    """Return a unit cube with a closed cubic cavity of side 0.5 at its centre."""
    cavity = box([0.5, 0.5, 0.5])
    cavity.invert()
    return box([1, 1, 1]) + cavity
