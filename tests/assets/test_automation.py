"""The schedule and the sensor, from a tick to new reports."""

import shutil
from datetime import UTC, datetime

import dagster as dg
import pytest

from partsight import PartsightError
from partsight.config.settings import Settings
from partsight.pipeline.manifest import read_manifest, read_report
from partsight.storage.home import Home
from partsight_assets.definitions import defs
from partsight_assets.launching import launch_run
from tests.shapes import write_library


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A directory with a library and its home, after one finished run."""
    project = tmp_path_factory.mktemp("automation") / "project"
    settings = Settings(parts=str(write_library(project / "parts", 4)), methods=["lfd"], workers=1)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("partsight.reports.steps._render_page", lambda *_: "")
        launch_run(Home(project / "home"), settings)
        yield project


@pytest.fixture
def home(project, tmp_path):
    return Home(shutil.copytree(project / "home", tmp_path / "home"))


@pytest.fixture
def parts_directory(project):
    """The home's library. Only the last test changes it."""
    return project / "parts"


@pytest.fixture
def instance(home, monkeypatch):
    monkeypatch.setenv("PARTSIGHT_HOME", str(home.root))
    with dg.DagsterInstance.from_config(str(home.dagster)) as instance:
        yield instance


@pytest.fixture
def evaluate_sensor(instance):
    """Evaluate one tick, which continues from the cursor of the tick before."""
    definitions = defs()
    cursor = "seen 0123"  # as the first release wrote it

    def evaluate_sensor():
        nonlocal cursor
        context = dg.build_sensor_context(instance, cursor, definitions=definitions)
        tick = definitions.resolve_sensor_def("new_files").evaluate_tick(context)
        cursor = tick.cursor
        return tick.run_requests

    return evaluate_sensor


def execute_request(request, instance):
    job = defs().resolve_job_def("compare_methods")
    assert job.execute_in_process(request.run_config, instance, tags=request.tags).success


def evaluate_schedule(instance):
    tick_time = datetime(2027, 1, 1, 2, tzinfo=UTC)
    repository = defs().get_repository_def()
    context = dg.build_schedule_context(instance, tick_time, repository_def=repository)
    return defs().resolve_schedule_def("nightly").evaluate_tick(context).run_requests


def test_a_schedule_tick_publishes_a_changed_setting_and_then_skips(instance, home, monkeypatch):
    assert not evaluate_schedule(instance)
    (home.root / "partsight.toml").write_text("test_share = 0.4")
    with home.lock_for_writing():
        assert not evaluate_schedule(instance)
    (request,) = evaluate_schedule(instance)
    # The run uses the settings at its start, not those at the tick.
    (home.root / "partsight.toml").write_text("test_share = 0.5")
    execute_request(request, instance)
    accuracy = read_report(home, "accuracy")
    assert accuracy[["method", "test_parts"]].to_numpy().tolist() == [["lfd", 6]]
    assert not evaluate_schedule(instance)

    with monkeypatch.context() as patcher:
        patcher.setattr("partsight_assets.automation.MAX_SCAN_SECONDS", -1)
        assert evaluate_schedule(instance)
    (home.reports / "clusters.parquet").write_bytes(b"")
    assert evaluate_schedule(instance)


def test_the_sensor_publishes_a_settled_change_but_not_a_loss(
    instance, evaluate_sensor, home, parts_directory, monkeypatch
):
    assert not evaluate_sensor()
    shutil.copy(parts_directory / "rod/0.stl", parts_directory / "new.stl")
    assert not evaluate_sensor()
    with home.lock_for_writing():
        assert not evaluate_sensor()
    launched_run = instance.create_run_for_job(defs().resolve_job_def("compare_methods"))
    assert not evaluate_sensor()
    instance.report_run_failed(launched_run)
    (request,) = evaluate_sensor()
    assert not evaluate_sensor()
    execute_request(request, instance)
    predictions = read_report(home, "predictions").set_index("path")
    assert predictions.loc["new.stl", "predicted"] == "rod"
    assert not evaluate_sensor()

    manifest = read_manifest(home)
    shutil.rmtree(parts_directory / "ring")
    monkeypatch.setattr("partsight_assets.automation.MAX_SCAN_SECONDS", -1)
    ticks_per_scan = 12  # one for each of 2 directories and 9 files, and one for the end
    ticks = [evaluate_sensor() for _ in range(2 * ticks_per_scan)]
    assert not any(ticks[:-1])
    with pytest.raises(PartsightError, match="the class 'ring'"):
        execute_request(ticks[-1][0], instance)
    assert read_manifest(home) == manifest
