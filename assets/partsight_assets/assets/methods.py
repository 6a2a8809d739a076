"""The assets of the trained models: one for each registered classifier and each code letter."""

import dagster as dg

from partsight.pipeline.evaluation import EvaluationResult
from partsight.pipeline.metrics import compute_overall_scores
from partsight.pipeline.run import Run
from partsight.pipeline.steps.models import DEFAULT_MODEL, LETTER_STEPS, METHOD_STEPS, DefaultModel
from partsight.storage.keys import compute_key
from partsight_assets.assets.factory import Materialization, build_asset
from partsight_assets.assets.groups import METHODS


def _describe_evaluation(run: Run, result: EvaluationResult) -> Materialization:
    test_rows = result.test_predictions
    scores = compute_overall_scores(test_rows) if len(test_rows) else {}
    version = compute_key(result.scored.key, result.final.key, sorted(result.predictions["key"]))
    metadata = {
        **{name: round(float(score), 4) for name, score in scores.items()},
        "test_parts": len(test_rows),
        "training_parts": result.scored.training_part_count,
        "training_seconds": round(result.training_seconds, 1),
        "synthetic": run.is_synthetic,
        "model": dg.MetadataValue.path(result.final.file),
    }
    return Materialization(dg.DataVersion(version), metadata)


def _describe_default_model(run: Run, model: DefaultModel) -> Materialization:
    version = compute_key(model.for_meshes.key, model.predicted_labels.to_dict())
    metadata = {
        "method": model.for_meshes.method,
        "model": dg.MetadataValue.path(model.for_meshes.file),
        "unlabelled parts": len(model.predicted_labels),
    }
    return Materialization(dg.DataVersion(version), metadata)


ASSETS = [
    *(build_asset(step, _describe_evaluation, METHODS) for step in METHOD_STEPS.values()),
    *(
        build_asset(step, _describe_evaluation, METHODS, {"xgboost"})
        for step in LETTER_STEPS.values()
    ),
    build_asset(DEFAULT_MODEL, _describe_default_model, METHODS),
]
