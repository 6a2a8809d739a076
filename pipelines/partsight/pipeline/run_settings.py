"""The settings of a run: those that the home saved, with the changes that the caller requests."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from partsight.classifiers.registry import validate_method_names
from partsight.config.saved_settings import SavedSettings, read_saved_settings
from partsight.config.settings import Settings, validate_settings
from partsight.core.errors import PartsightError
from partsight.pipeline.manifest import read_intact_manifest, read_report
from partsight.storage.errors import DamagedStateError
from partsight.storage.home import Home

RESET_ALL = "all"


@dataclass(frozen=True)
class RunOptions:
    """How a run differs from the home's last finished run. The default repeats that run."""

    overrides: Mapping[str, Any] = field(default_factory=dict)
    reset: Collection[str] = ()  # names of settings, or `RESET_ALL`
    sample: bool = False  # run the sample catalogue in place of the home's library
    force: bool = False  # continue even if parts or labels have been lost
    working_directory: Path | None = None  # whose `partsight.toml` the home is to follow

    @classmethod
    def convert(cls, options: RunOptions | Settings, force: bool = False) -> RunOptions:
        """Return `options` as they are, or options that override every saved setting."""
        return cls(options.model_dump(), force=force) if isinstance(options, Settings) else options


class RunSettings(NamedTuple):
    settings: Settings
    saved_settings: SavedSettings  # what the home saves if the run finishes
    force: bool


def load_saved_settings(home: Home) -> SavedSettings:
    """Return what the last finished run saved: from its manifest, or else from the copy."""
    manifest = read_intact_manifest(home)
    saved = manifest.get_saved_settings(home) if manifest else read_saved_settings(home.root)
    saved = saved or SavedSettings()
    if "parts" not in saved.values and has_sample_reports(home):
        return saved.model_copy(update={"values": {**saved.values, "parts": None}})
    return saved


def has_sample_reports(home: Home) -> bool:
    """Return whether the home's reports are those of the sample catalogue."""
    with suppress(DamagedStateError):
        paths = read_report(home, "parts")["path"]
        return all((home.sample_catalogue / path).exists() for path in paths)
    return False


def resolve_run_settings(home: Home, options: RunOptions) -> RunSettings:
    """Return the settings of a run, or raise `PartsightError` if no run could use them.

    It writes nothing, so it can be called before the home is created.
    """
    overrides = dict(options.overrides)
    if options.sample:
        if overrides.get("parts"):
            raise PartsightError("Give either a parts directory or `sample`, not both.")
        overrides["parts"] = None
    saved = load_saved_settings(home).update(
        home.root, overrides, _expand_reset(options.reset), options.working_directory
    )
    if "parts" not in saved.values and (home.last_reports / "parts.parquet").exists():
        raise PartsightError(
            f"The home {home.root} has a library's reports, but no record of its parts directory. "
            "Name it once with `partsight run PARTS`, or run the sample with --sample."
        )

    settings = validate_settings(Settings, saved.values)
    validate_method_names(settings.methods)
    if settings.parts is not None and not Path(settings.parts).is_dir():
        raise PartsightError(f"Parts directory does not exist: {settings.parts}")
    validated_values = settings.model_dump(include={"parts", *saved.values})
    saved = saved.model_copy(update={"values": validated_values})
    return RunSettings(settings, saved, options.force)


def describe_settings(settings: Settings) -> list[str]:
    """Return a line for the library, and one for each setting that is not at its default."""
    lines = [f"Library: {settings.parts or 'the synthetic sample catalogue'}"]
    for name, value in settings.model_dump(exclude={"parts"}, exclude_defaults=True).items():
        lines.append(f"{name} = {','.join(value) if isinstance(value, list) else value}")
    return lines


def _expand_reset(names: Collection[str]) -> Collection[str]:
    resettable_names = [name for name in Settings.model_fields if name != "parts"]
    for name in names:
        if name == "parts":
            raise PartsightError("`parts` has no default. Name a directory, or use --sample.")
        if name not in (RESET_ALL, *resettable_names):
            raise PartsightError(
                f"Cannot reset '{name}'; choose from {RESET_ALL}, {', '.join(resettable_names)}."
            )
    return resettable_names if RESET_ALL in names else names
