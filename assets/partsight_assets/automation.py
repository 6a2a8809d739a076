"""A nightly schedule and a new-files sensor. Both repeat the last finished run after a change.

Their requests carry no settings. A run reads the home's when it has the lock, so one that waited
behind another cannot replace its reports using older settings.
"""

import json
from datetime import UTC, datetime, timedelta

import dagster as dg
from pydantic import BaseModel

from partsight.config.settings import Settings
from partsight.core.errors import PartsightError
from partsight.pipeline.fingerprint import ScanState, finish_fingerprint, scan_library
from partsight.pipeline.manifest import read_intact_manifest, read_report
from partsight.pipeline.run_settings import RunOptions, resolve_run_settings
from partsight.schemas import TABLES
from partsight.storage.errors import DamagedStateError
from partsight.storage.home import Home
from partsight_assets.history import restore_saved_settings
from partsight_assets.instance import COMMAND_LINE_TAG
from partsight_assets.jobs import compare_methods
from partsight_assets.resources import build_run_config

MAX_SCAN_SECONDS = 30.0  # half of Dagster's timeout for a tick

_STARTUP_TIMEOUT = timedelta(minutes=10)  # a launched run without the lock by then was killed
_UNFINISHED_STATUSES = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]
_UNCHANGED = "No file, label, setting or code version has changed since the last finished run."
_RUN_IN_PROGRESS = "A run is in progress in this home."


class _SensorCursor(BaseModel):
    scan: ScanState | None = None  # unfinished, for the next tick to resume
    seen_fingerprint: str | None = None
    is_requested: bool = False  # whether a run was requested for `seen_fingerprint`


@dg.schedule(
    job=compare_methods,
    cron_schedule="0 2 * * *",
    description="Repeats the last finished run at 02:00 UTC, if a file, label, setting or code "
    "version has changed, if a report is damaged, or if a refused file is due another try.",
)
def nightly(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    home = Home()
    if _is_run_in_progress(home, context.instance):
        return dg.SkipReason(_RUN_IN_PROGRESS)
    try:
        if _is_up_to_date(home, _load_settings(home)):
            return dg.SkipReason(_UNCHANGED)
    except PartsightError as error:  # such as a network share that is temporarily unavailable
        return dg.SkipReason(str(error))
    return dg.RunRequest(run_config=build_run_config(home))


@dg.sensor(
    job=compare_methods,
    minimum_interval_seconds=60,
    description="Repeats the last finished run when the part files, labels or settings have "
    "changed and then stayed the same for two scans.",
)
def new_files(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    home = Home()
    if _is_run_in_progress(home, context.instance):
        return dg.SkipReason(_RUN_IN_PROGRESS)
    try:
        cursor = _SensorCursor.model_validate(json.loads(context.cursor or ""))
    except ValueError:  # the first tick, or a cursor in another format
        cursor = _SensorCursor()
    try:
        result = _advance_sensor(home, cursor)
    except PartsightError as error:
        cursor.scan = None
        result = dg.SkipReason(str(error))
    context.update_cursor(json.dumps(cursor.model_dump()))
    return result


def _advance_sensor(home: Home, cursor: _SensorCursor) -> dg.RunRequest | dg.SkipReason:
    """Continue the scan, decide whether to run, and update `cursor` in place."""
    settings = _load_settings(home)
    scan = scan_library(home, settings, cursor.scan, MAX_SCAN_SECONDS)
    cursor.scan = None if scan.is_complete else scan
    if not scan.is_complete:
        return dg.SkipReason("Still scanning the library. The next tick continues the scan.")
    fingerprint = finish_fingerprint(scan, settings)
    manifest = read_intact_manifest(home)
    if manifest and manifest.fingerprint == fingerprint:
        cursor.seen_fingerprint = None
        return dg.SkipReason(_UNCHANGED)
    if fingerprint != cursor.seen_fingerprint:
        cursor.seen_fingerprint, cursor.is_requested = fingerprint, False
        return dg.SkipReason("Something has changed. Waiting in case files are still being copied.")
    if cursor.is_requested:
        return dg.SkipReason("A run was already requested for this change.")
    cursor.is_requested = True
    return dg.RunRequest(run_config=build_run_config(home))


def _load_settings(home: Home) -> Settings:
    restore_saved_settings(home)
    return resolve_run_settings(home, RunOptions()).settings


def _is_up_to_date(home: Home, settings: Settings) -> bool:
    """Return whether a run is known to be unnecessary. False if the scan takes too long to tell."""
    manifest = read_intact_manifest(home)
    if manifest is None or manifest.retry:
        return False
    try:
        for table_name in TABLES:
            read_report(home, table_name)
    except DamagedStateError:
        return False
    scan = scan_library(home, settings, max_seconds=MAX_SCAN_SECONDS)
    return scan.is_complete and finish_fingerprint(scan, settings) == manifest.fingerprint


def _is_run_in_progress(home: Home, instance: dg.DagsterInstance) -> bool:
    """Return whether a run holds the home's lock, or has been launched and is about to take it."""
    recent_runs = dg.RunsFilter(
        job_name=compare_methods.name,
        statuses=_UNFINISHED_STATUSES,
        updated_after=datetime.now(UTC) - _STARTUP_TIMEOUT,
    )
    # A command line run has the lock from its start, so without the lock it was killed.
    return home.is_locked() or any(
        not COMMAND_LINE_TAG.items() <= run.tags.items() for run in instance.get_runs(recent_runs)
    )
