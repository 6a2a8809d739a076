"""A part, as read from one file."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.core.errors import PartsightError
from partsight.core.units import MILLIMETRES_PER_UNIT, Unit
from partsight.geometry.alignment import align_mesh
from partsight.geometry.clouds import align_cloud, clean_points, ensure_faces
from partsight.geometry.mesh import ScaledMesh, TriangleMesh

_SURFACE_TYPES = ["plane", "cylinder", "cone", "sphere", "torus", "freeform"]
# The keys of `Part.counts`, in the order in which records store them.
TOPOLOGY_COUNT_NAMES = [
    "holes",
    "slots",
    "faces",
    "edges",
    "vertices",
    *(f"{surface_type}_faces" for surface_type in _SURFACE_TYPES),
]


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh or point cloud in millimetres, in the file's coordinate system, with its metadata."""

    mesh: TriangleMesh
    bodies: int = 1
    volume: float | None = None  # mm3; None if the mesh is not closed
    warnings: tuple[str, ...] = ()
    states_unit: bool = False  # whether the file declares its length unit
    counts: dict[str, int] = field(default_factory=dict)  # B-rep topology; empty for a mesh file
    material: str | None = None

    @property
    def surface(self) -> TriangleMesh:
        """Alias of `mesh`, which is part of the released Python API."""
        return self.mesh

    @property
    def is_cloud(self) -> bool:
        return self.mesh.is_cloud

    @property
    def extents(self) -> FloatArray:
        """The (3,) bounding box extents in mm, longest first, excluding a cloud's outliers."""
        points = self._clean_points if self.is_cloud else self.mesh.vertices
        return np.sort(np.ptp(points, axis=0))[::-1]

    @cached_property
    def _clean_points(self) -> FloatArray:
        return clean_points(self.mesh.vertices)

    @cached_property
    def aligned(self) -> TriangleMesh:
        """The shape, invariant to the stored position, rotation and scale. It always has faces."""
        return ensure_faces(self.scaled_mesh.aligned)

    @cached_property
    def scaled_mesh(self) -> ScaledMesh:
        """The aligned mesh or point cloud, with its radius in millimetres."""
        if self.is_cloud:
            return align_cloud(self._clean_points)
        aligned = align_mesh(self.mesh)
        radius_mm = np.sqrt(self.mesh.areas.sum() / aligned.areas.sum())
        return ScaledMesh(aligned, radius_mm)

    def convert_to_millimetres(self, millimetres_per_unit: float) -> Part:
        """Return the part scaled from the unit that its file declares, with `states_unit` set."""
        return replace(self._scale_by(millimetres_per_unit), states_unit=True)

    def assume_unit(self, unit: Unit) -> Part:
        """Return the part scaled from `unit` to millimetres, unless its file declares a unit."""
        if unit not in MILLIMETRES_PER_UNIT:
            raise PartsightError(
                f"There is no unit {unit!r}; choose from {', '.join(MILLIMETRES_PER_UNIT)}."
            )
        return self if self.states_unit else self._scale_by(MILLIMETRES_PER_UNIT[unit])

    def _scale_by(self, factor: float) -> Part:
        if factor == 1:
            return self
        mesh = TriangleMesh(self.mesh.vertices * factor, self.mesh.faces)
        volume = None if self.volume is None else self.volume * factor**3
        return replace(self, mesh=mesh, volume=volume)
