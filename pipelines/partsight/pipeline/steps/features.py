"""One step for each per-part stage. Its inputs are those in the stage's cache key."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from partsight.config.settings import Settings
from partsight.execution.stages import Stage
from partsight.features.registry import build_feature_stages
from partsight.features.stages import READER_REVISION
from partsight.pipeline.run import Run, Skipped, Step
from partsight.pipeline.scan_cache import import_scan_results
from partsight.pipeline.steps.ingest import PLAN, SHAPES


class StageResult(NamedTuple):
    stage: Stage
    part_keys: set[str]  # the parts that have a record in the store


STAGE_STEPS: dict[str, Step[StageResult | Skipped]] = {}


def get_stage_steps(stages: Sequence[Stage]) -> list[Step[Any]]:
    """Return the steps that compute `stages`. Those that read the file belong to `SHAPES`."""
    return list(dict.fromkeys(STAGE_STEPS.get(stage.name, SHAPES) for stage in stages))


def compute_stages(run: Run, stages: Sequence[Stage]) -> set[str]:
    """Compute planned stages; return the keys of the parts that have a record of each."""
    for step in get_stage_steps(stages):
        run.get(step)
    return run.runner.run(*stages)


def _build_stage_step(default_stage: Stage) -> Step[StageResult | Skipped]:
    def compute_stage(run: Run) -> StageResult | Skipped:
        planned_stages = {stage.name: stage for stage in run.get(PLAN).stages}
        stage = planned_stages.get(default_stage.name)
        if stage is None:
            return Skipped("No method that this run trains reads it.")
        part_keys = compute_stages(run, stage.inputs)
        import_scan_results(run.home, READER_REVISION, run.store, stage, part_keys)
        return StageResult(stage, run.runner.run(stage))

    return Step(
        default_stage.name,
        default_stage.description,
        compute_stage,
        inputs=get_stage_steps(default_stage.inputs),
        code_version=default_stage.key,
    )


# One at a time, since a stage's step refers to the steps of the stages before it.
for _stage in build_feature_stages(Settings()):
    STAGE_STEPS[_stage.name] = _build_stage_step(_stage)
