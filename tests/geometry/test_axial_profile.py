import numpy as np
import pytest
import trimesh

from partsight.geometry.axial_profile import cut_meridians, find_symmetry_axis
from partsight.geometry.axial_profile_fits import fit_across_flats, fit_radius
from partsight.geometry.mesh import TriangleMesh


def convert_mesh(mesh: trimesh.Trimesh) -> TriangleMesh:
    return TriangleMesh(np.array(mesh.vertices), np.array(mesh.faces, np.int32))


@pytest.mark.parametrize("segment_count", [12, 17, 200])
def test_tube_has_its_true_radii_at_any_tessellation(segment_count):
    tube = convert_mesh(trimesh.creation.annulus(2, 5, height=8, sections=segment_count))

    profile = cut_meridians(tube, 2, np.zeros(2), 61)
    (inner_radii,), (outer_radii,) = profile.compute_radii(np.array([3.0]))

    assert fit_radius(inner_radii, profile.angles) == pytest.approx(2, rel=0.003)
    assert fit_radius(outer_radii, profile.angles) == pytest.approx(5, rel=0.003)
    assert fit_across_flats(outer_radii, profile.angles, 6) is None
    assert profile.core_heights is None


def test_hexagonal_prism_is_solid_and_not_round():
    prism = convert_mesh(trimesh.creation.cylinder(2, height=3.7, sections=6))
    bounds = np.array([prism.vertices.min(axis=0), prism.vertices.max(axis=0)])

    profile = cut_meridians(prism, find_symmetry_axis(prism, bounds), np.zeros(2), 61)
    (inner_radii,), (outer_radii,) = profile.compute_radii(np.array([1.0]))

    assert not inner_radii.any()
    assert fit_across_flats(outer_radii, profile.angles, 6) == pytest.approx(2 * 3**0.5, rel=1e-3)
    assert fit_radius(outer_radii, profile.angles) is None


def test_flip_measures_a_cone_from_its_apex():
    cone = convert_mesh(trimesh.creation.cone(radius=2, height=4, sections=180))

    profile = cut_meridians(cone, 2, np.zeros(2), 61).flip()

    assert profile.compute_radii(np.array([1.0])).upper == pytest.approx(0.5, rel=1e-3)
    assert profile.compute_heights(np.array([1.5])).lower == pytest.approx(3, rel=1e-3)
