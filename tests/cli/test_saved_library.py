"""A home keeps its library, its settings and its last good reports."""

import json
import shutil
from pathlib import Path

import pytest

import partsight
from partsight import PartsightError
from partsight.api.finished_run import FinishedRun
from partsight.config.saved_settings import SAVED_SETTINGS_FILE
from partsight.pipeline.manifest import read_manifest, read_report
from partsight.pipeline.missing_inputs import validate_no_missing_inputs
from partsight.pipeline.run import open_run
from partsight.pipeline.run_settings import RunOptions, resolve_run_settings
from partsight.pipeline.steps.ingest import SPLIT
from partsight.reports.output_paths import validate_output_path
from partsight.storage.home import Home
from partsight_assets.history import restore_saved_settings
from partsight_assets.launching import launch_run
from tests.shapes import write_library


@pytest.fixture(scope="module", autouse=True)
def _skip_page_rendering():
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("partsight.reports.steps._render_page", lambda *_: "")
        yield


@pytest.fixture(scope="module")
def project(tmp_path_factory, _skip_page_rendering):
    """A directory with a `partsight.toml`, a library whose rods are on a share, and a home."""
    project = tmp_path_factory.mktemp("project")
    write_library(project / "parts", parts_per_class=4)
    (project / "parts/rod").rename(project / "share")
    (project / "parts/rod").symlink_to(project / "share")
    (project / "partsight.toml").write_text("parts = 'parts'\nunit = 'inch'\nmethods = ['lfd']")
    options = RunOptions({"precision": 0.9, "workers": 1}, working_directory=project)
    launch_run(Home(project / "home"), options)
    return project


@pytest.fixture
def home(project, tmp_path, monkeypatch):
    """A copy of the project's home, in another working directory."""
    monkeypatch.setenv("PARTSIGHT_HOME", str(shutil.copytree(project / "home", tmp_path / "home")))
    return Home()


@pytest.fixture
def _disconnect_share(project):
    (project / "share").rename(project / "away")
    yield
    (project / "away").rename(project / "share")


def resolve_settings(home, **options):
    return resolve_run_settings(home, RunOptions(**options)).settings


def convert_to_first_release(home):
    manifest = json.loads((home.reports / "run.json").read_text())
    del manifest["saved_settings"]
    manifest["overrides"] = {"precision": 0.9}
    (home.reports / "run.json").write_text(json.dumps(manifest))
    (home.root / SAVED_SETTINGS_FILE).unlink()


def test_queries_use_the_saved_settings_and_can_repeat_an_export(run_command, home, project):
    shutil.copy(project / "parts/plate/0.stl", "query.stl")
    assert run_command("classify", "query.stl", "--out", "out.csv") == 0
    validate_output_path(Path("out.csv"), home)
    with partsight.open() as open_home, pytest.raises(PartsightError, match="Refusing to write"):
        open_home.similar("query.stl", sheet=home.models / "sheet.png")
    settings = FinishedRun(home).load_settings({})
    assert (settings.unit, settings.precision) == ("inch", 0.9)


def test_the_sample_and_defaults_are_chosen_explicitly(home, project):
    expected = {"methods": ["lfd"], "precision": 0.9, "workers": 1}
    assert resolve_settings(home, sample=True).model_dump(exclude_defaults=True) == expected
    settings = resolve_settings(home, reset=["all"])
    expected = {"parts": str(project / "parts"), "unit": "inch", "methods": ["lfd"]}
    assert settings.model_dump(exclude_defaults=True) == expected
    with pytest.raises(PartsightError, match="Cannot reset 'units'"):
        resolve_settings(home, reset=["units"])


def test_a_bare_run_heals_damaged_reports_and_names_its_library(run_command, home, project, capsys):
    expected = read_manifest(home)
    content = bytearray((home.reports / "parts.parquet").read_bytes())
    content[60:70] = bytes(10)
    (home.reports / "parts.parquet").write_bytes(content)
    assert "parts.parquet is missing or damaged" in run_command("duplicates")
    (home.reports / "run.json").write_bytes(b"")
    with pytest.raises(PartsightError, match=r"run\.json is missing or damaged \(empty file"):
        read_manifest(home)

    assert run_command("run") == 0
    assert f"Library: {project / 'parts'}\n    unit = inch\n" in capsys.readouterr().out
    assert read_manifest(home) == expected
    assert run_command("duplicates") == 0


@pytest.mark.usefixtures("_disconnect_share")
def test_a_run_that_lost_a_class_stops_unless_forced(run_command, home):
    manifest, model_files = read_manifest(home), set(home.models.iterdir())
    message = "4 of 12 parts are missing.*the class 'rod'"
    with open_run(home, RunOptions()) as run, pytest.raises(PartsightError, match=message):
        run.get(SPLIT)
    assert (read_manifest(home), set(home.models.iterdir())) == (manifest, model_files)

    assert run_command("run", "--force") == 0
    path, reason = read_report(home, "refused").iloc[0]
    assert path == "rod"
    assert reason.startswith("dangling link")
    assert not resolve_run_settings(home, RunOptions()).force


def test_a_run_that_lost_its_label_table_stops(home, project):
    label_file = project / "parts/labels.csv"
    manifest = read_manifest(home).model_copy(update={"labels_source": str(label_file)})
    (home.reports / "run.json").write_text(manifest.model_dump_json())
    with pytest.raises(PartsightError, match=r"labels\.csv is missing"):
        validate_no_missing_inputs(home, resolve_settings(home), read_report(home, "parts"))


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_first_release_home_recovers_its_settings_from_dagster(home, is_damaged):
    expected = resolve_settings(home)
    convert_to_first_release(home)
    if is_damaged:
        (home.reports / "run.json").write_text("{")
    restore_saved_settings(home)
    assert resolve_settings(home) == expected


def test_a_home_without_a_record_of_its_library_never_runs_the_sample(run_command, home, project):
    convert_to_first_release(home)
    shutil.rmtree(home.dagster)
    assert "no record of its parts directory" in run_command("run")
    settings = resolve_settings(home, overrides={"parts": str(project / "parts")})
    assert (settings.unit, settings.precision) == ("inch", 0.9)
    assert not home.sample_catalogue.exists()
