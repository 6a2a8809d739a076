"""Train a method on the training parts, and predict the test and unlabelled parts."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from partsight.classifiers.registry import CLASSIFIERS
from partsight.classifiers.review import REVIEW_ALL, ReviewRule
from partsight.core.arrays import FloatArray
from partsight.datasets.split import TEST, TRAIN
from partsight.inference.predictions import build_prediction_table
from partsight.pipeline.training import ModelCache, StoredModel


@dataclass(frozen=True)
class EvaluationResult:
    method: str
    scored: StoredModel  # never saw a test part
    final: StoredModel  # predicts the unlabelled parts, and answers `classify`
    scored_rule: ReviewRule  # reviews the test parts
    final_rule: ReviewRule
    training_seconds: float
    losses: FloatArray
    predictions: pd.DataFrame  # as `predict_parts` returns them

    @property
    def test_predictions(self) -> pd.DataFrame:
        return self.predictions[self.predictions["split"] == TEST]


def evaluate_method(
    models: ModelCache,
    method: str,
    parts: pd.DataFrame,
    library_parts: pd.DataFrame,
    reserved_groups: Collection[int],
) -> EvaluationResult:
    """Return the models and predictions for `parts`, rows of the split table with sample keys.

    After scoring, a calibrated method trains again with the test parts, except those in
    `reserved_groups`. `library_parts` gives the paths and labels of the nearest parts.
    """
    is_training_part = parts["split"] == TRAIN
    is_test_part = parts["split"] == TEST
    is_reusable = is_test_part & ~parts["group"].isin(reserved_groups)
    scored = final = models.train(method, parts[is_training_part])
    if CLASSIFIERS[method].is_calibrated and is_reusable.any():
        final = models.train(method, parts[is_training_part | is_reusable], pretuned_model=scored)

    final_rule = scored_rule = final.load().review_rule
    # If the model that answers accepts nothing, the test parts must not suggest otherwise.
    if final_rule.has_threshold and final != scored:
        scored_rule = scored.load().review_rule
    predictions = [
        predict_parts(models, scored, parts[is_test_part], library_parts, scored_rule),
        predict_parts(models, final, parts[parts["label"].isna()], library_parts, final_rule),
    ]
    training_seconds, losses = models.read_training_log(scored)
    return EvaluationResult(
        method=method,
        scored=scored,
        final=final,
        scored_rule=scored_rule,
        final_rule=final_rule,
        training_seconds=training_seconds,
        losses=losses,
        predictions=pd.concat(predictions).sort_index(),
    )


def predict_parts(
    models: ModelCache,
    model: StoredModel,
    parts: pd.DataFrame,
    library_parts: pd.DataFrame,
    review_rule: ReviewRule = REVIEW_ALL,
) -> pd.DataFrame:
    """Return each part's identity and split, joined with its `build_prediction_table` row."""
    records = models.predict(model, parts)
    table = build_prediction_table(records, review_rule, library_parts)
    return parts[["path", "key", "label", "split", "group"]].join(table.set_index(parts.index))
