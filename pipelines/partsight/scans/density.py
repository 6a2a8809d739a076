"""The probability density of a noisy scan of a surface, and maximum-likelihood pose optimisation.

Surface samples are splatted into a voxel grid with cubic B-spline weights, and the grid is
interpolated with the same weights. Together, the two filters approximate Gaussian noise.
"""

import numpy as np

from partsight.core.arrays import FloatArray, jit_compile, jit_compile_fastmath
from partsight.geometry.mesh import TriangleMesh

# A uniform density, per cubed scan diagonal, that bounds the cost of a point far from the model.
OUTLIER_DENSITY = 0.05

_VOXEL_SIZE_IN_SIGMAS = 1.5**0.5  # the two filters have a total variance of 2/3 squared voxels
_MARGIN_VOXELS = 6
_SAMPLES_PER_VOXEL = 3
_MIN_SAMPLE_COUNT = 6000
_MAX_SAMPLE_COUNT = 400_000
_DAMPING = 1e-3

# The increments of the R2 low-discrepancy sequence: 1/p and 1/p^2 for the plastic number p. It
# covers the unit square far more evenly than random sampling does.
_R2_INCREMENT_U = 0.7548776662466927
_R2_INCREMENT_V = 0.5698402909980532


class DensityGrid:
    """The density of points scanned from `mesh` with Gaussian noise of deviation `noise_sigma`."""

    def __init__(self, mesh: TriangleMesh, noise_sigma: float) -> None:
        self._voxel_size = _VOXEL_SIZE_IN_SIGMAS * noise_sigma
        self._origin = mesh.vertices.min(axis=0) - _MARGIN_VOXELS * self._voxel_size
        vertices = (mesh.vertices - self._origin) / self._voxel_size
        self._grid = np.zeros(vertices.max(axis=0).astype(int) + _MARGIN_VOXELS, np.float32)

        area = float(mesh.areas.sum())
        sample_count = np.clip(
            _SAMPLES_PER_VOXEL * area / self._voxel_size**2, _MIN_SAMPLE_COUNT, _MAX_SAMPLE_COUNT
        )
        cumulative_counts = np.cumsum(mesh.areas) * sample_count / area
        sample_density = 1 / (sample_count * self._voxel_size**3)
        _splat_triangles(vertices[mesh.faces], cumulative_counts, sample_density, self._grid)

    def optimise_poses(
        self, points: FloatArray, poses: FloatArray, step_count: int
    ) -> tuple[FloatArray, FloatArray]:
        """Return the (n, 3, 4) optimised poses, and the (n,) mean log-likelihood under each.

        A pose is [rotation | translation], and maps the (n_points, 3) `points` onto the mesh. With
        a `step_count` of 0, the poses are only evaluated.
        """
        poses = poses.copy()
        poses[:, :, 3] = (poses[:, :, 3] - self._origin) / self._voxel_size
        log_likelihoods = _optimise_poses(self._grid, points / self._voxel_size, poses, step_count)
        poses[:, :, 3] = poses[:, :, 3] * self._voxel_size + self._origin
        return poses, log_likelihoods


@jit_compile
def _compute_spline_weights(coordinate: float, weights: FloatArray) -> int:
    """Return the index of the first of the 4 voxels around `coordinate` along one axis.

    Their cubic B-spline weights are written to `weights[:4]`, and the derivatives to `weights[4:]`.
    """
    voxel = int(coordinate)
    t = coordinate - voxel
    u = voxel + 1 - coordinate
    weights[0] = u**3 / 6
    weights[1] = 2 / 3 - t * t * (1 - t / 2)
    weights[2] = 2 / 3 - u * u * (1 - u / 2)
    weights[3] = t**3 / 6
    weights[4] = -u * u / 2
    weights[5] = t * (1.5 * t - 2)
    weights[6] = u * (2 - 1.5 * u)
    weights[7] = t * t / 2
    return voxel - 1


@jit_compile_fastmath
def _splat_triangles(
    triangles: FloatArray, cumulative_counts: FloatArray, sample_density: float, grid: FloatArray
) -> None:
    """Add evenly spaced samples of the (n, 3, 3) `triangles`, in voxel units, to `grid`.

    `cumulative_counts[i]` is the fractional number of samples on triangles 0 to i.
    """
    wx, wy, wz = np.empty(8), np.empty(8), np.empty(8)
    point = np.empty(3)
    sample_index = 0
    for face in range(len(triangles)):
        while sample_index + 0.5 < cumulative_counts[face]:
            sample_index += 1
            u = (sample_index * _R2_INCREMENT_U % 1) ** 0.5
            v = sample_index * _R2_INCREMENT_V % 1
            for axis in range(3):
                a = triangles[face, 0, axis]
                b = triangles[face, 1, axis]
                c = triangles[face, 2, axis]
                point[axis] = a + u * (b - a + v * (c - b))
            x = _compute_spline_weights(point[0], wx)
            y = _compute_spline_weights(point[1], wy)
            z = _compute_spline_weights(point[2], wz)
            for i in range(4):
                for j in range(4):
                    for k in range(4):
                        voxel = np.uint64(x + i), np.uint64(y + j), np.uint64(z + k)
                        grid[voxel] += sample_density * wx[i] * wy[j] * wz[k]


