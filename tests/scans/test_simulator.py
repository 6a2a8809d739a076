from dataclasses import replace

import numpy as np
import pytest
from trimesh.creation import icosphere

from partsight.scans.simulator import NO_DAMAGE
from tests.scans.helpers import simulate_scan
from tests.shapes import build_bracket

RADIUS = 10
DIAGONAL = 2 * RADIUS * 3**0.5
SPHERE = icosphere(4, RADIUS)


def scan_sphere(**damage_fields):
    """Return a scan of `SPHERE` with only the given damage, centred by a least-squares fit."""
    points = simulate_scan(SPHERE, replace(NO_DAMAGE, **damage_fields))
    design_matrix = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(design_matrix, (points**2).sum(axis=1))[0][:3]
    return points - centre


def compute_radial_errors(points):
    return np.linalg.norm(points, axis=1) - RADIUS


def test_scan_is_determined_by_the_seed():
    scan = simulate_scan(build_bracket(), seed=0)
    assert np.array_equal(scan, simulate_scan(build_bracket(), seed=0))
    assert not np.allclose(scan, simulate_scan(build_bracket(), seed=1))


def test_undamaged_scan_lies_on_the_surface():
    assert abs(compute_radial_errors(scan_sphere())).max() < 0.02


def test_noise_has_the_requested_standard_deviation():
    errors = compute_radial_errors(scan_sphere(noise=0.005))
    assert errors.std() == pytest.approx(0.005 * DIAGONAL, rel=0.05)


def test_outliers_are_the_requested_fraction_of_points():
    errors = compute_radial_errors(scan_sphere(outliers=0.01))
    assert np.mean(abs(errors) > 0.3) == pytest.approx(0.01, abs=0.002)


def test_wear_has_the_requested_depth():
    errors = compute_radial_errors(scan_sphere(wear=0.01))
    assert errors.min() == pytest.approx(-0.01 * DIAGONAL, rel=0.3)


def test_chip_removes_material():
    assert compute_radial_errors(scan_sphere(chips=1)).min() < -0.1


def test_occlusion_covers_the_requested_fraction_of_the_surface():
    scan_directions = scan_sphere(hidden=0.15) / RADIUS
    vertex_directions = np.array(SPHERE.vertices) / RADIUS
    is_occluded = (vertex_directions @ scan_directions.T).max(axis=1) < np.cos(0.07)
    assert is_occluded.mean() == pytest.approx(0.14, abs=0.03)
