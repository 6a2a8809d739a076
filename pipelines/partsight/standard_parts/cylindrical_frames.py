"""Cylindrical coordinates for a part with a round silhouette, such as a bearing or a gear."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partsight.core.arrays import ComplexArray, FloatArray
from partsight.geometry.mesh import TriangleMesh

_ROUNDNESS_TOLERANCE = 0.07  # admits a gear with nine teeth


@dataclass(frozen=True, eq=False)
class CylindricalFrame:
    """A mesh in cylindrical coordinates about a coordinate axis through its centroid."""

    mesh: TriangleMesh
    axis: int
    offsets: ComplexArray  # (V,) of the vertices from the axis
    radii: FloatArray  # (V,) their magnitudes

    @property
    def heights(self) -> FloatArray:
        """(V,) vertex coordinates along the axis."""
        return self.mesh.vertices[:, self.axis]

    @cached_property
    def face_radii(self) -> FloatArray:
        """(3, F) radii of each face's vertices."""
        return self.radii.take(self.mesh.faces.T)

    @cached_property
    def normals(self) -> FloatArray:
        """(3, F) radial, tangential and axial components of the face normals."""
        directions = self.offsets.take(self.mesh.faces.T).sum(axis=0)
        directions /= abs(directions) + np.finfo(float).tiny
        transverse = _project_across_axis(self.mesh.normals, self.axis) * directions.conj()
        return np.array([transverse.real, transverse.imag, self.mesh.normals[:, self.axis]])


def find_cylindrical_frame(mesh: TriangleMesh, extents: FloatArray) -> CylindricalFrame | None:
    """Return the frame about the axis along which the aligned `mesh` looks round, or None.

    `extents` holds the (3,) side lengths of its bounding box.
    """
    for axis in range(3):
        smaller_extent, larger_extent = sorted([extents[axis - 1], extents[axis - 2]])
        if larger_extent > (1 + _ROUNDNESS_TOLERANCE) * smaller_extent:
            continue
        offsets = _project_across_axis(mesh.centred_vertices, axis)
        radii = abs(offsets)
        if 2 * radii.max() < (1 + _ROUNDNESS_TOLERANCE) * larger_extent:
            return CylindricalFrame(mesh, axis, offsets, radii)
    return None


def _project_across_axis(vectors: FloatArray, axis: int) -> ComplexArray:
    return np.asarray(vectors[:, (axis + 1) % 3] + 1j * vectors[:, (axis + 2) % 3])
