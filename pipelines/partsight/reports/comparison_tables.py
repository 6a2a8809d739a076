"""The tables that compare the methods, from their evaluation results."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from partsight.classifiers.registry import CLASSIFIERS
from partsight.datasets.split import TEST, TRAIN
from partsight.execution.stages import StageRunner
from partsight.pipeline.evaluation import EvaluationResult
from partsight.pipeline.families import compute_family_accuracy
from partsight.pipeline.metrics import (
    compute_calibration_error,
    compute_class_scores,
    compute_overall_scores,
    compute_review_scores,
)
from partsight.pipeline.paired_test import compare_methods
from partsight.pipeline.problems import find_unscored_classes
from partsight.schemas import TABLES

type Evaluations = Mapping[str, EvaluationResult]  # by method


def select_common_predictions(evaluations: Evaluations) -> dict[str, pd.DataFrame]:
    """Return each method's predictions, without the test parts that another method lacks.

    All methods are then scored on the same parts, even if a stage failed on some.
    """
    common_paths = set.intersection(
        *(set(result.test_predictions["path"]) for result in evaluations.values())
    )
    predictions = {}
    for method, result in evaluations.items():
        rows = result.predictions
        predictions[method] = rows[(rows["split"] != TEST) | rows["path"].isin(common_paths)]
    return predictions


def build_predictions_table(evaluations: Evaluations) -> pd.DataFrame:
    return _concatenate_methods("predictions", select_common_predictions(evaluations))


def build_accuracy_table(
    evaluations: Evaluations, runner: StageRunner, is_synthetic: bool
) -> pd.DataFrame:
    """Return a row of scores and times for each method. `runner` knows the stages' times."""
    rows = []
    for method, predictions in select_common_predictions(evaluations).items():
        result = evaluations[method]
        classifier = result.scored.load()
        test_rows = _select_test_rows(predictions)
        part_count = result.scored.training_part_count + len(test_rows)
        stage_seconds = runner.get_seconds_per_part(*classifier.inputs) * part_count
        prediction_seconds = test_rows["seconds"].sum()
        rows.append(
            {
                "method": method,
                **compute_overall_scores(test_rows),
                **_describe_review(result, test_rows),
                "training_parts": result.scored.training_part_count,
                "final_training_parts": result.final.training_part_count,
                "preparation_seconds": stage_seconds,
                "training_seconds": result.training_seconds,
                "prediction_seconds": prediction_seconds,
                "total_seconds": stage_seconds + result.training_seconds + prediction_seconds,
                "synthetic": is_synthetic,
            }
        )
    schema = TABLES["accuracy"]
    return schema.conform(pd.DataFrame(rows, columns=list(schema.columns)))


def _describe_review(result: EvaluationResult, test_rows: pd.DataFrame) -> dict[str, Any]:
    """Return those of the `accuracy` table's review columns that apply to this method."""
    if not CLASSIFIERS[result.method].is_calibrated:
        return {}
    rule = result.final_rule
    is_correct = test_rows["label"] == test_rows["predicted"]
    cells = {
        "review_threshold": rule.min_confidence if rule.has_threshold else np.nan,
        "review_advice": rule.advice,
        "held_out_accepted_share": rule.coverage,
        "calibration_error": compute_calibration_error(test_rows["confidence"], is_correct),
    }
    # If only the final model has enough labels for a threshold, the test parts cannot measure it.
    if result.scored_rule.has_threshold == rule.has_threshold:
        cells |= compute_review_scores(test_rows)
    return cells


def build_method_differences_table(evaluations: Evaluations) -> pd.DataFrame:
    """Return a paired test for each pair of methods; no row without two methods and a test part."""
    test_rows = {
        method: _select_test_rows(rows)
        for method, rows in select_common_predictions(evaluations).items()
    }
    is_correct = pd.DataFrame(
        {method: rows["label"] == rows["predicted"] for method, rows in test_rows.items()}
    )
    return compare_methods(is_correct, next(iter(test_rows.values()))["group"])


def build_per_class_table(evaluations: Evaluations, parts: pd.DataFrame) -> pd.DataFrame:
    """Return scores for each method and class, also for the classes without test parts."""
    classes = (parts["split"] == TRAIN).groupby(parts["label"]).sum().to_frame("training_parts")
    notes = {problem.subject: problem.problem for problem in find_unscored_classes(parts)}
    classes["note"] = classes.index.map(notes.get)
    tables = {}
    for method, rows in select_common_predictions(evaluations).items():
        scores = compute_class_scores(_select_test_rows(rows)).set_index("label")
        table = classes.join(scores).fillna({"test_parts": 0})
        tables[method] = table.rename_axis("label").reset_index()
    return _concatenate_methods("per_class", tables)


def build_confusion_table(predictions: pd.DataFrame) -> pd.DataFrame:
    tables = {
        method: rows.groupby(["label", "predicted"]).size().reset_index(name="parts")
        for method, rows in _select_test_rows(predictions).groupby("method", sort=False)
    }
    return _concatenate_methods("confusion", tables)


def build_training_curves_table(evaluations: Evaluations) -> pd.DataFrame:
    tables = {
        method: pd.DataFrame({"step": np.arange(len(result.losses)) + 1, "loss": result.losses})
        for method, result in evaluations.items()
    }
    return _concatenate_methods("training_curves", tables)


def build_family_accuracy_table(predictions: pd.DataFrame, families: pd.DataFrame) -> pd.DataFrame:
    tables = {
        method: compute_family_accuracy(families, rows)
        for method, rows in predictions.groupby("method", sort=False)
    }
    return _concatenate_methods("family_accuracy", tables)


def _select_test_rows(predictions: pd.DataFrame) -> pd.DataFrame:
    return predictions[predictions["split"] == TEST]


def _concatenate_methods(table_name: str, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the methods' tables as one, with a `method` column and the schema's types."""
    return TABLES[table_name].concatenate(
        table.assign(method=method) for method, table in tables.items()
    )
