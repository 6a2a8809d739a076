import math
from importlib.resources import files

import pytest

from partsight.standard_parts.size_tables import (
    Tolerance,
    find_row,
    find_rows,
    format_inches,
    load_table,
    parse_length,
)

TABLE_NAMES = sorted(
    file.name.removesuffix(".csv")
    for file in (files("partsight.standard_parts") / "tables").iterdir()
)


@pytest.mark.parametrize("name", TABLE_NAMES)
def test_table_loads_with_no_negative_length(name):
    rows = load_table(name)
    assert rows
    assert not any(row[column] < 0 for row in rows for column in row if column.endswith("_mm"))


@pytest.mark.parametrize(
    ("text", "expected_mm"),
    [("2.5", 2.5), ("0.19in", 4.826), ("3/16in", 4.7625), ("1-1/4in", 31.75)],
)
def test_length_is_parsed_to_millimetres(text, expected_mm):
    assert parse_length(text) == pytest.approx(expected_mm)


def test_empty_length_is_nan():
    assert math.isnan(parse_length(""))


@pytest.mark.parametrize(
    ("length_mm", "expected"), [(25.4, "1"), (31.75, "1-1/4"), (4.7625, "3/16"), (1.651, "0.065")]
)
def test_inches_are_formatted_as_fractions_where_exact(length_mm, expected):
    assert format_inches(length_mm) == expected


def test_rows_are_sorted_by_fit():
    rows = find_rows("round_bars", Tolerance(relative=0.01), diameter_mm=19.04)
    assert [row["system"] for row in rows] == ["inch", "metric"]


def test_row_must_fit_every_length():
    assert find_row("bearings", diameter_mm=22, bore_mm=8, width_mm=7)["code"] == "608"
    assert find_row("bearings", diameter_mm=22, bore_mm=8, width_mm=7.2) is None
