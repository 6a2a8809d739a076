"""Segment the cylinders and cones of a mesh by region growing.

A CAD mesher places its vertices on the true surface, so a fit to them is exact at any facet count.
Each region starts from a strip of triangles, which is found by crossing edges that are nearly
parallel, as the rulings of a cylinder or cone are. A strip therefore stays off tangent fillets.
"""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray, as_int64, jit_compile
from partsight.geometry.cone_fits import (
    CONE_SIZE,
    RADIUS_INDEX,
    SLOPE_INDEX,
    SYSTEM_SHAPE,
    initialize_cone,
    locate_point,
    refine_cone,
)
from partsight.geometry.edges import InteriorEdges
from partsight.geometry.facets import MAX_COPLANAR_ANGLE, MAX_SMOOTH_ANGLE
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.vectors import Vector, add_scaled, cross, dot, get_row, normalize, subtract

_MIN_SMOOTH_COSINE = np.cos(MAX_SMOOTH_ANGLE)
_MAX_SEED_COUNT = 40_000  # bounds the time spent on a large freeform mesh

# A strip extends to each side of its seed until it has both this many faces and this angle.
_HALF_STRIP_FACE_COUNT = 5
_HALF_STRIP_COSINE = np.cos(np.radians(20))
_MAX_HALF_STRIP_FACE_COUNT = 40
_MIN_FACE_COUNT = 8  # four facets, whose five rulings overdetermine a circle
_MAX_STRIP_COSINE = np.cos(np.radians(8))  # between the normals at the ends of a curved strip
_DIAGONAL_PREFERENCE = 0.3  # for the edge inside a facet, which in a thin band is far from a ruling

_MAX_SLOPE = 6  # a steeper cone is nearly a plane, and its axis is ill-conditioned
_MAX_RELATIVE_ERROR = 0.003  # of the cone's radius
_MAX_RMS_ERROR = 0.4  # of the tolerance
_MIN_NORMAL_COSINE = np.cos(np.radians(45))
_MAX_REFIT_COUNT = 30
_MAX_REFIT_FACE_COUNT = 96


class _Mesh(NamedTuple):
    """What compiled code needs of a mesh."""

    vertices: FloatArray  # (V, 3)
    faces: IntArray  # (F, 3)
    normals: FloatArray  # (F, 3)
    neighbours: IntArray  # (F, 3) see `find_face_neighbours`


def grow_cones(
    mesh: TriangleMesh, edges: InteriorEdges, neighbours: IntArray, tolerance: float
) -> tuple[FloatArray, IntArray]:
    """Return (n_cones, 8) cones as in `cone_fits`, and the (F,) cone index of each face, or -1.

    A face is on a cone if its vertices are within `tolerance` of it. A cone may have no faces.
    """
    is_bent = (edges.bend_angles >= MAX_COPLANAR_ANGLE) & (edges.bend_angles < MAX_SMOOTH_ANGLE)
    bent_edges = edges.select(is_bent)
    starts, ends = mesh.vertices.take(bent_edges.vertices.T, axis=0)
    longest_first = np.argsort(-np.vecdot(ends - starts, ends - starts))
    seeds = np.ascontiguousarray(bent_edges.faces[longest_first], np.int64)

    face_count = len(mesh.faces)
    cones = np.empty((min(len(seeds), _MAX_SEED_COUNT) + 1, CONE_SIZE))
    face_cones = np.full(face_count, -1)
    cone_count = _grow_cones(
        _Mesh(mesh.vertices, mesh.faces, mesh.normals, neighbours),
        seeds,
        tolerance,
        cones,
        face_cones,
        np.zeros(len(cones), np.int64),
        np.zeros((face_count, 3), bool),
        np.full(face_count, -1),
        np.empty(face_count, np.int64),
        np.empty((3 * _MAX_REFIT_FACE_COUNT, 3)),
        np.empty(SYSTEM_SHAPE),
    )
    return cones[:cone_count], face_cones


