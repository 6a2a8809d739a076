"""Similarity transforms, and the update step of iterative closest point (ICP) registration."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from partsight.core.arrays import FloatArray, jit_compile

_PARAMETER_COUNT = 7  # a rotation vector, a translation and the logarithm of the scale
_DAMPING = 1e-5  # relative to the largest weight; keeps unconstrained parameters at 0
_ANNEALING_STEP_COUNT = 8
_CONVERGED_FRACTION = 0.1  # of the tolerance


class SimilarityTransform(NamedTuple):
    """The map from a point p to `scale * rotation @ p + translation`."""

    rotation: FloatArray  # (3, 3) orthogonal; may include a reflection
    scale: float
    translation: FloatArray  # (3,)

    def apply(self, points: FloatArray) -> FloatArray:
        """Return the transformed (..., 3) points."""
        return points @ (self.scale * self.rotation.T) + self.translation

    @property
    def is_mirrored(self) -> bool:
        return bool(np.linalg.det(self.rotation) < 0)

    def invert(self) -> SimilarityTransform:
        translation = -self.translation @ self.rotation / self.scale
        return SimilarityTransform(self.rotation.T, 1 / self.scale, translation)

    def compose(self, after: SimilarityTransform) -> SimilarityTransform:
        """Return the transform that applies this one first, and then `after`."""
        return SimilarityTransform(
            after.rotation @ self.rotation, after.scale * self.scale, after.apply(self.translation)
        )


class PlaneConstraints(NamedTuple):
    """Points that a transform should map onto planes."""

    source_points: FloatArray  # (P, 3), before the transform
    target_points: FloatArray  # (P, 3), one on each plane
    normals: FloatArray  # (P, 3) unit normals of the planes

    def compute_residuals(self, transform: SimilarityTransform) -> FloatArray:
        """Return the (P,) signed distances from the transformed points to their planes."""
        offsets = transform.apply(self.source_points) - self.target_points
        return np.asarray(np.vecdot(offsets, self.normals))

    def reverse(self, transform: SimilarityTransform) -> PlaneConstraints:
        """Return the equivalent constraints on the inverse of `transform`, which they are near."""
        return PlaneConstraints(
            self.target_points, self.source_points, self.normals @ transform.rotation
        )


def concatenate_constraints(blocks: Iterable[PlaneConstraints]) -> PlaneConstraints:
    return PlaneConstraints(*(np.concatenate(arrays) for arrays in zip(*blocks, strict=True)))


def fit_planes(
    transform: SimilarityTransform,
    constraints: PlaneConstraints,
    tolerance: float,
    allow_scaling: bool,
) -> SimilarityTransform:
    """Return `transform` refined by robust least squares, so that a few constraints may be wrong.

    The scale of the Cauchy weights falls from the largest residual to `tolerance`.
    """
    residuals = constraints.compute_residuals(transform)
    max_residual = abs(residuals).max(initial=tolerance)
    for weight_scale in np.geomspace(max_residual, tolerance, _ANNEALING_STEP_COUNT):
        if (abs(residuals) < _CONVERGED_FRACTION * tolerance).all():
            break
        weights = 1 / (weight_scale**2 + residuals**2)
        points = transform.apply(constraints.source_points)
        transform = apply_point_to_plane_step(
            transform, residuals, weights, points, constraints.normals, allow_scaling
        )
        residuals = constraints.compute_residuals(transform)
    return transform


def apply_point_to_plane_step(
    transform: SimilarityTransform,
    residuals: FloatArray,
    weights: FloatArray,
    moving_points: FloatArray,
    normals: FloatArray,
    allow_scaling: bool,
) -> SimilarityTransform:
    """Return `transform` after one damped, weighted Gauss-Newton step.

    `transform` is already applied to the (P, 3) `moving_points`. The step aims to move each of them
    back along its (P, 3) unit normal by its (P,) residual.
    """
    hessian, gradient = _build_normal_equations(
        residuals, weights, moving_points, normals, allow_scaling
    )
    damping = _DAMPING * weights.max() * np.eye(_PARAMETER_COUNT)
    step = -np.linalg.solve(hessian + damping, gradient)
    update = SimilarityTransform(
        rotation=Rotation.from_rotvec(step[:3]).as_matrix(),
        scale=np.exp(step[6]),
        translation=step[3:6],
    )
    return transform.compose(update)


@jit_compile
def _build_normal_equations(
    residuals: FloatArray,
    weights: FloatArray,
    points: FloatArray,
    normals: FloatArray,
    allow_scaling: bool,
) -> tuple[FloatArray, FloatArray]:
    """Return the (7, 7) Gauss-Newton Hessian and the (7,) gradient of the weighted squares."""
    hessian = np.zeros((_PARAMETER_COUNT, _PARAMETER_COUNT))
    gradient = np.zeros(_PARAMETER_COUNT)
    derivatives = np.zeros(_PARAMETER_COUNT)
    for i in range(len(residuals)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        nx, ny, nz = normals[i, 0], normals[i, 1], normals[i, 2]
        derivatives[0], derivatives[3] = y * nz - z * ny, nx
        derivatives[1], derivatives[4] = z * nx - x * nz, ny
        derivatives[2], derivatives[5] = x * ny - y * nx, nz
        derivatives[6] = x * nx + y * ny + z * nz if allow_scaling else 0.0
        for row in range(_PARAMETER_COUNT):
            weighted_derivative = weights[i] * derivatives[row]
            gradient[row] += weighted_derivative * residuals[i]
            for column in range(_PARAMETER_COUNT):
                hessian[row, column] += weighted_derivative * derivatives[column]
    return hessian, gradient
