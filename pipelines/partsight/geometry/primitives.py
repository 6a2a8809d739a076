"""The planes, cylinders and cones that the triangles of a mesh lie on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.geometry.cone_fits import RADIUS_INDEX, SLOPE_INDEX
from partsight.geometry.cone_growing import grow_cones
from partsight.geometry.edges import InteriorEdges, find_face_neighbours, find_interior_edges
from partsight.geometry.facets import MAX_COPLANAR_ANGLE, MAX_SMOOTH_ANGLE
from partsight.geometry.graphs import label_connected_components
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.rays import RayCaster

_MAX_FACET_WIDTH_RATIO = 1.5  # to the mean on its cylinder; a wider one is a flat, as on a D-shaft
# Coplanar triangles are a facet of some curve unless they exceed one of these.
_MIN_PLANE_AREA_RATIO = 2  # to each region that they join smoothly
_MIN_PLANE_AREA_FRACTION = 0.02  # of the mesh's area


class Cones(NamedTuple):
    """Cones and cylinders. Each has a connected set of faces."""

    centres: FloatArray  # (C, 3) on the axis, halfway along the faces
    axes: FloatArray  # (C, 3) unit vectors
    radii: FloatArray  # (C,) at the centre
    slopes: FloatArray  # (C,) radius per unit length along the axis; exactly 0 for a cylinder
    half_lengths: FloatArray  # (C,) along the axis
    areas: FloatArray  # (C,)
    is_convex: BoolArray  # (C,) whether the material is inside

    @property
    def max_radii(self) -> FloatArray:
        return self.radii + abs(self.slopes) * self.half_lengths

    @property
    def min_radii(self) -> FloatArray:
        return self.radii - abs(self.slopes) * self.half_lengths


class Planes(NamedTuple):
    centres: FloatArray  # (P, 3) centroids
    normals: FloatArray  # (P, 3) unit vectors that point out of the material
    areas: FloatArray  # (P,)


@dataclass(frozen=True, eq=False)
class SegmentedMesh:
    """A mesh with outward normals, and the primitives fitted to it."""

    mesh: TriangleMesh
    neighbours: IntArray  # (F, 3) see `find_face_neighbours`
    tolerance: float  # the distance within which a vertex is on a surface
    cones: Cones
    face_cones: IntArray  # (F,) indices into `cones`; -1 for a face on none
    planes: Planes
    face_planes: IntArray  # (F,) indices into `planes`; -1 for a face on none

    @cached_property
    def ray_caster(self) -> RayCaster:
        return RayCaster(self.mesh)

    @cached_property
    def cone_faces(self) -> list[IntArray]:
        """The face indices of each cone."""
        face_counts = np.bincount(self.face_cones + 1)
        return [*np.split(np.argsort(self.face_cones), face_counts.cumsum()[:-1])[1:]]

    def get_cone_faces(self, cone_indices: IntArray | list[int]) -> IntArray:
        """Return the face indices of one or more cones."""
        return np.concatenate([self.cone_faces[index] for index in cone_indices])

    def get_corners(self, face_indices: IntArray) -> FloatArray:
        """Return the (n_faces, 3, 3) vertices of the given faces."""
        return self.mesh.vertices.take(self.mesh.faces.take(face_indices, axis=0), axis=0)


def segment_mesh(mesh: TriangleMesh, relative_tolerance: float) -> SegmentedMesh:
    """Return the primitives of a mesh that has outward normals and is centred near the origin.

    `relative_tolerance` is a fraction of the mesh's radius.
    """
    tolerance = relative_tolerance * float(np.sqrt(np.vecdot(mesh.vertices, mesh.vertices).max()))
    edges = find_interior_edges(mesh)
    neighbours = find_face_neighbours(mesh, edges)
    cones, face_cones = _measure_cones(
        mesh, *grow_cones(mesh, edges, neighbours, tolerance), tolerance
    )
    planes, face_planes = _find_planes(mesh, edges, face_cones >= 0)
    return SegmentedMesh(mesh, neighbours, tolerance, cones, face_cones, planes, face_planes)


def split_offsets(offsets: FloatArray, axes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the lengths of (..., 3) `offsets` along unit `axes`, and the remaining vectors."""
    positions = np.vecdot(offsets, axes)
    return positions, offsets - positions[..., None] * axes


