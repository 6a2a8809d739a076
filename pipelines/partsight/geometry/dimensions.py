"""The dimensions of a part, from the surfaces fitted to its mesh."""

from math import nan
from typing import NamedTuple

import numpy as np

from partsight.geometry.holes import Hole, find_holes
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.outlines import (
    find_main_cylinder,
    find_polygonal_outline,
    find_round_outline,
    measure_across_flats,
)
from partsight.geometry.overall_size import fit_frame, measure_bounds
from partsight.geometry.primitives import SegmentedMesh, segment_mesh
from partsight.geometry.revolution_axes import MIN_PARALLEL_COSINE, Axis, find_axes
from partsight.geometry.shells import flip_faces, measure_shells
from partsight.geometry.thickness import measure_thickness

# Fractions of the mesh's radius. The first allows for coordinates with six significant digits, the
# second for fewer digits, and for a spline that approximates a cylinder.
_TOLERANCE, _LOOSE_TOLERANCE = 3e-5, 1e-3
_MIN_UNFITTED_AREA_FRACTION = 0.05  # of the mesh, for a second attempt
_MIN_LOOSE_FIT_FRACTION = 0.8  # of the unfitted area; patches of a freeform surface cover less


class Dimensions(NamedTuple):
    """Lengths in the mesh's unit; NaN where one does not apply."""

    length: float  # `length` >= `width` >= `height`, along the part's own axes
    width: float
    height: float
    outer_diameter: float  # of a round part
    bore_diameter: float  # of the central hole of a round, hexagonal or square part
    across_flats: float  # of a hexagon or square on the central axis: outside, else a socket
    thickness: float  # of a plate, of sheet, or of a uniform wall
    holes: list[Hole]  # widest first


def measure_dimensions(mesh: TriangleMesh) -> Dimensions:
    """Return the dimensions of an aligned mesh. A point cloud has only its overall size."""
    if mesh.is_cloud:
        height, width, length = np.sort(np.ptp(mesh.vertices, axis=0)).tolist()
        return Dimensions(length, width, height, nan, nan, nan, nan, [])

    segmented, axes = _fit_surfaces(_orient_outwards(mesh))
    frame = fit_frame(segmented)
    bounds = measure_bounds(segmented, frame, axes)
    extents = bounds[1] - bounds[0]

    circle = find_round_outline(segmented, axes, frame)
    polygon = None if circle else find_polygonal_outline(segmented, frame, bounds)
    central_axis, outer_diameter, across_flats = None, nan, nan
    if polygon:
        central_axis, across_flats = polygon
    elif circle := circle or find_main_cylinder(segmented, axes, frame, extents):
        central_axis, outer_diameter = circle.axis, circle.diameter
        across_flats = measure_across_flats(segmented, central_axis)
        is_along_axis = abs(frame @ central_axis.direction) > MIN_PARALLEL_COSINE
        if circle.is_complete and is_along_axis.any():  # a gear's size does not depend on its roll
            extents[~is_along_axis] = outer_diameter = max(outer_diameter, *extents[~is_along_axis])
    height, width, length = np.sort(extents).tolist()

    if central_axis:
        axes = _move_axis_first(axes, central_axis, width / 2)
    holes_by_axis = find_holes(segmented, axes)
    central_holes = holes_by_axis[0] if central_axis else []
    bore = max(central_holes, key=lambda hole: (hole.through, hole.depth), default=None)
    return Dimensions(
        length,
        width,
        height,
        float(outer_diameter),
        bore.diameter if bore else nan,
        across_flats,
        measure_thickness(segmented, np.array([length, width, height])),
        sorted((hole for holes in holes_by_axis for hole in holes), reverse=True),
    )


def _fit_surfaces(mesh: TriangleMesh) -> tuple[SegmentedMesh, list[Axis]]:
    """Return the mesh's primitives and their axes; fitted loosely only if that alone finds any."""
    segmented = segment_mesh(mesh, _TOLERANCE)
    axes = find_axes(segmented)
    is_unfitted = (segmented.face_cones < 0) & (segmented.face_planes < 0)
    unfitted_area = mesh.areas @ is_unfitted
    if unfitted_area > _MIN_UNFITTED_AREA_FRACTION * mesh.areas.sum() and not axes:
        loose_fit = segment_mesh(mesh, _LOOSE_TOLERANCE)
        loose_axes = find_axes(loose_fit)
        fitted_area = sum(loose_fit.cones.areas[axis.cone_indices].sum() for axis in loose_axes)
        if fitted_area > _MIN_LOOSE_FIT_FRACTION * unfitted_area:
            return loose_fit, loose_axes
    return segmented, axes


def _orient_outwards(mesh: TriangleMesh) -> TriangleMesh:
    """Return the mesh with normals that point out of the material; for an open mesh, mostly."""
    shells = measure_shells(mesh)
    if shells.volume is None:
        return flip_faces(mesh, np.full(len(mesh.faces), mesh.signed_volumes.sum() < 0))
    return flip_faces(mesh, shells.is_face_inverted)


def _move_axis_first(axes: list[Axis], central_axis: Axis, radius: float) -> list[Axis]:
    """Return `axes` starting with the one that coincides with `central_axis`, else with that."""
    first = next((axis for axis in axes if axis.is_collinear(central_axis, radius)), central_axis)
    return [first, *(axis for axis in axes if axis is not first)]
