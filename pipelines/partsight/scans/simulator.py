"""Simulated 3D scans of a used part. Lengths are fractions of its bounding-box diagonal."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from partsight.core.arrays import FloatArray
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.sampling import sample_surface

_OVERSAMPLING_FACTOR = 2  # leaves points to discard when the density is made uneven
_OUTLIER_MARGIN = 0.1  # how far beyond the scan's bounding box outliers can lie

# The (minimum, maximum) of uniform distributions.
_WEAR_RADIUS_RANGE = (0.1, 0.25)
_DENT_RADIUS_RANGE = (0.02, 0.05)
_DENT_DEPTH_RANGE = (0.004, 0.012)
_CHIP_DEPTH_RANGE = (0.01, 0.04)


@dataclass(frozen=True)
class Damage:
    """The defects of a simulated scan: those of the scanner, and those of the part."""

    noise: float = 0.005  # the standard deviation along each axis
    hidden: float = 0.15  # the fraction of the surface that is occluded
    outliers: float = 0.01  # the fraction of the points scattered uniformly around the part
    unevenness: float = 2.0  # the ratio of the point densities at the two ends of the part
    wear: float = 0.004  # the depth of one wide worn patch
    dents: int = 2
    chips: int = 1

    @classmethod
    def sample_random(cls, rng: np.random.Generator) -> Self:
        """Return damage between an accurate scan of a new part and a poor scan of a worn one."""
        return cls(
            noise=rng.triangular(0, 0.005, 0.008),
            hidden=rng.triangular(0, 0.15, 0.3),
            outliers=rng.uniform(0, 0.02),
            unevenness=4 ** rng.random(),
            wear=rng.uniform(0, 0.006),
            dents=int(rng.integers(4)),
            chips=int(rng.integers(3)),
        )


NO_DAMAGE = Damage(noise=0, hidden=0, outliers=0, unevenness=1, wear=0, dents=0, chips=0)


def simulate(
    surface: TriangleMesh, count: int, damage: Damage, rng: np.random.Generator
) -> FloatArray:
    """Return (count, 3) shuffled points in the units of `surface`, in a random rigid pose."""
    diagonal = np.linalg.norm(np.ptp(surface.vertices, axis=0))
    sample_count = int(_OVERSAMPLING_FACTOR * count / (1 - damage.hidden))
    points, face_indices = sample_surface(surface, sample_count, rng)
    points = (points - surface.centroid) / diagonal
    inward_normals = -surface.normals[face_indices] * np.sign(surface.signed_volumes.sum())

    visibility = _sample_visibility_scores(points, inward_normals, rng)
    occluded_count = int(damage.hidden * len(points))
    visible_indices = np.argsort(visibility)[occluded_count:]
    points = points[visible_indices]
    inward_normals = inward_normals[visible_indices]

    wear_radius = rng.uniform(*_WEAR_RADIUS_RANGE)
    points = _add_depression(points, inward_normals, wear_radius, damage.wear, rng)
    for _ in range(damage.dents):
        dent_radius = rng.uniform(*_DENT_RADIUS_RANGE)
        dent_depth = rng.uniform(*_DENT_DEPTH_RANGE)
        points = _add_depression(points, inward_normals, dent_radius, dent_depth, rng)
    for _ in range(damage.chips):
        points = _chip_corner(points, rng)

    points = _subsample_unevenly(points, count, damage.unevenness, rng)
    points = points + rng.normal(0, damage.noise, points.shape)
    points = points @ _sample_rotation(rng)

    outlier_indices = rng.choice(count, round(damage.outliers * count), replace=False)
    lower = points.min(axis=0) - _OUTLIER_MARGIN
    upper = points.max(axis=0) + _OUTLIER_MARGIN
    points[outlier_indices] = rng.uniform(lower, upper, (len(outlier_indices), 3))

    translation = rng.normal(size=3)
    return np.asarray((points + translation) * diagonal)


def _sample_visibility_scores(
    points: FloatArray, inward_normals: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return (n,) scores that are lowest in a random occluded region.

    The region is an end held in a clamp, 1 to 3 round patches, or the underside.
    """
    up = _sample_rotation(rng)[0]
    match rng.choice(["clamp", "patches", "underside"], p=[0.35, 0.5, 0.15]):
        case "clamp":
            return np.asarray(points @ up)
        case "patches":
            patch_count = rng.choice([1, 1, 2, 3])
            centres = rng.choice(points, patch_count)
            return np.asarray(np.linalg.norm(points - centres[:, None], axis=2).min(axis=0))
        case _:
            return np.asarray((points - 0.3 * inward_normals) @ up)


def _add_depression(
    points: FloatArray,
    inward_normals: FloatArray,
    radius: float,
    depth: float,
    rng: np.random.Generator,
) -> FloatArray:
    """Return `points` displaced inwards by up to `depth`, in a Gaussian around a random point."""
    centre_index = rng.integers(len(points))
    offsets = points - points[centre_index]
    falloff = np.exp(-np.vecdot(offsets, offsets) / radius**2)
    # The opposite side of a thin wall is not displaced.
    normal_alignment = np.maximum(inward_normals @ inward_normals[centre_index], 0)
    depths: FloatArray = depth * falloff * normal_alignment
    return points + inward_normals * depths[:, None]


def _chip_corner(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return `points` with a random outermost corner, at most 1% of them, flattened to a plane."""
    direction = _sample_rotation(rng)[0]
    heights = points @ direction
    chip_depth = rng.uniform(*_CHIP_DEPTH_RANGE)
    plane_height = max(np.quantile(heights, 0.99), heights.max() - chip_depth)
    return np.asarray(points - np.maximum(heights - plane_height, 0)[:, None] * direction)


def _subsample_unevenly(
    points: FloatArray, count: int, density_ratio: float, rng: np.random.Generator
) -> FloatArray:
    """Return `count` of `points`, with weights that grow by `density_ratio` along a random axis."""
    positions = points @ rng.normal(size=3)
    weights = density_ratio ** (positions / (np.ptp(positions) + 1e-12))
    # Sorting by exponential keys is weighted sampling without replacement.
    return points[np.argsort(rng.exponential(1 / weights))[:count]]


def _sample_rotation(rng: np.random.Generator) -> FloatArray:
    return np.asarray(Rotation.random(rng=rng).as_matrix())
