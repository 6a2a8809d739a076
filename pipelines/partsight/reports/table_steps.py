"""One step for each report table that is derived from the trained models."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from partsight.classifiers.boosted import BoostedTrees
from partsight.inference.codes import LetterNames, resolve_letter_names
from partsight.pipeline.evaluation import EvaluationResult
from partsight.pipeline.run import Run, Skipped, Step
from partsight.pipeline.steps.families import FAMILIES
from partsight.pipeline.steps.ingest import LABELS, SPLIT
from partsight.pipeline.steps.models import LETTER_STEPS, METHOD_STEPS, get_evaluations
from partsight.reports import code_tables, comparison_tables
from partsight.schemas import TABLES

type TableStep = Step[pd.DataFrame | Skipped]
type Evaluations = dict[str, EvaluationResult]

_XGBOOST_STEPS = {**LETTER_STEPS, "label": METHOD_STEPS[BoostedTrees.name]}


def _build_comparison_step(
    name: str,
    build_table: Callable[[Run, Evaluations], pd.DataFrame],
    other_inputs: Sequence[Step[Any]] = (),
) -> TableStep:
    """Return the step of a table with rows for every trained method."""

    def compute_table(run: Run) -> pd.DataFrame | Skipped:
        evaluations = get_evaluations(run)
        return build_table(run, evaluations) if evaluations else Skipped("No method is trained.")

    inputs = [*METHOD_STEPS.values(), *other_inputs]
    return Step(name, TABLES[name].description, compute_table, inputs)


def _build_xgboost_step(
    name: str,
    build_table: Callable[[Run, Evaluations], pd.DataFrame],
    other_inputs: Sequence[Step[Any]] = (),
    model_steps: dict[str, Step[EvaluationResult | Skipped]] = _XGBOOST_STEPS,
) -> TableStep:
    """Return the step of a table with rows for every trained XGBoost model."""

    def compute_table(run: Run) -> pd.DataFrame | Skipped:
        evaluations = run.get_available(model_steps)
        if not evaluations:
            return Skipped("None of its XGBoost models is trained.")
        return build_table(run, evaluations)

    inputs = [*model_steps.values(), *other_inputs]
    return Step(name, TABLES[name].description, compute_table, inputs)


def _get_letter_names(run: Run) -> LetterNames:
    return resolve_letter_names(run.get(LABELS).table)


PREDICTIONS = _build_comparison_step(
    "predictions", lambda _, results: comparison_tables.build_predictions_table(results)
)
ACCURACY = _build_comparison_step(
    "accuracy",
    lambda run, results: comparison_tables.build_accuracy_table(
        results, run.runner, run.is_synthetic
    ),
)
METHOD_DIFFERENCES = _build_comparison_step(
    "method_differences",
    lambda _, results: comparison_tables.build_method_differences_table(results),
)
PER_CLASS = _build_comparison_step(
    "per_class",
    lambda run, results: comparison_tables.build_per_class_table(results, run.get(SPLIT)),
    [SPLIT],
)
TRAINING_CURVES = _build_comparison_step(
    "training_curves", lambda _, results: comparison_tables.build_training_curves_table(results)
)

CODES = _build_xgboost_step(
    "codes",
    lambda run, results: code_tables.build_codes_table(
        results, run.get(SPLIT), _get_letter_names(run)
    ),
    [SPLIT, LABELS],
    model_steps=LETTER_STEPS,
)
CODE_ACCURACY = _build_xgboost_step(
    "code_accuracy", lambda _, results: code_tables.build_code_accuracy_table(results)
)
CODE_SCORES = _build_xgboost_step(
    "code_scores",
    lambda run, results: code_tables.build_code_scores_table(results, _get_letter_names(run)),
    [LABELS],
)
TRIALS = _build_xgboost_step("trials", lambda _, results: code_tables.build_trials_table(results))
FEATURE_IMPORTANCE = _build_xgboost_step(
    "feature_importance", lambda _, results: code_tables.build_feature_importance_table(results)
)


def _count_confusions(run: Run) -> pd.DataFrame | Skipped:
    predictions = run.get(PREDICTIONS)
    if isinstance(predictions, Skipped):
        return predictions
    return comparison_tables.build_confusion_table(predictions)


CONFUSION = Step("confusion", TABLES["confusion"].description, _count_confusions, [PREDICTIONS])


def _get_silhouettes(run: Run) -> pd.DataFrame | Skipped:
    family_tables = run.get(FAMILIES)
    return family_tables if isinstance(family_tables, Skipped) else family_tables.silhouettes


SILHOUETTES = Step("silhouettes", TABLES["silhouettes"].description, _get_silhouettes, [FAMILIES])


def _score_families(run: Run) -> pd.DataFrame | Skipped:
    family_tables = run.get(FAMILIES)
    if isinstance(family_tables, Skipped):
        return family_tables
    predictions = run.get(PREDICTIONS)
    if isinstance(predictions, Skipped):
        return predictions
    return comparison_tables.build_family_accuracy_table(predictions, family_tables.families)


FAMILY_ACCURACY = Step(
    "family_accuracy",
    TABLES["family_accuracy"].description,
    _score_families,
    [FAMILIES, PREDICTIONS],
)

MODEL_TABLE_STEPS = [
    PREDICTIONS,
    ACCURACY,
    METHOD_DIFFERENCES,
    PER_CLASS,
    CONFUSION,
    TRAINING_CURVES,
    CODES,
    CODE_ACCURACY,
    CODE_SCORES,
    TRIALS,
    FEATURE_IMPORTANCE,
    SILHOUETTES,
    FAMILY_ACCURACY,
]
