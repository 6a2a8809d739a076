from pathlib import Path

import pandas as pd
import pytest

from partsight import PartsightError
from partsight.core.file_types import TABLE_SUFFIXES
from partsight.readers.tables import read_table
from partsight.reports.export import export_table
from partsight.reports.inventory import build_inventory
from partsight.reports.output_paths import validate_output_path
from tests.reports.generated_reports import build_table, build_tables

TRAINING, TESTED, NEW = "train/nut 0.stl", "test/nut 0.stl", "new/nut 0.stl"


@pytest.fixture
def tables():
    tables = build_tables({"lfd": 1, "fusion": 1}, size=12)
    tables["refused"] = build_table("refused", [{"path": "broken.stl", "reason": "truncated"}])
    tables["attributes"] = pd.DataFrame(
        {
            "path": ["broken.stl", NEW],
            "unit": ["pcs", "kg"],
            "attribute_unit": ["a", "b"],
            "=number": ["007", "-40"],
        }
    )
    return tables


def get_cells(tables, columns):
    table = build_inventory(tables).set_index("path")[columns.split()].astype(object)
    return {path: tuple(row) for path, row in table.where(table.notna(), None).iterrows()}


def test_every_file_has_its_class_its_source_and_its_review_state(tables):
    tables["suspects"] = build_table(
        "suspects", [{"path": TRAINING, "proposed": "bolt", "probably_wrong": True}]
    )
    cells = get_cells(tables, "status label label_source confidence needs_review reason")
    assert len(cells) == 37
    assert cells["broken.stl"] == ("refused", None, None, None, True, "truncated")
    assert cells[TESTED] == ("ok", "nut", "label", None, False, None)
    assert cells[TRAINING][-2:] == (True, "the label may be wrong: it looks like bolt")
    assert cells[NEW] == ("ok", "nut", "fusion", 0.5, True, "doubtful")
    assert cells["new/nut 10.stl"] == ("ok", "nut", "fusion", 0.51, False, None)


def test_without_a_model_no_file_has_a_class():
    cells = get_cells(build_tables({}, splits=[None], size=1), "label label_source needs_review")
    assert cells == {NEW: (None, None, True)}


def test_a_given_letter_precedes_a_predicted_one(tables):
    tables["parts"].loc[tables["parts"]["label"].notna(), ["function", "structure"]] = ["A", "B"]
    prediction = {"function": "C", "structure": "D", "code_needs_review": True}
    tables["codes"] = build_table("codes", [{"path": path} | prediction for path in (TESTED, NEW)])
    cells = get_cells(tables, "code code_source code_needs_review")
    assert cells[TRAINING] == cells[TESTED] == ("A-B", "label", False)
    assert cells[NEW] == ("C-D", "xgboost", True)
    assert cells["new/bolt 1.stl"] == (None, None, None)


def test_both_parts_of_a_pair_are_in_its_groups(tables):
    pairs = [
        {"part_a": NEW, "part_b": TESTED, "group": 3},
        {"part_a": TESTED, "part_b": TRAINING, "group": 3, "identical_group": 5},
    ]
    tables["duplicates"] = build_table("duplicates", pairs)
    tables["series"] = build_table("series", [{"series": 2, "path": NEW}])
    tables["equivalents"] = build_table("equivalents", [{"equivalent_group": 4, "path": NEW}])
    cells = get_cells(tables, "duplicate_group identical_group equivalent_group series cluster")
    assert cells[NEW] == (3, None, 4, 2, 1)
    assert cells[TESTED] == cells[TRAINING] == (3, 5, None, None, 1)


@pytest.mark.parametrize(("suffix", "header"), [(".csv", "'=number"), (".xlsx", "=number")])
def test_attributes_stay_text_and_apart_from_other_columns(tables, suffix, header):
    export_table(build_inventory(tables), Path(f"out{suffix}"))
    table = read_table(Path(f"out{suffix}")).set_index("path").loc[["broken.stl", NEW]]
    assert table.iloc[:, -3:].to_dict("list") == {
        "attribute_attribute_unit": ["pcs", "kg"],
        "attribute_unit": ["a", "b"],
        header: ["007", "-40"],
    }


@pytest.mark.parametrize("suffix", sorted(set(TABLE_SUFFIXES) - {".json"}))
def test_an_export_may_be_replaced_unless_the_user_added_a_column(tables, home, suffix):
    with home.lock_for_writing(), home.replace_reports() as directory:
        tables["attributes"].to_parquet(directory / "attributes.parquet")
    path = Path(f"out{suffix}")
    export_table(build_inventory(tables), path)
    validate_output_path(path, home)
    export_table(build_inventory(tables).assign(checked_by="me"), path)
    with pytest.raises(PartsightError, match="attribute table"):
        validate_output_path(path, home)
