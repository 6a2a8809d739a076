"""Least-squares planes through each point's neighbours.

The eigensolver is implemented here because NumPy's `eigh` is ten times slower on 3 x 3 matrices.
"""

import numpy as np

from partsight.core.arrays import FloatArray, IntArray, jit_compile

_MAX_JACOBI_SWEEPS = 8


@jit_compile
def fit_planes(
    points: FloatArray, neighbour_indices: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Fit a plane to the (P, n_neighbours) neighbours of each of the (P, 3) points.

    Returns the (P, 3) unit normals, the (P, 3) principal standard deviations of the neighbours in
    ascending order, and the (P,) distance from each point to its plane.
    """
    normals = np.empty((len(points), 3))
    deviations = np.empty((len(points), 3))
    plane_distances = np.empty(len(points))
    covariance = np.empty((3, 3))
    eigenvectors = np.empty((3, 3))
    neighbour_count = neighbour_indices.shape[1]
    for i in range(len(points)):
        sum_x = sum_y = sum_z = xx = yy = zz = xy = xz = yz = 0.0
        for rank in range(neighbour_count):
            neighbour = neighbour_indices[i, rank]
            x = points[neighbour, 0] - points[i, 0]
            y = points[neighbour, 1] - points[i, 1]
            z = points[neighbour, 2] - points[i, 2]
            sum_x, sum_y, sum_z = sum_x + x, sum_y + y, sum_z + z
            xx, yy, zz = xx + x * x, yy + y * y, zz + z * z
            xy, xz, yz = xy + x * y, xz + x * z, yz + y * z
        mean_x = sum_x / neighbour_count
        mean_y = sum_y / neighbour_count
        mean_z = sum_z / neighbour_count
        covariance[0, 0] = xx / neighbour_count - mean_x * mean_x
        covariance[1, 1] = yy / neighbour_count - mean_y * mean_y
        covariance[2, 2] = zz / neighbour_count - mean_z * mean_z
        covariance[0, 1] = covariance[1, 0] = xy / neighbour_count - mean_x * mean_y
        covariance[0, 2] = covariance[2, 0] = xz / neighbour_count - mean_x * mean_z
        covariance[1, 2] = covariance[2, 1] = yz / neighbour_count - mean_y * mean_z
        _diagonalize_in_place(covariance, eigenvectors)

        # Sort the three eigenvalues. The normal is the eigenvector of the smallest.
        a, b, c = abs(covariance[0, 0]), abs(covariance[1, 1]), abs(covariance[2, 2])
        deviations[i, 0] = np.sqrt(min(min(a, b), c))
        deviations[i, 1] = np.sqrt(max(min(a, b), min(max(a, b), c)))
        deviations[i, 2] = np.sqrt(max(max(a, b), c))
        if a <= min(b, c):
            normal_column = 0
        elif b <= c:
            normal_column = 1
        else:
            normal_column = 2
        for axis in range(3):
            normals[i, axis] = eigenvectors[axis, normal_column]
        plane_distances[i] = abs(
            mean_x * normals[i, 0] + mean_y * normals[i, 1] + mean_z * normals[i, 2]
        )
    return normals, deviations, plane_distances


@jit_compile
def _diagonalize_in_place(matrix: FloatArray, eigenvectors: FloatArray) -> None:
    """Run Jacobi's method on a symmetric (3, 3) matrix.

    Leaves the eigenvalues on the diagonal of `matrix`, and fills the columns of `eigenvectors`.
    """
    for row in range(3):
        for column in range(3):
            eigenvectors[row, column] = 1.0 if row == column else 0.0
    tolerance = 1e-9 * (matrix[0, 0] + matrix[1, 1] + matrix[2, 2])
    for _ in range(_MAX_JACOBI_SWEEPS):
        if abs(matrix[0, 1]) + abs(matrix[0, 2]) + abs(matrix[1, 2]) <= tolerance:
            break
        for p in range(3):
            # Rotate in the (p, q) plane so that element [p, q] becomes 0.
            q, r = (p + 1) % 3, (p + 2) % 3
            off_diagonal = matrix[p, q]
            half_difference = (matrix[q, q] - matrix[p, p]) / 2
            hypotenuse = np.sqrt(half_difference * half_difference + off_diagonal * off_diagonal)
            signed_hypotenuse = np.copysign(hypotenuse + 1e-300, half_difference)
            tangent = off_diagonal / (half_difference + signed_hypotenuse)
            cosine = 1 / np.sqrt(1 + tangent * tangent)
            sine = tangent * cosine

            u, v = matrix[r, p], matrix[r, q]
            matrix[p, p] -= tangent * off_diagonal
            matrix[q, q] += tangent * off_diagonal
            matrix[p, q] = matrix[q, p] = 0
            matrix[r, p] = matrix[p, r] = cosine * u - sine * v
            matrix[r, q] = matrix[q, r] = sine * u + cosine * v
            for row in range(3):
                u, v = eigenvectors[row, p], eigenvectors[row, q]
                eigenvectors[row, p] = cosine * u - sine * v
                eigenvectors[row, q] = sine * u + cosine * v
