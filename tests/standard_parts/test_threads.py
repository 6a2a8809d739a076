import pytest

from partsight.standard_parts.size_tables import load_table
from partsight.standard_parts.threads import load_threads, parse_thread


@pytest.mark.parametrize(
    ("text", "name", "diameter_mm"),
    [
        ("M5", "M5", 5),
        ("m2,5", "M2.5", 2.5),
        ("#10-32", "#10", 4.826),
        ("1/4-20 UNC", "1/4", 6.35),
        ('1-1/4"', "1-1/4", 31.75),
    ],
)
def test_parse_thread(text, name, diameter_mm):
    thread = parse_thread(text)

    assert (thread.name, thread.diameter_mm) == (name, pytest.approx(diameter_mm))


@pytest.mark.parametrize("text", ["", "M", "M9", "M5x20", "10", "1/3", "#1000"])
def test_other_text_is_not_a_thread(text):
    assert parse_thread(text) is None


@pytest.mark.parametrize(
    ("table", "column", "min_ratio", "max_ratio"),
    [
        ("screw_heads", "diameter_mm", 1.2, 2.4),
        ("shoulder_screws", "shoulder_diameter_mm", 1.1, 1.4),
        ("set_screws", "socket_mm", 0.4, 0.6),
        ("nuts", "across_flats_mm", 1.39, 3),
        ("washers", "inner_diameter_mm", 1, 1.25),
    ],
)
def test_table_rows_are_in_proportion_to_their_threads(table, column, min_ratio, max_ratio):
    for row in load_table(table):
        ratio = row[column] / load_threads()[row["thread"]].diameter_mm
        assert min_ratio <= ratio <= max_ratio, row
