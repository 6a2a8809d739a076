"""The output type and the shading model that both renderers implement.

The light is at the camera and shading is two-sided, so open meshes and meshes with inverted
winding render like valid ones. Nearer points are brighter, which makes the steps of a part visible
in a face-on view:

    grayscale = AMBIENT_LEVEL + DIFFUSE_WEIGHT * |normal . view direction| + DEPTH_WEIGHT * depth

Throughout this package, depth is reversed: 0 at the far plane and 1 at the near plane.
"""

from typing import NamedTuple

from partsight.core.arrays import UInt8Array

# In 8-bit gray levels.
AMBIENT_LEVEL = 40
DIFFUSE_WEIGHT = 150
DEPTH_WEIGHT = 64
OUTLINE_LEVEL = 110


class Views(NamedTuple):
    """Two (n_views, size, size) image stacks, both 0 on the background."""

    grayscale: UInt8Array
    depth: UInt8Array  # 0 at the far plane, 255 at the near plane
