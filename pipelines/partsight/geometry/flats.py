"""Infer which triangles of a mesh lie on true flats, and which only approximate a curve.

A *region* is a connected set of coplanar triangles, and a *border* is all the edges that two
regions share. A *run* is a chain of equally wide regions, which is how a mesher divides an arc.
A region counts as a flat unless its borders show that it is a facet of a curve. A polygon with few
sides is therefore made of flats, even if it came from a coarsely meshed circle.
"""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.geometry.edges import InteriorEdges, find_interior_edges
from partsight.geometry.facets import MAX_COPLANAR_ANGLE, MAX_SMOOTH_ANGLE
from partsight.geometry.graphs import label_connected_components
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.rim_chords import CURVATURE_TOLERANCE, find_rim_chords

# OpenCASCADE's default angular deflection limits the bend between facets to this many radians.
# Some versions round the facet count down, so a run of n facets may bend (n + 1) / n times as much.
_MAX_FACET_ANGLE = 0.25
_MIN_ROUNDED_RUN_LENGTH = 3
_MAX_WIDTH_RATIO = 3  # of a facet to its neighbour
_EQUAL_WIDTH_TOLERANCE = 0.02  # relative
# A few planes at shallow angles resemble an arc, so a small patch must be meshed more finely.
_MIN_PATCH_REGION_COUNT = 6
MAX_SINGLE_FACET_SAGITTA = 0.002  # of the part's radius

_MIN_CIRCLE_RUN_LENGTH = 3
# A chord's width differs from that of a run by this many times the mean difference within the run.
_MIN_CHORD_CONTRAST = 20


class Flats(NamedTuple):
    """(F,) masks of a mesh's triangles."""

    is_flat: BoolArray  # nothing shows that the triangle approximates a curve
    is_chord: BoolArray  # the flats that interrupt the regular facets of a circle


class _Borders(NamedTuple):
    """Borders that bend by less than `MAX_SMOOTH_ANGLE`. Each is listed once from either side."""

    regions: IntArray  # (B,)
    neighbours: IntArray  # (B,) the region on the other side
    widths: FloatArray  # (B,) of the region, perpendicular to the border
    neighbour_widths: FloatArray  # (B,)
    angles: FloatArray  # (B,) radians

    @property
    def sagittas(self) -> FloatArray:
        """(B,) distances from each region to the arc of which it would be a facet."""
        return self.widths * self.angles / 8

    @property
    def width_differences(self) -> FloatArray:
        """(B,) absolute differences between the two widths, relative to the neighbour's."""
        return abs(self.widths / self.neighbour_widths - 1)

    def label_components(self, is_linked: BoolArray, region_count: int) -> IntArray:
        """Return (region_count,) labels of the regions that the selected borders connect."""
        links = np.column_stack([self.regions, self.neighbours])[is_linked]
        return label_connected_components(links, region_count)


def find_flats(aligned: TriangleMesh, tolerance: float, inspect_rims: bool) -> Flats:
    """Return the flats of a unit-radius mesh, whose vertices are accurate to `tolerance`.

    `inspect_rims` also finds flats of almost one facet's width, and any such facet that a mesher
    leaves as the remainder of a circle.
    """
    edges = find_interior_edges(aligned)
    coplanar_pairs = edges.faces[edges.bend_angles < MAX_COPLANAR_ANGLE]
    face_regions = label_connected_components(coplanar_pairs, len(aligned.faces))
    is_triangle = np.bincount(face_regions) == 1
    smooth_edges = edges.select(edges.bend_angles < MAX_SMOOTH_ANGLE)
    borders = _build_borders(aligned, smooth_edges, face_regions)

    region_count = len(is_triangle)
    is_regular = borders.width_differences < _EQUAL_WIDTH_TOLERANCE
    runs = borders.label_components(is_regular, region_count)
    run_lengths = np.bincount(runs)[runs]

    is_curved = _find_facets(borders, is_regular, run_lengths, is_triangle)
    is_chord = _find_chords(borders, is_regular, runs) & ~is_triangle
    # On a fine mesh, facets are coplanar by chance, and form regions of any width.
    is_negligible = (borders.sagittas <= tolerance) & (borders.angles <= _MAX_FACET_ANGLE)
    is_curved[borders.regions[is_negligible]] = True
    is_chord[borders.regions[is_negligible]] = False
    # An irregular triangulation, as around a hole in a cylinder, has some steeper bends.
    is_curved[borders.regions[is_triangle[borders.regions] & is_curved[borders.neighbours]]] = True

    if inspect_rims:
        sharp_edges = edges.select(edges.bend_angles >= MAX_SMOOTH_ANGLE)
        is_rim_chord = find_rim_chords(aligned, sharp_edges, tolerance)
        # A chord of a rim lies between two planes, and a lone triangle is no evidence of one.
        region_pairs = face_regions[sharp_edges.faces[is_rim_chord]]
        is_chord[region_pairs[~is_triangle[region_pairs] & ~is_curved[region_pairs[:, ::-1]]]] = (
            True
        )
    return Flats((is_chord | ~is_curved)[face_regions], is_chord[face_regions])


