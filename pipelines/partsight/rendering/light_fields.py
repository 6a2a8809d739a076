"""The light field descriptor of Chen, Tian, Shen and Ouhyoung (2003).

A light field is the set of silhouettes seen from 10 non-opposite vertices of a dodecahedron. Ten
differently rotated light fields give 100 silhouettes, each described by 35 Zernike and 10 Fourier
magnitudes, quantised to 8 bits.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from partsight.core.arrays import FloatArray, IntArray, UInt8Array
from partsight.geometry.mesh import TriangleMesh
from partsight.rendering.outlines import iterate_silhouettes
from partsight.rendering.silhouette_descriptors import compute_silhouette_descriptors
from partsight.rendering.viewpoints import build_cameras

LIGHT_FIELD_COUNT = 10
VIEWS_PER_FIELD = 10
SILHOUETTE_SIZE = 256

_CANDIDATE_ROTATION_COUNT = 500


def _build_dodecahedron() -> tuple[FloatArray, IntArray]:
    """Return (10, 3) non-opposite unit vertices, and their (60, 10) permutation by each symmetry.

    A vertex and its opposite have the same index, since they see the same silhouette.
    """
    symmetries = Rotation.create_group("I")
    # The vertices are the axes of the icosahedral group's 120-degree rotations.
    angle = 2 * np.pi / 3
    rotation_vectors = symmetries[np.isclose(symmetries.magnitude(), angle)].as_rotvec()
    # Two arbitrary directions, free of ties, select one hemisphere and order its vertices.
    vertices = rotation_vectors[rotation_vectors @ [0.1, 0.2, 1] > 0] / angle
    vertices = vertices[np.argsort(vertices @ [1, 0.3, 0.1])]
    rotated_vertices = vertices @ symmetries.as_matrix().transpose(0, 2, 1)
    permutations = np.argmax(abs(rotated_vertices @ vertices.T), axis=2)
    return vertices, permutations


def _build_light_field_cameras(vertices: FloatArray) -> FloatArray:
    """Return (100, 3, 3) cameras, ordered by light field.

    The first light field is `vertices`. Each later one is the rotation of `vertices`, from a fixed
    random sample, that lies farthest from all earlier view directions.
    """
    rotations = Rotation.random(_CANDIDATE_ROTATION_COUNT, rng=0).as_matrix()
    candidates = vertices @ rotations.transpose(0, 2, 1)
    directions = vertices
    while len(directions) < LIGHT_FIELD_COUNT * VIEWS_PER_FIELD:
        nearest_cosines = abs(candidates @ directions.T).max(axis=2)
        farthest_candidate = candidates[np.argmin(nearest_cosines.mean(axis=1))]
        directions = np.concatenate([directions, farthest_candidate])
    latitude = np.arcsin(directions[:, 2])
    longitude = np.arctan2(directions[:, 1], directions[:, 0])
    return build_cameras(latitude, longitude)


_DODECAHEDRON_VERTICES, VIEW_PERMUTATIONS = _build_dodecahedron()
LIGHT_FIELD_CAMERAS = _build_light_field_cameras(_DODECAHEDRON_VERTICES)


def compute_light_field_descriptor(aligned: TriangleMesh) -> UInt8Array:
    """Return the (100, 45) descriptor: one row for each of `LIGHT_FIELD_CAMERAS`."""
    silhouettes = iterate_silhouettes(aligned, LIGHT_FIELD_CAMERAS, SILHOUETTE_SIZE)
    return compute_silhouette_descriptors(silhouettes)
