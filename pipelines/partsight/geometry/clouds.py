"""Point clouds: outlier removal, normal estimation, alignment, and conversion to triangles."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pykdtree.kdtree import KDTree
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from partsight.core.arrays import BoolArray, FloatArray, IntArray, jit_compile_fastmath
from partsight.geometry.mesh import ScaledMesh, TriangleMesh
from partsight.geometry.neighbourhoods import fit_planes

MAX_CLOUD_POINTS = 16384

_NEIGHBOUR_COUNT = 14
_MIN_COMPONENT_FRACTION = 0.02  # of the points; smaller connected components are outliers...
_MAX_SMALL_COMPONENTS_FRACTION = 0.1  # ...unless together they hold this fraction of the points
_SUBSAMPLE_SIZE = 4096  # points used to align a cloud, or to convert it to triangles
_BOUNDING_BOX_QUANTILES = [0.003, 0.997]
_FRAME_ITERATION_COUNT = 12
# The identity, and a rotation of 45 degrees about each axis.
_INITIAL_ROTATIONS = Rotation.from_rotvec(
    np.vstack([np.zeros(3), np.eye(3)]) * np.pi / 4
).as_matrix()


def clean_points(points: FloatArray, max_point_count: int = MAX_CLOUD_POINTS) -> FloatArray:
    """Return at most `max_point_count` distinct points, without outliers.

    They are shuffled deterministically, so any prefix is a uniform subsample.
    """
    sample_size = min(len(points), 2 * max_point_count)
    points = points[np.random.default_rng(0).choice(len(points), sample_size, replace=False)]
    # Scanners repeat points, and write (0, 0, 0) for a missing measurement.
    _, unique_indices = np.unique(points, return_index=True, axis=0)
    return PointCloud.from_points(points[np.sort(unique_indices)[:max_point_count]]).points


@dataclass(frozen=True, eq=False)
class PointCloud:
    """Points with local surface properties, estimated from their nearest neighbours."""

    points: FloatArray  # (P, 3)
    normals: FloatArray  # (P, 3) unit vectors with arbitrary sign
    areas: FloatArray  # (P,) surface area per point, which compensates for uneven density
    roughness: FloatArray  # (P,) 0 where the neighbours are coplanar, 1 where they are isotropic

    @classmethod
    def from_points(cls, points: FloatArray) -> Self:
        """Estimate the surface properties of (P, 3) points, and remove the outliers."""
        neighbour_count = min(_NEIGHBOUR_COUNT, len(points) - 1)
        points = np.ascontiguousarray(points, np.float64)
        distances, neighbour_indices = KDTree(points).query(points, neighbour_count + 1)
        # Column 0 is the query point itself.
        distances, neighbour_indices = distances[:, 1:], neighbour_indices[:, 1:]
        normals, deviations, plane_distances = fit_planes(points, neighbour_indices)

        radii = distances[:, -1]
        spacings = distances[:, neighbour_count // 3]
        is_isolated = spacings > 2 * np.quantile(spacings, 0.9)
        is_off_plane = plane_distances > 4 * deviations[:, 0] + 0.1 * radii
        is_in_small_component = _find_small_components(neighbour_indices, is_isolated)
        is_inlier = ~(is_isolated | is_off_plane | is_in_small_component)
        if is_inlier.sum() < _NEIGHBOUR_COUNT:  # too few points to identify outliers
            is_inlier[:] = True

        areas = np.pi / neighbour_count * np.minimum(radii, 2 * np.median(radii)) ** 2
        roughness = deviations[:, 0] / (deviations[:, 1] + 1e-12 * radii + 1e-300)
        return cls(points[is_inlier], normals[is_inlier], areas[is_inlier], roughness[is_inlier])

    @property
    def weights(self) -> FloatArray:
        """(P,) areas, normalized to sum to 1."""
        return np.asarray(self.areas / self.areas.sum())

    @property
    def standard_deviations(self) -> FloatArray:
        """(3,) area-weighted standard deviations along x, y and z."""
        weights = self.weights
        offsets = self.points - weights @ self.points
        return np.sqrt(weights @ offsets**2)

    def align(self) -> PointCloud:
        """Return the cloud in its canonical pose, centred on its box, with a radius of 1."""
        axes, centre, radius = self.compute_canonical_frame()
        points = (self.points - centre) @ axes.T / radius
        return PointCloud(points, self.normals @ axes.T, self.areas / radius**2, self.roughness)

    def compute_canonical_frame(self) -> tuple[FloatArray, FloatArray, float]:
        """Return the (3, 3) canonical axes as rows, the (3,) bounding box centre, and the radius.

        The axes are right-handed, in descending order of variance, with positive skewness along
        x and z.
        """
        weights = self.weights
        offsets = self.points - weights @ self.points
        covariance = offsets.T @ (offsets * weights[:, None])
        principal_axes = np.linalg.eigh(covariance).eigenvectors.T
        # Principal axes are arbitrary on a square part, and tilt when a scan is incomplete.
        initial_frames = _INITIAL_ROTATIONS @ principal_axes
        axes = _fit_frame_to_normals(initial_frames, self.normals, weights, covariance)

        variances = np.vecdot(axes @ covariance, axes)
        axes = axes[np.argsort(-variances)]
        third_moments = weights @ (offsets @ axes.T) ** 3
        axes *= np.where(third_moments < 0, -1, 1)[:, None]
        axes[1] *= np.linalg.det(axes)

        bounds = np.quantile(self.points @ axes.T, _BOUNDING_BOX_QUANTILES, axis=0)
        centre = bounds.mean(axis=0) @ axes
        radius = float(np.linalg.norm(self.points - centre, axis=1).max())
        return axes, centre, radius


def align_cloud(points: FloatArray) -> ScaledMesh:
    """Return the output of `clean_points` in its canonical pose, as a mesh with no faces."""
    axes, centre, _ = PointCloud.from_points(points[:_SUBSAMPLE_SIZE]).compute_canonical_frame()
    aligned_points = (points - centre) @ axes.T
    radius = float(np.linalg.norm(aligned_points, axis=1).max())
    return ScaledMesh(TriangleMesh(aligned_points / radius, np.empty((0, 3), np.int32)), radius)


def ensure_faces(mesh: TriangleMesh) -> TriangleMesh:
    """Return a mesh unchanged, or a point cloud as one small tangent triangle per sampled point.

    The triangles are disconnected, which is sufficient for rendering and for shape measures.
    """
    if not mesh.is_cloud:
        return mesh
    points = mesh.vertices
    cloud = PointCloud.from_points(points[:_SUBSAMPLE_SIZE])
    tangents = np.cross(cloud.normals, np.eye(3)[abs(cloud.normals).argmin(axis=1)])
    # Equilateral triangles, large enough to overlap their neighbours.
    tangents *= np.sqrt(3 * cloud.areas / np.vecdot(tangents, tangents))[:, None]
    bitangents = np.cross(cloud.normals, tangents) * np.sqrt(0.75)
    offsets = np.stack([tangents, bitangents - tangents / 2, -bitangents - tangents / 2], axis=1)
    # Clip to the bounding box of the points, so that the triangles do not change the extents.
    vertices = np.clip(cloud.points[:, None] + offsets, points.min(axis=0), points.max(axis=0))
    faces = np.arange(3 * len(offsets), dtype=np.int32).reshape(-1, 3)
    return TriangleMesh(vertices.reshape(-1, 3), faces)


def _find_small_components(neighbour_indices: IntArray, is_isolated: BoolArray) -> BoolArray:
    """Return a (P,) mask of the points in small detached clusters, such as reflections.

    The mask is all False if much of the cloud consists of such clusters.
    """
    point_count, neighbour_count = neighbour_indices.shape
    # An edge to or from an isolated point becomes a self-loop, so that it connects nothing.
    is_cut = is_isolated[:, None] | is_isolated[neighbour_indices]
    targets = np.where(is_cut, np.arange(point_count)[:, None], neighbour_indices)
    row_offsets = np.arange(0, targets.size + 1, neighbour_count)
    graph = csr_array(
        (np.ones(targets.size), targets.ravel(), row_offsets), shape=(point_count, point_count)
    )
    _, labels = connected_components(graph, directed=False)
    is_small = np.bincount(labels)[labels] < _MIN_COMPONENT_FRACTION * point_count
    return np.asarray(is_small & (is_small.mean() < _MAX_SMALL_COMPONENTS_FRACTION))


def _fit_frame_to_normals(
    initial_frames: FloatArray, normals: FloatArray, weights: FloatArray, covariance: FloatArray
) -> FloatArray:
    """Return the (3, 3) axes that best align with the normals and diagonalize the covariance.

    Each of the (n_frames, 3, 3) `initial_frames` is repeatedly replaced by the orthogonal matrix
    nearest to the gradient of that objective. The frame with the highest score is returned.
    """
    frames = initial_frames
    unit_covariance = covariance / np.trace(covariance)
    normal_columns = np.ascontiguousarray(normals.T)
    for _ in range(_FRAME_ITERATION_COUNT):
        gradients = _compute_normal_gradients(frames.reshape(-1, 3), normal_columns, weights)
        gradients = gradients.reshape(frames.shape)
        projected = frames @ unit_covariance
        gradients += np.vecdot(projected, frames)[..., None] * projected
        scores = np.sum(gradients * frames, axis=(1, 2))
        left_vectors, _, right_vectors = np.linalg.svd(gradients)
        frames = left_vectors @ right_vectors
    return np.asarray(frames[scores.argmax()])


@jit_compile_fastmath
def _compute_normal_gradients(
    axes: FloatArray, normal_columns: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return the (n_axes, 3) weighted means of normal * dot(axis, normal) ** 3.

    Up to a constant factor, this is the gradient of the mean fourth power of the cosine between an
    axis and the (3, P) `normal_columns`.
    """
    gradients = np.empty((len(axes), 3))
    for axis in range(len(axes)):
        ax, ay, az = axes[axis, 0], axes[axis, 1], axes[axis, 2]
        x = y = z = 0.0
        for i in range(len(weights)):
            nx, ny, nz = normal_columns[0, i], normal_columns[1, i], normal_columns[2, i]
            weight = weights[i] * (ax * nx + ay * ny + az * nz) ** 3
            x, y, z = x + weight * nx, y + weight * ny, z + weight * nz
        gradients[axis, 0], gradients[axis, 1], gradients[axis, 2] = x, y, z
    return gradients