@jit_compile_fastmath
def _optimise_poses(
    grid: FloatArray, points: FloatArray, poses: FloatArray, step_count: int
) -> FloatArray:
    """Replace each pose with its best iterate, in place, and return the mean log-likelihoods.

    Each step is a damped point-to-plane Gauss-Newton step, with the direction of the density's
    gradient as the plane's normal. `points` and `poses` are in voxel units.
    """
    best_sums = np.full(len(poses), -np.inf)
    wx, wy, wz = np.empty(8), np.empty(8), np.empty(8)
    jacobian = np.empty(6)  # 3 rotation parameters, then 3 translation parameters
    mean_square = (points**2).sum() / len(points)
    for pose_index in range(len(poses)):
        rotation = poses[pose_index, :, :3].copy()
        translation = poses[pose_index, :, 3].copy()
        for step in range(step_count + 1):
            parameter_scales = np.array([mean_square, mean_square, mean_square, 1.0, 1.0, 1.0])
            hessian = _DAMPING * len(points) * np.diag(parameter_scales)
            gradient = np.zeros(6)
            log_likelihood_sum = 0.0
            rotated = points @ rotation.T
            for index in range(len(rotated)):
                rx, ry, rz = rotated[index, 0], rotated[index, 1], rotated[index, 2]
                x, y, z = rx + translation[0], ry + translation[1], rz + translation[2]
                density, gx, gy, gz = _interpolate_density(grid, x, y, z, wx, wy, wz)
                log_likelihood_sum += np.log(density + OUTLIER_DENSITY)
                slope = np.sqrt(gx * gx + gy * gy + gz * gz)
                if slope < 1e-12:
                    continue
                nx, ny, nz = gx / slope, gy / slope, gz / slope
                jacobian[0] = ry * nz - rz * ny
                jacobian[1] = rz * nx - rx * nz
                jacobian[2] = rx * ny - ry * nx
                jacobian[3], jacobian[4], jacobian[5] = nx, ny, nz
                for i in range(6):
                    weighted = jacobian[i] / (density + OUTLIER_DENSITY)
                    gradient[i] += weighted * slope / _VOXEL_SIZE_IN_SIGMAS**2
                    for j in range(6):
                        hessian[i, j] += weighted * density * jacobian[j]
            if log_likelihood_sum > best_sums[pose_index]:
                best_sums[pose_index] = log_likelihood_sum
                poses[pose_index, :, :3] = rotation
                poses[pose_index, :, 3] = translation
            if step < step_count:
                update = np.linalg.solve(hessian, gradient)
                # The Cayley transform turns the update into an exactly orthogonal rotation.
                x, y, z = update[:3] / 2
                skew = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
                rotation_update = 2 / (1 + x * x + y * y + z * z) * (skew + skew @ skew)
                rotation = rotation + rotation_update @ rotation
                translation = translation + update[3:]
    return np.asarray(best_sums / len(points))


@jit_compile_fastmath
def _interpolate_density(
    grid: FloatArray, x: float, y: float, z: float, wx: FloatArray, wy: FloatArray, wz: FloatArray
) -> tuple[float, float, float, float]:
    """Return the density at (x, y, z) and its 3 partial derivatives; all are 0 outside `grid`.

    `wx`, `wy` and `wz` are (8,) scratch buffers for the spline weights.
    """
    density = gx = gy = gz = 0.0
    if 1 < x < grid.shape[0] - 3 and 1 < y < grid.shape[1] - 3 and 1 < z < grid.shape[2] - 3:
        x0 = _compute_spline_weights(x, wx)
        y0 = _compute_spline_weights(y, wy)
        z0 = _compute_spline_weights(z, wz)
        for i in range(4):
            for j in range(4):
                z_sum = z_derivative = 0.0
                for k in range(4):
                    value = grid[np.uint64(x0 + i), np.uint64(y0 + j), np.uint64(z0 + k)]
                    z_sum += value * wz[k]
                    z_derivative += value * wz[4 + k]
                density += wx[i] * wy[j] * z_sum
                gx += wx[4 + i] * wy[j] * z_sum
                gy += wx[i] * wy[4 + j] * z_sum
                gz += wx[i] * wy[j] * z_derivative
    return density, gx, gy, gz
