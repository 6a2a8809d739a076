import numpy as np
import pytest

from partsight.classifiers.trees.columns import AttributeColumns


def test_inconsistently_formatted_attributes_are_encoded():
    weights = ["1,5 g", "2g", "30 g", "4 G", "n/a"]
    materials = ["Steel", "steel ", "1060 Alloy", "1060 alloy", "Glass"]
    parts = [
        {"weight": weight, "material": material}
        for weight, material in zip(weights, materials, strict=True)
    ]
    columns = AttributeColumns.fit(parts)
    assert columns.names == ["weight", "material = 1060 alloy", "material = steel"]
    assert columns.encode_row({"weight": "1,5 g", "material": "STEEL"}).tolist() == [1.5, 0, 1]
    assert np.isnan(columns.encode_row({"weight": "2 kg", "material": "Wood"})).all()
    assert np.isnan(columns.encode_row({})).all()


@pytest.mark.parametrize(
    "values",
    [["1,250.5", "0.125", "2,000"], ["1.250,5", "0,125", "2.000"], ["1 250,5", "0,125", "2 000"]],
)
def test_decimal_separator_is_inferred_per_column(values):
    parts = [{"weight": value} for value in values]
    columns = AttributeColumns.fit(parts)
    assert [columns.encode_row(part)[0] for part in parts] == [1250.5, 0.125, 2000]
