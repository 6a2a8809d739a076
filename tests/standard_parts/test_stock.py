"""Bars, tubes, steel sections and keys, each in a random pose."""

import pytest
from manifold3d import CrossSection

from tests.standard_parts.stock_models import (
    INCH,
    build_box,
    build_cylinder,
    build_polygon,
    build_rectangular_tube,
    build_round_ended_key,
    build_round_tube,
    build_rounded_rectangle,
    build_section,
    build_woodruff_key,
    identify_model,
)

STANDARD_SIZES = {
    "round bar 20x300": ("EN 10060", lambda: build_cylinder(20, 300)),
    "round bar 120x50": ("EN 10060", lambda: build_cylinder(120, 50, side_count=13)),
    "round bar 3x1000": ("EN 10278", lambda: build_cylinder(3, 1000)),
    "flat bar 20x3x6000": ("EN 10058", lambda: build_box(20, 3, 6000)),
    "round bar 19x300": ("EN 10060", lambda: build_cylinder(19, 300)),
    "round bar 3/4x12 in": (
        "ASTM A108",
        lambda: build_cylinder(0.75 * INCH, 12 * INCH, side_count=360),
    ),
    "square bar 20x20x50": ("EN 10059", lambda: build_box(20, 20, 50)),
    "square bar 8x8x50": ("EN 10059", lambda: build_box(8, 8, 50)),
    "flat bar 20x3x50": ("EN 10058", lambda: build_box(20, 3, 50)),
    "flat bar 80x16x50": ("EN 10058", lambda: build_box(80, 16, 50)),
    "flat bar 40x10x80": ("EN 10058", lambda: build_rounded_rectangle(40, 10, 1).extrude(80)),
    "flat bar 1-1/2x1/4x12 in": ("ASTM A108", lambda: build_box(1.5 * INCH, INCH / 4, 12 * INCH)),
    "hex bar 17x200": (
        "EN 10278",
        lambda: build_cylinder(17 / 0.75**0.5, 200, side_count=6, chamfer=1),
    ),
    "round tube 33.7x2.6x500": ("EN 10220", lambda: build_round_tube(33.7, 2.6, 500)),
    "round tube 1x0.065x12 in": (
        "ASTM A513",
        lambda: build_round_tube(INCH, 0.065 * INCH, 12 * INCH),
    ),
    "square tube 40x40x3x100": ("EN 10219", lambda: build_rectangular_tube(40, 40, 3, 100)),
    "square tube 200x200x8x20": ("EN 10219", lambda: build_rectangular_tube(200, 200, 8, 20, 20)),
    "rectangular tube 60x40x4x50": (
        "EN 10219",
        lambda: build_rectangular_tube(60, 40, 4, 50, 8, 12),
    ),
    "I-beam IPE 100 x 50": (
        "DIN 1025-5",
        lambda: build_section("i_beam", 100, 55, 4.1, 5.7, 50, 7),
    ),
    "I-beam HEA 200 x 900": (
        "DIN 1025-3",
        lambda: build_section("i_beam", 190, 200, 6.5, 10, 900, 18),
    ),
    "I-beam HEM 100 x 50": (
        "DIN 1025-4",
        lambda: build_section("i_beam", 120, 106, 12, 20, 50, 12),
    ),
    "I-beam IPN 200 x 50": (
        "DIN 1025-1",
        lambda: build_section("i_beam", 200, 90, 7.5, 11.3, 50, 7.5, slope=0.14),
    ),
    "channel UPN 100 x 400": (
        "DIN 1026-1",
        lambda: build_section("channel", 100, 50, 6, 8.5, 400, 8.5, slope=0.08),
    ),
    "tee T 50 x 300": ("EN 10055", lambda: build_section("tee", 50, 50, 6, 6, 300, 6, slope=0.02)),
    "equal angle 40x40x4x20": ("EN 10056", lambda: build_section("angle", 40, 40, 4, 4, 20, 6)),
    "unequal angle 100x50x8x500": ("EN 10056", lambda: build_section("angle", 50, 100, 8, 8, 500)),
    "parallel key 8x7x40": ("DIN 6885", lambda: build_round_ended_key(8, 7, 40)),
    "parallel key 6x6x20": ("DIN 6885", lambda: build_round_ended_key(6, 6, 20, side_count=12)),
    "parallel key 5x5x25": ("DIN 6885", lambda: build_box(5, 5, 25)),
    "parallel key 14x9x50": (
        "DIN 6885",
        lambda: (
            build_rounded_rectangle(50, 14, 7) + CrossSection.square((25, 14)).translate((0, -7))
        ).extrude(9),
    ),
    "parallel key 1/4x1/4x1 in": (
        "ASME B17.1",
        lambda: build_round_ended_key(INCH / 4, INCH / 4, INCH),
    ),
    "Woodruff key 4x6.5x16": ("DIN 6888", lambda: build_woodruff_key(4, 6.5, 16)),
}

