"""Rigid registration of a scan to one CAD model: a multi-start, coarse-to-fine likelihood search.

Lengths are fractions of the scan's bounding-box diagonal, unless a name ends in `_mm`. A pose is a
3 x 4 matrix [rotation | translation] that maps the scan onto the model.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from partsight.core.arrays import FloatArray
from partsight.geometry.alignment import CUBE_ROTATIONS
from partsight.geometry.mesh import ScaledMesh, TriangleMesh
from partsight.geometry.proximity import AABBTree
from partsight.geometry.transforms import SimilarityTransform, apply_point_to_plane_step
from partsight.scans.density import OUTLIER_DENSITY, DensityGrid
from partsight.scans.wear import WearMap, smooth_depths


class _SearchLevel(NamedTuple):
    noise_sigma: float
    max_pose_count: int
    point_count: int
    step_count: int


_SEARCH_LEVELS = [
    _SearchLevel(noise_sigma=0.04, max_pose_count=200, point_count=96, step_count=6),
    _SearchLevel(noise_sigma=0.016, max_pose_count=20, point_count=384, step_count=5),
    _SearchLevel(noise_sigma=0.008, max_pose_count=5, point_count=2048, step_count=4),
]
_REFINEMENT_NOISE_SIGMAS = [0.0062, 0.0048, 0.0037, 0.0028]
_LONG_AXIS_OFFSETS = np.linspace(-0.105, 0.105, 8)

_ICP_STEP_COUNT = 8
_ICP_POINT_COUNT = 4096
_MEDIAN_TO_SIGMA = 1.48  # a Gaussian's standard deviation over its median absolute deviation
_MIN_NOISE_SIGMA = 1e-4

_MAX_MODEL_DIAGONAL = 2.5  # a larger model is not registered
_MAX_INLIER_DISTANCE = 0.015
_EVALUATION_POINT_COUNT = 2048

# The distance between poses is the Frobenius norm of their difference, with these column weights.
_POSE_COLUMN_WEIGHTS = (1, 1, 1, 5)
_MIN_POSE_DISTANCE = 0.06


def _build_axis_rotations(angles_degrees: Sequence[float]) -> FloatArray:
    """Return (3 * n_angles, 3, 3) rotations: by each angle, about each coordinate axis."""
    rotation_vectors = np.multiply.outer(angles_degrees, np.eye(3)).reshape(-1, 3)
    return np.asarray(Rotation.from_rotvec(rotation_vectors, degrees=True).as_matrix())


def _build_initial_rotations() -> FloatArray:
    """Return (168, 3, 3): the cube rotations, alone and after 30 or 60 degrees about an axis."""
    offsets = np.vstack([[np.eye(3)], _build_axis_rotations([30, 60])])
    return np.asarray((CUBE_ROTATIONS[:, None] @ offsets).reshape(-1, 3, 3))


def _build_symmetry_rotations() -> FloatArray:
    """Return (n, 3, 3) rotations that may map an almost symmetric aligned model onto itself.

    They are the cube rotations, and every 5 degrees about each axis with and without a flip.
    """
    is_diagonal = (np.diagonal(CUBE_ROTATIONS, axis1=1, axis2=2) != 0).all(axis=1)
    flips = CUBE_ROTATIONS[is_diagonal][:2]
    axis_rotations = _build_axis_rotations(range(5, 360, 5))
    return np.vstack([CUBE_ROTATIONS, *(axis_rotations @ flip for flip in flips)])


_INITIAL_ROTATIONS = _build_initial_rotations()
_SYMMETRY_ROTATIONS = _build_symmetry_rotations()


class ScanRegistration:
    """The best pose found so far of a scan on one model. The constructor runs the coarse search.

    `points` is the (n, 3) scan, centred and divided by `diagonal_mm`. It must be shuffled, because
    any prefix of it is used as a random subsample. `log_likelihood` is the mean over the points,
    and is -inf for a model that is too large to register.
    """

    def __init__(self, points: FloatArray, model: ScaledMesh, diagonal_mm: float) -> None:
        self._points = points
        self._diagonal_mm = diagonal_mm
        self._model_scale = model.radius_mm / diagonal_mm
        self._mesh = TriangleMesh(model.aligned.vertices * self._model_scale, model.aligned.faces)
        self.log_likelihood = -np.inf
        if np.linalg.norm(np.ptp(self._mesh.vertices, axis=0)) > _MAX_MODEL_DIAGONAL:
            return

        translations = np.broadcast_to(self._mesh.centroid, (len(_INITIAL_ROTATIONS), 3))
        poses = np.dstack([_INITIAL_ROTATIONS, translations])
        for level in _SEARCH_LEVELS:
            grid = DensityGrid(self._mesh, level.noise_sigma)
            poses = self._optimise_and_rank(
                grid, poses[: level.max_pose_count], level.point_count, level.step_count
            )
        self._pose = poses[0]
        self._try_improve_pose(grid, step_count=0)

    @property
    def is_registered(self) -> bool:
        return bool(self.log_likelihood > -np.inf)

    def refine_pose(self) -> None:
        """Resolve near-symmetries, then lower the assumed noise while the likelihood improves."""
        grid = DensityGrid(self._mesh, _SEARCH_LEVELS[-1].noise_sigma)

        # Alternative poses, which only small features distinguish from the current one.
        centroid = self._mesh.centroid
        rotated_poses = _SYMMETRY_ROTATIONS @ self._pose
        rotated_poses[:, :, 3] += centroid - _SYMMETRY_ROTATIONS @ centroid
        shifted_poses = np.repeat(self._pose[None], len(_LONG_AXIS_OFFSETS), axis=0)
        shifted_poses[:, 0, 3] += _LONG_AXIS_OFFSETS

        # Each round evaluates fewer poses on more points.
        poses = self._optimise_and_rank(grid, rotated_poses, point_count=256, step_count=1)
        poses = np.vstack([poses[:48], shifted_poses])
        poses = self._optimise_and_rank(grid, poses, point_count=1024, step_count=2)
        poses = np.vstack([[self._pose], poses[:7]])
        self._pose = self._optimise_and_rank(grid, poses, point_count=8192, step_count=2)[0]
        self._try_improve_pose(grid, step_count=2)

        for noise_sigma in _REFINEMENT_NOISE_SIGMAS:
            if not self._try_improve_pose(DensityGrid(self._mesh, noise_sigma), step_count=3):
                return
        self._refine_with_icp()

    def compute_deviation_mm(self) -> float:
        """Return the root-mean-square distance from scan to model, or NaN if not registered."""
        if not self.is_registered:
            return np.nan
        depths, _ = self._compute_depths(self._points[:_EVALUATION_POINT_COUNT])
        return float(np.sqrt(np.mean(depths**2))) * self._diagonal_mm

    def compute_inlier_fraction(self) -> float:
        """Return the fraction of the scan's points within `_MAX_INLIER_DISTANCE` of the model."""
        depths, _ = self._compute_depths(self._points[:_EVALUATION_POINT_COUNT])
        return float(np.mean(abs(depths) < _MAX_INLIER_DISTANCE))

    def compute_wear_map(self) -> WearMap:
        """Return the smoothed depth of all of the scan's points below the model's surface."""
        depths, surface_points = self._compute_depths(self._points)
        smoothed_depths, uncertainty = smooth_depths(surface_points, depths)
        return WearMap(
            points=surface_points / self._model_scale,
            depths_mm=smoothed_depths * self._diagonal_mm,
            uncertainty_mm=uncertainty * self._diagonal_mm,
        )

    def _optimise_and_rank(
        self, grid: DensityGrid, poses: FloatArray, point_count: int, step_count: int
    ) -> FloatArray:
        """Return the distinct poses, best first, after optimising on `point_count` points."""
        poses, log_likelihoods = grid.optimise_poses(self._points[:point_count], poses, step_count)
        return _remove_duplicate_poses(poses[np.argsort(-log_likelihoods, kind="stable")])

    def _try_improve_pose(self, grid: DensityGrid, step_count: int) -> bool:
        """Optimise the pose on all points. Return True, and store it, unless it is less likely."""
        poses, log_likelihoods = grid.optimise_poses(self._points, self._pose[None], step_count)
        is_improved = bool(log_likelihoods[0] >= self.log_likelihood)
        if is_improved:
            self._pose = poses[0]
            self.log_likelihood = log_likelihoods[0]
        return is_improved

    def _refine_with_icp(self) -> None:
        """Run iterative closest points on exact distances, for a scan finer than every grid."""
        transform = SimilarityTransform(self._pose[:, :3], 1, self._pose[:, 3])
        for _ in range(_ICP_STEP_COUNT):
            scan_points = transform.apply(self._points[:_ICP_POINT_COUNT])
            distances, surface_points, _ = self._tree.find_nearest(scan_points, error_scale=0)
            noise_sigma = max(_MEDIAN_TO_SIGMA * float(np.median(distances)), _MIN_NOISE_SIGMA)
            # Geman-McClure weights, so that worn regions do not bias the pose.
            weights = 1 / (4 * noise_sigma**2 + distances**2) ** 2
            normals = scan_points - surface_points
            normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
            transform = apply_point_to_plane_step(
                transform, distances, weights, scan_points, normals, allow_scaling=False
            )
        self._pose = np.column_stack([transform.rotation, transform.translation])

        distances = self._tree.find_nearest(transform.apply(self._points), error_scale=0).distances
        # A Laplace distribution, because wear and tessellation error have heavier tails than noise.
        densities = np.exp(-distances / noise_sigma) / (2 * noise_sigma * self._mesh.areas.sum())
        self.log_likelihood = max(self.log_likelihood, np.log(densities + OUTLIER_DENSITY).mean())

    @cached_property
    def _tree(self) -> AABBTree:
        facet_errors = np.zeros((len(self._mesh.faces), 3))
        return AABBTree(self._mesh, facet_errors)

    def _compute_depths(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the (n,) signed depths of scan `points`, and the (n, 3) nearest surface points.

        A depth is positive inside the model.
        """
        posed_points = points @ self._pose[:, :3].T + self._pose[:, 3]
        nearest = self._tree.find_nearest(posed_points, error_scale=0)
        winding_sign = np.sign(self._mesh.signed_volumes.sum())
        outward_normals = self._mesh.normals[nearest.face_indices] * winding_sign
        normal_offsets = np.vecdot(nearest.points - posed_points, outward_normals)
        return np.copysign(nearest.distances, normal_offsets), nearest.points


def _remove_duplicate_poses(poses: FloatArray) -> FloatArray:
    """Return the (n, 3, 4) `poses` without those within `_MIN_POSE_DISTANCE` of an earlier one."""
    vectors = (poses * _POSE_COLUMN_WEIGHTS).reshape(len(poses), -1)
    squared_norms = np.vecdot(vectors, vectors)
    squared_distances = squared_norms[:, None] + squared_norms - 2 * vectors @ vectors.T
    is_duplicate = np.tril(squared_distances < _MIN_POSE_DISTANCE**2, -1).any(axis=1)
    return np.asarray(poses[~is_duplicate])
