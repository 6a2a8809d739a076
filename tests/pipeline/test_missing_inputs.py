import pandas as pd
import pytest

from partsight.pipeline.missing_inputs import describe_missing_inputs

CLASS_SIZES = {"plate": 80, "ring": 8, "rod": 2, None: 110}
PARTS = pd.DataFrame(
    [
        (f"{label}/{index}.stl", f"{label}{index}", label)
        for label, size in CLASS_SIZES.items()
        for index in range(size)
    ],
    columns=["path", "key", "label"],
)


@pytest.mark.parametrize(
    "parts",
    [
        PARTS,
        PARTS.assign(path="moved/" + PARTS["path"]),
        PARTS.assign(key="edited-" + PARTS["key"]),
        PARTS.replace({"label": {"rod": "bar", "ring": "plate"}}),
        PARTS.drop(index=[0, 1, 80, 81, 82, 88]),
        PARTS[:180],
    ],
)
def test_ordinary_changes_are_no_loss(parts):
    assert describe_missing_inputs(PARTS, parts, compare_labels=True) == []


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (PARTS[:179], "21 of 200 parts are missing or unreadable (None/89.stl,"),
        (PARTS[10:], "10 of 90 labelled parts are missing"),
        (PARTS.query("label != 'rod'"), "the class 'rod' are lost"),
        (PARTS.drop(index=range(80, 85)), "the class 'ring' are lost"),
        (PARTS.replace({"label": {"rod": None}}), "the class 'rod' are lost"),
    ],
)
def test_a_loss_is_named(parts, expected):
    (loss,) = describe_missing_inputs(PARTS, parts, compare_labels=True)
    assert expected in loss


def test_labels_from_another_source_are_not_compared():
    assert describe_missing_inputs(PARTS, PARTS.assign(label=None), compare_labels=False) == []
