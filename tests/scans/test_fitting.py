import numpy as np
import pytest
from scipy.spatial.distance import pdist
from trimesh.creation import annulus, box

from partsight.geometry.clouds import align_cloud, clean_points
from partsight.geometry.sampling import sample_surface
from partsight.scans.fitting import fit_scan
from partsight.scans.simulator import Damage
from tests.scans.helpers import simulate_scan
from tests.shapes import build_part, translate_mesh


@pytest.mark.parametrize("damage", [Damage(), Damage(noise=0.0003)])
def test_scan_matches_the_correct_model_of_a_size_series(damage):
    sizes = [(4, 8, 4), (4, 8, 5), (3.5, 8, 4), (4.4, 8.8, 4.4)]
    models = [build_part(annulus(*size)).scaled_mesh for size in sizes]
    for expected_index in (0, 2):
        points = simulate_scan(annulus(*sizes[expected_index]), damage)
        best_fit, second_fit = fit_scan(align_cloud(clean_points(points)), models, top=2)
        assert best_fit.model_index == expected_index
        assert best_fit.score > 0.95 > second_fit.score


def test_wear_map_has_the_extent_and_depth_of_the_worn_patch():
    model = build_part(box([60, 30, 10]) + translate_mesh(box([6, 6, 6]), 20, 8, 8.01))
    points, _ = sample_surface(model.mesh, 16000, np.random.default_rng(0))
    # A patch on the top face, 12 mm in diameter and 0.5 mm deep.
    is_worn = (points[:, 2] > 4.99) & (np.hypot(points[:, 0] + 15, points[:, 1]) < 6)
    points[is_worn, 2] -= 0.5

    (fit,) = fit_scan(align_cloud(clean_points(points)), [model.scaled_mesh], top=1)

    assert fit.wear_mm == pytest.approx(0.5, abs=0.03)
    assert fit.deviation_mm == pytest.approx(0.5 * is_worn.mean() ** 0.5, rel=0.25)
    worn_points_mm = fit.wear.points[fit.wear.depths_mm > 0.25] * model.scaled_mesh.radius_mm
    assert pdist(worn_points_mm).max() == pytest.approx(12, abs=1.5)
