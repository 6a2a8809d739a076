"""Register one mesh to another, and test whether tessellation explains the remaining distances.

A *residual* is the distance from a point of one mesh to the other mesh, minus the facet errors of
both. A *probe* is a point whose residual the optimization minimizes.
"""

from copy import copy
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray
from partsight.geometry.alignment import compute_extents
from partsight.geometry.facets import estimate_facet_errors
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.proximity import AABBTree
from partsight.geometry.sampling import sample_surface
from partsight.geometry.transforms import SimilarityTransform, apply_point_to_plane_step

_SURFACE_SAMPLE_COUNT = 48
_VERTEX_SAMPLE_COUNT = 24
# Fitting to a fraction of the facet errors leaves a margin for the points that are not probes.
_FITTING_ERROR_SCALE = 0.7
_MAX_ICP_ITERATIONS = 20
_MAX_STALLED_ITERATIONS = 3
_STALLED_LOSS_RATIO = 0.95  # an iteration stalls if its loss exceeds this fraction of the best
_MAX_FIT_ATTEMPTS = 6
_MAX_ADDED_PROBES = 12  # per mesh and attempt
_MAX_DEFECT_FRACTION = 0.02  # of the points


class RegistrationMesh:
    """An aligned mesh, centred on its centroid, with the data that registration reuses."""

    def __init__(self, aligned: TriangleMesh) -> None:
        self.origin = aligned.centroid  # in the coordinates of `aligned`
        self.mesh = TriangleMesh(aligned.vertices - self.origin, aligned.faces)
        self.extents = compute_extents(aligned)
        self.facet_errors = estimate_facet_errors(self.mesh)
        rng = np.random.default_rng(0)
        self.surface_samples, _ = sample_surface(self.mesh, _SURFACE_SAMPLE_COUNT, rng)
        vertex_samples = rng.choice(self.mesh.vertices, _VERTEX_SAMPLE_COUNT)
        self.initial_probes = np.concatenate([self.surface_samples, vertex_samples])
        self.tree = AABBTree(self.mesh, self.facet_errors)

    def replace_facet_errors(self, facet_errors: FloatArray) -> RegistrationMesh:
        """Return a copy with other (F, 3) errors, which shares everything else."""
        replaced = copy(self)
        replaced.facet_errors = facet_errors
        replaced.tree = AABBTree(self.mesh, facet_errors)
        return replaced

    @cached_property
    def dense_points(self) -> FloatArray:
        """(P, 3) vertices, face centres and surface samples, which cover the smallest feature."""
        return np.concatenate([self.mesh.vertices, self.mesh.face_centres, self.surface_samples])


class RegistrationResult(NamedTuple):
    transform: SimilarityTransform
    is_exact: bool
    mean_squared_residual: float  # 0 if exact
    inlier_fraction: float  # of the fixed mesh's surface samples; 1 if exact


class _Side(IntEnum):
    FIXED = 0
    MOVING = 1


class _Probes(NamedTuple):
    points: FloatArray  # (P, 3), in the coordinates of their own mesh
    uncertainties: FloatArray  # (P,) facet errors of their own mesh


class _Correspondences(NamedTuple):
    """Pairs of nearest points, in the coordinates of the fixed mesh."""

    distances: FloatArray  # (P,), minus any facet errors
    fixed_points: FloatArray  # (P, 3)
    moving_points: FloatArray  # (P, 3)


