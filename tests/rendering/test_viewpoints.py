import numpy as np
import pytest

from partsight.rendering.viewpoints import VIEW_ANGLES, VIEW_CAMERAS, VIEW_DIRECTIONS


def test_viewpoints_are_spaced_every_30_degrees():
    directions = VIEW_DIRECTIONS.round(6) + 0.0  # the addition converts -0.0 to 0.0
    assert len(np.unique(directions, axis=0)) == 62
    _, views_per_latitude = np.unique(VIEW_ANGLES[:, 0], return_counts=True)
    assert views_per_latitude.tolist() == [1, 12, 12, 12, 12, 12, 1]
    assert np.linalg.det(VIEW_CAMERAS) == pytest.approx(1)
