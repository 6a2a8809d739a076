"""A part's mesh, with the measurements that several families share, each computed once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.geometry.axial_profile import AxialProfile, cut_meridians, find_symmetry_axis
from partsight.geometry.mesh import TriangleMesh
from partsight.standard_parts.cylindrical_frames import CylindricalFrame, find_cylindrical_frame
from partsight.standard_parts.extrusions import (
    Extrusion,
    compute_bounds,
    find_extrusions,
    measure_box,
)
from partsight.standard_parts.flat_rings import FlatRing, measure_flat_ring
from partsight.standard_parts.headed_parts import HeadedPart, measure_headed_part

_MERIDIAN_COUNT = 61
_MIN_AXIAL_LENGTH_RATIO = 0.15  # to the width; thinner parts are measured as `flat_ring`


@dataclass(frozen=True, eq=False)
class PartShape:
    mesh: TriangleMesh  # in the part's own axes and the file's unit

    @cached_property
    def bounds(self) -> FloatArray:
        """(2, 3) minimum and maximum coordinates."""
        return compute_bounds(self.mesh)

    @property
    def extents(self) -> FloatArray:
        """(3,) side lengths of the bounding box."""
        return np.asarray(self.bounds[1] - self.bounds[0])

    @cached_property
    def extrusions(self) -> list[Extrusion]:
        """One for each axis along which the cross-section is constant, longest first."""
        return find_extrusions(self.mesh, self.bounds)

    @cached_property
    def box_sides(self) -> list[float] | None:
        """The three sides of a cuboid, longest first; None for any other shape."""
        return measure_box(self.extrusions)

    @cached_property
    def cylindrical_frame(self) -> CylindricalFrame | None:
        """None unless the silhouette along one axis is round."""
        return find_cylindrical_frame(self.mesh, self.extents)

    @cached_property
    def axial_profile(self) -> AxialProfile | None:
        """None unless the part may be round or a regular prism about one axis."""
        axis = find_symmetry_axis(self.mesh, self.bounds)
        if axis is None or self.extents[axis] < _MIN_AXIAL_LENGTH_RATIO * self.extents.max():
            return None
        centre = self.bounds.mean(axis=0)[[(axis + 1) % 3, (axis + 2) % 3]]
        return cut_meridians(self.mesh, axis, centre, _MERIDIAN_COUNT)

    @cached_property
    def headed_part(self) -> HeadedPart | None:
        """None unless the part is a head on a solid round shank."""
        return None if self.axial_profile is None else measure_headed_part(self.axial_profile)

    @cached_property
    def flat_ring(self) -> FlatRing | None:
        """None unless the part is thin, and surrounds one opening."""
        return measure_flat_ring(self.mesh, self.bounds)
