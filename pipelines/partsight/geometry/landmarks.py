"""The features that any tessellation of a part must reproduce exactly: flats, corners and rims.

A flat is a true plane of the part, unlike a facet, which approximates a curved surface. A rim is
a circular edge loop, as around a hole. A chord is a mesh edge that cuts across a curve.
"""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.geometry.circles import Circles, find_circular_loops, pair_circles
from partsight.geometry.edges import InteriorEdges, find_interior_edges
from partsight.geometry.exact import ExactGeometry
from partsight.geometry.facets import MAX_COPLANAR_ANGLE, SLOPE_COLUMN, estimate_facet_errors
from partsight.geometry.flats import MAX_SINGLE_FACET_SAGITTA, Flats, find_flats
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.proximity import AABBTree, FacetQueries
from partsight.geometry.registration import RegistrationMesh
from partsight.geometry.transforms import PlaneConstraints, SimilarityTransform

_MIN_CORNER_ANGLE = np.radians(3)
# An edge is a crease of the part if it bends more than this, or if its triangles' heights differ
# by more than this ratio, as where a fillet or a chamfer meets a cylinder.
_MIN_CREASE_ANGLE = np.radians(21)
_MIN_CREASE_HEIGHT_RATIO = 3
_MIN_VERTICES_ON_RIM = 8
# The error of a pose that is not yet refined: half the step of the roll search, in radians.
POSE_ANGLE_MARGIN = 0.09
_MAX_FACET_NORMAL_ANGLE = np.radians(8)  # between a facet and the exact surface at its vertices
_DIRECTIONS = np.vstack([np.eye(3), -np.eye(3)])


