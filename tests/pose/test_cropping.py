"""Locating the part in a photo."""

import numpy as np
import pytest

from partsight.pose.cropping import CROP_SIZE, extract_crops


def test_the_tight_crop_centres_and_enlarges_a_small_off_centre_part():
    photo = np.full((300, 400), 200, np.uint8)
    photo[60:100, 280:320] = 20
    tight_crop, _, _ = extract_crops(photo)
    rows, columns = np.nonzero(tight_crop < 100)
    assert (rows.mean(), columns.mean()) == pytest.approx((CROP_SIZE / 2, CROP_SIZE / 2), abs=5)
    assert np.ptp(rows) > 0.4 * CROP_SIZE