def _measure_cones(
    mesh: TriangleMesh, fits: FloatArray, face_fits: IntArray, tolerance: float
) -> tuple[Cones, IntArray]:
    """Return the `fits` of `grow_cones` that have faces, and the (F,) cone index of each face."""
    faces = np.flatnonzero(face_fits >= 0)
    fit_indices, cone_indices = np.unique(face_fits[faces], return_inverse=True)
    fits = fits[fit_indices]
    origins, axes, slopes = fits[:, :3], fits[:, 3:6], fits[:, SLOPE_INDEX]
    face_axes, normals, areas = axes[cone_indices], mesh.normals[faces], mesh.areas[faces]
    corners = mesh.vertices.take(mesh.faces[faces].T, axis=0)
    positions, radials = split_offsets(corners - origins[cone_indices], face_axes)

    starts, ends = np.full(len(fits), np.inf), np.full(len(fits), -np.inf)
    np.minimum.at(starts, cone_indices, positions.min(axis=0))
    np.maximum.at(ends, cone_indices, positions.max(axis=0))
    middles, half_lengths = (starts + ends) / 2, (ends - starts) / 2
    cones = Cones(
        centres=origins + middles[:, None] * axes,
        axes=axes,
        radii=fits[:, RADIUS_INDEX] + slopes * middles,
        slopes=np.where(abs(slopes) * half_lengths < tolerance, 0, slopes),
        half_lengths=half_lengths,
        areas=np.bincount(cone_indices, areas),
        is_convex=np.bincount(cone_indices, areas * np.vecdot(normals, radials[0])) > 0,
    )

    chords = radials - radials[[1, 2, 0]]
    widths = np.sqrt(np.vecdot(chords, chords).max(axis=0))
    mean_widths = np.bincount(cone_indices, areas * widths) / cones.areas
    is_flat = widths > _MAX_FACET_WIDTH_RATIO * mean_widths[cone_indices]
    is_flat &= abs(np.vecdot(normals, face_axes)) < MAX_COPLANAR_ANGLE
    face_cones = np.full(len(mesh.faces), -1)
    face_cones[faces[~is_flat]] = cone_indices[~is_flat]
    return cones, face_cones


def _find_planes(
    mesh: TriangleMesh, edges: InteriorEdges, is_on_cone: BoolArray
) -> tuple[Planes, IntArray]:
    """Return the connected planar regions that are not facets, and the (F,) index of each face."""
    is_coplanar = (edges.bend_angles < MAX_COPLANAR_ANGLE) & ~is_on_cone[edges.faces].any(axis=1)
    face_regions = label_connected_components(edges.faces[is_coplanar], len(mesh.faces))
    areas = np.bincount(face_regions, mesh.areas)

    regions, other_regions = face_regions[edges.faces[edges.bend_angles < MAX_SMOOTH_ANGLE].T]
    is_border = regions != other_regions
    max_adjacent_areas = np.zeros(len(areas))
    np.maximum.at(max_adjacent_areas, regions[is_border], areas[other_regions[is_border]])
    np.maximum.at(max_adjacent_areas, other_regions[is_border], areas[regions[is_border]])
    min_areas = np.minimum(
        _MIN_PLANE_AREA_RATIO * max_adjacent_areas, _MIN_PLANE_AREA_FRACTION * areas.sum()
    )
    is_plane = areas > min_areas
    is_plane[face_regions[is_on_cone]] = False

    face_planes = np.where(is_plane, is_plane.cumsum() - 1, -1)[face_regions]
    faces = np.flatnonzero(face_planes >= 0)
    face_centres = mesh.vertices.take(mesh.faces[faces].T, axis=0).mean(axis=0)
    sums = np.zeros((is_plane.sum(), 6))
    weighted_values = mesh.areas[faces, None] * np.hstack([face_centres, mesh.normals[faces]])
    np.add.at(sums, face_planes[faces], weighted_values)
    normals = sums[:, 3:] / np.linalg.norm(sums[:, 3:], axis=1, keepdims=True)
    return Planes(sums[:, :3] / areas[is_plane, None], normals, areas[is_plane]), face_planes
