from pathlib import Path

import pytest

from partsight import PartsightError
from partsight.datasets.attributes import load_attributes, load_query_attributes


def test_attribute_values_are_preserved_as_text():
    Path("bom.csv").write_text("Bill of materials\nPATH;Number;Material\nb\\007.stl;007;NA\n")
    attributes = load_attributes("bom.csv", Path("/library/parts"), ["a/007.stl", "b/007.stl"])
    assert attributes.table.to_dict("index") == {"b/007.stl": {"number": "007", "material": "NA"}}


def test_a_query_file_gets_its_own_row_or_none():
    Path("bom.csv").write_text("path,material\nsupplier-a/007.stl,steel\n008.stl,brass\n")
    files = [Path("incoming/007.stl"), Path("library/supplier-a/007.stl"), Path("incoming/008.stl")]
    materials = load_query_attributes("bom.csv", files)["material"]
    assert materials.fillna("").tolist() == ["", "steel", "brass"]
    with pytest.raises(PartsightError, match=r"Row 3 .* matches both"):
        load_query_attributes("bom.csv", [Path("a/008.stl"), Path("b/008.stl")])

    Path("008.stl").touch()  # the row now names the file beside the table
    materials = load_query_attributes("bom.csv", [Path("a/008.stl"), Path("008.stl")])["material"]
    assert materials.fillna("").tolist() == ["", "brass"]
