import numpy as np
import pytest
import trimesh

from partsight.geometry.facets import estimate_facet_errors
from partsight.geometry.proximity import AABBTree
from tests.shapes import build_part


def test_nearest_points_equal_those_of_a_brute_force_search():
    torus = trimesh.creation.torus(5, 1)
    points = np.random.default_rng(0).uniform(-7, 7, (40, 3))
    _, expected_distances, _ = trimesh.proximity.closest_point_naive(torus, points)

    mesh = build_part(torus).mesh
    nearest = AABBTree(mesh, estimate_facet_errors(mesh)).find_nearest(points, error_scale=0)

    assert nearest.distances == pytest.approx(expected_distances)
    assert np.linalg.norm(nearest.points - points, axis=1) == pytest.approx(nearest.distances)
