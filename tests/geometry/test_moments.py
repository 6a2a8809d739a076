import numpy as np
import pytest
from trimesh.creation import box

from partsight.geometry.moments import compute_circular_harmonics, compute_moments
from tests.shapes import build_part


def test_moments_of_a_cube_are_exact():
    moments = compute_moments(build_part(box([2, 2, 2])).mesh)
    assert moments[:3, :3, 3, 3] == pytest.approx(np.eye(3) * 5 / 9)
    assert moments[0, 0, 0, 0] == pytest.approx(7 / 15)


def test_circular_harmonics_of_a_cube_are_exact():
    mesh = build_part(box([2, 2, 2])).mesh
    vertices_2d = mesh.vertices[:, :2].copy()
    harmonics = compute_circular_harmonics(vertices_2d, mesh.faces, mesh.areas, order_count=5)
    assert harmonics[1:] == pytest.approx([0, 0, 0, -28 / 45])
