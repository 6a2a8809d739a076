"""The holes of a mesh, each once, with its diameter, depth and kind.

A hole is a sequence of coaxial bores that nothing separates: neither material, as between two
blind holes, nor open space, as between the lugs of a clevis.
"""

from typing import Literal, NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray, IntArray
from partsight.geometry.bores import Bore, find_bores, find_crest_bore, measure_clearances
from partsight.geometry.primitives import SegmentedMesh, split_offsets
from partsight.geometry.revolution_axes import MIN_PARALLEL_COSINE, Axis

type HoleKind = Literal["through", "blind", "counterbored", "countersunk"]

_MAX_CREST_SEARCH_COUNT = 32  # each one reads every vertex
# Radii, as multiples of that of the bore.
_MAX_GROOVE_RADIUS = 3  # also bounds the chamfer or countersink at a mouth
_MAX_UNDERCUT_RADIUS = 1.5  # at the bottom of a blind hole
_MIN_COUNTERBORE_RADIUS = 1.1
_MIN_COUNTERSINK_RADIUS = 1.5  # a chamfer is smaller, even on a thread's minor diameter
_MIN_COUNTERSINK_SLOPE, _MAX_COUNTERSINK_SLOPE = np.tan(np.radians([55, 105]) / 2)

_MAX_MOUTH_STEP_COUNT = 40
_MIN_MOUTH_SINE = 0.02  # of the angle between a face's normal and the axis
_MIN_MOUTH_COSINE = np.cos(np.radians(15))  # seen along the axis, to the direction towards it
_SECTOR_COUNT = 8
_MAX_INTERRUPTED_SECTOR_COUNT = 2  # as by a keyway


class Hole(NamedTuple):
    diameter: float  # of its narrowest bore; the minor diameter of a modelled thread
    depth: float  # with any chamfer or counterbore, but without a drill point
    through: bool
    kind: HoleKind


class _End(NamedTuple):
    """One end of a hole. `position` is measured outwards along the axis."""

    position: float
    is_open: bool


def find_holes(segmented: SegmentedMesh, axes: list[Axis]) -> list[list[Hole]]:
    """Return the holes on each of `axes`, which are in descending order of importance."""
    bores_by_axis = [find_bores(segmented, axis) for axis in axes]
    for index, axis in enumerate(axes[:_MAX_CREST_SEARCH_COUNT]):
        if not bores_by_axis[index] and (bore := find_crest_bore(segmented, axis)):
            bores_by_axis[index] = [bore]
    return [
        [
            hole
            for sequence in _split_bores(segmented, axis, bores)
            if (hole := _measure_hole(segmented, axis, sequence))
        ]
        for axis, bores in zip(axes, bores_by_axis, strict=True)
    ]


def _split_bores(segmented: SegmentedMesh, axis: Axis, bores: list[Bore]) -> list[list[Bore]]:
    """Return the sorted `bores` of `axis` as one list for each hole."""
    sequences: list[list[Bore]] = []
    for bore in bores:
        previous = max(sequences[-1], key=lambda bore: bore.end) if sequences else None
        if previous and _are_connected(segmented, axis, previous, bore):
            sequences[-1].append(bore)
        else:
            sequences.append([bore])
    return sequences


def _are_connected(segmented: SegmentedMesh, axis: Axis, first: Bore, second: Bore) -> bool:
    """Return whether there is at most a groove, a taper or a crossing hole between two bores."""
    origin = (first.start + first.end) / 2
    hits = segmented.ray_caster.cast_rays(axis.compute_point(origin), axis.direction)
    if origin + hits.distances[0] < second.start + segmented.tolerance:
        return False
    if second.start < first.end + 2 * segmented.tolerance:
        return True
    middle = (first.end + second.start) / 2
    max_clearance = _MAX_GROOVE_RADIUS * max(first.radius, second.radius)
    if (measure_clearances(segmented, axis, middle) < max_clearance).all():
        return True

    cones = segmented.cones
    positions, radials = split_offsets(axis.compute_point(middle) - cones.centres, cones.axes)
    is_inside = (np.linalg.norm(radials, axis=1) < cones.radii) & ~cones.is_convex
    is_inside &= abs(positions) < cones.half_lengths + first.radius * 2
    is_crossing = abs(cones.axes @ axis.direction) < MIN_PARALLEL_COSINE
    return bool((is_inside & is_crossing).any())


def _measure_hole(segmented: SegmentedMesh, axis: Axis, bores: list[Bore]) -> Hole | None:
    """Return the hole that connected `bores` form, or None if they are a closed cavity."""
    first, last = bores[0], max(bores, key=lambda bore: bore.end)
    ends = [_probe_end(segmented, axis, first, -1), _probe_end(segmented, axis, last, 1)]
    if not any(end.is_open for end in ends):
        return None
    mouth_positions = _locate_mouths(segmented, axis, bores)
    lower, upper = (
        max(end.position, mouth_position) if end.is_open else end.position
        for end, mouth_position in zip(ends, mouth_positions, strict=True)
    )

    radius = min(bore.radius for bore in bores)
    is_through = all(end.is_open for end in ends)
    mouth_bores = [bore for bore, end in zip([first, last], ends, strict=True) if end.is_open]
    kind: HoleKind = "through" if is_through else "blind"
    countersink_radius = _measure_countersink(segmented, axis, radius, -lower, upper)
    if countersink_radius:
        kind = "countersunk"
    for bore in mouth_bores:
        # A countersink that is sunk below the surface ends in a cylinder of its own radius.
        is_above_countersink = abs(bore.radius - countersink_radius) < 4 * segmented.tolerance
        if _is_counterbore(bore, bores, radius) and not is_above_countersink:
            kind = "counterbored"
    return Hole(float(2 * radius), float(lower + upper), is_through, kind)


