"""Nearest-point queries on a mesh, allowing for its tessellation error."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray, jit_compile
from partsight.geometry.facets import BACK_COLUMN, FRONT_COLUMN, SLOPE_COLUMN
from partsight.geometry.median_splits import sort_by_median_splits
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.vectors import (
    Vector,
    compute_squared_distance,
    dot,
    get_row,
    get_triangle,
    project_onto_triangle,
    subtract,
)

_MAX_FACES_PER_LEAF = 4
_STACK_SIZE = 64  # exceeds the depth of any tree
# A node's box is a row of: the negated minimum corner, the maximum corner, the largest facet error.
_MAX_CORNER_COLUMN = 3
_ERROR_COLUMN = 6
_BOX_COLUMN_COUNT = 7


class NearestPoints(NamedTuple):
    distances: FloatArray  # (P,) distance minus facet error, so negative within that error
    points: FloatArray  # (P, 3) on the mesh
    face_indices: IntArray  # (P,)


class FacetQueries(NamedTuple):
    points: FloatArray  # (P, 3)
    normals: FloatArray  # (P, 3)
    max_angles: FloatArray  # (P,) between the normal and that of a parallel face, of either sign
    is_curved: BoolArray  # (P,) whether the face's own slope is added to the maximum angle
    max_offsets: FloatArray  # (P,) from the point to the plane of a parallel face

    def select(self, mask: BoolArray) -> FacetQueries:
        """Return the queries whose entry in the (P,) `mask` is set."""
        return FacetQueries._make(array.compress(mask, axis=0) for array in self)


class AABBTree:
    """A complete binary tree of axis-aligned bounding boxes over the faces of a mesh.

    Node 1 is the root, and node n has the children 2n and 2n + 1.
    """

    def __init__(self, mesh: TriangleMesh, facet_errors: FloatArray) -> None:
        """`facet_errors` is the (F, 3) output of `estimate_facet_errors`."""
        face_count = len(mesh.faces)
        leaf_count = 1 << (face_count // _MAX_FACES_PER_LEAF).bit_length()
        # Quickselect is slow on the periodic order in which a mesher lists a circle's facets.
        self._face_order = np.random.default_rng(0).permutation(face_count)
        sort_by_median_splits(mesh.face_centres, self._face_order, leaf_count)
        self._triangles = mesh.vertices.take(mesh.faces.take(self._face_order, axis=0), axis=0)
        self._normals = mesh.normals.take(self._face_order, axis=0)
        self._errors = facet_errors.take(self._face_order, axis=0)
        swapped_errors = self._errors.take([BACK_COLUMN, FRONT_COLUMN, SLOPE_COLUMN], axis=1)
        self._two_sided_errors = np.maximum(self._errors, swapped_errors)
        self._boxes = np.full((2 * leaf_count, _BOX_COLUMN_COUNT), -np.inf)
        _fill_boxes(self._triangles, self._errors, self._boxes)

    def estimate_uncertainty(self, points: FloatArray) -> FloatArray:
        """Return (P,) bounds on the distance from points on the mesh to the true surface."""
        points = np.ascontiguousarray(points)
        distances, _, _ = _query_tree(
            self._triangles,
            self._normals,
            self._two_sided_errors,
            self._boxes,
            points,
            1.0,
            -np.inf,
        )
        return -distances

    def find_nearest(
        self, points: FloatArray, error_scale: float = 1, stop_distance: float = -np.inf
    ) -> NearestPoints:
        """Return the nearest point on the mesh to each of the (P, 3) `points`.

        `error_scale` multiplies the facet errors, so 0 gives Euclidean distances. A query stops
        at the first face within `stop_distance`, which is then not necessarily the nearest.
        """
        distances, nearest_points, sorted_faces = _query_tree(
            self._triangles,
            self._normals,
            self._errors,
            self._boxes,
            np.ascontiguousarray(points),
            float(error_scale),
            float(stop_distance),
        )
        return NearestPoints(distances, nearest_points, self._face_order[sorted_faces])

    def find_parallel_faces(self, facets: FacetQueries, max_distance: float) -> IntArray:
        """Return the (P,) nearest face that is parallel to each facet; -1 if none is in range."""
        queries = np.column_stack(facets).astype(np.float64)
        sorted_faces = _query_parallel_faces(
            self._triangles, self._normals, self._errors, self._boxes, queries, float(max_distance)
        )
        return np.where(sorted_faces < 0, -1, self._face_order[sorted_faces])


@jit_compile
def _fill_boxes(triangles: FloatArray, errors: FloatArray, boxes: FloatArray) -> None:
    """Grow the (2 * leaf_count, 7) `boxes`. A parent is the elementwise maximum of its children."""
    face_count = len(triangles)
    leaf_count = len(boxes) // 2
    for leaf in range(leaf_count):
        box = boxes[leaf_count + leaf]
        for face in range(leaf * face_count // leaf_count, (leaf + 1) * face_count // leaf_count):
            error = max(errors[face, FRONT_COLUMN], errors[face, BACK_COLUMN])
            box[_ERROR_COLUMN] = max(box[_ERROR_COLUMN], error)
            for corner in range(3):
                for axis in range(3):
                    coordinate = triangles[face, corner, axis]
                    box[axis] = max(box[axis], -coordinate)
                    box[_MAX_CORNER_COLUMN + axis] = max(box[_MAX_CORNER_COLUMN + axis], coordinate)
    for node in range(leaf_count - 1, 0, -1):
        for column in range(_BOX_COLUMN_COUNT):
            boxes[node, column] = max(boxes[2 * node, column], boxes[2 * node + 1, column])


@jit_compile
def _query_tree(
    triangles: FloatArray,
    normals: FloatArray,
    errors: FloatArray,
    boxes: FloatArray,
    points: FloatArray,
    error_scale: float,
    stop_distance: float,
) -> tuple[FloatArray, FloatArray, IntArray]:
    """Return the fields of `NearestPoints`, by depth-first branch and bound."""
    distances = np.empty(len(points))
    nearest_points = np.empty((len(points), 3))
    face_indices = np.empty(len(points), np.int64)
    face_count = len(triangles)
    leaf_count = len(boxes) // 2
    node_stack = np.empty(_STACK_SIZE, np.int64)
    bound_stack = np.empty(_STACK_SIZE)
    best_face = face_count - 1  # the previous point's face is a good initial guess for the next
    for i in range(len(points)):
        point = get_row(points, i)
        best_distance, best_point = _query_face(
            point, triangles, normals, errors, best_face, error_scale, np.inf
        )
        node_stack[0], bound_stack[0] = 1, -np.inf
        depth = 1
        while depth and best_distance > stop_distance:
            depth -= 1
            node = node_stack[depth]
            if bound_stack[depth] >= best_distance:
                continue
            if node < leaf_count:
                _push_children(point, boxes, node, error_scale, node_stack, bound_stack, depth)
                depth += 2
                continue
            leaf = node - leaf_count
            first_face = leaf * face_count // leaf_count
            for face in range(first_face, (leaf + 1) * face_count // leaf_count):
                distance, face_point = _query_face(
                    point, triangles, normals, errors, face, error_scale, best_distance
                )
                if distance < best_distance:
                    best_distance, best_point, best_face = distance, face_point, face
        distances[i] = best_distance
        face_indices[i] = best_face
        nearest_points[i, 0], nearest_points[i, 1], nearest_points[i, 2] = best_point
    return distances, nearest_points, face_indices


@jit_compile
def _query_parallel_faces(
    triangles: FloatArray,
    normals: FloatArray,
    errors: FloatArray,
    boxes: FloatArray,
    queries: FloatArray,
    max_distance: float,
) -> IntArray:
    """Return the sorted face index for each row of the stacked `FacetQueries`, or -1."""
    face_indices = np.empty(len(queries), np.int64)
    face_count = len(triangles)
    leaf_count = len(boxes) // 2
    node_stack = np.empty(_STACK_SIZE, np.int64)
    bound_stack = np.empty(_STACK_SIZE)
    for i in range(len(queries)):
        point = get_row(queries, i)
        normal = (queries[i, 3], queries[i, 4], queries[i, 5])
        max_angle, slope_scale, max_offset = queries[i, 6], queries[i, 7], queries[i, 8]
        best_distance, face_indices[i] = max_distance, -1
        node_stack[0], bound_stack[0] = 1, -np.inf
        depth = 1
        while depth:
            depth -= 1
            node = node_stack[depth]
            if bound_stack[depth] >= best_distance:
                continue
            if node < leaf_count:
                _push_children(point, boxes, node, 0.0, node_stack, bound_stack, depth)
                depth += 2
                continue
            leaf = node - leaf_count
            first_face = leaf * face_count // leaf_count
            for face in range(first_face, (leaf + 1) * face_count // leaf_count):
                face_normal = get_row(normals, face)
                a, b, c = get_triangle(triangles, face)
                offset = abs(dot(subtract(point, a), face_normal))
                if offset > max_offset or offset >= best_distance:
                    continue
                face_max_angle = min(max_angle + slope_scale * errors[face, SLOPE_COLUMN], np.pi)
                if abs(dot(normal, face_normal)) < np.cos(face_max_angle):
                    continue
                nearest = project_onto_triangle(point, a, b, c)
                distance = np.sqrt(compute_squared_distance(point, nearest))
                if distance < best_distance:
                    best_distance, face_indices[i] = distance, face
    return face_indices


@jit_compile
def _push_children(
    point: Vector,
    boxes: FloatArray,
    node: int,
    error_scale: float,
    node_stack: IntArray,
    bound_stack: FloatArray,
    depth: int,
) -> None:
    """Write the children of `node` to the stacks at `depth`, so that the nearer is popped first."""
    left_bound = _compute_lower_bound(point, boxes, 2 * node, error_scale)
    right_bound = _compute_lower_bound(point, boxes, 2 * node + 1, error_scale)
    node_stack[depth] = 2 * node + (left_bound <= right_bound)
    bound_stack[depth] = max(left_bound, right_bound)
    node_stack[depth + 1] = 2 * node + (left_bound > right_bound)
    bound_stack[depth + 1] = min(left_bound, right_bound)


@jit_compile
def _compute_lower_bound(point: Vector, boxes: FloatArray, node: int, error_scale: float) -> float:
    """Return a lower bound on the distance that `_query_face` gives for any face under `node`."""
    squared_distance = 0.0
    for axis in range(3):
        below_minimum = -boxes[node, axis] - point[axis]
        above_maximum = point[axis] - boxes[node, _MAX_CORNER_COLUMN + axis]
        gap = max(max(below_minimum, above_maximum), 0.0)
        squared_distance += gap * gap
    return float(np.sqrt(squared_distance) - error_scale * max(boxes[node, _ERROR_COLUMN], 0.0))


@jit_compile
def _query_face(
    point: Vector,
    triangles: FloatArray,
    normals: FloatArray,
    errors: FloatArray,
    face: int,
    error_scale: float,
    max_distance: float,
) -> tuple[float, Vector]:
    """Return the distance to one face minus its scaled error there, and its nearest point.

    The distance is infinite if the face's plane already shows that it exceeds `max_distance`.
    """
    a, b, c = get_triangle(triangles, face)
    height = dot(subtract(point, a), get_row(normals, face))
    max_error = errors[face, BACK_COLUMN if height < 0 else FRONT_COLUMN]
    if abs(height) - error_scale * max_error >= max_distance:
        return np.inf, point
    nearest = project_onto_triangle(point, a, b, c)
    squared_vertex_distance = min(
        min(compute_squared_distance(nearest, a), compute_squared_distance(nearest, b)),
        compute_squared_distance(nearest, c),
    )
    # The error is zero at the vertices, and grows no faster than the slope.
    error = min(max_error, errors[face, SLOPE_COLUMN] * np.sqrt(squared_vertex_distance))
    return np.sqrt(compute_squared_distance(point, nearest)) - error_scale * error, nearest