DOUBTFUL_PARTS = {
    "no standard diameter": ("round_bar", "no standard size", lambda: build_cylinder(20.3, 200)),
    "chamfered bar": ("round_bar", "shaft", lambda: build_cylinder(8, 340, chamfer=0.5)),
    "key or square bar": (
        "key",
        "square bar 1/4x1/4x3",
        lambda: build_box(INCH / 4, INCH / 4, 3 * INCH),
    ),
    "square or flat bar": ("square_bar", "flat bar 100x50x100", lambda: build_box(100, 100, 50)),
    "no standard beam": (
        "i_beam",
        "no standard",
        lambda: build_section("i_beam", 90, 70, 5, 6, 50, 7),
    ),
    "long key": ("key", "length", lambda: build_round_ended_key(4, 4, 80)),
}

CUSTOM_PARTS = {
    "disc": lambda: build_cylinder(20, 4),
    "block": lambda: build_box(37, 31, 23),
    "sheet": lambda: build_box(200, 120, 1.5),
    "spacer": lambda: build_round_tube(8, 1.5, 10),
    "plate with a hole": lambda: build_box(80, 50, 10) - build_cylinder(8, 20),
    "plate with a pocket": lambda: (
        build_box(80, 50, 10) - build_box(20, 20, 2).translate((0, 0, 5))
    ),
    "bar with a cross hole": lambda: (
        build_cylinder(20, 300) - build_cylinder(3, 30).rotate((90, 0, 0))
    ),
    "stepped shaft": lambda: build_cylinder(20, 100) + build_cylinder(15, 140),
    "shaft with a flat": lambda: (
        build_cylinder(20, 100) - build_box(4, 20, 200).translate((10, 0, 0))
    ),
    "eccentric bush": lambda: (
        build_cylinder(30, 100) - build_cylinder(24, 200).translate((1, 0, 0))
    ),
    "bracket": lambda: build_section("angle", 40, 40, 4, 4, 20),
    "drilled angle": lambda: (
        build_section("angle", 40, 40, 4, 4, 200, 6)
        - build_cylinder(6, 20).rotate((90, 0, 0)).translate((25, 0, 30))
    ),
    "lipped channel": lambda: (
        build_rectangular_tube(100, 50, 4, 400) - build_box(70, 20, 900).translate((0, 25, 0))
    ),
    "z section": lambda: build_polygon(
        [(0, 0), (40, 0), (40, 56), (76, 56), (76, 60), (36, 60), (36, 4), (0, 4)]
    ).extrude(300),
    "pointed link": lambda: build_polygon(
        [(0, 4), (4, 0), (36, 0), (40, 4), (36, 8), (4, 8)]
    ).extrude(7),
}


@pytest.mark.parametrize("designation", STANDARD_SIZES)
def test_standard_size_is_identified_without_review(designation):
    standard, build_model = STANDARD_SIZES[designation]
    for seed in range(2):
        result = identify_model(build_model(), seed)
        assert (result.designation, result.standard) == (designation, standard)
        assert result.review_reason is None


@pytest.mark.parametrize("name", DOUBTFUL_PARTS)
def test_doubtful_part_is_marked_for_review(name):
    standard_type, reason, build_model = DOUBTFUL_PARTS[name]
    result = identify_model(build_model())
    assert result.standard_type == standard_type
    assert reason in result.review_reason


@pytest.mark.parametrize("name", CUSTOM_PARTS)
def test_custom_part_is_not_identified(name):
    assert identify_model(CUSTOM_PARTS[name]()) is None


def test_slice_has_its_section_and_cut_length():
    result = identify_model(build_section("i_beam", 300, 300, 11, 19, 50, 27))
    assert result.parameters == {"section": "HEB 300"}
    assert result.nominal_length_mm == 50
