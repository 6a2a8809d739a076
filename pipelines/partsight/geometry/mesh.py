"""An immutable triangle mesh that caches its derived arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import FloatArray, IntArray, jit_compile


@dataclass(frozen=True, eq=False)
class TriangleMesh:
    """An indexed triangle mesh. A point cloud is a mesh with no faces."""

    vertices: FloatArray  # (V, 3) float64
    faces: IntArray  # (F, 3) int32 vertex indices

    @property
    def is_cloud(self) -> bool:
        return not len(self.faces)

    @cached_property
    def _normals_and_areas(self) -> tuple[FloatArray, FloatArray]:
        normals, areas = np.zeros((len(self.faces), 3)), np.empty(len(self.faces))
        _compute_normals_and_areas(self.vertices, self.faces, normals, areas)
        return normals, areas

    @property
    def normals(self) -> FloatArray:
        """(F, 3) unit face normals; zero for a degenerate face."""
        return self._normals_and_areas[0]

    @property
    def areas(self) -> FloatArray:
        """(F,) face areas."""
        return self._normals_and_areas[1]

    @cached_property
    def face_centres(self) -> FloatArray:
        """(F, 3) means of each face's vertices."""
        return np.asarray(self.vertices[self.faces].mean(axis=1))

    @cached_property
    def edges(self) -> IntArray:
        """(E, 4) indices: start vertex, end vertex, left face, right face.

        The left face traverses the edge from start to end, and the right face from end to start.
        The right face is -1 where there is none, as on the boundary of an open mesh.
        """
        edges = np.empty((self.faces.size, 4), np.int32)
        first_unpaired = np.full(len(self.vertices), -1, np.int32)
        next_unpaired = np.empty(len(edges), np.int32)
        return edges[: _pair_half_edges(self.faces, first_unpaired, next_unpaired, edges)]

    @property
    def interior_edges(self) -> IntArray:
        """The rows of `edges` that have two faces."""
        return self.edges[self.edges[:, 3] >= 0]

    @property
    def boundary_edges(self) -> IntArray:
        """The rows of `edges` that have no right face."""
        return self.edges[self.edges[:, 3] < 0]

    @cached_property
    def centroid(self) -> FloatArray:
        """The (3,) area-weighted centre of the surface, which is independent of tessellation."""
        weights = np.bincount(self.faces.ravel(), np.repeat(self.areas, 3), len(self.vertices))
        return np.asarray(weights @ self.vertices / weights.sum())

    @cached_property
    def centred_vertices(self) -> FloatArray:
        """(V, 3) vertices relative to the centroid."""
        return np.asarray(self.vertices - self.centroid)

    @property
    def signed_volumes(self) -> FloatArray:
        """(F,) signed volumes of the tetrahedra between each face and the centroid.

        They sum to the enclosed volume, which is negative if the normals point inwards.
        """
        corners = self.vertices.take(self.faces[:, 0], axis=0) - self.centroid
        return np.asarray(np.einsum("ij,ij->i", corners, self.normals) * self.areas / 3)


class ScaledMesh(NamedTuple):
    """An aligned mesh, with the scale factor that restores its true size."""

    aligned: TriangleMesh
    radius_mm: float  # millimetres per unit length of `aligned`


def compute_bend_angles(left_normals: FloatArray, right_normals: FloatArray) -> FloatArray:
    """Return the (E,) angles in radians between the (E, 3) unit normals of adjacent faces."""
    cosines = np.vecdot(left_normals, right_normals)
    return np.asarray(np.arccos(np.clip(cosines, -1, 1)))


@jit_compile
def _compute_normals_and_areas(
    vertices: FloatArray, faces: IntArray, normals: FloatArray, areas: FloatArray
) -> None:
    """Write `areas`, and the `normals` of the faces that are not degenerate."""
    for face in range(len(faces)):
        a, b, c = vertices[faces[face, 0]], vertices[faces[face, 1]], vertices[faces[face, 2]]
        ux, uy, uz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
        vx, vy, vz = c[0] - a[0], c[1] - a[1], c[2] - a[2]
        x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        length = np.sqrt(x * x + y * y + z * z)
        areas[face] = length / 2
        if length > 0:
            normals[face, 0] = x / length
            normals[face, 1] = y / length
            normals[face, 2] = z / length


@jit_compile
def _pair_half_edges(
    faces: IntArray, first_unpaired: IntArray, next_unpaired: IntArray, edges: IntArray
) -> int:
    """Write `TriangleMesh.edges` by pairing opposite half-edges, and return the edge count.

    Each vertex has a linked list of the unpaired edges of which it is the higher endpoint. Its head
    is in `first_unpaired`, initially -1, and its links are in `next_unpaired`.
    """
    edge_count = 0
    for face in range(len(faces)):
        for corner in range(3):
            start, end = faces[face, corner], faces[face, (corner + 1) % 3]
            higher_vertex = start if start > end else end
            previous_edge = -1
            edge = first_unpaired[higher_vertex]
            while edge >= 0 and (edges[edge, 0] != end or edges[edge, 1] != start):
                previous_edge = edge
                edge = next_unpaired[edge]

            if edge < 0:  # No opposite half-edge yet: add an unpaired edge.
                edges[edge_count, 0], edges[edge_count, 1] = start, end
                edges[edge_count, 2], edges[edge_count, 3] = face, -1
                next_unpaired[edge_count] = first_unpaired[higher_vertex]
                first_unpaired[higher_vertex] = edge_count
                edge_count += 1
                continue

            edges[edge, 3] = face
            if previous_edge < 0:
                first_unpaired[higher_vertex] = next_unpaired[edge]
            else:
                next_unpaired[previous_edge] = next_unpaired[edge]
    return edge_count
