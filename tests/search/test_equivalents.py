import pytest

from partsight.schemas import TABLES
from partsight.search.equivalents import find_equivalents
from tests.search.group_tables import SCREW, build_dimensions, build_matches, list_groups

WASHER = {
    "standard_type": "washer",
    "designation": "washer M8",
    "thread": "M8",
    "bore_diameter_mm": 8.4,
    "length_mm": 16,
    "width_mm": 16,
    "height_mm": 1.6,
}
NUT = WASHER | {"standard_type": "nut", "designation": "nut M8", "across_flats_mm": 13}
BAR = {"standard_type": "flat_bar", "section": "20x5", "nominal_length_mm": 1000}
GEAR = {"standard_type": "spur_gear", "designation": "spur gear m2 z20"}


def find_groups(rows, *matches):
    table = find_equivalents(build_dimensions(rows), build_matches(*matches))
    TABLES["equivalents"].conform(table)
    return list_groups(table, "equivalent_group")


@pytest.mark.parametrize(
    ("part", "change"),
    [(SCREW, {"pitch_mm": 0.8}), (NUT, {"bore_diameter_mm": 6.65}), (WASHER, {"length_mm": 15.95})],
)
def test_models_in_different_detail_are_equivalent(part, change):
    assert find_groups([part, part | change]) == [[0, 1]]


@pytest.mark.parametrize(
    ("part", "change"),
    [
        (SCREW, {"drive": "torx"}),
        (SCREW, {"variant": "flanged"}),
        (SCREW, {"standard": None}),
        (SCREW, {"needs_review": True}),
        (SCREW, {"length_mm": 23.5}),
        (WASHER, {"length_mm": 16.5, "width_mm": 16.5}),
        (WASHER, {"height_mm": 1.5}),
        (WASHER, {"bore_diameter_mm": 9}),
        (BAR, {"nominal_length_mm": 1005}),
        (GEAR, {}),
        ({"length_mm": 10}, {}),
    ],
)
def test_parts_that_differ_or_are_doubtful_are_not_equivalent(part, change):
    assert find_groups([part, part | change]) == []


def test_identical_files_are_one_geometry():
    assert find_groups([SCREW] * 2, (0, 1, "identical")) == []
    table = find_equivalents(build_dimensions([SCREW] * 3), build_matches((0, 2, "identical")))
    assert table["geometry"].to_dict() == {0: 1, 2: 1, 1: 2}


def test_a_part_with_a_mirror_image_has_no_equivalent():
    assert find_groups([SCREW] * 3, (0, 1, "mirrored")) == []


def test_small_differences_do_not_add_up():
    bars = [BAR | {"nominal_length_mm": 1000 + 1.5 * index} for index in range(4)]
    assert find_groups(bars) == [[0, 1], [2, 3]]
