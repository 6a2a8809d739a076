"""The schema of `results.sqlite`, and connections to it for one writer and any number of readers.

The file is in write-ahead log (WAL) mode: readers never wait for the writer, and a killed writer
leaves nothing that a reader must roll back.
"""

import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from partsight.core.errors import PartsightError
from partsight.storage.errors import DamagedStateError
from partsight.storage.filesystem import get_file_version

type Row = tuple[Any, ...]

# The names are part of the home's format. `stage` holds a stage key, `part` a subject, `stamp` a
# stat signature and `content` a content key; `refusals` holds the rejections. Earlier releases
# have only the first three tables, and ignore the others.
SCHEMA = """
CREATE TABLE IF NOT EXISTS results (stage TEXT, part TEXT, record BLOB, PRIMARY KEY (stage, part));
CREATE TABLE IF NOT EXISTS refusals (stage TEXT, part TEXT, reason TEXT, PRIMARY KEY (stage, part));
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, content TEXT);
CREATE TABLE IF NOT EXISTS checksums (
    stage TEXT, part TEXT, checksum INTEGER, PRIMARY KEY (stage, part)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS revisions (
    stage TEXT, part TEXT, last_read INTEGER, stored INTEGER, has_stale_dependents INTEGER,
    PRIMARY KEY (stage, part)
) WITHOUT ROWID;
"""

_BUSY_TIMEOUT_SECONDS = 60
_CHECKPOINT_TIMEOUT_SECONDS = 1
_MAX_READ_ATTEMPTS = 5
_READ_RETRY_DELAY_SECONDS = 0.01
# SQLITE_ERROR is what a missing table or column gives.
_DAMAGE_ERROR_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def connect_writer(path: Path) -> sqlite3.Connection:
    """Return a writable connection, creating the file and any missing table."""
    connection = sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS)
    try:
        if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            _enable_write_ahead_log(connection)
        connection.executescript(SCHEMA)
    except BaseException:
        connection.close()
        raise
    return connection


def truncate_log(connection: sqlite3.Connection) -> None:
    """Move the committed log into the database file, unless a slow reader still needs it."""
    connection.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_TIMEOUT_SECONDS * 1000}")
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    connection.execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_SECONDS * 1000}")


def is_damage_error(error: sqlite3.DatabaseError) -> bool:
    """Return whether the file's content caused `error`, rather than the disk or a permission."""
    # Text that is not valid UTF-8 raises an error without a code.
    error_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
    return not isinstance(error, sqlite3.ProgrammingError) and (
        error_code & 0xFF in _DAMAGE_ERROR_CODES
    )


def get_companion_path(path: Path, suffix: str) -> Path:
    """Return SQLite's `wal`, `shm` or `journal` file for the database at the resolved `path`."""
    return path.with_name(f"{path.name}-{suffix}")


class DatabaseReader:
    """Runs queries without write permission, and without creating a file in the home.

    SQLite can only read a WAL database whose log exists or can be created. So if there is no log,
    the file is opened as immutable, without locks, and a query is repeated if a writer has started.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._connection: sqlite3.Connection | None = None
        self._idle_version: tuple[int, ...] | None = None

    def fetch_rows(self, query: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Return the rows of `query`, from one committed state. Raises only `PartsightError`."""
        failure_count = 0
        while True:
            try:
                rows = self._connect().execute(query, parameters).fetchall()
            except sqlite3.DatabaseError as error:
                # A writer that starts or stops during the query causes errors too.
                failure_count += 1
                if failure_count == _MAX_READ_ATTEMPTS:
                    raise self._convert_error(error) from error
                time.sleep(_READ_RETRY_DELAY_SECONDS * failure_count)
            else:
                if self._idle_version in (None, self._get_idle_version()):
                    return rows
            self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._idle_version = self._get_idle_version()
            if self._idle_version:
                options = "mode=ro&immutable=1"
            elif get_companion_path(self._path, "journal").exists():
                options = "mode=rw"  # an earlier release's transaction may need rolling back
            else:
                options = "mode=ro"
            self._connection = sqlite3.connect(
                f"{self._path.as_uri()}?{options}",
                timeout=_BUSY_TIMEOUT_SECONDS,
                check_same_thread=False,
                uri=True,
            )
            self._connection.execute("PRAGMA query_only = ON")
        return self._connection

    def _get_idle_version(self) -> tuple[int, ...] | None:
        """Return the file's version if it holds all committed data and no other, else None."""
        for suffix in ("wal", "journal"):
            try:
                if get_companion_path(self._path, suffix).stat().st_size:
                    return None
            except FileNotFoundError:
                continue
        return get_file_version(self._path)

    def _convert_error(self, error: sqlite3.DatabaseError) -> PartsightError:
        if not self._path.exists():
            return DamagedStateError(str(self._path), "the file does not exist")
        if is_damage_error(error) or error.sqlite_errorcode == sqlite3.SQLITE_READONLY_ROLLBACK:
            return DamagedStateError(str(self._path), str(error))
        return PartsightError(f"Cannot read {self._path}: {error}. Check its permissions.")


def _enable_write_ahead_log(connection: sqlite3.Connection) -> None:
    # The switch changes only the header. A journal file that a kill left behind would lock out
    # readers who cannot write, so none is used.
    connection.execute("PRAGMA journal_mode = MEMORY")
    connection.execute("PRAGMA page_size = 8192")
    if connection.execute("PRAGMA page_count").fetchone() == (0,):
        connection.execute("PRAGMA auto_vacuum = FULL")
    if connection.execute("PRAGMA journal_mode = WAL").fetchone() != ("wal",):
        connection.execute("PRAGMA journal_mode = DELETE")  # the file system has no shared memory
