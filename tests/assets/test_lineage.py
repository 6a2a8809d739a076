"""Each asset's lineage in Dagster equals what its step reads."""

from collections import defaultdict

import pytest

from partsight.classifiers.registry import CLASSIFIERS
from partsight.config.settings import Settings
from partsight.pipeline.run import Run, open_run
from partsight.pipeline.steps.features import STAGE_STEPS
from partsight.pipeline.steps.models import DEFAULT_MODEL, METHOD_STEPS
from partsight.reports.steps import REPORT
from partsight.storage.results import ResultStore
from partsight_assets.definitions import defs
from tests.shapes import write_assembly, write_library

ASSET_BY_STAGE = {name: name for name in STAGE_STEPS} | {"shapes": "parts", "summaries": "parts"}


@pytest.fixture
def reads(monkeypatch):
    """For each step, the steps whose results it fetched and the stages whose records it loaded."""
    reads = defaultdict(set)
    active_steps = []
    get_result = Run.get
    get_blob = ResultStore.get

    def record_step(run, step):
        if active_steps:
            reads[active_steps[-1]].add(step.name)
        active_steps.append(step.name)
        try:
            return get_result(run, step)
        finally:
            active_steps.pop()

    def record_stage(store, stage_key, subject):
        asset_name = ASSET_BY_STAGE.get(stage_key.rpartition("-")[0])
        is_component = "/" in subject  # of an assembly: `parts_lists` computes those itself
        if asset_name and not is_component:
            reads[active_steps[-1]].add(asset_name)
        return get_blob(store, stage_key, subject)

    monkeypatch.setattr(Run, "get", record_step)
    monkeypatch.setattr(ResultStore, "get", record_stage)
    return reads


def write_complete_library(directory):
    """Return settings under which every step has a result: codes, attributes, an assembly."""
    parts_directory = write_library(directory / "parts", parts_per_class=4)
    codes = {"plate": "F,I", "ring": "D,H", "rod": "E,G"}
    paths = [file.relative_to(parts_directory) for file in sorted(parts_directory.glob("*/*"))]
    rows = [f"{path},{path.parent},{codes[path.parent.name]}" for path in paths]
    (parts_directory / "labels.csv").write_text("\n".join(["path,label,function,structure", *rows]))
    (directory / "attributes.csv").write_text("path,material\nrod/0.stl,steel\nring/0.stl,rubber")
    write_assembly(parts_directory / "machine.step")
    return {"parts": str(parts_directory), "attributes": str(directory / "attributes.csv")}


def test_declared_inputs_equal_what_is_read(reads, home, tmp_path, weights_directory, monkeypatch):
    monkeypatch.setattr("partsight.pipeline.steps.families._REPEAT_COUNT", 1)
    library = write_complete_library(tmp_path)
    library |= {"weights": weights_directory, "training_steps": 1, "tuning_trials": 1}
    with open_run(home, Settings(methods=list(CLASSIFIERS), **library)) as run:
        run.get(REPORT)
    # Any method can be the default one, and only the `paper` profile repeats the split.
    for method in METHOD_STEPS:
        with open_run(home, Settings(methods=[method], **library)) as run:
            run.get(DEFAULT_MODEL)
    with open_run(home, Settings(methods=["pointnet"], profile="paper", **library)) as run:
        run.get(REPORT)

    specs = [spec for spec in defs().resolve_all_asset_specs() if spec.group_name != "pose"]
    declared = {
        spec.key.to_user_string(): {dep.asset_key.to_user_string() for dep in spec.deps}
        for spec in specs
    }
    assert declared == {name: reads[name] - {name, "plan"} for name in declared}
