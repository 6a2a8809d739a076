"""The result store: one SQLite file of blobs, keyed by stage key and subject.

The stage key identifies the computation (a stage or a model). The subject identifies its input,
and is usually a part key; see `keys.extract_part_keys` for the other forms.
"""

import sqlite3
import time
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from partsight.core.arrays import Record
from partsight.storage.database import (
    DatabaseReader,
    Row,
    connect_writer,
    is_damage_error,
    truncate_log,
)
from partsight.storage.errors import DamagedStateError
from partsight.storage.keys import extract_part_keys, is_content_key
from partsight.storage.records import LazyRecords, decode_records
from partsight.storage.repair import connect_and_repair, is_blob_intact

IN_MEMORY = Path(":memory:")

_COMMIT_INTERVAL_SECONDS = 2
_MIN_DELETION_BATCH_BYTES = 64_000
_MAX_DELETION_BATCH_BYTES = 4_000_000
_ROW_OVERHEAD_BYTES = 2000  # an estimate of a deleted row's share of the changed index pages

# Takes a row's stage key and subject.
type RowPredicate = Callable[[str, str], bool]


class ReadState(NamedTuple):
    """Which revisions of a file-reading stage have read a part. The defaults are for no row."""

    last_read: int = 0
    stored: int | None = 0  # the revision that computed the valid record; None if there is none
    has_stale_dependents: bool = False  # results from an earlier record are still to be deleted


