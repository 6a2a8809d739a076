import pytest
from trimesh.creation import annulus, icosphere

import partsight
from partsight.rendering.outlines import render_silhouettes
from partsight.rendering.viewpoints import VIEW_CAMERAS
from tests.rendering.meshes import OPEN_BOX, SHEET
from tests.shapes import build_part, build_studded_disc


@pytest.mark.parametrize("mesh", [annulus(4, 9, 3), build_studded_disc(5), OPEN_BOX, SHEET])
def test_filled_outlines_match_the_rasterised_silhouettes(mesh):
    part = build_part(mesh)
    filled = render_silhouettes(part.aligned, VIEW_CAMERAS, 128) > 0
    rasterised = partsight.render_views(part) > 0
    assert (filled & rasterised).sum() / (filled | rasterised).sum() > 0.99


def test_silhouette_is_independent_of_the_other_cameras():
    mesh = build_part(build_studded_disc(5)).aligned
    silhouettes = render_silhouettes(mesh, VIEW_CAMERAS, 64)
    for index in (0, 31, 32, 61):  # the first and last bits of both edge masks
        expected = render_silhouettes(mesh, VIEW_CAMERAS[[index]], 64)[0]
        assert (silhouettes[index] == expected).all()


def test_silhouette_that_reaches_the_last_row_is_filled():
    silhouettes = render_silhouettes(build_part(icosphere(2)).aligned, VIEW_CAMERAS, 16)
    assert silhouettes[:, :, 7:9].all()
    assert not silhouettes[:, ::15, ::15].any()
