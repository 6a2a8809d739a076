"""One step for each registered classifier, and one for each letter of the part code."""

from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from partsight.classifiers.base import Classifier
from partsight.classifiers.boosted import BoostedTrees
from partsight.classifiers.registry import CLASSIFIERS, select_default_method
from partsight.classifiers.scan import ScanMeasures
from partsight.config.settings import Settings
from partsight.datasets.file_units import select_own_units
from partsight.datasets.labels import CODE_LETTERS
from partsight.datasets.split import TEST, TRAIN
from partsight.features.stages import READER_REVISION
from partsight.inference.predictions import select_default_predictions
from partsight.pipeline.evaluation import EvaluationResult, evaluate_method
from partsight.pipeline.manifest import DeferredScans
from partsight.pipeline.run import Run, Skipped, Step
from partsight.pipeline.shapes import split_parts
from partsight.pipeline.steps.features import compute_stages, get_stage_steps
from partsight.pipeline.steps.ingest import (
    ATTRIBUTES,
    LABELS,
    MATCHES,
    PLAN,
    SPLIT,
    get_attribute_table,
)
from partsight.pipeline.training import ModelCache, StoredModel, add_sample_keys

type ModelStep = Step[EvaluationResult | Skipped]

NO_LABELS = Skipped("No readable part has a label.")
DEFERRED = Skipped("The first scan query trains it. To compare it, name it in `methods`.")


class DefaultModel(NamedTuple):
    for_meshes: StoredModel
    predicted_labels: pd.Series  # of the unlabelled parts, scans included, indexed by path
    needs_review: pd.Series  # of those predictions


def list_classifier_inputs(classifier_type: type[Classifier]) -> list[Step[Any]]:
    """Return the steps that go into the key of this classifier's models."""
    inputs = [SPLIT, LABELS, *get_stage_steps(classifier_type(Settings()).inputs)]
    return [*inputs, ATTRIBUTES] if classifier_type.reads_attributes else inputs


def open_model_cache(run: Run) -> ModelCache:
    return ModelCache(run.home, run.settings, run.runner, run.get(LABELS).source)


def select_samples(run: Run, method: str, parts: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `parts` that have the method's input stages, with their sample keys."""
    classifier = CLASSIFIERS[method](run.settings)
    parts = parts[parts["key"].isin(compute_stages(run, classifier.inputs))]
    if not classifier.reads_attributes:
        return add_sample_keys(parts, pd.DataFrame())
    own_units = select_own_units(parts, run.settings.unit)
    return add_sample_keys(parts, get_attribute_table(run), own_units)


def describe_deferred_scans(run: Run) -> DeferredScans | None:
    """Return the manifest's entry for what the run leaves to the first scan query, if anything."""
    if not run.get(PLAN).defers_scans:
        return None
    return DeferredScans(
        has_model=run.get(METHOD_STEPS[ScanMeasures.name]) is DEFERRED,
        reserved_groups=_find_reserved_groups(run, run.get(SPLIT)),
        reader_revision=READER_REVISION,
    )


def _find_reserved_groups(run: Run, parts: pd.DataFrame) -> list[int]:
    """Return the groups of the parts that the user marked `test`, on which no model trains."""
    is_reserved = parts["path"].map(run.get(LABELS).table["split"]) == TEST
    return sorted(parts["group"][is_reserved].dropna().unique().tolist())


def _evaluate_parts(run: Run, method: str, parts: pd.DataFrame) -> EvaluationResult:
    samples = select_samples(run, method, parts)
    reserved_groups = _find_reserved_groups(run, parts)
    return evaluate_method(open_model_cache(run), method, samples, run.get(SPLIT), reserved_groups)


def _evaluate_on_labels(method: str, run: Run) -> EvaluationResult | Skipped:
    plan = run.get(PLAN)
    if method not in run.settings.methods:
        return Skipped("It is not in the `methods` setting.")
    if method in plan.unavailable_methods:
        return Skipped(plan.unavailable_methods[method])
    if run.get(SPLIT)["label"].isna().all():
        return NO_LABELS
    if method not in plan.methods:
        return DEFERRED
    return _evaluate_parts(run, method, run.get(SPLIT))


def _evaluate_on_letter(letter: str, run: Run) -> EvaluationResult | Skipped:
    plan = run.get(PLAN)
    too_few_values = f"The training parts have fewer than two values of `{letter}`."
    if letter not in plan.code_letters:
        return Skipped(plan.unavailable_methods.get(BoostedTrees.name, too_few_values))
    # A part stays on the side of the split that its label put it on.
    parts = run.get(SPLIT)
    split = parts["split"].fillna(parts["path"].map(run.get(LABELS).table["split"]))
    parts = parts.assign(label=parts[letter], split=split)
    parts = split_parts(parts, run.get(MATCHES).matcher, run.settings)
    if parts["label"][parts["split"] == TRAIN].nunique() < 2:
        return Skipped(too_few_values)
    return _evaluate_parts(run, BoostedTrees.name, parts)


METHOD_STEPS: dict[str, ModelStep] = {
    method: Step(
        method.replace("-", "_"),
        classifier_type.description,
        partial(_evaluate_on_labels, method),
        inputs=list_classifier_inputs(classifier_type),
        code_version=str(classifier_type.version),
    )
    for method, classifier_type in CLASSIFIERS.items()
}

LETTER_STEPS: dict[str, ModelStep] = {
    letter: Step(
        f"{letter}_model",
        f"A tuned XGBoost model for the {letter} letter of each part's code.",
        partial(_evaluate_on_letter, letter),
        inputs=[*list_classifier_inputs(BoostedTrees), MATCHES],
        code_version=str(BoostedTrees.version),
    )
    for letter in CODE_LETTERS
}


def get_evaluations(run: Run) -> dict[str, EvaluationResult]:
    """Return the result of each trained method, in the order of the `methods` setting."""
    return run.get_available({method: METHOD_STEPS[method] for method in run.settings.methods})


def _select_default_model(run: Run) -> DefaultModel | Skipped:
    parts = run.get(SPLIT)
    methods = run.get(PLAN).methods
    if not methods or parts["label"].isna().all():
        return NO_LABELS
    # Only the methods that answer are trained, so that suggestions need not wait for the others.
    mesh_method = select_default_method(methods)
    scan_method = select_default_method(methods, for_scan=bool(parts["scan"].any()))
    results = run.get_available({name: METHOD_STEPS[name] for name in (mesh_method, scan_method)})
    predictions = pd.concat(
        result.predictions.assign(method=method) for method, result in results.items()
    )
    predictions = select_default_predictions(predictions, parts).set_index("path")
    model = results[mesh_method].final
    return DefaultModel(model, predictions["predicted"], predictions["needs_review"])


DEFAULT_MODEL = Step(
    "default_model",
    "The trained method that `classify` uses by default, and its class for each unlabelled part.",
    _select_default_model,
    inputs=[SPLIT, *METHOD_STEPS.values()],
)


def get_predicted_labels(run: Run) -> pd.Series:
    """Return the default model's class for each unlabelled path; empty without a model."""
    model = run.get(DEFAULT_MODEL)
    return pd.Series(dtype="str") if isinstance(model, Skipped) else model.predicted_labels
