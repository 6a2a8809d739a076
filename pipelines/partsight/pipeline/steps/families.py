"""The scan paper's families, and its repeated random splits."""

from typing import NamedTuple

import pandas as pd

from partsight.classifiers.families import stack_spatial_features
from partsight.classifiers.pointnet import FamilyPointNet
from partsight.datasets.split import TEST, TRAIN, assign_split
from partsight.features.cloud_stages import build_cloud_measure_stage
from partsight.pipeline.evaluation import predict_parts
from partsight.pipeline.families import FamilyTables, cluster_families, compute_family_accuracy
from partsight.pipeline.run import Run, Skipped, Step
from partsight.pipeline.steps.features import compute_stages, get_stage_steps
from partsight.pipeline.steps.ingest import PLAN, SPLIT
from partsight.pipeline.steps.models import (
    list_classifier_inputs,
    open_model_cache,
    select_samples,
)
from partsight.schemas import TABLES

_REPEAT_COUNT = 10
_REPEAT_TEST_FRACTION = 0.2


class RepeatedSplits(NamedTuple):
    table: pd.DataFrame
    model_keys: list[str]


def _cluster_families(run: Run) -> FamilyTables | Skipped:
    if not run.get(PLAN).has_families or run.get(SPLIT)["label"].isna().all():
        return Skipped("No method of the scan paper, such as `pointnet`, is trained.")
    stages = [build_cloud_measure_stage()]
    parts = run.get(SPLIT)
    parts = parts[parts["key"].isin(compute_stages(run, stages))].sort_values("key")
    features = stack_spatial_features(run.runner.load_records(stages, parts["key"].tolist()))
    return cluster_families(parts, features, run.settings.seed)


FAMILIES = Step(
    "families",
    TABLES["families"].description,
    _cluster_families,
    inputs=[SPLIT, *get_stage_steps([build_cloud_measure_stage()])],
)


def _score_repeated_splits(run: Run) -> RepeatedSplits | Skipped:
    method = FamilyPointNet.name
    if run.settings.profile != "paper" or method not in run.get(PLAN).methods:
        return Skipped(f"It needs the method `{method}` and the `paper` profile.")
    family_tables = run.get(FAMILIES)
    if isinstance(family_tables, Skipped):
        return family_tables

    models = open_model_cache(run)
    library_parts = run.get(SPLIT)
    samples = select_samples(run, method, library_parts.dropna(subset="label"))
    tables, model_keys = [], []
    for repeat in range(1, _REPEAT_COUNT + 1):
        seed = run.settings.seed + repeat
        split = assign_split(samples.assign(split=None), _REPEAT_TEST_FRACTION, seed)
        parts = samples.assign(split=split)
        model = models.train(method, parts[split == TRAIN])
        predictions = predict_parts(models, model, parts[split == TEST], library_parts)
        scores = compute_family_accuracy(family_tables.families, predictions)
        tables.append(scores.assign(method=method, repeat=repeat))
        model_keys.append(model.key)
    return RepeatedSplits(TABLES["repeated_splits"].conform(pd.concat(tables)), model_keys)


REPEATED_SPLITS = Step(
    "repeated_splits",
    TABLES["repeated_splits"].description,
    _score_repeated_splits,
    inputs=[FAMILIES, *list_classifier_inputs(FamilyPointNet)],
)
