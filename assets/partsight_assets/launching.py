"""How the CLI runs the jobs, and the web UI."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

import dagster as dg

from partsight.config.settings import Settings
from partsight.pipeline.run import open_run
from partsight.pipeline.run_settings import RunOptions, resolve_run_settings
from partsight.pose.dataset import open_pose_dataset
from partsight.pose.settings import PoseSettings
from partsight.storage.home import Home
from partsight_assets.assets.groups import MAIN_CHAIN
from partsight_assets.definitions import build_definitions
from partsight_assets.history import restore_saved_settings
from partsight_assets.instance import (
    CODE_LOCATION,
    COMMAND_LINE_TAG,
    ensure_instance,
    open_command_line_instance,
)
from partsight_assets.jobs import compare_methods, train_pose
from partsight_assets.resources import build_run_config

_QUIET_LOGGER = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch_run(home: Home, options: RunOptions | Settings, force: bool = False) -> None:
    """Execute the main job in this process. An asset's exception is raised unwrapped.

    The arguments are those of `open_run`. Unlike a run from the UI, it does not queue for the lock.
    """
    resolve_run_settings(home, RunOptions.convert(options))  # fails before the home is created
    ensure_instance(home)
    job = build_definitions(home).resolve_job_def(compare_methods.name)
    with open_run(home, options, force=force) as run:
        _execute_job(home, job, run.settings, {"library": run})


def launch_pose_run(home: Home, settings: PoseSettings) -> Path:
    """Execute the pose job in this process; return the model's directory."""
    with open_pose_dataset(home, settings) as dataset:
        job = build_definitions(home).resolve_job_def(train_pose.name)
        _execute_job(home, job, settings)
        return dataset.model_directory


def _execute_job(
    home: Home,
    job: dg.JobDefinition,
    settings: Settings | PoseSettings,
    resources: Mapping[str, object] | None = None,
) -> None:
    run_config = build_run_config(home, settings) | _QUIET_LOGGER
    with open_command_line_instance(home, job.name) as instance:
        try:
            job.execute_in_process(
                run_config, instance=instance, tags=COMMAND_LINE_TAG, resources=resources
            )
        except dg.DagsterResourceFunctionError as error:
            raise error.user_exception from None
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None


def serve_ui(home: Home, port: int) -> NoReturn:
    """Run the web UI and its daemon until they exit. The UI has no login, so it binds loopback."""
    ensure_instance(home)
    restore_saved_settings(home)
    environment = os.environ | {
        "DAGSTER_HOME": str(home.dagster),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "PARTSIGHT_HOME": str(home.root),
    }
    options = ["-m", CODE_LOCATION, "--host", "127.0.0.1", "--port", str(port)]
    command = [sys.executable, "-m", "dagster", "dev", *options]
    main_chain_url = f"http://127.0.0.1:{port}/asset-groups~group%3A%22{MAIN_CHAIN}%22/"
    print(f"The main chain: {main_chain_url}", flush=True)
    if sys.platform != "win32":  # there, `execve` returns to the shell and leaves the UI detached
        # A script's `&` leaves SIGINT ignored, and Dagster would then ignore SIGTERM too.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execve(sys.executable, command, environment)
    with subprocess.Popen(command, env=environment) as process:
        # Ctrl-C reaches every process of the console, so Dagster shuts itself down.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(process.wait())
