"""Publishes a run's reports to `reports/`, and reads consistent snapshots of them.

`reports/` itself is never renamed: it may be a link or a mount point, and may hold the user's files
or an open file. A run commits its reports by renaming them to a pending directory beside it, copies
them into `reports/`, and then removes the pending directory. While one exists, readers use it.
"""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from partsight.storage.filesystem import (
    check_link_target,
    get_file_version,
    move_atomically,
    overwrite_file,
    remove_path,
    replace_with_retries,
    stage_copy,
)

_PENDING_PREFIX = "partsight-reports-"

_logger = logging.getLogger(__name__)


class ReportDirectory:
    """`path` is `reports/`. Only the holder of the home's lock may call `commit` and `publish`."""

    def __init__(self, path: Path, temporary_directory: Path) -> None:
        self._path = path
        self._temporary_directory = temporary_directory
        # Where earlier releases moved `reports/` while they replaced it.
        self._backup = path.with_name("reports.retired")

    def find_latest(self) -> Path:
        """Return the directory of the last committed reports. It is missing if there are none."""
        if pending_directories := self._list_pending():
            return pending_directories[-1]
        return self._backup if self._needs_backup() else self._path

    def read_files(self, file_names: Iterable[str]) -> dict[str, bytes]:
        """Return the content of each file that exists, all from one commit. It takes no lock."""
        file_names = list(file_names)
        check_link_target(self._path)
        while True:
            directory = self.find_latest()
            paths = [directory / name for name in file_names]
            versions = [get_file_version(path) for path in paths]
            contents = {}
            for name, path in zip(file_names, paths, strict=True):
                with suppress(FileNotFoundError, NotADirectoryError):
                    contents[name] = path.read_bytes()
            # In this order: a publication that was under way is either still pending, or has since
            # replaced the remaining files.
            if self.find_latest() == directory and versions == list(map(get_file_version, paths)):
                return contents

    def commit(self, new_reports: Path) -> None:
        """Make the files in the directory `new_reports` the latest reports, atomically."""
        numbers = [int(path.name.removeprefix(_PENDING_PREFIX)) for path in self._list_pending()]
        number = max(time.time_ns(), max(numbers, default=0) + 1)
        move_atomically(new_reports, self._path.with_name(f"{_PENDING_PREFIX}{number:020}"))

    def publish(self) -> list[str]:
        """Copy any pending reports into `reports/`; return the names of the files that are locked.

        If there are any, the reports stay pending, and the next call tries again.
        """
        if self._needs_backup():
            self._backup.rename(self._path)
        pending_directories = self._list_pending()
        if not pending_directories:
            return []
        locked_names = self._copy_files(pending_directories[-1])
        if locked_names:
            pending_directories.pop()
        # Oldest first, and none after a failure, so that the last one left is always the latest.
        with suppress(PermissionError):
            for directory in pending_directories:
                discarded_directory = self._temporary_directory / directory.name
                replace_with_retries(directory, discarded_directory)
                remove_path(discarded_directory)
        return locked_names

    def warn_of_locked_files(self, locked_names: list[str]) -> None:
        _logger.warning(
            "Could not update %s in %s: open in another program, or not writable. Queries use the "
            "new reports, which are in %s until the next run can copy them.",
            ", ".join(locked_names),
            self._path,
            self.find_latest(),
        )

    def _copy_files(self, source_directory: Path) -> list[str]:
        """Copy each file into `reports/`; return the names of those that could not be written."""
        self._path.mkdir(exist_ok=True)
        sources = sorted(source_directory.iterdir())
        # All copies come before the first rename, so that the files change almost simultaneously.
        try:
            staged_paths = [stage_copy(source, self._path / source.name) for source in sources]
        except PermissionError:
            return [source.name for source in sources]
        locked_names = []
        for staged_path, source in zip(staged_paths, sources, strict=True):
            try:
                _replace_or_overwrite(staged_path, self._path / source.name)
            except PermissionError, IsADirectoryError:
                locked_names.append(source.name)
        return locked_names

    def _list_pending(self) -> list[Path]:
        """Return the pending directories, oldest first."""
        return sorted(self._path.parent.glob(_PENDING_PREFIX + "[0-9]" * 20))

    def _needs_backup(self) -> bool:
        return not self._path.exists(follow_symlinks=False) and self._backup.exists()


def _replace_or_overwrite(staged_path: Path, target: Path) -> None:
    try:
        replace_with_retries(staged_path, target)
    except PermissionError:
        # On Windows, most programs let a file that they have open be written, but not replaced.
        overwrite_file(staged_path, target)
    finally:
        remove_path(staged_path)
