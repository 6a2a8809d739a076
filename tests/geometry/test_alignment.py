"""The canonical pose depends only on the shape."""

import numpy as np
import pytest
from trimesh.creation import box, cylinder

import partsight
from tests.shapes import HARD_TO_ALIGN, build_bracket, build_part, transform_randomly


@pytest.mark.parametrize("name", HARD_TO_ALIGN)
def test_views_are_invariant_to_position_rotation_and_scale(name):
    mesh = HARD_TO_ALIGN[name]
    expected_views = partsight.render_views(build_part(mesh)).astype(int)
    for seed in range(6):
        views = partsight.render_views(build_part(transform_randomly(mesh, seed)))
        assert np.mean(abs(expected_views - views) > 8) < 0.003


def test_box_is_aligned_longest_along_x_within_the_unit_sphere():
    vertices = build_part(transform_randomly(box([2, 6, 3]), seed=0)).aligned.vertices
    expected_corner = np.array([6, 3, 2]) / 7
    assert vertices.max(axis=0) == pytest.approx(expected_corner, abs=1e-4)
    assert vertices.min(axis=0) == pytest.approx(-expected_corner, abs=1e-4)


def test_bracket_is_aligned_to_its_walls_not_its_principal_axes():
    normals = build_part(transform_randomly(build_bracket(), seed=1)).aligned.normals
    assert abs(normals).max(axis=1) == pytest.approx(1, abs=1e-4)


def test_alignment_preserves_handedness():
    for seed in range(6):
        aligned = build_part(transform_randomly(build_bracket(), seed)).aligned
        assert aligned.signed_volumes.sum() > 0


def test_pose_is_invariant_to_tessellation():
    def render_silhouettes(section_count):
        head = cylinder(3, 2, sections=section_count).apply_translation([0, 0, 5.1])
        bolt = cylinder(1.5, 8, sections=section_count) + head
        return partsight.render_views(build_part(transform_randomly(bolt, seed=section_count))) > 0

    coarse, fine = render_silhouettes(24), render_silhouettes(100)
    assert (coarse & fine).sum() / (coarse | fine).sum() > 0.98
