"""Readers never depend on the writer, damage is discarded, and pruning needs little space."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from partsight import PartsightError
from partsight.storage.records import encode_record
from partsight.storage.results import ResultStore
from tests.storage.helpers import zero_bytes

UNPRIVILEGED_USER_ID = 65534
BLOBS = {
    f"{index:032x}.stl": encode_record({"values": np.random.default_rng(index).random(2500)})
    for index in range(200)
}
FIRST_KEY = next(iter(BLOBS))
# Commits one row, then stops inside a transaction that is too large for SQLite's page cache.
WRITER_SCRIPT = """
import sys
from pathlib import Path
from partsight.storage.results import ResultStore
store = ResultStore(Path(sys.argv[1]))
store.put("new", "committed", b"value")
store.commit()
store.put("new", "uncommitted", bytes(8_000_000))
print(flush=True)
input()
"""


@pytest.fixture
def path():
    # Not `tmp_path`, whose parents only its owner may enter.
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        path = Path(directory) / "results #1?.sqlite"
        with closing(ResultStore(path)) as store:
            for part_key, blob in BLOBS.items():
                store.put("stage", part_key, blob)
            store.commit()
        yield path


@contextmanager
def drop_write_permission(directory):
    paths = [directory, *directory.iterdir()]
    is_root = os.geteuid() == 0
    for path in paths:
        path.chmod(0o555)
    if is_root:
        os.seteuid(UNPRIVILEGED_USER_ID)
    try:
        yield
    finally:
        if is_root:
            os.seteuid(0)
        for path in paths:
            path.chmod(0o755)


def read_blobs(path, stage_key="stage"):
    with closing(ResultStore(path, read_only=True)) as store:
        return store.load_blobs(stage_key)


def execute_sql(path, query, *parameters):
    with closing(sqlite3.connect(path, autocommit=True)) as database:
        database.execute(query, parameters)


def test_reader_needs_no_write_permission_and_creates_no_file(path):
    with drop_write_permission(path.parent):
        assert read_blobs(path) == BLOBS
    assert read_blobs(path) == BLOBS
    assert list(path.parent.iterdir()) == [path]


def test_reader_sees_committed_rows_during_a_write_and_after_a_kill(path, monkeypatch):
    monkeypatch.setattr("partsight.storage.database._BUSY_TIMEOUT_SECONDS", 0)
    command = [sys.executable, "-c", WRITER_SCRIPT, path]
    with (
        closing(ResultStore(path, read_only=True)) as earlier_reader,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer,
    ):
        writer.stdout.readline()
        assert earlier_reader.load_blobs("new") == {"committed": b"value"}
        earlier_reader.close()
        with drop_write_permission(path.parent):
            assert read_blobs(path, "new") == {"committed": b"value"}
        writer.kill()
    with drop_write_permission(path.parent):
        assert read_blobs(path, "new") == {"committed": b"value"}
        assert read_blobs(path) == BLOBS


def test_open_reader_follows_a_writer_that_came_and_went(path):
    with closing(ResultStore(path, read_only=True)) as reader:
        assert reader.load_blobs("stage") == BLOBS
        with closing(ResultStore(path)) as writer:
            writer.prune_results({"stage"}, set(BLOBS) - {FIRST_KEY})
        assert len(reader.load_blobs("stage")) == len(BLOBS) - 1
        with pytest.raises(PartsightError, match=f"has no stage of {FIRST_KEY}"):
            reader.get("stage", FIRST_KEY)


@pytest.mark.parametrize(
    ("damage", "min_kept_count"),
    [
        pytest.param(lambda path: path.unlink(), 0, id="deleted"),
        pytest.param(lambda path: os.truncate(path, 0), 0, id="empty"),
        pytest.param(lambda path: path.write_text("not a database" * 99), 0, id="overwritten"),
        pytest.param(lambda path: os.truncate(path, 2_000_000), 80, id="truncated"),
        pytest.param(lambda path: zero_bytes(path, 1_000_000, 1_000_000), 120, id="zeroed pages"),
        pytest.param(lambda path: zero_bytes(path, 2_000_000, 8), 199, id="zeroed bytes"),
        pytest.param(lambda path: execute_sql(path, "DROP TABLE results"), 0, id="no table"),
    ],
)
def test_damage_fails_a_reader_and_is_discarded_by_a_writer(path, damage, min_kept_count):
    damage(path)
    with pytest.raises(PartsightError, match=r"missing or damaged.*partsight run"):
        read_blobs(path)
    ResultStore(path).close()
    kept_blobs = read_blobs(path)
    assert min_kept_count <= len(kept_blobs) < len(BLOBS)
    assert kept_blobs.items() <= BLOBS.items()
    assert list(path.parent.iterdir()) == [path]


def test_damaged_record_without_a_checksum_is_detected(path):
    blob = BLOBS[FIRST_KEY]
    damaged_blobs = [blob[:9000], blob[:9000] + bytes(1024) + blob[10_024:], b"", b"text", None]
    execute_sql(path, "DROP TABLE checksums")
    for part_key, damaged_blob in zip(BLOBS, damaged_blobs, strict=False):
        execute_sql(path, "UPDATE results SET record = ? WHERE part = ?", damaged_blob, part_key)
        store = ResultStore(path, read_only=True)
        with closing(store), pytest.raises(PartsightError, match="is corrupt"):
            store.get("stage", part_key)
    ResultStore(path).close()
    assert read_blobs(path) == dict(list(BLOBS.items())[len(damaged_blobs) :])


def test_pruning_needs_a_small_fraction_of_the_size_as_free_space(path, monkeypatch):
    initial_size = path.stat().st_size
    total_sizes = []
    commit = ResultStore.commit

    def commit_and_measure(store):
        commit(store)
        total_sizes.append(sum(file.stat().st_size for file in path.parent.iterdir()))

    monkeypatch.setattr(ResultStore, "commit", commit_and_measure)
    kept_keys = set(list(BLOBS)[::2])
    with closing(ResultStore(path, repair=False)) as store:
        assert store.prune_results({"stage"}, kept_keys) == 100
    assert max(total_sizes) < 1.1 * initial_size
    assert path.stat().st_size < 0.7 * initial_size
    assert read_blobs(path) == {key: BLOBS[key] for key in kept_keys}