@jit_compile
def _grow_cones(
    mesh: _Mesh,
    seeds: IntArray,
    tolerance: float,
    cones: FloatArray,
    face_cones: IntArray,
    cone_face_counts: IntArray,
    is_crossed: BoolArray,
    last_seeds: IntArray,
    members: IntArray,
    points: FloatArray,
    system: FloatArray,
) -> int:
    """Write `cones` and `face_cones`, and return the cone count. The rest is scratch space.

    `seeds` holds the (n_seeds, 2) faces on either side of an edge.
    """
    cone_count = attempt_count = as_int64(0)
    for seed in range(len(seeds)):
        left, right = seeds[seed, 0], seeds[seed, 1]
        if face_cones[left] >= 0 or face_cones[right] >= 0 or attempt_count == _MAX_SEED_COUNT:
            continue
        if is_crossed[left, _find_side(mesh, left, right)]:
            continue
        attempt_count += 1
        cone = cones[cone_count]
        if not _fit_strip(mesh, left, right, tolerance, is_crossed, points, cone, system):
            continue

        members[0], last_seeds[left] = left, seed
        member_count = as_int64(1)
        for _ in range(_MAX_REFIT_COUNT):
            previous_count = member_count
            index = 0
            while index < member_count:
                for side in range(3):
                    face = mesh.neighbours[members[index], side]
                    if face < 0 or last_seeds[face] == seed:
                        continue
                    # A larger region takes over the faces of a smaller one.
                    if face_cones[face] >= 0 and cone_face_counts[face_cones[face]] >= member_count:
                        continue
                    if _is_on_cone(mesh, face, cone, tolerance):
                        members[member_count], last_seeds[face] = face, seed
                        member_count += 1
                index += 1
            if member_count == previous_count or member_count < _MIN_FACE_COUNT:
                break
            point_count = _sample_corners(mesh, members, member_count, points)
            if not refine_cone(points, point_count, cone, system) < tolerance:
                member_count = 0

        if member_count >= _MIN_FACE_COUNT:
            for index in range(member_count):
                face_cones[members[index]] = cone_count
            cone_face_counts[cone_count] = member_count
            cone_count += 1
    return int(cone_count)


@jit_compile
def _fit_strip(
    mesh: _Mesh,
    left: int,
    right: int,
    tolerance: float,
    is_crossed: BoolArray,
    points: FloatArray,
    cone: FloatArray,
    system: FloatArray,
) -> bool:
    """Fit `cone` to the strip through two adjacent faces, and return whether it is on that cone."""
    left_count, first_normal = _follow_strip(mesh, right, left, is_crossed, points, as_int64(0))
    point_count, last_normal = _follow_strip(mesh, left, right, is_crossed, points, left_count)
    normal_cosine = dot(first_normal, last_normal)
    if point_count - 2 < _MIN_FACE_COUNT or normal_cosine > _MAX_STRIP_COSINE:
        return False
    first, last = get_row(points, left_count - 1), get_row(points, point_count - 1)
    middle, middle_normal = get_row(points, as_int64(0)), get_row(mesh.normals, left)

    # Irregular triangles have inaccurate normals, so no one estimate of the axis suits all strips.
    for axis in (
        cross(subtract(first_normal, middle_normal), subtract(last_normal, middle_normal)),  # cone
        cross(first_normal, last_normal),  # cylinder
        cross(subtract(first, middle), subtract(last, middle)),  # thin band, as a thread's crest
    ):
        initialize_cone(points, point_count, normalize(axis), cone, system)
        error = refine_cone(points, point_count, cone, system)
        max_error = _MAX_RMS_ERROR * min(tolerance, _MAX_RELATIVE_ERROR * cone[RADIUS_INDEX])
        if error < max_error and abs(cone[SLOPE_INDEX]) < _MAX_SLOPE:
            # A plane between two tiny fillets fits a huge cylinder, but spans no angle of it.
            arc_cosine = dot(locate_point(cone, first)[0], locate_point(cone, last)[0])
            return 1 - arc_cosine > (1 - normal_cosine) / 4
    return False


