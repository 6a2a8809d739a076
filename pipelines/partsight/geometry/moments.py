"""Surface integrals. They are exact on each triangle, so they are independent of triangulation."""

import numpy as np

from partsight.core.arrays import ComplexArray, FloatArray, IntArray, jit_compile_fastmath
from partsight.geometry.mesh import TriangleMesh

# (6, 4) rows of three barycentric coordinates and a weight. The rule integrates a quartic
# polynomial over a triangle exactly (Dunavant, 1985).
_QUADRATURE_RULE = np.array(
    [
        [*np.roll([1 - 2 * coordinate, coordinate, coordinate], shift), weight]
        for coordinate, weight in [
            (0.445948490915965, 0.223381589678011),
            (0.091576213509771, 0.109951743655322),
        ]
        for shift in range(3)
    ]
)
_FACES_PER_BLOCK = 256  # small enough for the working arrays to stay in the CPU cache
_ROW_PADDING = 8  # one cache line, so that the rows of a working array map to different cache sets

# The distinct products q[i] * q[j] of q = (x, y, z, 1), and the index of each (i, j) among them.
_MONOMIAL_COUNT = 10
_MONOMIAL_INDEX = np.zeros((4, 4), int)
_MONOMIAL_INDEX[np.triu_indices(4)] = np.arange(_MONOMIAL_COUNT)
_MONOMIAL_INDEX.T[np.triu_indices(4)] = np.arange(_MONOMIAL_COUNT)


def compute_moments(mesh: TriangleMesh) -> FloatArray:
    """Return the (4, 4, 4, 4) tensor of central moments up to the fourth order.

    Element [i, j, k, l] is the mean of q[i] * q[j] * q[k] * q[l] over the surface, where
    q = (x, y, z, 1) is relative to the centroid. So `[:3, :3, 3, 3]` is the covariance,
    `[:3, :3, :3, 3]` the third moments and `[:3, :3, :3, :3]` the fourth.
    """
    integrals = _integrate_monomial_products(mesh.centred_vertices, mesh.faces, mesh.areas)
    return np.asarray(integrals[_MONOMIAL_INDEX][:, :, _MONOMIAL_INDEX] / mesh.areas.sum())


@jit_compile_fastmath
def _integrate_monomial_products(
    vertices: FloatArray, faces: IntArray, areas: FloatArray
) -> FloatArray:
    """Return the (10, 10) surface integrals of the product of each pair of monomials."""
    integrals = np.zeros((_MONOMIAL_COUNT, _MONOMIAL_COUNT))
    weights = np.empty(_FACES_PER_BLOCK * len(_QUADRATURE_RULE))
    monomials = np.empty((_MONOMIAL_COUNT, len(weights) + _ROW_PADDING))
    for block_start in range(0, len(faces), _FACES_PER_BLOCK):
        point_count = 0
        for face in range(block_start, min(block_start + _FACES_PER_BLOCK, len(faces))):
            a, b, c = vertices[faces[face, 0]], vertices[faces[face, 1]], vertices[faces[face, 2]]
            for node in range(len(_QUADRATURE_RULE)):
                u = _QUADRATURE_RULE[node, 0]
                v = _QUADRATURE_RULE[node, 1]
                w = _QUADRATURE_RULE[node, 2]
                x = u * a[0] + v * b[0] + w * c[0]
                y = u * a[1] + v * b[1] + w * c[1]
                z = u * a[2] + v * b[2] + w * c[2]
                # A slice assignment here would triple the compile time.
                values = x * x, x * y, x * z, x, y * y, y * z, y, z * z, z, 1.0
                for monomial in range(_MONOMIAL_COUNT):
                    monomials[monomial, np.uint32(point_count)] = values[monomial]
                weights[point_count] = areas[face] * _QUADRATURE_RULE[node, 3]
                point_count += 1
        for row in range(_MONOMIAL_COUNT):
            for column in range(row + 1):
                total = integrals[row, column]
                for point in range(point_count):
                    total += weights[point] * monomials[row, point] * monomials[column, point]
                integrals[row, column] = integrals[column, row] = total
    return integrals


@jit_compile_fastmath
def compute_circular_harmonics(
    vertices_2d: FloatArray, faces: IntArray, areas: FloatArray, order_count: int
) -> ComplexArray:
    """Return the (order_count,) means of (x + iy) ** k over the surface; order 0 is set to 0.

    `vertices_2d` is the (V, 2) projection of the vertices onto a plane. The integral over a
    triangle is proportional to the sum of all products of k of its corners, with repetition.
    `sums[corner]` holds that sum over corners 0 to `corner`, and a recurrence gives each order
    from the previous one.
    """
    harmonics = np.zeros(order_count, np.complex128)
    # Both are indexed by corner, real or imaginary part, and face within the block.
    corners = np.empty((3, 2, _FACES_PER_BLOCK + _ROW_PADDING))
    sums = np.empty((3, 2, _FACES_PER_BLOCK + _ROW_PADDING))
    for block_start in range(0, len(faces), _FACES_PER_BLOCK):
        face_count = min(_FACES_PER_BLOCK, len(faces) - block_start)
        for i in range(face_count):
            for corner in range(3):
                vertex = faces[block_start + i, corner]
                corners[corner, 0, i] = vertices_2d[vertex, 0]
                corners[corner, 1, i] = vertices_2d[vertex, 1]
                sums[corner, 0, i] = areas[block_start + i]
                sums[corner, 1, i] = 0.0
        for order in range(1, order_count):
            for corner in range(3):
                x, y = corners[corner, 0], corners[corner, 1]
                real, imag = sums[corner, 0], sums[corner, 1]
                previous_real, previous_imag = sums[corner - 1, 0], sums[corner - 1, 1]
                has_previous = min(corner, 1)  # a factor of 0 or 1, to keep the loop branch-free
                for i in range(face_count):
                    real[i], imag[i] = (
                        real[i] * x[i] - imag[i] * y[i] + has_previous * previous_real[i],
                        real[i] * y[i] + imag[i] * x[i] + has_previous * previous_imag[i],
                    )
            total_real = total_imag = 0.0
            for i in range(face_count):
                total_real += sums[2, 0, i]
                total_imag += sums[2, 1, i]
            harmonics[order] += complex(total_real, total_imag)
    orders = np.arange(order_count)
    harmonics *= 2 / ((orders + 1) * (orders + 2) * areas.sum())
    return harmonics
