"""Flatten the mesh instances of a scene graph into one mesh."""

from collections.abc import Iterable

import numpy as np
import trimesh

from partsight.core.arrays import FloatArray, IntArray
from partsight.geometry.mesh import TriangleMesh
from partsight.readers.cleaning import check_vertex_indices


def transform_mesh(mesh: TriangleMesh, transform: FloatArray) -> TriangleMesh:
    """Return the mesh under a (4, 4) transform, with its winding reversed if that is a mirror."""
    check_vertex_indices(mesh.faces, len(mesh.vertices))
    is_mirrored = np.linalg.det(transform) < 0
    faces = mesh.faces[:, ::-1] if is_mirrored else mesh.faces
    return TriangleMesh(trimesh.transform_points(mesh.vertices, transform), faces)


def concatenate_meshes(meshes: Iterable[TriangleMesh]) -> tuple[FloatArray, IntArray]:
    """Return the (V, 3) vertices and (F, 3) faces of all `meshes`. No vertices are merged."""
    vertex_blocks: list[FloatArray] = [np.empty((0, 3))]
    face_blocks: list[IntArray] = [np.empty((0, 3), int)]
    vertex_count = 0
    for mesh in meshes:
        vertex_blocks.append(mesh.vertices)
        face_blocks.append(vertex_count + mesh.faces)
        vertex_count += len(mesh.vertices)
    return np.concatenate(vertex_blocks), np.concatenate(face_blocks)
