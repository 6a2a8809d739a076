"""Recover a home's library and settings from Dagster's record of its last finished run."""

from contextlib import suppress
from typing import Any

from partsight.config.saved_settings import SavedSettings, read_saved_settings
from partsight.config.settings import Settings
from partsight.core.errors import PartsightError
from partsight.pipeline.manifest import read_intact_manifest
from partsight.reports.publishing import write_saved_settings
from partsight.storage.home import FORMAT_FILE, Home


def restore_saved_settings(home: Home) -> None:
    """Write the home's saved settings if it has none, and if Dagster's record can supply them.

    A first-release home has no `partsight-settings.json`, and its `run.json` lacks the values
    that came from a `partsight.toml`.
    """
    manifest = read_intact_manifest(home)
    if (manifest and manifest.saved_settings) or read_saved_settings(home.root):
        return
    values = _read_last_run_settings(home)
    overrides = manifest.overrides if manifest else {}
    parts_directory = values.get("parts")
    is_other_library = overrides.get("parts", parts_directory) != parts_directory
    if not parts_directory or is_other_library:
        return
    # If the lock is held, that run writes the settings.
    with suppress(PartsightError), home.lock_for_writing():
        write_saved_settings(home, SavedSettings(values=values).update(home.root, overrides))


def _read_last_run_settings(home: Home) -> dict[str, Any]:
    """Return the settings in the configuration of the last run that published reports."""
    if not (home.root / FORMAT_FILE).exists() or not (home.dagster / "dagster.yaml").exists():
        return {}
    # Imported only if needed, so that the CLI can start other work before these slow imports.
    import dagster as dg

    from partsight.reports.steps import REPORT

    with dg.DagsterInstance.local_temp(str(home.dagster)) as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey(REPORT.name))
        run = instance.get_run_by_id(event.run_id) if event else None
    run_config: Any = run.run_config if run else {}
    values = run_config.get("resources", {}).get("library", {}).get("config", {})
    return {name: values[name] for name in Settings.model_fields if values.get(name) is not None}
