import pytest

from tests.standard_parts.stock_models import (
    INCH,
    build_cylinder,
    build_linear_bearing,
    build_open_bearing,
    build_polygon,
    build_ring,
    build_shielded_bearing,
    build_thrust_bearing,
    identify_model,
)

BEARINGS = {
    "ball bearing 608 (8x22x7)": lambda: build_shielded_bearing(8, 22, 7, side_count=15),
    "ball bearing 6204 (20x47x14)": lambda: build_open_bearing(20, 47, 14),
    "ball bearing 6805 (25x37x7)": lambda: build_open_bearing(25, 37, 7, ball_count=15),
    "ball bearing R8 (1/2x1-1/8x1/4 in)": lambda: build_open_bearing(
        INCH / 2, INCH * 9 / 8, INCH / 4
    ),
    "flanged ball bearing F623 (3x10x4)": lambda: build_shielded_bearing(
        3, 10, 4, flange_diameter=11.5
    ),
    "thrust bearing 51104 (20x35x10)": lambda: build_thrust_bearing(20, 35, 10),
    "linear bearing LM8UU (8x15x24)": lambda: build_linear_bearing(8, 15, 24),
}


@pytest.mark.parametrize("designation", BEARINGS)
def test_bearing_is_identified_without_review(designation):
    result = identify_model(BEARINGS[designation]())
    assert (result.standard_type, result.designation) == ("bearing", designation)
    assert result.review_reason is None


def test_chamfered_plain_ring_of_a_bearing_size_is_marked_for_review():
    result = identify_model(build_cylinder(22, 7, chamfer=0.3) - build_cylinder(8, 9))
    assert result.parameters["size_code"] == "608"
    assert "spacer" in result.review_reason


def test_bearing_of_no_standard_size_is_identified_by_its_balls():
    result = identify_model(build_open_bearing(11, 33, 10))
    assert (result.designation, result.size_system) == ("ball bearing 11x33x10", None)
    assert result.review_reason


def test_ring_of_no_bearing_size_is_not_identified():
    assert identify_model(build_shielded_bearing(11, 33, 10)) is None
    assert identify_model(build_ring(9, 21, 12)) is None


def test_shield_recess_with_conical_walls_needs_no_review():
    face = [(4, 3.5), (6.5, 3.5), (6.75, 3.25), (9, 3.25), (9.25, 3.5), (10.75, 3.5), (11, 3.25)]
    profile = build_polygon(face + [(radius, -height) for radius, height in reversed(face)])
    assert identify_model(profile.revolve(32)).review_reason is None
