"""The edges that two triangles share, and the angle by which a mesh bends at each."""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.geometry.mesh import TriangleMesh, compute_bend_angles


class InteriorEdges(NamedTuple):
    vertices: IntArray  # (E, 2) start and end
    faces: IntArray  # (E, 2) left and right
    bend_angles: FloatArray  # (E,) between the normals of the two faces, in radians

    def select(self, mask: BoolArray) -> InteriorEdges:
        """Return the edges whose entry in the (E,) `mask` is set."""
        return InteriorEdges._make(array.compress(mask, axis=0) for array in self)


def find_interior_edges(mesh: TriangleMesh) -> InteriorEdges:
    """Return the edges of `mesh` that have two faces."""
    edge_table = mesh.interior_edges
    vertices, faces = edge_table[:, :2], edge_table[:, 2:]
    left_normals, right_normals = mesh.normals.take(faces.T, axis=0)
    return InteriorEdges(vertices, faces, compute_bend_angles(left_normals, right_normals))


def find_face_neighbours(mesh: TriangleMesh, edges: InteriorEdges) -> IntArray:
    """Return the (F, 3) face across the side from each corner to the next, or -1 for none."""
    neighbours = np.full(mesh.faces.shape, -1)
    # The left face traverses an edge from its start, and the right face from its end.
    for faces, other_faces, first_vertices in zip(
        edges.faces.T, edges.faces.T[::-1], edges.vertices.T, strict=True
    ):
        sides = (mesh.faces.take(faces, axis=0) == first_vertices[:, None]).argmax(axis=1)
        neighbours[faces, sides] = other_faces
    return neighbours