class Registration:
    """Finds transforms that map `moving` onto `fixed`. All lengths are in the units of `fixed`.

    In an exact fit every residual is within `tolerance`, except at a few tessellation defects,
    where it is within `defect_tolerance`. Probes accumulate over successive calls of `fit`.
    """

    def __init__(
        self,
        fixed: RegistrationMesh,
        moving: RegistrationMesh,
        tolerance: float,
        defect_tolerance: float,
    ) -> None:
        self._meshes = (fixed, moving)  # indexed by `_Side`, as is `_probes`
        self._tolerance = tolerance
        self._defect_tolerance = defect_tolerance
        self._probes = [_build_probes(mesh, mesh.initial_probes) for mesh in self._meshes]

    def fit(
        self, initial_transforms: list[SimilarityTransform], allow_scaling: bool
    ) -> RegistrationResult:
        """Refine the best of `initial_transforms`, and verify it at all points of both meshes.

        Points that fail the verification become probes, and the initial transform is selected
        again. In this way one small hole determines the pose of an otherwise symmetric part.
        """
        for _ in range(_MAX_FIT_ATTEMPTS):
            transform = self._select_best_transform(initial_transforms)
            transform = self._run_icp(transform, allow_scaling)
            residuals = self._compute_probe_residuals(transform, error_scale=1).distances
            if residuals.max() > self._defect_tolerance:
                break

            is_exact = True
            for side in _Side:
                dense_residuals = self._compute_dense_residuals(side, transform)
                self._add_probes(side, dense_residuals)
                is_exact &= self._is_within_tolerance(dense_residuals)
            if is_exact:
                return RegistrationResult(
                    transform, is_exact=True, mean_squared_residual=0, inlier_fraction=1
                )

        is_inlier = residuals[:_SURFACE_SAMPLE_COUNT] <= self._defect_tolerance
        return RegistrationResult(
            transform,
            is_exact=False,
            mean_squared_residual=float(np.mean(residuals**2)),
            inlier_fraction=float(np.mean(is_inlier)),
        )

    def is_exact_fit(self, transform: SimilarityTransform) -> bool:
        """Return whether `transform` is an exact fit as it is, without refinement."""
        return all(
            self._is_within_tolerance(self._compute_dense_residuals(side, transform))
            for side in _Side
        )

    def compute_mean_squared_residual(self, transform: SimilarityTransform) -> float:
        residuals = self._compute_probe_residuals(transform, error_scale=1).distances
        return float(np.mean(residuals**2))

    def compute_sample_distances(self, transform: SimilarityTransform) -> FloatArray:
        """Return the Euclidean distances from the surface samples of each mesh to the other."""
        distances = []
        for side in _Side:
            samples = self._meshes[side].surface_samples
            pairs = self._find_correspondences(side, transform, samples, error_scale=0)
            distances.append(pairs.distances)
        return np.concatenate(distances)

    def compute_hausdorff_distance(self, transform: SimilarityTransform) -> float:
        """Return the largest distance from a dense point of either mesh to the other mesh."""
        max_distance = float(self.compute_sample_distances(transform).max())
        for side in _Side:
            points = self._meshes[side].dense_points
            pairs = self._find_correspondences(
                side, transform, points, error_scale=0, stop_distance=max_distance
            )
            max_distance = float(pairs.distances.max(initial=max_distance))
        return max_distance

    def _select_best_transform(self, transforms: list[SimilarityTransform]) -> SimilarityTransform:
        """Return the first of `transforms` with the lowest mean squared residual."""
        if len(transforms) == 1:
            return transforms[0]
        # The fixed mesh's probes give a lower bound, which rules out most transforms.
        bounds = [self._sum_squared_residuals(_Side.FIXED, transform) for transform in transforms]
        totals = np.full(len(transforms), np.inf)
        for index in np.argsort(bounds, kind="stable"):
            if bounds[index] > totals.min() or totals.min() == 0:
                break
            moving_sum = self._sum_squared_residuals(_Side.MOVING, transforms[index])
            totals[index] = bounds[index] + moving_sum
        return transforms[totals.argmin()]

    def _sum_squared_residuals(self, side: _Side, transform: SimilarityTransform) -> float:
        residuals = self._compute_side_residuals(side, transform, error_scale=1).distances
        return float(residuals @ residuals)

    def _find_correspondences(
        self,
        side: _Side,
        transform: SimilarityTransform,
        points: FloatArray,
        error_scale: float,
        stop_distance: float = -np.inf,
    ) -> _Correspondences:
        """Pair the `points` of one side with their nearest points on the other mesh.

        `error_scale` and `stop_distance` are those of `AABBTree.find_nearest`.
        """
        fixed, moving = self._meshes
        if side is _Side.MOVING:
            moving_points = transform.apply(points)
            nearest = fixed.tree.find_nearest(moving_points, error_scale, stop_distance)
            return _Correspondences(nearest.distances, nearest.points, moving_points)
        nearest = moving.tree.find_nearest(
            transform.invert().apply(points), error_scale, stop_distance / transform.scale
        )
        moving_points = transform.apply(nearest.points)
        return _Correspondences(nearest.distances * transform.scale, points, moving_points)

    def _compute_probe_residuals(
        self, transform: SimilarityTransform, error_scale: float
    ) -> _Correspondences:
        """Return the correspondences of all probes, fixed first, with residuals as distances."""
        blocks = [self._compute_side_residuals(side, transform, error_scale) for side in _Side]
        return _Correspondences._make(map(np.concatenate, zip(*blocks, strict=True)))

    def _compute_side_residuals(
        self, side: _Side, transform: SimilarityTransform, error_scale: float
    ) -> _Correspondences:
        probes = self._probes[side]
        pairs = self._find_correspondences(
            side, transform, probes.points, error_scale, stop_distance=0
        )
        uncertainties = error_scale * probes.uncertainties * _get_scale(side, transform)
        return pairs._replace(distances=np.maximum(pairs.distances - uncertainties, 0))

    def _run_icp(self, transform: SimilarityTransform, allow_scaling: bool) -> SimilarityTransform:
        """Return the iterate with the lowest robust loss on the probe residuals."""
        best_transform = transform
        best_loss = np.inf
        stalled_count = 0
        for _ in range(_MAX_ICP_ITERATIONS):
            residuals, fixed_points, moving_points = self._compute_probe_residuals(
                transform, _FITTING_ERROR_SCALE
            )
            # A margin is the residual that would still be acceptable at the full facet error.
            scaled_errors = np.linalg.norm(moving_points - fixed_points, axis=1) - residuals
            scaled_errors = np.where(residuals > 0, scaled_errors, 0)
            margins = scaled_errors * (1 / _FITTING_ERROR_SCALE - 1) + self._tolerance

            loss = float(np.log1p((residuals / margins) ** 2).mean())
            if loss > _STALLED_LOSS_RATIO * best_loss:
                stalled_count += 1
            if loss < best_loss:
                best_transform, best_loss = transform, loss
            if stalled_count == _MAX_STALLED_ITERATIONS or (residuals < margins / 2).all():
                break

            # Planar faces have the most weight, as they have no facet error. Large residuals have
            # less, so that a hole in only one of the parts does not bias the transform.
            weights = (residuals > 0) / (margins**2 + residuals**2 + residuals.mean() ** 2)
            normals = moving_points - fixed_points
            normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
            transform = apply_point_to_plane_step(
                transform, residuals, weights, moving_points, normals, allow_scaling
            )
        return best_transform

    def _compute_dense_residuals(self, side: _Side, transform: SimilarityTransform) -> FloatArray:
        """Return the (P,) residuals of one side's dense points; upper bounds within tolerance."""
        mesh = self._meshes[side]
        residuals = self._find_correspondences(
            side, transform, mesh.dense_points, error_scale=1, stop_distance=self._tolerance
        ).distances
        exceeds_tolerance = residuals > self._tolerance
        uncertainties = mesh.tree.estimate_uncertainty(mesh.dense_points[exceeds_tolerance])
        residuals[exceeds_tolerance] -= uncertainties * _get_scale(side, transform)
        return residuals

    def _add_probes(self, side: _Side, dense_residuals: FloatArray) -> None:
        """Add the dense points that exceed the tolerance by the most to one side's probes."""
        mesh = self._meshes[side]
        added_count = min(_MAX_ADDED_PROBES, np.sum(dense_residuals > self._tolerance))
        if not added_count:
            return
        worst_indices = np.argsort(-dense_residuals)[:added_count]
        added_probes = _build_probes(mesh, mesh.dense_points[worst_indices])
        blocks = zip(self._probes[side], added_probes, strict=True)
        self._probes[side] = _Probes._make(map(np.concatenate, blocks))

    def _is_within_tolerance(self, residuals: FloatArray) -> bool:
        return bool(
            residuals.max() <= self._defect_tolerance
            and np.mean(residuals > self._tolerance) <= _MAX_DEFECT_FRACTION
        )


def _build_probes(mesh: RegistrationMesh, points: FloatArray) -> _Probes:
    return _Probes(points, mesh.tree.estimate_uncertainty(points))


def _get_scale(side: _Side, transform: SimilarityTransform) -> float:
    """Return the factor that converts one side's lengths to the units of the fixed mesh."""
    return transform.scale if side is _Side.MOVING else 1
