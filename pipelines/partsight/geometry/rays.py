"""Ray casting against a mesh."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray, IntArray, jit_compile
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.proximity import AABBTree
from partsight.geometry.vectors import Vector, cross, dot, get_row, get_triangle, subtract

_STACK_SIZE = 64  # exceeds the depth of any tree
_EDGE_MARGIN = 1e-9  # barycentric, so that a ray through an edge or a vertex hits


class RayHits(NamedTuple):
    distances: FloatArray  # (R,) infinite for a miss
    face_indices: IntArray  # (R,) arbitrary for a miss


class RayCaster(AABBTree):
    def __init__(self, mesh: TriangleMesh) -> None:
        super().__init__(mesh, facet_errors=np.zeros(mesh.faces.shape))

    def cast_rays(self, origins: FloatArray, directions: FloatArray) -> RayHits:
        """Return the first hit of each ray, on either side of a face.

        `origins` and the unit `directions` broadcast to (R, 3).
        """
        rays = np.empty((max(origins.size, directions.size) // 3, 6))
        rays[:, :3], rays[:, 3:] = origins, directions
        distances, sorted_faces = np.full(len(rays), np.inf), np.zeros(len(rays), np.int64)
        stack = np.empty(_STACK_SIZE, np.int64)
        _cast_rays(self._triangles, self._boxes, rays, stack, distances, sorted_faces)
        return RayHits(distances, self._face_order[sorted_faces])


@jit_compile
def _cast_rays(
    triangles: FloatArray,
    boxes: FloatArray,
    rays: FloatArray,
    stack: IntArray,
    distances: FloatArray,
    face_indices: IntArray,
) -> None:
    """Write the nearest hit of each of the (R, 6) `rays`, which are origins and directions."""
    face_count, leaf_count = len(triangles), len(boxes) // 2
    for ray in range(len(rays)):
        origin, direction = get_row(rays, ray), (rays[ray, 3], rays[ray, 4], rays[ray, 5])
        stack[0] = depth = 1
        while depth:
            depth -= 1
            node = stack[depth]
            entry, departure = 0.0, distances[ray]
            for axis in range(3):  # the slab test; a box holds its minimum corner negated
                scale = 1 / (direction[axis] + 1e-300)
                lower = (-boxes[node, axis] - _EDGE_MARGIN - origin[axis]) * scale
                upper = (boxes[node, 3 + axis] + _EDGE_MARGIN - origin[axis]) * scale
                entry, departure = max(entry, min(lower, upper)), min(departure, max(lower, upper))
            if entry > departure:
                continue
            if node < leaf_count:
                stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
                depth += 2
                continue
            leaf = node - leaf_count
            first_face = leaf * face_count // leaf_count
            for face in range(first_face, (leaf + 1) * face_count // leaf_count):
                a, b, c = get_triangle(triangles, face)
                distance = _intersect_triangle(origin, direction, a, b, c)
                if 0 <= distance < distances[ray]:
                    distances[ray], face_indices[ray] = distance, face


@jit_compile
def _intersect_triangle(
    origin: Vector, direction: Vector, a: Vector, b: Vector, c: Vector
) -> float:
    """Return the signed distance along a line to triangle abc, or -1, by Möller and Trumbore."""
    u, v, offset = subtract(b, a), subtract(c, a), subtract(origin, a)
    p, q = cross(direction, v), cross(offset, u)
    determinant = dot(u, p)
    u_weight, v_weight = dot(offset, p) / determinant, dot(direction, q) / determinant
    is_inside = (
        u_weight > -_EDGE_MARGIN
        and v_weight > -_EDGE_MARGIN
        and u_weight + v_weight < 1 + _EDGE_MARGIN
    )
    return dot(v, q) / determinant if is_inside else -1.0
