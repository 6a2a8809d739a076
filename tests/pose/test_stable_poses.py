"""Stable poses, and which of them are merged."""

import numpy as np
import pytest
import trimesh
from trimesh.creation import annulus, box, cone, cylinder, icosphere

from partsight import UnreadableError
from partsight.pose.stable_poses import find_stable_poses, normalise_mesh
from tests.shapes import build_part, transform_randomly, translate_mesh


def find_poses(mesh):
    return find_stable_poses(normalise_mesh(build_part(mesh)), is_solid=True)


@pytest.mark.parametrize(
    ("mesh", "expected_count"),
    [
        (box([1, 1, 1]), 1),
        (box([2, 3, 4]), 3),
        (cylinder(1, 2, sections=64), 2),  # on an end, or rolling
        (annulus(2, 5, 0.1), 1),
        (cone(2, 3, sections=64), 2),
    ],
)
def test_indistinguishable_poses_are_merged(mesh, expected_count):
    poses = find_poses(transform_randomly(mesh, 0))
    assert len(poses) == expected_count
    assert sum(pose.probabilities.sum() for pose in poses) == pytest.approx(1, abs=0.03)


def test_up_vectors_of_a_rounded_box_are_axis_aligned():
    sphere_points = icosphere(3, 0.6).vertices
    corner_points = box([10, 8, 6]).vertices[:, None] + sphere_points
    poses = find_poses(trimesh.convex.convex_hull(corner_points.reshape(-1, 3)))
    assert len(poses) == 3
    assert [abs(pose.up_vectors[0]).max() for pose in poses] == pytest.approx([1, 1, 1], abs=1e-9)


def test_mirror_images_are_separate_poses():
    long_leg = translate_mesh(box([10, 2, 1]), 0, 0, 0)
    short_leg = translate_mesh(box([2, 4, 1]), 4, 3.001, 0)
    first, second, *_ = find_poses(long_leg + short_leg)
    assert sorted([first.up_vectors[0][2], second.up_vectors[0][2]]) == pytest.approx([-1, 1])


def test_a_mesh_without_thickness_is_rejected():
    with pytest.raises(UnreadableError, match="flat"):
        find_poses(trimesh.Trimesh(np.eye(3), [[0, 1, 2]]))
