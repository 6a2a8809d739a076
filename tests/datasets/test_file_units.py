from pathlib import Path

import pytest

from partsight import PartsightError
from partsight.config.settings import Settings
from partsight.core.units import UnitSource, parse_unit
from partsight.datasets.attributes import load_attributes
from partsight.datasets.file_units import resolve_file_units

PATHS = ["a.stl", "b.stl", "c.stl", "d.stl"]


def load_table(cells, header="unit", paths=PATHS):
    rows = [f"{path},{cell}" for path, cell in zip(paths, cells, strict=False)]
    Path("table.csv").write_text("\n".join([f"path,{header}", *rows, ""]))
    return load_attributes("table.csv", Path("parts"), PATHS)


def resolve_column(cells, source=UnitSource.ATTRIBUTE_TABLE, **table_options):
    return resolve_file_units(PATHS, {source: load_table(cells, **table_options)}, Settings())


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        ("inch", ["in", "In.", "inch", "Inches", '"', "\u2033", "\u201d", "''", "Zoll"]),
        ("mm", ["MM", " mm ", "millimetres", "Millimeter"]),
        ("um", ["\N{MICRO SIGN}m", "microns"]),
        ("foot", ["ft", "feet"]),
        (None, ["", "ms", "pcs", "mil", "m2"]),
    ],
)
def test_units_are_parsed_as_people_type_them(expected, spellings):
    assert {parse_unit(text) for text in spellings} == {expected}


@pytest.mark.parametrize("inch_mark", ['"', '""""'])
def test_a_double_quote_means_inches_with_or_without_csv_quoting(inch_mark):
    units = resolve_column([inch_mark, "", inch_mark, inch_mark])
    assert units.table["unit"].tolist() == ["inch", "mm", "inch", "inch"]


def test_the_label_table_precedes_the_attributes_the_patterns_and_the_default():
    tables = {
        UnitSource.LABEL_TABLE: load_table(["m"]),
        UnitSource.ATTRIBUTE_TABLE: load_table(["in", "in"]),
    }
    settings = Settings(unit="cm", unit_patterns={"[abc].stl": "um"})
    assert resolve_file_units(PATHS, tables, settings).table.to_numpy().tolist() == [
        ["m", "label table"],
        ["inch", "attribute table"],
        ["um", "pattern"],
        ["cm", "default"],
    ]


@pytest.mark.parametrize(
    ("cells", "source", "expected"),
    [
        (["m", "pcs", "kg"], UnitSource.ATTRIBUTE_TABLE, "row 3 has 'pcs'"),
        (["mm", "mm", "mm", "Stk."], UnitSource.ATTRIBUTE_TABLE, "row 5 has 'Stk.'"),
        (["m", "m", "Rolle"], UnitSource.ATTRIBUTE_TABLE, "row 4 has 'Rolle'"),
        (["m", "", "ft"], UnitSource.ATTRIBUTE_TABLE, "only metres or feet"),
        (["m", "EA"], UnitSource.LABEL_TABLE, "row 3 has 'EA'"),
    ],
)
def test_units_of_purchase_change_no_size(cells, source, expected):
    units = resolve_column(cells, source)
    assert set(units.table["unit"]) == {"mm"}
    assert "unit of purchase" in units.notes[0]
    assert expected in units.notes[0]


def test_a_row_that_matches_no_file_is_evidence_too():
    units = resolve_column(["mm", "m", "pcs"], paths=["a.stl", "b.stl", "gone.stl"])
    assert set(units.table["unit"]) == {"mm"}


def test_a_file_unit_column_is_never_a_unit_of_purchase():
    units = resolve_column(["pcs,m", "kg,"], header="unit,file_unit")
    assert units.table["unit"].tolist() == ["m", "mm", "mm", "mm"]
    assert units.notes[0].endswith("the files' units: 1 m.")


@pytest.mark.parametrize(
    ("cells", "source"),
    [(["mm", "inhc"], UnitSource.ATTRIBUTE_TABLE), (["", "inhc"], UnitSource.LABEL_TABLE)],
)
def test_an_unknown_unit_names_its_row(cells, source):
    with pytest.raises(PartsightError, match=f"Row 3 of the {source} has the unit 'inhc'"):
        resolve_column(cells, source)