@jit_compile
def _follow_strip(
    mesh: _Mesh, previous: int, face: int, is_crossed: BoolArray, points: FloatArray, count: int
) -> tuple[int, Vector]:
    """Append to `points[:count]` the vertices of the strip that leads from `previous` into `face`.

    Returns the new count and the last face's normal. The edges nearest to the start are marked in
    the (F, 3) `is_crossed`, since they would be seeds of almost the same strip.
    """
    side = _find_side(mesh, face, previous)
    ruling = _compute_edge_direction(mesh, face, side)
    first_normal = normal = get_row(mesh.normals, face)
    points[count, 0], points[count, 1], points[count, 2] = _get_corner(mesh, face, side)
    count += 1
    for step in range(_MAX_HALF_STRIP_FACE_COUNT):
        side = _find_side(mesh, face, previous)
        normal = get_row(mesh.normals, face)
        points[count, 0], points[count, 1], points[count, 2] = _get_corner(mesh, face, side + 2)
        count += 1
        if 2 * step < _HALF_STRIP_FACE_COUNT or step >= _HALF_STRIP_FACE_COUNT:
            is_crossed[face, side] = is_crossed[previous, _find_side(mesh, previous, face)] = True
        if step + 1 >= _HALF_STRIP_FACE_COUNT and dot(normal, first_normal) < _HALF_STRIP_COSINE:
            break

        best_score, next_face, next_ruling = -1.0, -1, ruling
        for offset in range(1, 3):
            exit_side = (side + offset) % 3
            neighbour = mesh.neighbours[face, exit_side]
            bend_cosine = dot(normal, get_row(mesh.normals, neighbour))
            if neighbour < 0 or bend_cosine < _MIN_SMOOTH_COSINE:
                continue
            direction = _compute_edge_direction(mesh, face, exit_side)
            parallelism = abs(dot(direction, ruling))
            is_diagonal = bend_cosine > 1 - MAX_COPLANAR_ANGLE**2 / 2
            score = parallelism + _DIAGONAL_PREFERENCE * is_diagonal
            if score > best_score:
                best_score, next_face = score, neighbour
                is_ruling = parallelism > _MIN_SMOOTH_COSINE and not is_diagonal
                next_ruling = direction if is_ruling else ruling
        if next_face < 0:
            break
        previous, face, ruling = face, next_face, next_ruling
    return count, normal


@jit_compile
def _is_on_cone(mesh: _Mesh, face: int, cone: FloatArray, tolerance: float) -> bool:
    """Return whether `face` is a facet of `cone`, as opposed to a flat or a cap on its rim."""
    radius, slope = cone[RADIUS_INDEX], cone[SLOPE_INDEX]
    max_error = min(tolerance, _MAX_RELATIVE_ERROR * radius) * np.sqrt(1 + slope * slope)
    radial_sum = (0.0, 0.0, 0.0)
    previous_radial, previous_distance, _ = locate_point(cone, _get_corner(mesh, face, as_int64(2)))
    for corner in range(3):
        radial, distance, position = locate_point(cone, _get_corner(mesh, face, corner))
        if not abs(distance - radius - slope * position) < max_error:
            return False
        has_apex = min(distance, previous_distance) < max_error
        if dot(radial, previous_radial) < _MIN_SMOOTH_COSINE and not has_apex:
            return False
        radial_sum = add_scaled(radial_sum, radial, distance)
        previous_radial, previous_distance = radial, distance
    normal, axis = get_row(mesh.normals, face), (cone[3], cone[4], cone[5])
    cone_normal = normalize(add_scaled(normalize(radial_sum), axis, -slope))
    is_cap = abs(dot(normal, axis)) > 0.999
    return abs(dot(normal, cone_normal)) > _MIN_NORMAL_COSINE and not is_cap


@jit_compile
def _sample_corners(mesh: _Mesh, members: IntArray, member_count: int, points: FloatArray) -> int:
    """Write the corners of evenly spaced `members` to `points`, and return their count."""
    sample_size = min(member_count, _MAX_REFIT_FACE_COUNT)
    for row in range(3 * sample_size):
        face = members[row // 3 * (member_count - 1) // (sample_size - 1)]
        points[row, 0], points[row, 1], points[row, 2] = _get_corner(mesh, face, row)
    return 3 * sample_size


@jit_compile
def _find_side(mesh: _Mesh, face: int, neighbour: int) -> int:
    """Return the side of `face` that it shares with `neighbour`."""
    is_second, is_third = (
        mesh.neighbours[face, 1] == neighbour,
        mesh.neighbours[face, 2] == neighbour,
    )
    return 1 if is_second else 2 if is_third else 0


@jit_compile
def _get_corner(mesh: _Mesh, face: int, corner: int) -> Vector:
    return get_row(mesh.vertices, as_int64(mesh.faces[face, corner % 3]))


@jit_compile
def _compute_edge_direction(mesh: _Mesh, face: int, side: int) -> Vector:
    return normalize(subtract(_get_corner(mesh, face, side + 1), _get_corner(mesh, face, side)))