def _probe_end(segmented: SegmentedMesh, axis: Axis, bore: Bore, sign: int) -> _End:
    """Return the end of `bore` in the direction `sign` along `axis`, or the floor beyond it."""
    middle, half_length = (bore.start + bore.end) / 2, (bore.end - bore.start) / 2
    hits = segmented.ray_caster.cast_rays(axis.compute_point(middle), sign * axis.direction)
    position = sign * middle + half_length
    gap = hits.distances[0] - half_length
    if np.isinf(gap):
        return _End(position, is_open=True)
    if gap > 4 * segmented.tolerance:
        clearances = measure_clearances(segmented, axis, sign * (position + gap / 2))
        if (clearances > _MAX_UNDERCUT_RADIUS * bore.radius).any():
            return _End(position, is_open=True)
    floor_cosine = abs(segmented.mesh.normals[hits.face_indices[0]] @ axis.direction)
    return _End(position + gap if floor_cosine > MIN_PARALLEL_COSINE else position, is_open=False)


def _locate_mouths(segmented: SegmentedMesh, axis: Axis, bores: list[Bore]) -> FloatArray:
    """Return how far the chamfers and fillets of `bores` reach: against `axis`, and along it."""
    max_radius = _MAX_GROOVE_RADIUS * max(bore.radius for bore in bores)
    faces = frontier = np.concatenate([bore.face_indices for bore in bores])
    for _ in range(_MAX_MOUTH_STEP_COUNT):
        neighbours = np.setdiff1d(segmented.neighbours[frontier], np.append(faces, -1))
        frontier = _select_mouth_faces(segmented, axis, neighbours, max_radius)
        if not len(frontier):
            break
        faces = np.append(faces, frontier)

    corners = segmented.get_corners(faces)
    positions = axis.locate_points(corners).positions
    angles = axis.locate_points(corners.mean(axis=1)).angles
    sectors = np.floor(angles * _SECTOR_COUNT / (2 * np.pi)).astype(int) % _SECTOR_COUNT
    reaches = np.full((_SECTOR_COUNT, 2), -np.inf)
    np.maximum.at(reaches, sectors, np.stack([-positions, positions], axis=1).max(axis=2))
    # The wall of a crossing bore also faces the axis, but only in a few sectors.
    return np.asarray(np.sort(reaches, axis=0)[_MAX_INTERRUPTED_SECTOR_COUNT])


def _select_mouth_faces(
    segmented: SegmentedMesh, axis: Axis, faces: IntArray, max_radius: float
) -> IntArray:
    """Return those of `faces` that face `axis`, and lie within `max_radius` of it."""
    corners = (segmented.get_corners(faces) - axis.origin) @ axis.frame[:2].T
    centres, normals = corners.sum(axis=1), segmented.mesh.normals[faces] @ axis.frame[:2].T
    sines = np.linalg.norm(normals, axis=1)
    min_products = _MIN_MOUTH_COSINE * sines * np.linalg.norm(centres, axis=1)
    is_facing = (sines > _MIN_MOUTH_SINE) & (-np.vecdot(normals, centres) > min_products)
    is_near = (np.vecdot(corners, corners) < max_radius**2).all(axis=1)
    return np.asarray(faces[is_facing & is_near])


def _measure_countersink(
    segmented: SegmentedMesh, axis: Axis, bore_radius: float, start: float, end: float
) -> float:
    """Return the outer radius of a countersink between two positions on `axis`, or 0."""
    cones, indices = segmented.cones, axis.cone_indices
    slopes, radii = abs(cones.slopes[indices]), cones.radii[indices]
    flares = slopes * cones.half_lengths[indices]
    positions = (cones.centres[indices] - axis.origin) @ axis.direction
    is_countersink = (
        ~cones.is_convex[indices]
        & (slopes > _MIN_COUNTERSINK_SLOPE)
        & (slopes < _MAX_COUNTERSINK_SLOPE)
        & (radii + flares > _MIN_COUNTERSINK_RADIUS * bore_radius)
        & (radii - flares < _MIN_COUNTERBORE_RADIUS * bore_radius)
        & (positions > start)
        & (positions < end)
    )
    return float((radii + flares)[is_countersink].max(initial=0))


def _is_counterbore(mouth_bore: Bore, bores: list[Bore], min_radius: float) -> bool:
    """Return whether `mouth_bore` is wider than the hole, and is not the root of a thread."""
    middle = (mouth_bore.start + mouth_bore.end) / 2
    is_helical_root = any(
        bore.start < middle < bore.end for bore in bores if bore is not mouth_bore
    )
    # A thread that is modelled as rings has a root between each two; a hole has only two mouths.
    repeat_count = sum(abs(bore.radius / mouth_bore.radius - 1) < 1e-3 for bore in bores)
    is_wider = mouth_bore.radius > _MIN_COUNTERBORE_RADIUS * min_radius
    return is_wider and not is_helical_root and repeat_count <= 2
