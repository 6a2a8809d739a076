import pandas as pd

from partsight.search.part_types import format_type_names, name_groups, suggest_labels
from tests.search.group_tables import SCREW, build_dimensions


def test_only_confident_types_have_a_name():
    dimensions = build_dimensions([SCREW, SCREW | {"needs_review": True}, {}])
    assert format_type_names(dimensions).to_dict() == {0: "socket head screw"}


def test_a_group_is_named_after_the_types_of_most_of_its_parts():
    types = ["nut"] * 4 + ["key"] + ["washer"] * 2 + ["nut", None] + ["pin", None]
    groups = pd.Series([1] * 5 + [2] * 4 + [3] * 2)
    names = name_groups(groups, pd.Series(types)).fillna("")
    assert names.groupby(groups).unique().map(list).tolist() == [["nut"], ["washer and nut"], [""]]


def test_a_type_replaces_only_a_doubtful_prediction_that_no_label_supports():
    types = pd.Series({"labelled": "nut", "a": "nut", "b": "key", "c": "key"})
    labels = pd.Series({"labelled": "Mutter", "other": "Welle"})
    predicted = pd.Series({"a": "Mutter", "b": "Welle", "c": "Welle", "custom": "Welle"})
    needs_review = pd.Series({"a": True, "b": True, "c": False, "custom": True})
    suggestions = suggest_labels(types, labels, predicted, needs_review)
    assert suggestions[predicted.index].tolist() == ["Mutter", "key", "Welle", "Welle"]
