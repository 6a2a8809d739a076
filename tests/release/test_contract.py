"""Programs that follow the released manual keep working: no public name may go or change."""

import inspect

import numpy as np
import pytest
import typer
from trimesh.creation import box

import partsight
from partsight.api.open_home import OpenHome
from partsight.classifiers.registry import CLASSIFIERS
from partsight.cli.main import app
from partsight.config.settings import Settings
from partsight.pose.settings import PoseSettings
from partsight.scans.simulator import Damage, simulate
from partsight.schemas import TABLES
from partsight.schemas.pose import POSE_TABLES
from partsight_assets.definitions import defs
from tests.release import contract


def get_parameter_names(function):
    return list(inspect.signature(function).parameters)


@pytest.mark.parametrize(("name", "expected"), contract.COMMANDS.items())
def test_commands_keep_their_arguments_and_options(name, expected):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    assert {parameter.opts[0] for parameter in command.params} >= set(expected.split())


@pytest.mark.parametrize(
    ("model", "expected"), [(Settings, contract.SETTINGS), (PoseSettings, contract.POSE_SETTINGS)]
)
def test_settings_keep_their_names_and_defaults(model, expected):
    assert model().model_dump(include=set(expected)) == expected


def test_methods_keep_their_names():
    assert set(CLASSIFIERS) >= set(contract.METHODS.split())


def test_the_python_api_reads_and_renders_a_part():
    box([40, 20, 10]).export("block.stl")
    part = partsight.read(path="block.stl", unit="cm")
    assert isinstance(part, partsight.Part)
    assert (part.bodies, part.volume) == (1, pytest.approx(8_000_000))
    assert part.extents.tolist() == pytest.approx([400, 200, 100])
    scan = simulate(part.surface, 100, Damage(noise=0.002), np.random.default_rng(0))
    assert scan.shape == (100, 3)
    views = partsight.render_views(part=part, size=16, renderer="numba")
    assert (views.shape, views.dtype) == ((62, 16, 16), "uint8")
    assert issubclass(partsight.UnreadableError, partsight.PartsightError)
    assert get_parameter_names(partsight.open) == ["home"]


@pytest.mark.parametrize(("name", "expected"), contract.HOME_METHOD_PARAMETERS.items())
def test_an_open_home_keeps_its_methods_and_their_parameter_order(name, expected):
    parameters = get_parameter_names(getattr(OpenHome, name))
    assert [name for name in parameters if name in expected.split()] == expected.split()


def test_assets_jobs_and_automation_keep_their_names():
    definitions = defs()
    asset_keys = {spec.key.to_user_string() for spec in definitions.resolve_all_asset_specs()}
    assert asset_keys >= set(contract.ASSET_KEYS.split())
    assert {job.name for job in definitions.jobs} >= {"compare_methods", "train_pose"}
    assert {schedule.name for schedule in definitions.schedules} >= {"nightly"}
    assert {sensor.name for sensor in definitions.sensors} >= {"new_files"}
    assert set(definitions.resources) >= {"library", "station"}


@pytest.mark.parametrize(
    ("schemas", "expected"),
    [(TABLES, contract.REPORT_COLUMNS), (POSE_TABLES, contract.POSE_REPORT_COLUMNS)],
)
def test_tables_keep_their_columns(schemas, expected):
    for name, columns in expected.items():
        assert set(schemas[name].columns) >= set(columns.split()), name
