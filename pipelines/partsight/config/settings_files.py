"""Read `partsight.toml`, and merge layers of settings, through pydantic-settings."""

import tomllib
from collections.abc import Mapping
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, override

from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    TomlConfigSettingsSource,
)

from partsight.config.unit_patterns import list_pattern_entries
from partsight.core.errors import PartsightError

SETTINGS_FILE = "partsight.toml"
NO_LABELS = "none"  # the value of `labels` that disables labels

_PATH_SETTINGS = ("parts", "labels", "attributes", "weights")


class _SettingsFileSource(TomlConfigSettingsSource):
    """A TOML file that may start with a byte order mark, and whose paths are relative to it."""

    @override
    def _read_file(self, file_path: Path | Traversable) -> dict[str, Any]:
        try:
            values = tomllib.loads(file_path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise PartsightError(f"{file_path} is not valid TOML: {error}") from None
        if "unit_patterns" in values:  # as a list, so that a change of order counts as an edit
            values["unit_patterns"] = list_pattern_entries(values["unit_patterns"])
        return resolve_paths(values, Path(str(file_path)).parent)


def read_settings_file(directory: Path) -> dict[str, Any] | None:
    """Return the unvalidated values in the directory's `partsight.toml`, or None if it has none."""
    path = directory / SETTINGS_FILE
    return _SettingsFileSource(BaseSettings, path)() if path.is_file() else None


def merge_layers(*layers: dict[str, Any]) -> dict[str, Any]:
    """Return the values of all `layers`, of which the first has the highest priority."""

    # It has no fields, so that it only merges: `Settings` validates the result.
    class MergedLayers(BaseSettings, extra="allow"):
        @classmethod
        @override
        def settings_customise_sources(
            cls, *_args: Any, **_default_sources: Any
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            return tuple(InitSettingsSource(cls, layer) for layer in layers)

    return MergedLayers().model_extra or {}


def resolve_paths(values: Mapping[str, Any], base_directory: Path) -> dict[str, Any]:
    """Return a copy of `values` in which each path setting is absolute."""
    resolved_values = dict(values)
    for name in _PATH_SETTINGS:
        value = values.get(name)
        disables_labels = name == "labels" and value == NO_LABELS
        if isinstance(value, str) and not disables_labels:
            resolved_values[name] = str((base_directory / Path(value).expanduser()).resolve())
    return resolved_values
