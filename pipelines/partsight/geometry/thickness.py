"""The thickness of a plate, of bent sheet, or of the wall of a tube."""

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.geometry.primitives import SegmentedMesh
from partsight.geometry.sampling import sample_surface

_RAY_COUNT = 256
_MIN_OPPOSITE_COSINE = np.cos(np.radians(6))  # between the two sides of a wall
_RELATIVE_TOLERANCE = 0.01
_MIN_AREA_FRACTION = 0.4  # of the surface, on the two sides of the wall
_MAX_RIVAL_AREA_FRACTION = 0.12  # on a wall of another thickness, as the flanges of an I-beam are
_MAX_THICKNESS = 0.78  # of the part's width


def measure_thickness(segmented: SegmentedMesh, extents: FloatArray) -> float:
    """Return the one wall thickness of a part with (3,) descending `extents`, or NaN."""
    thicknesses = np.sort(_sample_thicknesses(segmented))
    thicknesses = thicknesses[thicknesses < _MAX_THICKNESS * extents[1]]
    if not len(thicknesses):
        return np.nan
    # The samples that equal each one are a range of the sorted array.
    starts = thicknesses.searchsorted(thicknesses * (1 - _RELATIVE_TOLERANCE))
    ends = thicknesses.searchsorted(thicknesses * (1 + _RELATIVE_TOLERANCE))
    area_fractions = (ends - starts) / _RAY_COUNT
    # A ray along a wall measures one of the part's extents. Only a plate is as thick as that.
    is_extent = (abs(thicknesses[:, None] / extents - 1) < _RELATIVE_TOLERANCE).any(axis=1)
    is_wall = ~is_extent & (area_fractions >= _MIN_AREA_FRACTION)
    best = (area_fractions + is_wall).argmax()
    is_rival = (ends <= starts[best]) | (starts >= ends[best])
    is_rival &= ~is_extent & (area_fractions > _MAX_RIVAL_AREA_FRACTION)
    if area_fractions[best] < _MIN_AREA_FRACTION or (is_rival.any() and not is_extent[best]):
        return np.nan
    return float(np.median(thicknesses[starts[best] : ends[best]]))


def _sample_thicknesses(segmented: SegmentedMesh) -> FloatArray:
    """Return the distance to the opposite side, for those sample points where it is parallel."""
    mesh, cones, margin = segmented.mesh, segmented.cones, segmented.tolerance / 10
    points, faces = sample_surface(mesh, _RAY_COUNT, np.random.default_rng(0))
    normals = mesh.normals[faces]
    hits = segmented.ray_caster.cast_rays(points - margin * normals, -normals)
    is_hit = np.isfinite(hits.distances)
    is_opposite = np.vecdot(normals, mesh.normals[hits.face_indices]) < -_MIN_OPPOSITE_COSINE
    near, far = segmented.face_cones[[faces, hits.face_indices]]
    distances = hits.distances[is_hit & is_opposite & (near < 0) & (far < 0)] + margin

    # Between coaxial cones, the facets are neither parallel nor at the true distance.
    is_curved = is_hit & (near >= 0) & (far >= 0)
    near, far = near[is_curved], far[is_curved]
    axes = cones.axes[near]
    offsets = cones.centres[far] - cones.centres[near]
    far_slopes = cones.slopes[far] * np.vecdot(axes, cones.axes[far])
    radius_differences = (
        cones.radii[far] - far_slopes * np.vecdot(offsets, axes) - cones.radii[near]
    )
    walls = abs(radius_differences) / np.hypot(1, far_slopes)
    is_wall = cones.is_convex[near] != cones.is_convex[far]
    is_wall &= abs(np.vecdot(axes, cones.axes[far])) > _MIN_OPPOSITE_COSINE
    is_wall &= abs(far_slopes - cones.slopes[near]) < _RELATIVE_TOLERANCE / 10
    is_wall &= np.linalg.norm(np.cross(offsets, axes), axis=1) < _RELATIVE_TOLERANCE * walls
    return np.append(distances, walls[is_wall])
