import numpy as np
import pytest

from partsight.rendering import opengl, rasteriser
from tests.rendering.meshes import OPEN_BOX
from tests.shapes import HARD_TO_ALIGN, build_part


@pytest.mark.parametrize("mesh", [*HARD_TO_ALIGN.values(), OPEN_BOX], ids=[*HARD_TO_ALIGN, "open"])
def test_opengl_matches_the_rasteriser(mesh):
    # Compared without outlines: both renderers share that code, which would inflate the agreement.
    aligned = build_part(mesh).aligned
    numba_views = rasteriser.render_shaded_views(aligned, 128)
    opengl_views = opengl.render_shaded_views(aligned, 128)

    intersection = (numba_views.grayscale > 0) & (opengl_views.grayscale > 0)
    union = (numba_views.grayscale > 0) | (opengl_views.grayscale > 0)
    assert (intersection.sum(axis=(1, 2)) >= 0.98 * union.sum(axis=(1, 2))).all()
    for numba_images, opengl_images in zip(numba_views, opengl_views, strict=True):
        differences = abs(numba_images.astype(int) - opengl_images)
        assert np.mean(differences[intersection] <= 2) > 0.99