def _build_borders(mesh: TriangleMesh, edges: InteriorEdges, face_regions: IntArray) -> _Borders:
    """Group `edges` by the two regions that they separate. `face_regions` is (F,)."""
    edges = edges.select(np.not_equal(*face_regions[edges.faces.T]))
    edge_regions = np.sort(face_regions[edges.faces], axis=1).astype(np.int64)
    _, first_indices, border_indices = np.unique(
        edge_regions @ [len(mesh.faces), 1], return_index=True, return_inverse=True
    )
    starts, ends = mesh.vertices[edges.vertices.T]
    lengths = np.bincount(border_indices, np.linalg.norm(ends - starts, axis=1))

    # A region is measured as a rectangle on its border, unless it is a single triangle.
    areas = np.bincount(face_regions, mesh.areas) * np.where(np.bincount(face_regions) == 1, 2, 1)
    region_pairs = edge_regions[first_indices].T
    widths = np.maximum(areas[region_pairs] / np.maximum(lengths, 1e-12), 1e-12)
    return _Borders(
        regions=region_pairs.ravel(),
        neighbours=region_pairs[::-1].ravel(),
        widths=widths.ravel(),
        neighbour_widths=widths[::-1].ravel(),
        angles=np.tile(edges.bend_angles[first_indices], 2),
    )


def _find_facets(
    borders: _Borders, is_regular: BoolArray, run_lengths: IntArray, is_triangle: BoolArray
) -> BoolArray:
    """Return a mask of the regions that bend slightly towards a neighbour of comparable width."""
    region_count = len(run_lengths)
    facet_counts = np.maximum(run_lengths[borders.regions], _MIN_ROUNDED_RUN_LENGTH)
    max_angles = _MAX_FACET_ANGLE * (1 + is_regular / facet_counts)
    is_shallow = borders.sagittas <= MAX_SINGLE_FACET_SAGITTA
    is_narrow = borders.widths <= _MAX_WIDTH_RATIO * borders.neighbour_widths
    # A lone triangle may be a sliver, whose width says nothing about that of its neighbour.
    is_narrow |= is_shallow & is_triangle[borders.neighbours]
    is_facet_border = (borders.angles <= max_angles) & is_narrow

    is_mutual = is_facet_border & np.roll(is_facet_border, len(is_facet_border) // 2)
    patches = borders.label_components(is_mutual, region_count)
    is_in_large_patch = np.bincount(patches)[patches] >= _MIN_PATCH_REGION_COUNT
    is_facet_border &= is_in_large_patch[borders.regions] | is_shallow
    return np.bincount(borders.regions[is_facet_border], minlength=region_count) > 0


def _find_chords(borders: _Borders, is_regular: BoolArray, runs: IntArray) -> BoolArray:
    """Return a mask of the regions that are chords of an adjacent run's circle, but off its step.

    That is a flat on a shaft or in a bore. A narrow chord must lie between two runs, since one at
    the end of a run may be the remainder of an arc that the cylinder's seam divides.
    """
    region_count = len(runs)
    run_lengths = np.bincount(runs)[runs]
    curvatures = 2 * borders.angles / (borders.widths + borders.neighbour_widths)
    run_curvatures = np.zeros(region_count)
    np.maximum.at(run_curvatures, borders.regions[is_regular], curvatures[is_regular])
    # The facets of a cross hole widen gradually, so some exceed any fixed limit by a little.
    regular_runs = runs[borders.regions[is_regular]]
    difference_sums = np.bincount(regular_runs, borders.width_differences[is_regular], region_count)
    run_variations = difference_sums / np.bincount(regular_runs, minlength=region_count).clip(min=1)
    min_differences = _MIN_CHORD_CONTRAST * run_variations[runs[borders.neighbours]]

    is_chord = (
        (run_lengths[borders.regions] == 1)
        & (run_lengths[borders.neighbours] >= _MIN_CIRCLE_RUN_LENGTH)
        & (borders.width_differences > min_differences)
        & (abs(curvatures - run_curvatures[borders.neighbours]) < CURVATURE_TOLERANCE * curvatures)
    )
    is_wide = borders.widths > borders.neighbour_widths
    is_flat = np.bincount(borders.regions[is_chord], minlength=region_count) >= 2
    is_flat[borders.regions[is_chord & is_wide]] = True
    return is_flat
