"""Measure a thin part around one central opening, such as a washer or a retaining ring."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray
from partsight.geometry.axial_profile import cut_meridians
from partsight.geometry.axial_profile_fits import compute_median
from partsight.geometry.cross_sections import cut_mesh
from partsight.geometry.mesh import TriangleMesh

_MERIDIAN_COUNT = 151
_MAX_HEIGHT_RATIO = 0.42  # to the width; a spring washer is twice as high as it is thick
_MAX_LENGTH_RATIO = 2.2  # to the width, for a tab
_MAX_THICKNESS_RATIO = 0.25  # to the width
_MAX_SPLIT_RING_AREA = 0.66  # of the bounding rectangle
_PROBE_RADII = (np.arange(20) + 0.5) / 20  # from the smallest radius to the largest
_THICKNESS_TOLERANCE = 0.1
_TWISTED_THICKNESS_TOLERANCE = 0.3  # a twisted tooth is thicker along the axis
_MIN_UNIFORM_FRACTION = 0.6


class FlatRing(NamedTuple):
    """The outline as seen along the axis, in the mesh's unit. Radii are NaN across a gap."""

    angles: FloatArray  # (n_meridians,) radians
    inner_radii: FloatArray  # (n_meridians,)
    outer_radii: FloatArray  # (n_meridians,)
    thickness: float  # of the material
    height: float  # overall
    uniform_fraction: float  # of the area inside the outline that has this thickness
    rise: float  # the variation in height around the ring, as of a helix

    @property
    def is_gap(self) -> BoolArray:
        return np.asarray(np.isnan(self.outer_radii))

    @property
    def is_flat(self) -> bool:
        return self.height < (1 + _THICKNESS_TOLERANCE) * self.thickness


def measure_flat_ring(mesh: TriangleMesh, bounds: FloatArray) -> FlatRing | None:
    """Return the ring that an aligned mesh with (2, 3) `bounds` is, or None."""
    extents = bounds[1] - bounds[0]
    height, width, length = sorted(extents.tolist())
    if not 0 < height < _MAX_HEIGHT_RATIO * width or length > _MAX_LENGTH_RATIO * width:
        return None
    axis = int(extents.argmin())
    # The walls of a ring that is less thick than wide have less area than its two faces.
    if mesh.areas @ abs(mesh.normals[:, axis]) < 0.25 * mesh.areas.sum():
        return None
    centre = _find_opening(mesh, axis, bounds)
    if centre is None:
        return None
    profile = cut_meridians(mesh, axis, centre, _MERIDIAN_COUNT)
    inner_radii, outer_radii = profile.compute_envelope()
    if np.isnan(outer_radii).mean() > 0.5 or np.nanmin(inner_radii) < 0.04 * width:
        return None

    min_radius = np.nanmin(inner_radii)
    radii = min_radius + _PROBE_RADII * (profile.max_radius - min_radius)
    bottoms, tops = profile.compute_heights(radii)
    margins = 0.2 * (outer_radii - inner_radii)  # for chamfers
    is_inside = (radii[:, None] > inner_radii + margins) & (radii[:, None] < outer_radii - margins)
    thicknesses = (tops - bottoms)[is_inside]
    thickness = compute_median(thicknesses)
    if not 0 < thickness < _MAX_THICKNESS_RATIO * width:
        return None
    deviations = abs(thicknesses / thickness - 1)
    if (deviations < _TWISTED_THICKNESS_TOLERANCE).mean() < _MIN_UNIFORM_FRACTION:
        return None
    uniform_fraction = float((deviations < _THICKNESS_TOLERANCE).mean())
    middle_tops = tops[is_inside.sum(axis=1).argmax()]
    rise = float(np.nanmax(middle_tops) - np.nanmin(middle_tops))
    return FlatRing(
        profile.angles, inner_radii, outer_radii, thickness, height, uniform_fraction, rise
    )


def _find_opening(mesh: TriangleMesh, axis: int, bounds: FloatArray) -> FloatArray | None:
    """Return the (2,) centre of the opening on the other two axes, or None if there is none."""
    plane_bounds = bounds[:, [(axis + 1) % 3, (axis + 2) % 3]]
    centre, box_area = plane_bounds.mean(axis=0), np.diff(plane_bounds, axis=0).prod()
    loops = cut_mesh(mesh, axis, float(bounds[:, axis].mean()))
    holes = [loop for loop in loops if loop.is_hole]
    if len(holes) == 1:
        hole_centre = holes[0].bounds.mean(axis=0)
        is_central = abs(hole_centre - centre).max() < 0.05 * holes[0].extents.max()
        return np.asarray(centre if is_central else hole_centre)
    # A retaining ring has two holes for pliers.
    if len(holes) > 2 or sum(loop.signed_area for loop in loops) > _MAX_SPLIT_RING_AREA * box_area:
        return None
    return np.asarray(centre)