class ResultStore:
    """Writes become durable at `commit`; a killed process loses only those since the last one.

    A `read_only` store needs no write permission, and never waits for a writer. A writable one
    first discards whatever is damaged, unless `repair` is false. Reading a damaged or missing
    result raises `DamagedStateError`.
    """

    def __init__(self, path: Path, read_only: bool = False, repair: bool = True) -> None:
        self._path = path
        self._last_commit_time = time.monotonic()
        self._reader = DatabaseReader(path) if read_only else None
        if self._reader:
            self._reader.fetch_rows("SELECT 1 FROM results LIMIT 1")  # fails now if it is unusable
        else:
            self._connection = connect_and_repair(path) if repair else connect_writer(path)
        query = "SELECT 1 FROM sqlite_schema WHERE name = 'checksums'"
        self._has_checksums = bool(self._fetch_rows(query))

    def commit(self) -> None:
        self._connection.commit()
        self._last_commit_time = time.monotonic()

    def commit_if_due(self) -> None:
        """Commit at most once per commit interval, so that it is cheap to call after each write."""
        if time.monotonic() - self._last_commit_time > _COMMIT_INTERVAL_SECONDS:
            self.commit()

    def close(self) -> None:
        """Close the connection, discarding uncommitted writes."""
        if self._reader:
            self._reader.close()
            return
        # Closing checkpoints too, but under a lock that blocks readers. On an error, the log stays.
        with suppress(sqlite3.DatabaseError):
            self._connection.rollback()
            truncate_log(self._connection)
        self._connection.close()

    def put(self, stage_key: str, subject: str, blob: bytes) -> None:
        query = "REPLACE INTO checksums VALUES (?, ?, ?)"
        self._connection.execute(query, (stage_key, subject, zlib.crc32(blob)))
        query = "REPLACE INTO results VALUES (?, ?, ?)"
        self._connection.execute(query, (stage_key, subject, blob))

    def get(self, stage_key: str, subject: str) -> bytes:
        """Return the blob of a result, which must exist."""
        blobs = self._fetch_blobs("stage = ? AND part = ?", stage_key, subject)
        if not blobs:
            raise DamagedStateError(str(self._path), f"it has no {stage_key} of {subject}")
        return blobs[subject]

    def load_records(self, stage_keys: Sequence[str], subjects: Sequence[str]) -> LazyRecords:
        """Return one record per subject, which merges its results from all of `stage_keys`."""

        def load_record(index: int) -> Record:
            return decode_records(self.get(stage_key, subjects[index]) for stage_key in stage_keys)

        return LazyRecords(load_record, range(len(subjects)))

    def list_subjects(self, stage_key: str) -> set[str]:
        """Return the subjects that have a result for `stage_key`."""
        rows = self._fetch_rows("SELECT part FROM results WHERE stage = ?", stage_key)
        return {subject for (subject,) in rows}

    def load_blobs(self, stage_key: str) -> dict[str, bytes]:
        """Return all results for `stage_key`, by subject."""
        return self._fetch_blobs("stage = ?", stage_key)

    def delete_results(self, stage_key: str) -> None:
        self._connection.execute("DELETE FROM results WHERE stage = ?", (stage_key,))
        self._connection.execute("DELETE FROM checksums WHERE stage = ?", (stage_key,))

    def delete_matching(self, should_delete: RowPredicate) -> int:
        """Delete the selected results and rejections, commit, and return the count of results."""
        self._delete_rows("refusals", should_delete)
        result_count = self._delete_rows("results", should_delete)
        self._delete_rows("checksums", should_delete)
        return result_count

    def prune_results(self, stage_keys: Collection[str], part_keys: set[str]) -> int:
        """Delete each result whose stage or parts are not listed, commit, and return the count."""

        def is_unused(stage_key: str, subject: str) -> bool:
            has_used_parts = part_keys.issuperset(extract_part_keys(subject))
            return stage_key not in stage_keys or not has_used_parts

        result_count = self.delete_matching(is_unused)
        self._delete_rows("revisions", is_unused)
        # These two tables are only caches, which the next run repopulates.
        self._delete_rows("refusals", lambda *_: True)
        paths = self._fetch_rows("SELECT path FROM files ORDER BY rowid")
        self._delete_in_batches("DELETE FROM files WHERE path = ?", ((path, 0) for path in paths))
        return result_count

    def put_rejection(self, stage_key: str, part_key: str, reason: str) -> None:
        """Record a permanent failure, so that later runs do not retry the part."""
        query = "REPLACE INTO refusals VALUES (?, ?, ?)"
        self._connection.execute(query, (stage_key, part_key, reason))

    def delete_rejection(self, stage_key: str, part_key: str) -> None:
        query = "DELETE FROM refusals WHERE stage = ? AND part = ?"
        self._connection.execute(query, (stage_key, part_key))

    def load_rejections(self, stage_key: str) -> dict[str, str]:
        """Return the reason for each permanent failure of `stage_key`, by part key."""
        return dict(
            self._fetch_rows("SELECT part, reason FROM refusals WHERE stage = ?", stage_key)
        )

    def put_read_state(self, stage_key: str, part_key: str, state: ReadState) -> None:
        query = "REPLACE INTO revisions VALUES (?, ?, ?, ?, ?)"
        self._connection.execute(query, (stage_key, part_key, *state))

    def load_read_states(self, stage_key: str) -> dict[str, ReadState]:
        """Return the states that `put_read_state` stored for `stage_key`, by part key."""
        query = (
            "SELECT part, last_read, stored, has_stale_dependents FROM revisions WHERE stage = ?"
        )
        return {row[0]: ReadState(*row[1:]) for row in self._fetch_rows(query, stage_key)}

    def put_content_key(self, path: Path, stat_signature: str, content_key: str) -> None:
        query = "REPLACE INTO files VALUES (?, ?, ?)"
        self._connection.execute(query, (bytes(path), stat_signature, content_key))

    def get_content_key(self, path: Path, stat_signature: str) -> str | None:
        """Return the cached content key of `path`, or None if there is none for this signature."""
        query = "SELECT content FROM files WHERE path = ? AND stamp = ?"
        rows = self._fetch_rows(query, bytes(path), stat_signature)
        return str(rows[0][0]) if rows and is_content_key(rows[0][0]) else None

    def _fetch_rows(self, query: str, *parameters: object) -> list[Row]:
        if self._reader:
            return self._reader.fetch_rows(query, parameters)
        try:
            return self._connection.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            if is_damage_error(error):
                raise DamagedStateError(str(self._path), str(error)) from error
            raise

    def _fetch_blobs(self, condition: str, *parameters: object) -> dict[str, bytes]:
        """Return the verified blobs of the results that meet the SQL `condition`, by subject."""
        source = "NULL FROM results"
        if self._has_checksums:
            source = "checksum FROM results LEFT JOIN checksums USING (stage, part)"
        rows = self._fetch_rows(f"SELECT part, record, {source} WHERE {condition}", *parameters)
        for subject, blob, checksum in rows:
            if not is_blob_intact(blob, checksum):
                raise DamagedStateError(str(self._path), f"a result of {subject} is corrupt")
        return {subject: blob for subject, blob, _ in rows}

    def _delete_rows(self, table_name: str, should_delete: RowPredicate) -> int:
        """Delete the selected rows of a table keyed by stage and part, and return their count."""
        size = "length(record)" if table_name == "results" else "0"
        cursor = self._connection.execute(f"SELECT stage, part, {size} FROM {table_name}")
        rows = [(row[:2], row[2] or 0) for row in cursor if should_delete(*row[:2])]
        self._delete_in_batches(f"DELETE FROM {table_name} WHERE stage = ? AND part = ?", rows)
        return len(rows)

    def _delete_in_batches(self, query: str, rows: Iterable[tuple[Row, int]]) -> None:
        """Run `query` with each row's parameters and commit, given each row's size in bytes.

        A transaction needs free space in proportion to what it deletes. So the batches start
        small, and grow only as the earlier ones free space.
        """
        deleted_bytes = batch_bytes = 0
        for parameters, row_bytes in rows:
            self._connection.execute(query, parameters)
            deleted_bytes += row_bytes
            batch_bytes += row_bytes + _ROW_OVERHEAD_BYTES
            max_batch_bytes = min(deleted_bytes // 8, _MAX_DELETION_BATCH_BYTES)
            if batch_bytes > max(max_batch_bytes, _MIN_DELETION_BATCH_BYTES):
                self.commit()
                truncate_log(self._connection)
                batch_bytes = 0
        self.commit()