class Landmarks:
    """The flats, corners and rims of one mesh, in the coordinates of `registration_mesh`."""

    def __init__(
        self,
        registration_mesh: RegistrationMesh,
        exact: ExactGeometry | None,
        tolerance: float,
        inspect_rims: bool,
    ) -> None:
        self.registration_mesh = registration_mesh
        self.mesh = registration_mesh.mesh
        self.exact = exact.translate(-registration_mesh.origin) if exact else None
        self._tolerance = tolerance
        self._inspect_rims = inspect_rims

    @cached_property
    def is_flat(self) -> BoolArray:
        """(F,) mask of the triangles on true planes: known for a B-rep, and inferred for a mesh."""
        return self.exact.select_triangles("plane") if self.exact else self._flats.is_flat

    @cached_property
    def _flats(self) -> Flats:
        return find_flats(self.mesh, self._tolerance, self._inspect_rims)

    @cached_property
    def facet_errors(self) -> FloatArray:
        """(F, 3) output of `estimate_facet_errors`, which is zero on the flats."""
        return estimate_facet_errors(self.mesh, self.is_flat)

    @cached_property
    def normal_errors(self) -> FloatArray:
        """(F,) bounds on the angle between each triangle and the true surface, in radians."""
        triangles = self.mesh.vertices[self.mesh.faces]
        longest_edge_lengths = np.linalg.norm(triangles - triangles[:, [1, 2, 0]], axis=2).max(
            axis=1
        )
        heights = np.maximum(2 * self.mesh.areas / longest_edge_lengths, 1e-12)
        # An arc whose sagitta equals the tolerance leaves its chord at this angle.
        rounding_errors = 4 * self._tolerance / heights + MAX_COPLANAR_ANGLE
        return np.asarray(rounding_errors + self.facet_errors[:, SLOPE_COLUMN])

    @cached_property
    def vertex_tree(self) -> KDTree:
        return KDTree(self.mesh.vertices)

    @cached_property
    def corners(self) -> FloatArray:
        """(n_corners, 3) ends of the straight edges between two flats."""
        edges = self._edges
        min_bend_angles = _MIN_CORNER_ANGLE + self.normal_errors[edges.faces].sum(axis=1)
        is_between_flats = self.is_flat[edges.faces].all(axis=1)
        crease_vertices = edges.vertices[is_between_flats & (edges.bend_angles > min_bend_angles)]
        degrees = np.bincount(crease_vertices.ravel(), minlength=len(self.mesh.vertices))
        return np.asarray(self.mesh.vertices[(degrees == 1) | (degrees > 2)])

    @cached_property
    def _corner_tree(self) -> KDTree:
        return KDTree(self.corners)

    @cached_property
    def rims(self) -> tuple[Circles, FloatArray]:
        """The creases that are complete circles, and their (n_circles, 3) axes."""
        edges = self._edges
        smaller_areas, larger_areas = np.sort(self.mesh.areas[edges.faces], axis=1).T
        is_crease = (edges.bend_angles > MAX_COPLANAR_ANGLE) & (
            (edges.bend_angles > _MIN_CREASE_ANGLE)
            | (larger_areas > _MIN_CREASE_HEIGHT_RATIO * smaller_areas)
            | self.is_flat[edges.faces].any(axis=1)
        )
        if self.exact:
            is_crease &= np.not_equal(*self.exact.triangle_surfaces[edges.faces.T])
        return find_circular_loops(self.mesh.vertices, edges.vertices[is_crease], self._tolerance)

    @cached_property
    def _edges(self) -> InteriorEdges:
        return find_interior_edges(self.mesh)

    def find_parallel_faces(
        self,
        face_indices: IntArray,
        target: Landmarks,
        transform: SimilarityTransform,
        max_distance: float,
        is_refined: bool,
    ) -> IntArray:
        """Return the nearest parallel triangle of `target` for each of `face_indices`, or -1.

        If the pose `is_refined`, the counterpart of a flat must be coplanar. Otherwise it must be
        a flat, and may be farther away.
        """
        is_flat = self.is_flat[face_indices]
        queries = FacetQueries(
            points=transform.apply(self.mesh.face_centres[face_indices]),
            normals=self.mesh.normals[face_indices] @ transform.rotation.T,
            max_angles=self.normal_errors[face_indices] + (0 if is_refined else POSE_ANGLE_MARGIN),
            is_curved=~is_flat,
            max_offsets=np.where(is_flat & is_refined, self._tolerance, np.inf),
        )
        target_tree = target.registration_mesh.tree
        if is_refined:
            return target_tree.find_parallel_faces(queries, max_distance)
        counterparts = np.empty(len(face_indices), int)
        counterparts[~is_flat] = target_tree.find_parallel_faces(
            queries.select(~is_flat), max_distance
        )
        counterparts[is_flat] = target._find_parallel_flats(
            queries.select(is_flat), max_distance + POSE_ANGLE_MARGIN / 2
        )
        return counterparts

    def _find_parallel_flats(self, queries: FacetQueries, max_distance: float) -> IntArray:
        flat_faces = np.flatnonzero(self.is_flat)
        if not len(flat_faces):
            return np.full(len(queries.points), -1)
        indices = self._flat_tree.find_parallel_faces(queries, max_distance)
        return np.where(indices < 0, -1, flat_faces[indices])

    @cached_property
    def _flat_tree(self) -> AABBTree:
        flat_mesh = TriangleMesh(self.mesh.vertices, self.mesh.faces[self.is_flat])
        return AABBTree(flat_mesh, np.zeros((len(flat_mesh.faces), 3)))

    def find_tessellated_curved_faces(
        self, face_indices: IntArray, target: Landmarks, transform: SimilarityTransform
    ) -> IntArray:
        """Return the triangle of a B-rep that shows each inferred flat to be a fine facet, or -1.

        A mesh alone cannot show this for an arc of one or two facets. A chord is never tolerated,
        and neither is a flat on a sphere, whose vertices lie on the sphere whatever its shape.
        """
        if self.exact or not target.exact:
            return np.full(len(face_indices), -1)
        centres = transform.apply(self.mesh.face_centres[face_indices])
        target_faces = target.registration_mesh.tree.find_nearest(
            centres, error_scale=0
        ).face_indices
        surfaces = target.exact.triangle_surfaces[target_faces]
        sagittas = np.linalg.norm(
            target.exact.project_points(centres, surfaces).points - centres, axis=1
        )

        vertices = transform.apply(self.mesh.vertices[self.mesh.faces[face_indices].ravel()])
        exact_normals = target.exact.project_points(vertices, surfaces.repeat(3)).normals
        normals = self.mesh.normals[face_indices] @ transform.rotation.T
        cosines = abs(np.vecdot(exact_normals.reshape(-1, 3, 3), normals[:, None]))
        is_curved_facet = (
            (sagittas <= MAX_SINGLE_FACET_SAGITTA)
            & (cosines.min(axis=1) >= np.cos(_MAX_FACET_NORMAL_ANGLE))
            & self.is_flat[face_indices]
            & ~self._flats.is_chord[face_indices]
            & ~target.exact.select_triangles("plane", "sphere")[target_faces]
        )
        return np.where(is_curved_facet, target_faces, -1)

    def build_plane_constraints(
        self, face_indices: IntArray, target: Landmarks, target_faces: IntArray
    ) -> PlaneConstraints:
        """Return constraints that put each triangle's centre on the plane of its target face."""
        return PlaneConstraints(
            self.mesh.face_centres[face_indices],
            target.mesh.face_centres[target_faces],
            target.mesh.normals[target_faces],
        )

    def build_point_constraints(
        self, target: Landmarks, transform: SimilarityTransform, max_distance: float
    ) -> PlaneConstraints:
        """Return constraints that put corners and rims on their nearest counterparts."""
        distances, corner_indices = target._corner_tree.query(transform.apply(self.corners))
        is_paired = distances <= max_distance
        (rims, _), (target_rims, _) = self.rims, target.rims
        rim_indices, target_indices = pair_circles(rims.apply_transform(transform), target_rims)

        # Offsetting a rim's centre by its radius constrains centre and radius, hence scale.
        points = _offset_centres(
            self.corners[is_paired], rims, rim_indices, _DIRECTIONS @ transform.rotation
        )
        target_points = _offset_centres(
            target.corners[corner_indices[is_paired]], target_rims, target_indices, _DIRECTIONS
        )
        normals = _DIRECTIONS.repeat(len(points) // len(_DIRECTIONS), axis=0)
        return PlaneConstraints(points, target_points, normals)

    def are_reproduced_by(self, target: Landmarks, transform: SimilarityTransform) -> bool:
        """Return whether `target` has a vertex at each corner, and vertices along each rim."""
        # Both points are rounded, in three coordinates.
        max_distance = 2 * self._tolerance
        distances, _ = target.vertex_tree.query(transform.apply(self.corners))
        if (distances > max_distance).any():
            return False

        rims, axes = self.rims
        centres, radii = rims.apply_transform(transform)
        for centre, radius, axis in zip(centres, radii, axes @ transform.rotation.T, strict=True):
            nearby_indices = target.vertex_tree.query_ball_point(centre, radius + max_distance)
            offsets = target.mesh.vertices[nearby_indices] - centre
            errors = np.maximum(abs(offsets @ axis), abs(np.linalg.norm(offsets, axis=1) - radius))
            if np.count_nonzero(errors <= self._tolerance) < _MIN_VERTICES_ON_RIM:
                return False
        return True


def _offset_centres(
    corners: FloatArray, rims: Circles, rim_indices: IntArray, directions: FloatArray
) -> FloatArray:
    """Return, for each direction in turn, the corners and the rims' centres plus their radii."""
    centres = np.concatenate([corners, rims.centres[rim_indices]])
    radii = np.concatenate([np.zeros(len(corners)), rims.radii[rim_indices]])
    return np.asarray(centres + radii[:, None] * directions[:, None]).reshape(-1, 3)
