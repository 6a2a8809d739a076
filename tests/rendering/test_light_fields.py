from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from trimesh.creation import box

from partsight.classifiers.light_field_distance import compute_light_field_distances
from partsight.geometry.mesh import TriangleMesh
from partsight.rendering.light_fields import (
    LIGHT_FIELD_CAMERAS,
    VIEW_PERMUTATIONS,
    compute_light_field_descriptor,
)
from tests.shapes import build_bracket, build_part


def compute_reference_distance(first, second):
    """Return the light field distance between two (100, 45) descriptors, by brute force."""
    field_pairs = product(first.reshape(10, 10, 45).astype(int), second.reshape(10, 10, 45))
    return min(
        abs(first_field - second_field[VIEW_PERMUTATIONS]).sum(axis=(1, 2)).min()
        for first_field, second_field in field_pairs
    )


def test_each_light_field_is_ten_vertices_of_a_dodecahedron():
    directions = LIGHT_FIELD_CAMERAS[:, 2]
    expected_cosines = np.tile([1 / 3] * 6 + [5**0.5 / 3] * 3 + [1], (10, 1))
    for field in directions.reshape(10, 10, 3):
        assert np.sort(abs(field @ field.T), axis=1) == pytest.approx(expected_cosines)
    assert len(np.unique(directions.round(3), axis=0)) == 100
    assert len(np.unique(VIEW_PERMUTATIONS, axis=0)) == 60


def test_distance_is_the_minimum_over_light_fields_and_rotations():
    library = np.random.default_rng(0).integers(256, size=(131, 100, 45), dtype=np.uint8)
    query = library[0]
    indices = [0, 1, 130]
    expected = [compute_reference_distance(query, library[index]) for index in indices]
    assert compute_light_field_distances(query, library)[indices].tolist() == expected


def test_rotated_copy_is_much_nearer_than_a_different_part():
    bracket = build_part(build_bracket()).aligned
    rotated = TriangleMesh(Rotation.random(rng=3).apply(bracket.vertices), bracket.faces)
    block = build_part(box([10, 8, 6])).aligned
    library = np.stack([compute_light_field_descriptor(mesh) for mesh in (rotated, block)])
    distances = compute_light_field_distances(compute_light_field_descriptor(bracket), library)
    rotated_distance, block_distance = distances[:2]
    assert rotated_distance < block_distance / 2
