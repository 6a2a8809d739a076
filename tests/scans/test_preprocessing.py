"""What precedes the classification of a scan: outlier removal, normals, and family clustering."""

import numpy as np
import pytest
from trimesh.creation import box

import partsight
from partsight.classifiers.families import fit_candidate_clusterings, select_best_clustering
from partsight.geometry.neighbourhoods import fit_planes
from partsight.geometry.sampling import sample_surface
from partsight.readers.cleaning import build_part_from_points
from tests.shapes import build_part


@pytest.mark.parametrize("point_count", [2000, 200_000])
def test_outliers_change_neither_extents_nor_alignment(point_count):
    rng = np.random.default_rng(0)
    points, _ = sample_surface(build_part(box([60, 30, 10])).mesh, point_count, rng)
    outliers = [
        rng.uniform(-60, 60, (point_count // 100, 3)),
        rng.normal(500, 1, (point_count // 200, 3)),  # a reflection
        np.full((point_count // 10, 3), 900.0),  # a scanner's sentinel for a missing measurement
    ]
    part = build_part_from_points(np.vstack([points, *outliers]))

    assert part.extents == pytest.approx([60, 30, 10], rel=0.02)
    aligned, radius_mm = part.scaled_mesh
    assert np.ptp(aligned.vertices, axis=0) * radius_mm == pytest.approx([60, 30, 10], rel=0.03)
    assert partsight.render_views(part).any(axis=(1, 2)).all()


def test_fitted_planes_match_numpy_eigendecomposition():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 3)) * [3, 1, 0.01]
    neighbour_indices = rng.integers(200, size=(200, 14))
    normals, standard_deviations, _ = fit_planes(points, neighbour_indices)

    covariances = [np.cov(points[indices].T, bias=True) for indices in neighbour_indices]
    eigenvalues, eigenvectors = np.linalg.eigh(covariances)
    assert standard_deviations == pytest.approx(np.sqrt(eigenvalues), rel=1e-6)
    assert abs(np.vecdot(normals, eigenvectors[..., 0])) == pytest.approx(1)


def test_silhouette_score_selects_cluster_count_and_midpoint_has_equal_memberships():
    centres = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 1]])
    features = centres.repeat(30, axis=0) + np.random.default_rng(0).normal(0, 0.1, (90, 3))
    clustering = select_best_clustering(fit_candidate_clusterings(features, 0))
    assert len(clustering.centres) == 3

    cluster_indices = clustering.assign_clusters(centres[:2])
    midpoint = clustering.centres[cluster_indices].mean(axis=0, keepdims=True)
    memberships = clustering.compute_memberships(midpoint)[0]
    assert np.sort(memberships) == pytest.approx([0, 0.5, 0.5], abs=0.01)
