import numpy as np
import pytest

from partsight.classifiers.view_images import build_cropped_images


def test_thin_part_keeps_its_aspect_ratio_in_one_channel_and_fills_another():
    views = np.zeros((1, 128, 128), np.uint8)
    views[0, 60:70, 14:114] = 200
    square_mask, stretched_mask, _ = build_cropped_images(views, 32)[0] > 100
    assert square_mask.mean() == pytest.approx(0.1, abs=0.03)
    assert stretched_mask.mean() > 0.75
