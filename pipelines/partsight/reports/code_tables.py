"""The tables of the XGBoost models: their codes, scores, tuning trials and top features."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from partsight.classifiers.boosted import VARIANTS, BoostedTrees
from partsight.inference.codes import LetterNames, build_code_table
from partsight.pipeline.evaluation import EvaluationResult
from partsight.pipeline.metrics import compute_class_scores, compute_overall_scores
from partsight.schemas import TABLES

type Evaluations = Mapping[str, EvaluationResult]  # by target: a code letter, or `label`

_TOP_FEATURE_COUNT = 20
# For the trials of a stored search that did not include the defaults.
_OPTIONAL_TRIAL_FIELDS = {"defaults": False, "p_value": None}


def build_codes_table(
    evaluations: Evaluations, parts: pd.DataFrame, letter_names: LetterNames
) -> pd.DataFrame:
    """Return the predicted and the given code of each part that is tested or has no code."""
    predictions = {letter: result.predictions for letter, result in evaluations.items()}
    given_columns = {letter: f"given_{letter}" for letter in letter_names}
    given_codes = parts[["path", *given_columns]].rename(columns=given_columns)
    split = pd.concat([rows["split"] for rows in predictions.values()]).groupby(level=0).first()
    codes = build_code_table(predictions, letter_names).join(given_codes).assign(split=split)
    return TABLES["codes"].conform(codes.sort_index())


def build_code_accuracy_table(evaluations: Evaluations) -> pd.DataFrame:
    rows = []
    for variant, predictions in _iterate_variants(evaluations):
        result = evaluations[variant["target"]]
        row = variant | compute_overall_scores(predictions)
        row["training_seconds"] = result.training_seconds
        row["review_advice"] = result.final_rule.advice
        rows.append(row)
    return TABLES["code_accuracy"].concatenate([pd.DataFrame(rows)])


def build_code_scores_table(evaluations: Evaluations, letter_names: LetterNames) -> pd.DataFrame:
    tables = []
    for variant, predictions in _iterate_variants(evaluations):
        scores = compute_class_scores(predictions).rename(columns={"accuracy": "recall"})
        names = scores["label"].map(letter_names.get(variant["target"], {}))
        tables.append(scores.assign(name=names, **variant))
    return TABLES["code_scores"].concatenate(tables)


def build_trials_table(evaluations: Evaluations) -> pd.DataFrame:
    rows = [
        _OPTIONAL_TRIAL_FIELDS | trial | {"target": target}
        for target, result in evaluations.items()
        for trial in _load_training_notes(result)["trials"]
    ]
    return TABLES["trials"].concatenate([pd.DataFrame(rows)])


def build_feature_importance_table(evaluations: Evaluations) -> pd.DataFrame:
    tables = []
    for target, result in evaluations.items():
        for measure, importances in _load_training_notes(result)["importance"].items():
            top_features = pd.Series(importances, dtype=float).nlargest(_TOP_FEATURE_COUNT)
            table = top_features.rename_axis("feature").reset_index(name="importance")
            tables.append(table.assign(target=target, by=measure, rank=table.index + 1))
    return TABLES["feature_importance"].concatenate(tables)


def _iterate_variants(evaluations: Evaluations) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Yield the columns that describe each trained variant, and its test predictions."""
    for target, result in evaluations.items():
        test_rows = result.test_predictions
        has_images = result.scored.settings.xgboost_pictures
        notes = _load_training_notes(result)
        for column, (is_tuned, uses_images) in VARIANTS.items():
            if test_rows[column].notna().any():
                variant = {
                    "target": target,
                    "tuned": is_tuned,
                    "pictures": uses_images and has_images,
                    "answers": is_tuned and uses_images,
                    "parameters": _describe_parameters(notes, column),
                }
                yield variant, test_rows.assign(predicted=test_rows[column])


def _describe_parameters(notes: dict[str, Any], variant_name: str) -> str:
    """Return a variant's value of the `parameters` column."""
    from partsight.classifiers.trees.training import DEFAULT_HYPERPARAMETERS  # imports XGBoost

    if not VARIANTS[variant_name].is_tuned or notes["parameters"] == DEFAULT_HYPERPARAMETERS:
        return "defaults"
    if "variant_parameters" not in notes:
        return "unverified"
    is_default = notes["variant_parameters"][variant_name] == DEFAULT_HYPERPARAMETERS
    return "defaults" if is_default else "tuned"


def _load_training_notes(result: EvaluationResult) -> dict[str, Any]:
    classifier = result.scored.load()
    assert isinstance(classifier, BoostedTrees)
    return classifier.notes
