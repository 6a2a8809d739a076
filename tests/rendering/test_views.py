import numpy as np
import pytest
import trimesh
from trimesh.creation import annulus, box, cylinder, icosphere

import partsight
from partsight.rendering.viewpoints import FRAME_HALF_WIDTH, VIEW_DIRECTIONS
from tests.rendering.meshes import SHEET
from tests.shapes import build_bracket, build_part, build_studded_disc, translate_mesh

THIN_MESHES = {
    "sheet": SHEET,
    "foil": box([100, 60, 0.01]),
    "wire": cylinder(0.02, 100),
    "thin tube": annulus(9.99, 10, 30),
}


@pytest.mark.parametrize("size", [16, 127, 300])
def test_views_have_the_documented_shape_and_dtype(size):
    views = partsight.render_views(build_part(build_bracket()), size=size)
    assert views.shape == (62, size, size)
    assert views.dtype == np.uint8
    assert views.any(axis=(1, 2)).all()


@pytest.mark.parametrize("size", [0, 15, 5000])
def test_out_of_range_size_is_rejected(size):
    with pytest.raises(partsight.PartsightError, match="size"):
        partsight.render_views(build_part(build_bracket()), size=size)


def test_sphere_renders_as_a_disc_that_is_brightest_at_the_centre():
    views = partsight.render_views(build_part(icosphere(4)))
    expected_coverage = np.pi / 4 / FRAME_HALF_WIDTH**2
    assert (views > 0).mean(axis=(1, 2)) == pytest.approx(expected_coverage, rel=0.02)
    assert views[:, 64, 64] == pytest.approx(253, abs=1)


@pytest.mark.parametrize("renderer", ["numba", "pyrender"])
@pytest.mark.parametrize("name", THIN_MESHES)
def test_thin_parts_are_visible_in_every_view(name, renderer):
    masks = partsight.render_views(build_part(THIN_MESHES[name]), renderer=renderer) > 0
    widths = masks.any(axis=1).sum(axis=1)
    heights = masks.any(axis=2).sum(axis=1)
    is_end_on = abs(VIEW_DIRECTIONS[:, 0]) > 0.99 if name == "wire" else False
    assert (np.maximum(widths, heights) >= np.where(is_end_on, 1, 50)).all()


def test_inverted_winding_does_not_change_the_views():
    mesh = build_studded_disc(5)
    inverted_mesh = trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1])
    views = partsight.render_views(build_part(mesh))
    inverted_views = partsight.render_views(build_part(inverted_mesh))
    assert np.mean(abs(views.astype(int) - inverted_views) > 2) < 0.001


def test_depth_cue_makes_a_step_visible_face_on():
    mesh = box([10, 9, 1]) + translate_mesh(box([3, 3, 3]), 0, 0, 2.1)
    top_view = partsight.render_views(build_part(mesh))[0]
    assert int(top_view[64, 64]) - top_view[64, 30] > 10
