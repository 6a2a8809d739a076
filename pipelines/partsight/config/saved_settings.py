"""The settings that a home saves from one run to the next, and the rules that change them.

The most recent value of a setting wins. Each run saves a snapshot of the settings files, so that
a later edit can be told from a line that an option has since overridden.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from partsight.config.settings_files import SETTINGS_FILE, read_settings_file, resolve_paths
from partsight.core.errors import PartsightError

SAVED_SETTINGS_FILE = "partsight-settings.json"
_UNIT_SETTINGS = ("unit", "unit_patterns")
LIBRARY_SETTINGS = ("labels", "attributes", *_UNIT_SETTINGS)  # they describe one parts directory

type Values = dict[str, Any]


class SavedSettings(BaseModel):
    """Field names are the file format, in `run.json` and in its copy `SAVED_SETTINGS_FILE`."""

    model_config = ConfigDict(frozen=True)

    # Every setting that was given. `parts` is None for the sample, and absent if it is unknown.
    values: Values = {}
    working_directory: str | None = None  # whose `partsight.toml` the home follows
    working_file: Values = {}  # a snapshot of that file
    home_file: Values = {}  # a snapshot of the home's `partsight.toml`
    other_libraries: dict[str, Values] = {}  # an earlier parts directory to its `LIBRARY_SETTINGS`

    def update(
        self,
        home_directory: Path,
        overrides: Mapping[str, Any],
        reset: Collection[str] = (),
        working_directory: Path | None = None,
    ) -> Self:
        """Return a copy after edits to the settings files, then `reset`, then `overrides`.

        Args:
            home_directory: Holds the settings file of higher priority.
            overrides: Unvalidated values. Relative paths count from the current directory.
            reset: Settings that return to their value in the files, or else to their default.
            working_directory: Replaces the saved working directory if it has a settings file.
        """
        overrides = resolve_paths(overrides, Path.cwd())
        old = self._follow_directory(working_directory)
        new = old._read_files(home_directory)
        parts = (
            overrides["parts"]
            if "parts" in overrides
            else self._select_parts(old, new, home_directory)
        )
        old_lines, new_lines = old._merge_files(parts), new._merge_files(parts)

        values, other_libraries = dict(self.values), dict(self.other_libraries)
        previous_parts = values.get("parts", parts)
        if parts != previous_parts:
            previous_values = {
                name: values.pop(name) for name in LIBRARY_SETTINGS if name in values
            }
            if previous_parts:
                other_libraries[previous_parts] = previous_values
            if parts:
                values |= other_libraries.pop(parts, _select_library_values(new_lines))

        for name in old_lines.keys() - new_lines.keys() - {"parts"}:
            if values.get(name) == old_lines[name]:
                values.pop(name, None)
        for name in reset:
            values.pop(name, None)
        for name, value in new_lines.items():
            if name in reset or value != old_lines.get(name):
                values[name] = value
        values |= overrides
        return new.model_copy(update={"values": values, "other_libraries": other_libraries})

    def _follow_directory(self, directory: Path | None) -> Self:
        """Return a copy that follows the settings file in `directory`, unless that loses one."""
        if self.working_directory is None:
            directory = directory or Path.cwd()
        if directory is None or str(directory) == self.working_directory:
            return self
        if self.working_file and read_settings_file(directory) is None:
            return self
        return self.model_copy(update={"working_directory": str(directory), "working_file": {}})

    def _read_files(self, home_directory: Path) -> Self:
        """Return a copy with new snapshots. A file that is unavailable keeps its old snapshot."""
        snapshots = {"home_file": read_settings_file(home_directory)}
        working_directory = Path(self.working_directory or "")
        try:
            snapshots["working_file"] = read_settings_file(working_directory)
        except PermissionError:  # it belongs to the account that made the last run
            if working_directory == Path.cwd():
                raise
        available = {name: values for name, values in snapshots.items() if values is not None}
        return self.model_copy(update=available)

    def _select_parts(self, old: Self, new: Self, home_directory: Path) -> Any:
        """Return the parts directory after the files changed from the snapshots `old` to `new`."""
        saved_parts = self.values.get("parts")
        old_parts = (old.working_file | old.home_file).get("parts")
        new_parts = (new.working_file | new.home_file).get("parts")
        if new_parts in (None, old_parts, saved_parts):
            return saved_parts
        working_directory = Path(new.working_directory or "")
        is_other_project = (
            new.working_directory != self.working_directory
            and "parts" not in new.home_file
            and not home_directory.is_relative_to(working_directory)  # else both have moved
        )
        if saved_parts and is_other_project:
            raise PartsightError(
                f"{working_directory / SETTINGS_FILE} has parts = {new_parts}, but the home's "
                f"library is {saved_parts}. Choose one: partsight run PARTS"
            )
        return new_parts

    def _merge_files(self, parts: str | None) -> Values:
        """Return the values in both snapshots that apply to the parts directory `parts`."""
        working_values = filter_for_library(self.working_file, parts)
        return working_values | filter_for_library(self.home_file, parts)


def filter_for_library(file_values: Values, parts: str | None) -> Values:
    """Return a settings file's values, without `LIBRARY_SETTINGS` if it names other `parts`."""
    if file_values.get("parts", parts) == parts:
        return file_values
    excluded_names = ("parts", *LIBRARY_SETTINGS)
    return {name: value for name, value in file_values.items() if name not in excluded_names}


def read_saved_settings(home_directory: Path) -> SavedSettings | None:
    """Return the home's `SAVED_SETTINGS_FILE`, or None if it is missing or damaged."""
    with suppress(FileNotFoundError, NotADirectoryError, ValidationError):
        return SavedSettings.model_validate_json(
            (home_directory / SAVED_SETTINGS_FILE).read_bytes()
        )
    return None


def _select_library_values(file_values: Values) -> Values:
    """Return the values that a new library takes. Files that name no `parts` give only units."""
    names = LIBRARY_SETTINGS if "parts" in file_values else _UNIT_SETTINGS
    return {name: file_values[name] for name in names if name in file_values}
