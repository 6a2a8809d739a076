from pathlib import Path

import pytest

from partsight import PartsightError
from partsight.config.saved_settings import SavedSettings
from partsight.config.settings import Settings, load_settings
from partsight.config.unit_patterns import match_unit_patterns


@pytest.mark.parametrize(
    ("pattern", "matching_path", "other_path"),
    [
        ("*.stl", "a/b/C.STL", "a/c.obj"),
        ("us", "imports/US/bolts/a.stl", "plus/a.stl"),
        ("imports/us", "imports/us/bolts/a.stl", "old/imports/us/a.stl"),
        ("us/*", "us/bolts/a.stl", "old/us/a.stl"),
        ("us\\**\\*.stl", "us/a.stl", "us/a.ply"),
        ("./us/", "us/a.stl", "old/us/a.stl"),
        ("**/a=b*", "c/a=b.stl", "c/a.stl"),
    ],
)
def test_a_glob_matches_a_file_or_one_of_its_directories(pattern, matching_path, other_path):
    matches = match_unit_patterns([f"{pattern}=in"], [matching_path, other_path])
    assert matches == [(pattern, "inch"), None]


def test_the_first_matching_pattern_wins():
    matches = match_unit_patterns(["us/metric=mm", "us=inch"], ["us/metric/a.stl", "us/a.stl"])
    assert [match.unit for match in matches] == ["mm", "inch"]


@pytest.mark.parametrize(
    "value", [{"z, y": "in", "a": "m"}, "z, y=in, a=m", ["z, y=in", "a=m"]], ids=type
)
def test_a_table_a_string_and_a_list_give_the_same_order(value):
    assert Settings(unit_patterns=value).unit_patterns == ["z, y=in", "a=m"]


@pytest.mark.parametrize(("value", "expected"), [("us=yard", "'yard'"), ("inch", "GLOB=UNIT")])
def test_an_invalid_entry_is_named(value, expected):
    with pytest.raises(PartsightError, match=f"unit_patterns.*{expected}"):
        load_settings(Path("home"), {"unit_patterns": value})


def test_reordering_or_deleting_the_table_in_the_file_changes_the_saved_setting():
    saved = SavedSettings()
    for text, expected in [
        ('[unit_patterns]\n"*.stl" = "in"\nscans = "m"', ["*.stl=in", "scans=m"]),
        ('[unit_patterns]\nscans = "m"\n"*.stl" = "in"', ["scans=m", "*.stl=in"]),
        ("", None),
    ]:
        Path("partsight.toml").write_text(text)
        saved = saved.update(Path("home"), {}, working_directory=Path.cwd())
        assert saved.values.get("unit_patterns") == expected


def test_the_unit_of_a_query_replaces_the_saved_patterns():
    saved = SavedSettings(values={"unit_patterns": ["*.stl=inch"]})
    assert load_settings(Path("home"), {}, saved).unit_patterns == ["*.stl=inch"]
    assert load_settings(Path("home"), {"unit": "mm"}, saved).unit_patterns == []
