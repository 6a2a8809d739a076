"""A home's own Dagster instance."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import dagster as dg

from partsight.storage.home import Home

CODE_LOCATION = "partsight_assets.definitions"
COMMAND_LINE_TAG = {"partsight/launched_from": "command line"}

# `nux` is the dialog that asks for an email address.
_INSTANCE_CONFIG = "telemetry:\n  enabled: false\nnux:\n  enabled: false\n"
# Capturing the steps' output would take the terminal away from the progress bars.
_NO_COMPUTE_LOGS = {
    "module": "dagster.core.storage.noop_compute_log_manager",
    "class": "NoOpComputeLogManager",
}


def ensure_instance(home: Home) -> None:
    """Create the instance atomically: a half-initialised database would break every later run."""
    if any(home.dagster.glob("*")):
        return
    with home.lock_for_writing():
        if any(home.dagster.glob("*")):
            return
        with home.create_atomically(home.dagster) as directory:
            directory.mkdir()
            (directory / "dagster.yaml").write_text(_INSTANCE_CONFIG)
            with dg.DagsterInstance.local_temp(str(directory)) as instance:
                # Each storage creates its tables on its first query.
                instance.get_runs_count()
                instance.all_asset_keys()
                instance.all_instigator_state()


@contextmanager
def open_command_line_instance(home: Home, job_name: str) -> Iterator[dg.DagsterInstance]:
    """Open the instance for a run in this process, marking earlier killed runs as failed."""
    ensure_instance(home)
    overrides = {"compute_logs": _NO_COMPUTE_LOGS}
    with dg.DagsterInstance.local_temp(str(home.dagster), overrides) as instance:
        unfinished = dg.RunsFilter(
            statuses=[dg.DagsterRunStatus.STARTED], tags=COMMAND_LINE_TAG, job_name=job_name
        )
        for run in instance.get_runs(unfinished):
            if not run.parent_run_id:
                instance.report_run_failed(run, "Its process was killed.")
        # `execute_in_process` records no code location, and without one Re-execute fails.
        instance.create_run_for_job = partial(  # type: ignore[method-assign]
            instance.create_run_for_job, remote_job_origin=_build_job_origin(job_name)
        )
        yield instance


def _build_job_origin(job_name: str) -> Any:
    """Return where the UI finds a job.

    Its classes are private, so it is built from the form in which Dagster stores it with each run,
    and which Dagster keeps readable across versions.
    """
    origin = {
        "__class__": "ExternalPipelineOrigin",
        "pipeline_name": job_name,
        "external_repository_origin": {
            "__class__": "ExternalRepositoryOrigin",
            "repository_name": "__repository__",
            "repository_location_origin": {
                "__class__": "RegisteredRepositoryLocationOrigin",
                "location_name": CODE_LOCATION,
            },
        },
    }
    return dg.deserialize_value(json.dumps(origin))
