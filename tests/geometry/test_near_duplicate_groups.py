"""Signatures, matching and connected components together give the groups that the split uses."""

import numpy as np
import pytest
from trimesh.creation import annulus, box, cylinder

from partsight.geometry.graphs import label_connected_components
from partsight.geometry.matching import match_meshes
from partsight.geometry.signatures import compute_signature, find_candidate_pairs
from partsight.search.duplicates import NEAR_DUPLICATE_KINDS
from tests.shapes import HARD_TO_ALIGN, build_part, transform_randomly


def compute_groups(meshes):
    """Return the near-duplicate group number of each mesh."""
    scaled_meshes = [build_part(mesh).scaled_mesh for mesh in meshes]
    signatures = np.array([compute_signature(mesh.aligned) for mesh in scaled_meshes])
    radii_mm = np.array([mesh.radius_mm for mesh in scaled_meshes])
    pairs = find_candidate_pairs(signatures, radii_mm)
    is_near_duplicate = [
        match_meshes(scaled_meshes[i], scaled_meshes[j]).kind in NEAR_DUPLICATE_KINDS
        for i, j in pairs
    ]
    return label_connected_components(pairs[is_near_duplicate], len(meshes)).tolist()


@pytest.mark.parametrize("shape_name", HARD_TO_ALIGN)
def test_transformed_and_scaled_copy_is_a_near_duplicate(shape_name):
    mesh = HARD_TO_ALIGN[shape_name]
    assert compute_groups([mesh, transform_randomly(mesh, 0)]) == [0, 0]


def test_retessellated_and_one_percent_longer_copies_are_near_duplicates():
    original = cylinder(1, 8, sections=24)
    retessellated = cylinder(1, 8, sections=90)
    longer = cylinder(1, 8.08, sections=24)
    assert compute_groups([original, retessellated, longer]) == [0, 0, 0]


def test_size_series_is_not_merged_transitively():
    series = [cylinder(1, 8 * 1.06**step) for step in range(10)]
    groups = compute_groups([*series, annulus(0.8, 1, 8), box([1.7, 1.7, 8])])
    assert len(set(groups)) == 12
