import numpy as np
import pandas as pd
import pytest

from partsight.classifiers.review import ReviewRule
from partsight.inference.predictions import (
    REASON_LOW_CONFIDENCE,
    REASON_NO_THRESHOLD,
    REASON_NOVEL,
    REASON_UNFAMILIAR,
    build_prediction_table,
)

LIBRARY_PARTS = pd.DataFrame(columns=["key", "path", "label"], dtype="str")


def get_reason(rule, confidence, **fields):
    fields |= {"classes": ["a"], "confidences": [confidence], "nearest": [], "remarks": []}
    record = {name: np.array(value) for name, value in fields.items()} | {"seconds": np.array(0)}
    row = build_prediction_table([record], rule, LIBRARY_PARTS).iloc[0]
    assert row["needs_review"] == pd.notna(row["reason"])
    return row["reason"] if row["needs_review"] else None


@pytest.mark.parametrize(
    ("confidence", "novelty", "margin", "expected"),
    [
        (0.9, 0.5, 1, None),
        (0.89, 0.5, 1, REASON_LOW_CONFIDENCE),
        (np.nan, 0.5, 1, REASON_LOW_CONFIDENCE),
        (np.inf, 0.5, 1, REASON_LOW_CONFIDENCE),
        (0.99, 1.01, 2, REASON_NOVEL),
        (0.99, 0.9, 0.2, REASON_UNFAMILIAR),
        (0.99, np.nan, 1, REASON_UNFAMILIAR),
        (0.99, 0.5, np.nan, REASON_UNFAMILIAR),
    ],
)
def test_a_prediction_must_meet_every_limit(confidence, novelty, margin, expected):
    rule = ReviewRule(min_confidence=0.9, min_familiarity=0.2)
    assert get_reason(rule, confidence, novelty=novelty, margin=margin) == expected


@pytest.mark.parametrize("confidence", [1, np.nan])
def test_nothing_is_accepted_without_a_threshold(confidence):
    assert get_reason(ReviewRule(), confidence, novelty=np.nan) == REASON_NO_THRESHOLD


def test_a_stored_prediction_without_a_margin_is_reviewed_by_its_novelty():
    rule = ReviewRule(min_confidence=0.9, max_novelty=0.5)
    assert get_reason(rule, 0.95, novelty=0.4) is None
    assert get_reason(rule, 0.95, novelty=0.6) == REASON_UNFAMILIAR
