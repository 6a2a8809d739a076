"""The unit rule of `identify_part`."""

import numpy as np
import pytest

from partsight.geometry.mesh import TriangleMesh
from partsight.standard_parts.recognition import identify_part, measure_families
from tests.standard_parts.stock_models import (
    INCH,
    build_box,
    build_cylinder,
    build_gear,
    build_gear_outline,
    build_open_bearing,
    build_shielded_bearing,
    load_in_random_pose,
)

INCH_PARTS = {
    "flat bar 2x1/4x12 in": lambda: build_box(2 * INCH, INCH / 4, 12 * INCH),
    "ball bearing R16 (1x2x1/2 in)": lambda: build_open_bearing(INCH, 2 * INCH, INCH / 2),
    "spur gear 10 DP, 20 teeth, 1 in wide": lambda: build_gear(
        build_gear_outline(INCH / 10, 20), INCH
    ),
}


@pytest.mark.parametrize("designation", INCH_PARTS)
def test_inch_file_without_a_unit_gets_its_inch_designation_for_review(designation):
    measurements = measure_families(load_in_random_pose(INCH_PARTS[designation](), 1 / INCH))
    result, fits_only_in_inches = identify_part(measurements, 1.0, is_unit_assumed=True)
    assert fits_only_in_inches
    assert result.designation == designation
    assert "unit_patterns" in result.review_reason


@pytest.mark.parametrize("designation", INCH_PARTS)
@pytest.mark.parametrize("millimetres_per_unit", [1.0, INCH])
@pytest.mark.parametrize("is_unit_assumed", [False, True])
def test_inch_part_in_the_right_unit_needs_no_review(
    designation, millimetres_per_unit, is_unit_assumed
):
    mesh = load_in_random_pose(INCH_PARTS[designation](), 1 / millimetres_per_unit)
    recognition = identify_part(measure_families(mesh), millimetres_per_unit, is_unit_assumed)
    assert not recognition.fits_only_in_inches
    assert recognition.identification.designation == designation
    assert recognition.identification.review_reason is None


def test_stated_unit_is_not_questioned():
    mesh = load_in_random_pose(build_shielded_bearing(0.5, 1.125, 0.25))
    assert identify_part(measure_families(mesh), 1.0, is_unit_assumed=False) == (None, False)


def test_size_that_fits_both_units_is_marked_for_review():
    measurements = measure_families(load_in_random_pose(build_cylinder(3, 72)))
    result, fits_only_in_inches = identify_part(measurements, 1.0, is_unit_assumed=True)
    assert not fits_only_in_inches
    assert result.designation == "round bar 3x72"
    assert "round bar 3x72 in" in result.review_reason


def test_point_cloud_has_no_measurements():
    points = np.random.default_rng(0).normal(size=(100, 3))
    assert measure_families(TriangleMesh(points, np.empty((0, 3), np.int32))) == {}
