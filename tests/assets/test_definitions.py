import shutil
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest
import yaml

from partsight.classifiers.registry import CLASSIFIERS
from partsight.config.settings import Settings
from partsight.pipeline.manifest import read_report
from partsight_assets.definitions import build_definitions, defs
from partsight_assets.metadata import build_image_metadata
from partsight_assets.resources import build_run_config

ROOT = Path(__file__).parents[2]


def materialize(home, parts_directory, asset_names=None):
    settings = Settings(parts=str(parts_directory), methods=["lfd"])
    job = build_definitions(home).resolve_job_def("compare_methods")
    selection = asset_names and [dg.AssetKey(name) for name in asset_names]
    return job.execute_in_process(build_run_config(home, settings), asset_selection=selection)


def get_materializations(result):
    return {
        event.asset_key.to_user_string(): event.materialization.metadata
        for event in result.get_asset_materialization_events()
    }


def test_every_asset_is_described_grouped_and_leads_to_a_report():
    definitions = defs()
    dg.Definitions.validate_loadable(definitions)
    specs = definitions.resolve_all_asset_specs()
    assert all(spec.description and spec.group_name != "default" for spec in specs)
    assert all(item.description for item in (*definitions.schedules, *definitions.sensors))
    reports = dg.AssetSelection.assets("report", "pose_report")
    lineage = reports.upstream().resolve(definitions.resolve_asset_graph())
    assert lineage == {spec.key for spec in specs}
    assert {dg.AssetKey(name.replace("-", "_")) for name in CLASSIFIERS} < lineage


def test_no_op_stands_for_several_assets():
    assert {len(asset.keys) for asset in defs().assets} == {1}


def test_the_launchpad_offers_every_setting():
    fields = defs().resources["library"].get_resource_definition().config_schema.config_type.fields
    assert set(fields) == {*Settings.model_fields, "home", "sample", "reset", "force"}


def test_telemetry_is_off_in_a_clone():
    assert yaml.safe_load((ROOT / "dagster.yaml").read_text())["telemetry"] == {"enabled": False}


def test_the_workspace_file_loads(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTSIGHT_HOME", str(tmp_path / "home"))
    command = [sys.executable, "-m", "dagster", "definitions", "validate", "-w", "workspace.yaml"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_run_materializes_only_results_and_passes_its_checks(home, parts_directory):
    result = materialize(home, parts_directory)
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True] * 3
    metadata = get_materializations(result)
    assert metadata["characteristic_views"]["example"].value.startswith("![](data:image/png")
    assert metadata["accuracy"]["chart"].value.startswith("![](data:image/png")
    assert metadata["lfd"]["accuracy"].value == 1
    assert "report" in metadata
    assert not metadata.keys() & {"alexnet_classic", "embeddings", "codes", "families"}
    observations = {
        event.asset_key.to_user_string(): event.asset_observation_data.asset_observation.metadata
        for event in result.get_asset_observation_events()
    }
    assert "`methods` setting" in observations["alexnet_classic"]["not computed"].value
    assert not [event for event in result.all_events if event.is_handled_output]  # no pickle


@pytest.mark.parametrize("name", ["accuracy", "confusion"])
def test_a_report_table_selected_alone_is_written(home, parts_directory, name):
    assert list(get_materializations(materialize(home, parts_directory, [name]))) == [name]
    assert set(read_report(home, name)["method"]) == {"lfd"}


def test_a_leak_and_rejected_files_fail_their_checks_but_not_the_run(home, parts_directory):
    shutil.copy(parts_directory / "rod/0.stl", parts_directory / "rod/copy.stl")
    rows = [
        f"{file.parent.name}/{file.name},{file.parent.name},train"
        for file in parts_directory.glob("*/?.stl")
    ]
    (parts_directory / "labels.csv").write_text(
        "\n".join(["path,label,split", *rows, "rod/copy.stl,rod,test"])
    )
    for name in "ab":
        (parts_directory / f"{name}.stl").touch()
    result = materialize(home, parts_directory)
    assert result.success
    assert {check.check_name: check.passed for check in result.get_asset_check_evaluations()} == {
        "no_leak_across_split": False,
        "few_files_refused": False,
        "twelve_views_each": True,
    }


def test_a_name_in_a_caption_is_not_markup():
    markdown = build_image_metadata("data:,", "`![x](http://x)`\n\n# y").value
    assert markdown == "![](data:,)\n\n`` `![x](http://x)` # y ``"
