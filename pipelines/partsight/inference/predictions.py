"""Prediction records and tables, shared by the `predictions` report and by `classify`."""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from partsight.classifiers.base import Classifier
from partsight.classifiers.boosted import VARIANTS
from partsight.classifiers.calibration import TOP_CLASS_COUNT
from partsight.classifiers.neighbours import NEAREST_PART_COUNT
from partsight.classifiers.registry import select_default_method
from partsight.classifiers.review import MAX_NOVELTY, ReviewRule
from partsight.core.arrays import FloatArray, Record

# Values of the `reason` column.
REASON_NOVEL = "unlike any labelled part"
REASON_UNFAMILIAR = "may belong to a class that the library lacks"
REASON_LOW_CONFIDENCE = "doubtful"
REASON_NO_THRESHOLD = "the model has no threshold for this precision"

# Only boosted trees fill these: the deciding features, then the class from each secondary variant.
EXPLANATION_COLUMNS = ["decided_by", *list(VARIANTS)[1:]]

_CLASS_COLUMNS = ["predicted", "second", "third"]
_CONFIDENCE_COLUMNS = ["confidence", "second_confidence", "third_confidence"]
_NEAREST_COLUMNS = [f"nearest_{rank + 1}" for rank in range(NEAREST_PART_COUNT)]


def predict_records(classifier: Classifier, records: Sequence[Record]) -> list[Record]:
    """Return a prediction record for each feature record.

    It depends on neither the `precision` setting nor any path, so it can be cached. Its arrays are:

    - `classes`, `confidences`: the `TOP_CLASS_COUNT` likeliest classes, in order;
    - `nearest`: the content keys of the nearest training parts;
    - `novelty`: above 1 if the part is unlike any training part;
    - `margin`: the top class's uncalibrated margin, which older records lack;
    - `seconds`: the mean prediction time per part in this call;
    - `remarks`: a string for each of `EXPLANATION_COLUMNS`, empty if it does not apply.
    """
    if not records:
        return []
    start_time = time.perf_counter()
    predictions = classifier.predict(records)
    seconds_per_part = (time.perf_counter() - start_time) / len(records)

    prediction_records = []
    for confidences, nearest_indices, novelty, explanations, margin in predictions:
        top_indices = np.argsort(-confidences, kind="stable")[:TOP_CLASS_COUNT]
        fields = {
            "classes": [classifier.classes_[index] for index in top_indices],
            "confidences": confidences[top_indices],
            "nearest": [classifier.training_keys_[index] for index in nearest_indices],
            "novelty": novelty,
            "margin": margin,
            "seconds": seconds_per_part,
            "remarks": [explanations.get(column, "") for column in EXPLANATION_COLUMNS],
        }
        prediction_records.append({name: np.array(value) for name, value in fields.items()})
    return prediction_records


def build_prediction_table(
    predictions: Sequence[Record], review_rule: ReviewRule, library_parts: pd.DataFrame
) -> pd.DataFrame:
    """Return a row for each prediction record, with `needs_review` and its `reason`.

    Args:
        predictions: Records from `predict_records`.
        review_rule: That of the model that made the predictions.
        library_parts: Has the `path` and `label` for the `key` of each training part.
    """
    table = _expand_field(predictions, "classes", _CLASS_COLUMNS, "str")
    table = table.join(_expand_field(predictions, "confidences", _CONFIDENCE_COLUMNS, "float64"))

    labelled_parts = library_parts.dropna(subset="label").drop_duplicates("key").set_index("key")
    nearest_keys = _expand_field(predictions, "nearest", _NEAREST_COLUMNS, "str")
    for column, keys in nearest_keys.items():
        neighbours = labelled_parts.reindex(keys)
        table[column] = neighbours["path"].array
        table[f"{column}_label"] = neighbours["label"].array

    for field in ("novelty", "seconds"):
        table[field] = np.array([prediction[field] for prediction in predictions], float)
    explanations = _expand_field(predictions, "remarks", EXPLANATION_COLUMNS, "str")
    table = table.join(explanations.replace("", None))

    margins = np.array([prediction.get("margin", np.nan) for prediction in predictions], float)
    reasons = _find_review_reasons(review_rule, table, margins)
    return table.assign(needs_review=reasons.notna(), reason=reasons)


def _find_review_reasons(rule: ReviewRule, table: pd.DataFrame, margins: FloatArray) -> pd.Series:
    """Return why each row needs review, or NA. The last reason that applies takes precedence."""
    reasons = pd.Series(None, table.index, "str")
    reasons[~rule.is_familiar(margins, table["novelty"].to_numpy())] = REASON_UNFAMILIAR
    is_confident = table["confidence"].between(rule.min_confidence, 1)  # false for NaN
    reasons[~is_confident] = REASON_LOW_CONFIDENCE if rule.has_threshold else REASON_NO_THRESHOLD
    reasons[table["novelty"] > MAX_NOVELTY] = REASON_NOVEL
    return reasons


def select_default_predictions(predictions: pd.DataFrame, parts: pd.DataFrame) -> pd.DataFrame:
    """Return, for each unlabelled part, the row of the method that `classify` uses by default.

    `predictions` has the rows of several methods. `parts` has `path` and `scan`, since scans and
    meshes have different default methods.
    """
    unlabelled = predictions[predictions["label"].isna()]
    if unlabelled.empty:
        return unlabelled
    trained_methods = list(unlabelled["method"].unique())
    default_methods = {
        for_scan: select_default_method(trained_methods, for_scan) for for_scan in (False, True)
    }
    is_scan = unlabelled["path"].map(parts.set_index("path")["scan"])
    return unlabelled[unlabelled["method"] == is_scan.map(default_methods)]


def _expand_field(
    predictions: Sequence[Record], field: str, columns: list[str], dtype: str
) -> pd.DataFrame:
    """Return one array of each record as a row of `columns`, padded with NA if it is shorter."""
    rows = [
        dict(zip(columns, prediction[field].tolist(), strict=False)) for prediction in predictions
    ]
    return pd.DataFrame(rows, columns=columns).astype(dtype)
