"""Vector arithmetic on tuples, which compiled code keeps in registers."""

from math import sqrt

from partsight.core.arrays import FloatArray, jit_compile

type Vector = tuple[float, float, float]


@jit_compile
def project_onto_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> Vector:
    """Return the point of triangle abc that is nearest to `point`."""
    u, v, w = subtract(b, a), subtract(c, a), subtract(point, a)
    uu, uv, vv, uw, vw = dot(u, u), dot(u, v), dot(v, v), dot(u, w), dot(v, w)
    # Barycentric coordinates, multiplied by the determinant.
    u_weight = vv * uw - uv * vw
    v_weight = uu * vw - uv * uw
    determinant = uu * vv - uv * uv
    if u_weight > 0 and v_weight > 0 and u_weight + v_weight < determinant:
        return add_scaled(add_scaled(a, u, u_weight / determinant), v, v_weight / determinant)
    nearest = _project_onto_segment(point, a, b)
    for candidate in (_project_onto_segment(point, b, c), _project_onto_segment(point, c, a)):
        if compute_squared_distance(point, candidate) < compute_squared_distance(point, nearest):
            nearest = candidate
    return nearest


@jit_compile
def _project_onto_segment(point: Vector, start: Vector, end: Vector) -> Vector:
    direction = subtract(end, start)
    fraction = dot(subtract(point, start), direction) / (dot(direction, direction) + 1e-300)
    return add_scaled(start, direction, min(max(fraction, 0.0), 1.0))


@jit_compile
def compute_squared_distance(u: Vector, v: Vector) -> float:
    difference = subtract(u, v)
    return dot(difference, difference)


@jit_compile
def add_scaled(u: Vector, v: Vector, factor: float) -> Vector:
    return u[0] + factor * v[0], u[1] + factor * v[1], u[2] + factor * v[2]


@jit_compile
def subtract(u: Vector, v: Vector) -> Vector:
    return u[0] - v[0], u[1] - v[1], u[2] - v[2]


@jit_compile
def dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@jit_compile
def cross(u: Vector, v: Vector) -> Vector:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


@jit_compile
def normalize(u: Vector) -> Vector:
    """Return the unit vector along `u`, or zeros if `u` is zero."""
    return add_scaled((0.0, 0.0, 0.0), u, 1 / (sqrt(dot(u, u)) + 1e-300))


@jit_compile
def get_row(array: FloatArray, row: int) -> Vector:
    return array[row, 0], array[row, 1], array[row, 2]


@jit_compile
def get_triangle(triangles: FloatArray, face: int) -> tuple[Vector, Vector, Vector]:
    return (
        (triangles[face, 0, 0], triangles[face, 0, 1], triangles[face, 0, 2]),
        (triangles[face, 1, 0], triangles[face, 1, 1], triangles[face, 1, 2]),
        (triangles[face, 2, 0], triangles[face, 2, 1], triangles[face, 2, 2]),
    )
