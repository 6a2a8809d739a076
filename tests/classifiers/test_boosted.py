import numpy as np
import pytest

from partsight.classifiers.boosted import _find_format_dependent_columns
from partsight.classifiers.trees.columns import AttributeColumns
from partsight.features.attributes import attach_attributes, extract_attributes
from partsight.features.named_features import FEATURE_NAMES


@pytest.mark.parametrize(
    ("file_material", "attributes", "expected_names"),
    [
        ("Steel", {}, ["material = steel"]),
        ("1.4301", {}, ["material"]),
        ("Steel", {"material": "brass"}, []),
        ("", {"material cost": "3", "material_group": "metal"}, []),
        ("Steel", {"materials": "two", "category": "material"}, ["material = steel"]),
    ],
)
def test_only_a_material_from_the_part_files_is_format_dependent(
    file_material, attributes, expected_names
):
    parts = attach_attributes([{"material": np.array(file_material)}] * 2, [attributes] * 2)
    columns = AttributeColumns.fit([extract_attributes(part) for part in parts])
    names = [*FEATURE_NAMES, *columns.names]
    indices = _find_format_dependent_columns(parts, columns)
    assert [names[index] for index in indices] == expected_names
