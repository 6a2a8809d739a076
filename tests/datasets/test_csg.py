from math import pi

import numpy as np
import pytest

import partsight
from partsight.datasets.samples.catalogue import write_design
from partsight.datasets.samples.csg import (
    Prism,
    Revolution,
    build_block,
    build_cross_hole,
    build_cylinder,
)
from partsight.datasets.samples.outlines import build_lug, build_rectangle, build_slot

CUBE = build_block(10, 10, 0, 10)


@pytest.mark.parametrize("suffix", [".step", ".stl"])
@pytest.mark.parametrize(
    ("shape", "expected_volume"),
    [
        (Prism(build_slot(10, 2), 1, 4), 3 * (40 + 4 * pi)),
        (Prism(build_rectangle(10, 6, 2), 0, 1), 60 - 16 + 4 * pi),
        (Prism(build_lug(4, 5, 2), 0, 1), 20 + 2 * pi),
        (Prism([(0, 0), (0, 4), (4, 4, 90), (4, 0)], 0, 1), 16 - (2 * pi - 4)),
        (Revolution([(0, 0), (3, 0, 90), (0, 3)]), 18 * pi),
        (CUBE.fuse(CUBE.translate(x=5)), 1500),
        (CUBE.cut(build_cross_hole(2, 5, -6, 6)), 1000 - 40 * pi),
        (CUBE.intersect(build_cylinder(2, 5, 20)), 20 * pi),
        (CUBE.transform(np.diag([2.0, -2.0, 2.0])), 8000),
    ],
)
def test_volume_is_the_same_in_both_formats(tmp_path, shape, expected_volume, suffix):
    path = tmp_path / f"shape{suffix}"
    write_design(shape, path)
    tolerance = 1e-6 if suffix == ".step" else 0.02
    assert partsight.read(path).volume == pytest.approx(expected_volume, rel=tolerance)
