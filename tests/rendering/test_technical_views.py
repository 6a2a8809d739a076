"""The technical views and the shape measures, which together are the input of `fusion`."""

import numpy as np
import pytest
import trimesh
from trimesh.creation import annulus, box, cylinder

from partsight.classifiers.descriptor import MESH_DESCRIPTOR
from partsight.geometry.measures import compute_measures
from partsight.rendering.technical_views import render_technical_views
from tests.rendering.meshes import build_hollow_cube
from tests.shapes import build_bracket, build_part, transform_randomly


def test_only_sections_and_x_rays_distinguish_hollow_from_solid():
    hollow_views = render_technical_views(build_part(build_hollow_cube()).aligned)
    solid_views = render_technical_views(build_part(box([1, 1, 1])).aligned)
    changed_fractions = {
        kind: np.mean(abs(hollow_views[kind] - images.astype(int)) > 30)
        for kind, images in solid_views.items()
    }
    assert changed_fractions["corner_views"] < 0.01
    assert changed_fractions["sections"] > 0.05
    assert changed_fractions["x_rays"] > 0.05


@pytest.mark.parametrize(
    "mesh",
    [
        cylinder(0.5, 1000),
        box([100, 60, 0.01]),
        trimesh.Trimesh([[0, 0, 0], [2, 0, 0], [0, 1, 0]], [[0, 1, 2]]),
    ],
    ids=["wire", "foil", "one triangle"],
)
def test_thin_part_is_visible_and_has_finite_measures(mesh):
    aligned = build_part(mesh).aligned
    corner_views = render_technical_views(aligned)["corner_views"]
    assert np.mean(corner_views < 250, axis=(1, 2, 3)).min() > 0.02
    assert all(np.isfinite(values).all() for values in compute_measures(aligned).values())


def test_cube_has_twelve_convex_right_angle_edges():
    measures = compute_measures(build_part(box([1, 1, 1])).aligned)
    assert np.exp(measures["creases"]) - 0.3 == pytest.approx([0] * 6 + [6 * np.pi / 6**0.5, 0])
    assert measures["facing"] == pytest.approx([2 / 3] * 12 + [0] * 4)


def test_l_profile_has_one_concave_edge():
    vertices = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]
    faces = [(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 5)]
    mesh = trimesh.creation.extrude_triangulation(vertices, faces, 1)
    concave_creases = np.exp(compute_measures(build_part(mesh).aligned)["creases"][:4]) - 0.3
    assert concave_creases == pytest.approx([0, 0, np.pi / 2 / 14**0.5, 0], abs=1e-6)


@pytest.mark.parametrize("mesh", [build_bracket(), annulus(4, 9, 3)], ids=["bracket", "ring"])
def test_fusion_inputs_are_invariant_to_pose_winding_and_subdivision(mesh):
    modified_mesh = transform_randomly(mesh.subdivide(), 1)
    modified_mesh.invert()
    original = build_part(mesh).aligned
    modified = build_part(modified_mesh).aligned

    expected_vector = MESH_DESCRIPTOR.build_vector(compute_measures(original))
    modified_vector = MESH_DESCRIPTOR.build_vector(compute_measures(modified))
    assert modified_vector == pytest.approx(expected_vector, abs=0.03)

    modified_views = render_technical_views(modified)
    for kind, images in render_technical_views(original).items():
        assert abs(modified_views[kind] - images.astype(int)).mean() < 1
