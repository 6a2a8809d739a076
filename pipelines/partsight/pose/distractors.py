"""Random parts for the "other" class, which lets a network reject a part that is not its own."""

import numpy as np
import trimesh
from numpy.random import Generator

from partsight.geometry.mesh import TriangleMesh
from partsight.pose.stable_poses import normalise_mesh
from partsight.readers.cleaning import build_part_from_triangles


def generate_distractor(rng: Generator) -> TriangleMesh:
    """Return a mesh of one to four overlapping primitives, scaled into the unit sphere."""
    vertex_arrays = []
    face_arrays = []
    for index in range(rng.integers(1, 5)):
        primitive = _generate_primitive(rng)
        reoriented = np.roll(primitive.vertices, rng.integers(3), axis=1)  # permutes x, y and z
        offset = rng.normal(0, 0.5, 3) * rng.integers(2, size=3)  # along a random subset of axes
        if index == 0:
            offset *= 0  # the first primitive stays at the origin
        vertex_arrays.append(reoriented + offset)
        face_arrays.append(primitive.faces)
    vertices, faces = trimesh.util.append_faces(vertex_arrays, face_arrays)
    return normalise_mesh(build_part_from_triangles(np.array(vertices), np.array(faces)))


def _generate_primitive(rng: Generator) -> trimesh.Trimesh:
    """Return a box, a prism or cylinder, a tube or a cone, of random proportions."""
    width, height = rng.uniform(0.2, 1, 2)
    candidates: list[trimesh.Trimesh] = [
        trimesh.creation.box([2 * width, rng.uniform(0.2, 2), height]),
        trimesh.creation.cylinder(width, 2 * height, sections=rng.choice([3, 6, 32, 32])),
        trimesh.creation.annulus(width * rng.uniform(0.2, 0.8), width, height),
        trimesh.creation.cone(width, 2 * height),
    ]
    return candidates[rng.integers(len(candidates))]
