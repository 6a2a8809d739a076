"""Detects damage in `results.sqlite` and discards what is damaged, so that a run recomputes it."""

import json
import logging
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from partsight.storage.database import Row, connect_writer, get_companion_path, is_damage_error
from partsight.storage.errors import DamagedStateError
from partsight.storage.filesystem import STAGING_SUFFIX, remove_path, replace_with_retries
from partsight.storage.keys import extract_part_keys
from partsight.storage.records import decode_records

_ZEROED_BLOCK = bytes(512)  # compressed data does not contain one
_PARQUET_MAGIC = b"PAR1"
_WORKBOOK_NAME_PATTERN = re.compile(rb"[\w-]+\.xlsx")
_MAX_ROW_ID = 1 << 40
_SALVAGE_BATCH_SIZE = 500

_logger = logging.getLogger(__name__)


def is_blob_intact(blob: object, checksum: int | None) -> bool:
    """Return whether `blob` matches its CRC-32 or, if it has none, can be parsed."""
    if not isinstance(blob, bytes):
        return False
    if checksum is not None:
        return zlib.crc32(blob) == checksum
    # Releases without checksums stored tables, JSON lists, workbook names and records.
    try:
        if blob.startswith(_PARQUET_MAGIC):
            pq.read_table(pa.BufferReader(blob))
        elif blob.startswith(b"["):
            json.loads(blob)
        elif not _WORKBOOK_NAME_PATTERN.fullmatch(blob):
            decode_records([blob])
            return _ZEROED_BLOCK not in blob
    except DamagedStateError, ValueError, OSError, pa.ArrowException:
        return False
    return True


def connect_and_repair(path: Path) -> sqlite3.Connection:
    """Return a writable connection to a database in which every page and every blob is intact."""
    try:
        return _connect_and_verify(path)
    except sqlite3.DatabaseError as error:
        if not is_damage_error(error):
            raise
        _logger.warning("%s is damaged (%s). Rebuilding it from its readable rows.", path, error)
    _rebuild_database(path.resolve())
    return _connect_and_verify(path)


def _connect_and_verify(path: Path) -> sqlite3.Connection:
    connection = connect_writer(path)
    try:
        (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        if damaged_count := _delete_damaged_results(connection):
            _logger.warning("Discarded %d damaged results in %s.", damaged_count, path)
    except BaseException:
        connection.close()
        raise
    return connection


def _delete_damaged_results(connection: sqlite3.Connection) -> int:
    """Delete the damaged results and return their count. Add a checksum to any that lacks one."""
    damaged_rows, new_checksums = [], []
    query = (
        "SELECT stage, part, record, checksum FROM results LEFT JOIN checksums USING (stage, part)"
    )
    for stage_key, subject, blob, checksum in connection.execute(query):
        if not is_blob_intact(blob, checksum):
            damaged_rows.append((stage_key, subject))
        elif checksum is None:
            new_checksums.append((stage_key, subject, zlib.crc32(blob)))
    connection.executemany("DELETE FROM results WHERE stage = ? AND part = ?", damaged_rows)
    connection.executemany("REPLACE INTO checksums VALUES (?, ?, ?)", new_checksums)
    connection.commit()
    return len(damaged_rows)


def _rebuild_database(path: Path) -> None:
    """Replace the database with a new one that holds the results that can still be read."""
    new_path = path.with_name(f".{path.name}{STAGING_SUFFIX}")
    remove_path(new_path)
    _remove_companions(new_path)
    with closing(connect_writer(new_path)) as target, closing(sqlite3.connect(path)) as source:
        try:
            _copy_readable_rows(source, target)
        except sqlite3.DatabaseError as error:
            if not is_damage_error(error):
                raise
    _remove_companions(path)
    replace_with_retries(new_path, path)


def _copy_readable_rows(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """Copy the results with their bookkeeping. Rejections and file hashes are cheap to redo."""
    source.execute("PRAGMA writable_schema = ON")  # makes a truncated file readable
    _copy_table(source, target, "checksums")
    has_all_revisions = _copy_table(source, target, "revisions")
    tracked_parts = {part_key for (part_key,) in target.execute("SELECT part FROM revisions")}
    for row_count, (stage_key, subject, blob) in enumerate(_read_results(source)):
        # Without its revision, a part's results might be stale.
        if has_all_revisions or tracked_parts.issuperset(extract_part_keys(subject)):
            target.execute("REPLACE INTO results VALUES (?, ?, ?)", (stage_key, subject, blob))
        if row_count % _SALVAGE_BATCH_SIZE == 0:
            target.commit()
    target.commit()


def _copy_table(source: sqlite3.Connection, target: sqlite3.Connection, table_name: str) -> bool:
    """Copy a table's rows up to the first unreadable one; return whether that was all of them."""
    if not source.execute("SELECT 1 FROM sqlite_schema WHERE name = ?", (table_name,)).fetchone():
        return True
    try:
        for row in source.execute(f"SELECT * FROM {table_name}"):
            if not _has_valid_key(row):
                return False
            target.execute(f"REPLACE INTO {table_name} VALUES ({', '.join('?' * len(row))})", row)
    except sqlite3.DatabaseError as error:
        if not is_damage_error(error):
            raise
        return False
    return True


def _read_results(source: sqlite3.Connection) -> Iterator[Row]:
    """Yield the readable rows of `results`, skipping damaged pages in ever larger steps."""
    query = "SELECT stage, part, record, rowid FROM results WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    row_id, step = 0, 1
    while row_id < _MAX_ROW_ID:
        try:
            row = source.execute(query, (row_id,)).fetchone()
        except sqlite3.DatabaseError:
            row_id, step = row_id + step, step * 2
            continue
        if row is None:
            return
        row_id, step = max(row[3], row_id) + 1, 1
        if _has_valid_key(row):
            yield row[:3]


def _has_valid_key(row: Row) -> bool:
    return all(isinstance(value, str) and value.isprintable() for value in row[:2])


def _remove_companions(path: Path) -> None:
    for suffix in ("wal", "shm", "journal"):
        remove_path(get_companion_path(path, suffix))
