"""Least-squares fits of a right circular cone to points. A cylinder is a cone with a slope of 0.

A cone is an (8,) array: a point on its axis, the unit axis, the radius at that point, and the
slope, which is the change of radius per unit length along the axis.
"""

import numpy as np

from partsight.core.arrays import FloatArray, jit_compile
from partsight.geometry.vectors import Vector, add_scaled, cross, dot, get_row, normalize, subtract

RADIUS_INDEX, SLOPE_INDEX, CONE_SIZE = 6, 7, 8
_UNKNOWN_COUNT = 6  # two shifts and two tilts of the axis, the radius, and the slope
SYSTEM_SHAPE = (_UNKNOWN_COUNT, _UNKNOWN_COUNT + 1)  # of the augmented normal equations

_MAX_ITERATION_COUNT = 10
_MAX_ERROR_RATIO = (
    0.8  # of the squared error to that of the previous iteration, or it has converged
)
_DAMPING = 1e-12  # relative; keeps the system regular where the points leave an unknown open

type _Row = tuple[float, float, float, float, float, float, float]


@jit_compile
def locate_point(cone: FloatArray, point: Vector) -> tuple[Vector, float, float]:
    """Return the unit vector from the axis to `point`, the distance, and the axial position."""
    offset = subtract(point, (cone[0], cone[1], cone[2]))
    axis = (cone[3], cone[4], cone[5])
    position = dot(offset, axis)
    radial = add_scaled(offset, axis, -position)
    return normalize(radial), np.sqrt(dot(radial, radial)), position


@jit_compile
def initialize_cone(
    points: FloatArray, point_count: int, axis: Vector, cone: FloatArray, system: FloatArray
) -> None:
    """Write an algebraic fit with the unit `axis` to `cone`. `system` is scratch space."""
    u, v = build_basis(axis)
    mean = (0.0, 0.0, 0.0)
    for index in range(point_count):
        mean = add_scaled(mean, get_row(points, index), 1 / point_count)
    for index in range(point_count):
        offset = subtract(get_row(points, index), mean)
        x, y, z = dot(offset, u), dot(offset, v), dot(offset, axis)
        _add_equation(system, (2 * x, 2 * y, 0.0, 0.0, 1.0, z, x * x + y * y), index)
    x, y, _, _, constant, growth = _solve_system(system)
    cone[0], cone[1], cone[2] = add_scaled(add_scaled(mean, u, x), v, y)
    cone[3], cone[4], cone[5] = axis
    cone[RADIUS_INDEX] = np.sqrt(constant + x * x + y * y)
    cone[SLOPE_INDEX] = growth / (2 * cone[RADIUS_INDEX])


@jit_compile
def refine_cone(
    points: FloatArray, point_count: int, cone: FloatArray, system: FloatArray
) -> float:
    """Update `cone` by Gauss-Newton steps, and return the RMS distance of the points from it."""
    previous_error = np.inf
    for iteration in range(_MAX_ITERATION_COUNT):
        axis, slope = (cone[3], cone[4], cone[5]), cone[SLOPE_INDEX]
        u, v = build_basis(axis)
        error = 0.0
        for index in range(point_count):
            radial, distance, z = locate_point(cone, get_row(points, index))
            x, y = dot(radial, u), dot(radial, v)
            residual = distance - cone[RADIUS_INDEX] - slope * z
            lever = z + slope * distance
            _add_equation(system, (x, y, x * lever, y * lever, 1.0, z, residual), index)
            error += residual * residual
        # The first steps from a poor estimate may increase the error.
        is_converged = iteration > 1 and not error < _MAX_ERROR_RATIO * previous_error
        if is_converged or iteration == _MAX_ITERATION_COUNT - 1:
            break
        previous_error = error
        x, y, u_tilt, v_tilt, radius_step, slope_step = _solve_system(system)
        cone[0], cone[1], cone[2] = add_scaled(add_scaled((cone[0], cone[1], cone[2]), u, x), v, y)
        cone[3], cone[4], cone[5] = normalize(add_scaled(add_scaled(axis, u, u_tilt), v, v_tilt))
        cone[RADIUS_INDEX] += radius_step
        cone[SLOPE_INDEX] += slope_step
    return float(np.sqrt(error / point_count / (1 + slope * slope)))


@jit_compile
def build_basis(axis: Vector) -> tuple[Vector, Vector]:
    """Return two unit vectors that are perpendicular to `axis` and to each other."""
    u = normalize(cross(axis, (1.0, 0.0, 0.0) if abs(axis[0]) < 0.6 else (0.0, 1.0, 0.0)))
    return u, cross(axis, u)


@jit_compile
def _add_equation(system: FloatArray, equation: _Row, index: int) -> None:
    """Add coefficients and their right-hand side to the upper triangle. `index` 0 resets it."""
    for row in range(_UNKNOWN_COUNT):
        for column in range(row, _UNKNOWN_COUNT + 1):
            previous_sum = system[row, column] if index else 0.0
            system[row, column] = previous_sum + equation[row] * equation[column]


@jit_compile
def _solve_system(system: FloatArray) -> tuple[float, float, float, float, float, float]:
    """Return the solution of the symmetric `system`, by Gaussian elimination in place."""
    last = _UNKNOWN_COUNT
    for row in range(last):
        system[row, row] += _DAMPING * system[row, row] + 1e-30
    for pivot in range(last):
        for row in range(pivot + 1, last):
            factor = system[pivot, row] / system[pivot, pivot]
            for column in range(row, last + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(last - 1, -1, -1):
        for column in range(row + 1, last):
            system[row, last] -= system[row, column] * system[column, last]
        system[row, last] /= system[row, row]
    return system[0, 6], system[1, 6], system[2, 6], system[3, 6], system[4, 6], system[5, 6]
