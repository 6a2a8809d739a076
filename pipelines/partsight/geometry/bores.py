"""Bores: the stretches of an axis that a concave cylinder encloses, with nothing inside."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray, IntArray
from partsight.geometry.facets import MAX_SMOOTH_ANGLE
from partsight.geometry.primitives import SegmentedMesh
from partsight.geometry.revolution_axes import Axis, measure_arc

# In radians. A bore with a keyway spans more than this, and the end of a slot spans less.
MIN_BORE_ANGLE = np.radians(265)
MAX_DRAFT_ANGLE = np.radians(10)  # of a moulded hole
_MIN_DRAFTED_LENGTH = 0.3  # of the radius; a shorter cone may be the first facets of a fillet
_RELATIVE_RADIUS_TOLERANCE = 0.01
# A D-shaped bore has a flat inside its circle, but a groove has a boss all round.
_MAX_OBSTRUCTED_FRACTION = 0.4
_RAY_ANGLES = 0.1 + np.arange(16) * 2 * np.pi / 16  # offset, to miss planes of symmetry
_RAY_DIRECTIONS = np.column_stack([np.cos(_RAY_ANGLES), np.sin(_RAY_ANGLES)])


class Bore(NamedTuple):
    radius: float
    start: float  # positions along the axis
    end: float
    face_indices: IntArray


def find_bores(segmented: SegmentedMesh, axis: Axis) -> list[Bore]:
    """Return the bores on `axis`, in the order of their starts."""
    bores = []
    for bore in _merge_concave_cylinders(segmented, axis):
        angles = axis.locate_points(segmented.get_corners(bore.face_indices)).angles
        is_bore = measure_arc(angles) > MIN_BORE_ANGLE and _is_empty(segmented, axis, bore)
        if is_bore and not _is_within_bend(segmented, axis, bore):
            bores.append(bore)
    return bores


def find_crest_bore(segmented: SegmentedMesh, axis: Axis) -> Bore | None:
    """Return the through bore that the vertices nearest to `axis` outline, if they are a circle.

    That finds a hole without a cylinder: a sharp thread, or a countersink through a whole sheet.
    The search is limited to the stretch of the axis that has concave cones, if there is one.
    """
    mesh, cones, margin = segmented.mesh, segmented.cones, 2 * segmented.tolerance
    concave_indices = axis.cone_indices[~cones.is_convex[axis.cone_indices]]
    if len(concave_indices):
        points = segmented.get_corners(segmented.get_cone_faces(concave_indices))
    else:
        points = mesh.vertices
    point_positions = (points - axis.origin) @ axis.direction
    start, end = float(point_positions.min() - margin), float(point_positions.max() + margin)
    hits = segmented.ray_caster.cast_rays(axis.compute_point(start), axis.direction)
    if hits.distances[0] < end - start:
        return None

    radii, angles, positions = axis.locate_points(mesh.vertices)
    radii[(positions < start) | (positions > end)] = np.inf
    is_on_crest = radii < radii.min() * (1 + _RELATIVE_RADIUS_TOLERANCE / 2)
    if not is_on_crest.any() or measure_arc(angles[is_on_crest]) < MIN_BORE_ANGLE:
        return None
    bore = Bore(
        float(np.median(radii[is_on_crest])),
        float(positions[is_on_crest].min()),
        float(positions[is_on_crest].max()),
        np.flatnonzero(is_on_crest[mesh.faces].any(axis=1)),
    )
    return bore if _is_empty(segmented, axis, bore) else None


def measure_clearances(segmented: SegmentedMesh, axis: Axis, position: float) -> FloatArray:
    """Return the distances to the mesh in 16 radial directions, from `position` along `axis`."""
    directions = _RAY_DIRECTIONS @ axis.frame[:2]
    return segmented.ray_caster.cast_rays(axis.compute_point(position), directions).distances


def _merge_concave_cylinders(segmented: SegmentedMesh, axis: Axis) -> list[Bore]:
    """Return the concave cylinders on `axis`, with those of one radius merged where they touch."""
    cones = segmented.cones
    candidates = []
    for index in axis.cone_indices[~cones.is_convex[axis.cone_indices]].tolist():
        slope, half_length = abs(cones.slopes[index]), cones.half_lengths[index]
        radius = cones.radii[index] - slope * half_length
        is_drafted = (
            slope < np.tan(MAX_DRAFT_ANGLE) and half_length > _MIN_DRAFTED_LENGTH * radius / 2
        )
        if slope == 0 or is_drafted:
            middle = (cones.centres[index] - axis.origin) @ axis.direction
            faces = segmented.cone_faces[index]
            candidates.append(Bore(radius, middle - half_length, middle + half_length, faces))

    bores: list[Bore] = []
    for candidate in sorted(candidates, key=lambda bore: bore.start):
        for index, bore in enumerate(bores):
            has_same_radius = abs(candidate.radius / bore.radius - 1) < _RELATIVE_RADIUS_TOLERANCE
            if has_same_radius and candidate.start < bore.end + segmented.tolerance:
                larger = max(bore, candidate, key=lambda bore: len(bore.face_indices))
                faces = np.append(bore.face_indices, candidate.face_indices)
                bores[index] = Bore(larger.radius, bore.start, max(bore.end, candidate.end), faces)
                break
        else:
            bores.append(candidate)
    return bores


def _is_within_bend(segmented: SegmentedMesh, axis: Axis, bore: Bore) -> bool:
    """Return whether `bore` is one ring of the facets of a pipe bend.

    Beyond both of its ends, the wall then continues smoothly: inwards on one side, and outwards on
    the other. A fillet or a taper goes the same way all round.
    """
    normals, neighbours = segmented.mesh.normals, segmented.neighbours[bore.face_indices]
    bend_cosines = np.vecdot(normals[bore.face_indices, None], normals[neighbours])
    smooth_neighbours = neighbours[(bend_cosines > np.cos(MAX_SMOOTH_ANGLE)) & (neighbours >= 0)]
    radii, _, positions = axis.locate_points(segmented.get_corners(smooth_neighbours))
    deviations = radii / bore.radius - 1
    is_upper = positions > (bore.start + bore.end) / 2
    return all(
        (sign * deviations[is_end] > _RELATIVE_RADIUS_TOLERANCE / 2).any()
        for is_end in (is_upper, ~is_upper)
        for sign in (-1, 1)
    )


def _is_empty(segmented: SegmentedMesh, axis: Axis, bore: Bore) -> bool:
    """Return whether the middle of `bore` is free of a boss, a ring or another body."""
    middle = (bore.start + bore.end) / 2
    hits = segmented.ray_caster.cast_rays(axis.compute_point(middle), axis.direction)
    is_leaving_material = segmented.mesh.normals[hits.face_indices[0]] @ axis.direction > 0
    if np.isfinite(hits.distances[0]) and is_leaving_material:
        return False
    min_clearance = bore.radius * np.cos(MAX_SMOOTH_ANGLE / 2)  # at the middle of a wide facet
    is_obstructed = measure_clearances(segmented, axis, middle) < min_clearance
    return bool(is_obstructed.mean() < _MAX_OBSTRUCTED_FRACTION)
