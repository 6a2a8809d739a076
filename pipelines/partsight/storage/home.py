"""The home directory, which holds all state, and atomic writes to it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from partsight.core.errors import PartsightError
from partsight.storage.errors import DamagedStateError
from partsight.storage.filesystem import (
    STAGING_SUFFIX,
    check_link_target,
    move_atomically,
    remove_path,
)
from partsight.storage.ownership import check_directory_is_unused
from partsight.storage.report_directory import ReportDirectory
from partsight.storage.tensors import CHECKSUM_DIRECTORY

DEFAULT_HOME = "partsight-home"
FORMAT_FILE = "partsight-format"
FORMAT_VERSION = 1

_LOCK_TIMEOUT_SECONDS = 1  # outlasts another process's `is_locked`


class Home:
    """The paths in a home directory. Constructing it creates nothing on disk.

    `root` defaults to `$PARTSIGHT_HOME`, then to `DEFAULT_HOME` in the working directory.
    """

    def __init__(self, root: str | Path | None = None) -> None:
        self.root = Path(root or os.environ.get("PARTSIGHT_HOME") or DEFAULT_HOME).resolve()
        self.results = self.root / "results.sqlite"
        self.models = self.root / "models"
        self.reports = self.root / "reports"
        self.labelling = self.root / "labelling"
        self.consolidation = self.root / "consolidation"
        self.poses = self.root / "poses"
        self.dagster = self.root / "dagster"
        self.sample_catalogue = self.root / "sample-catalogue"
        self.scan_cache = self.root / "partsight-scans"
        self.checksums = self.root / CHECKSUM_DIRECTORY
        self._lock_file = self.root / "lock"
        self._format_file = self.root / FORMAT_FILE
        self._temporary_directory = self.root / "partsight-scratch"
        self._report_directory = ReportDirectory(self.reports, self._temporary_directory)
        self._read_format_version()

    def get_model_path(self, key: str) -> Path:
        return self.models / f"{key}.safetensors"

    @property
    def last_reports(self) -> Path:
        """The directory of the last complete reports. Without the lock, use `read_reports`."""
        return self._report_directory.find_latest()

    def read_reports(self, file_names: Iterable[str]) -> dict[str, bytes]:
        """Return the content of the named report files, all from the same finished run.

        A file that does not exist is omitted. It needs no write permission, and never waits.
        """
        return self._report_directory.read_files(file_names)

    def check_format(self) -> None:
        """Raise a `PartsightError` if the format file is damaged or names a newer format."""
        if self._format_file.exists() and self._read_format_version() is None:
            raise DamagedStateError(str(self._format_file), "it holds no version number")

    def is_locked(self) -> bool:
        """Return whether a writer holds `lock_for_writing`."""
        if not self._format_file.exists():
            return False
        try:
            with FileLock(self._lock_file).acquire(blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def lock_for_writing(self, wait: bool = False) -> Iterator[None]:
        """Create the home if necessary, lock it exclusively, and clean up after a killed writer.

        If another process holds the lock, block if `wait` is true, else raise a `PartsightError`.
        The operating system releases the lock if the process dies.
        """
        self._create_directories()
        try:
            lock = FileLock(self._lock_file).acquire(-1 if wait else _LOCK_TIMEOUT_SECONDS)
        except Timeout:
            raise PartsightError(
                f"The home {self.root} is in use by another run. Wait for it, or use another home."
            ) from None
        with lock:
            for path in (self._temporary_directory, *self.models.glob(f".*{STAGING_SUFFIX}")):
                remove_path(path)
            self._temporary_directory.mkdir(exist_ok=True)
            if self._read_format_version() is None:
                with self.create_atomically(self._format_file) as temporary_path:
                    temporary_path.write_text(f"{FORMAT_VERSION}\n")
            self._report_directory.publish()
            yield

    @contextmanager
    def create_atomically(self, target: Path) -> Iterator[Path]:
        """Yield a temporary path for a file or directory, and move it to `target` on success.

        The caller must hold `lock_for_writing`.
        """
        temporary_path = self._temporary_directory / target.name
        yield temporary_path
        move_atomically(temporary_path, target)

    @contextmanager
    def replace_reports(self) -> Iterator[Path]:
        """Yield an empty directory whose files become the reports, all or none, on success.

        Other files in `reports/`, such as the user's own, are not touched.
        """
        new_reports = self._temporary_directory / self.reports.name
        remove_path(new_reports)
        new_reports.mkdir()
        yield new_reports
        self._report_directory.commit(new_reports)
        if locked_names := self._report_directory.publish():
            self._report_directory.warn_of_locked_files(locked_names)

    def _create_directories(self) -> None:
        """Create the home, unless that endangers the user's files or one of its links dangles."""
        directories = (self.models, self.reports, self.labelling, self.consolidation, self.poses)
        for path in (self.results, *directories):
            check_link_target(path)
        if not self._format_file.exists():
            check_directory_is_unused(self.root)
            self.root.mkdir(parents=True, exist_ok=True)
            self._format_file.touch()  # marks the directory as a home before any other file does
        self.models.mkdir(exist_ok=True)

    def _read_format_version(self) -> int | None:
        """Return the format version, or None if its file is missing or damaged.

        Raises a `PartsightError` if it is newer than `FORMAT_VERSION`.
        """
        try:
            version = int(self._format_file.read_bytes())
        except FileNotFoundError, NotADirectoryError, ValueError:
            return None
        if version > FORMAT_VERSION:
            raise PartsightError(
                f"The home {self.root} has format {version}, which is newer "
                f"than this Partsight reads ({FORMAT_VERSION}). Upgrade, or use another home."
            )
        return version
