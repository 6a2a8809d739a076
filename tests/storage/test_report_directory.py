"""Readers see the reports of exactly one run, whatever happens to `reports/`."""

import shutil
import stat
from itertools import count
from pathlib import Path

import pytest

from tests.storage.helpers import intercept_renames, publish_reports, simulate_other_device

OLD = {"a": b"old", "b": b"old"}
NEW = {"a": b"new", "b": b"new"}


@pytest.fixture(autouse=True)
def _skip_retry_delays(monkeypatch):
    monkeypatch.setattr("partsight.storage.filesystem._RENAME_RETRY_DELAYS_SECONDS", [0])


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_missing_files_are_omitted(home):
    assert home.read_reports(["a"]) == {}
    publish_reports(home, "old")
    assert home.read_reports(["a", "b", "c"]) == OLD


def test_failure_while_writing_keeps_the_previous_reports(home):
    def fail_while_publishing():
        with home.lock_for_writing(), home.replace_reports() as new_reports:
            (new_reports / "a").write_text("new")
            raise ZeroDivisionError

    publish_reports(home, "old")
    with pytest.raises(ZeroDivisionError):
        fail_while_publishing()
    assert read_files(home.reports) == home.read_reports(OLD) == OLD


def test_user_file_in_reports_directory_is_preserved(home):
    publish_reports(home, "old")
    (home.reports / "notes").write_text("user text")
    publish_reports(home, "new")
    assert read_files(home.reports) == NEW | {"notes": b"user text"}


@pytest.mark.parametrize("rename_index", range(4))
def test_interruption_at_any_rename_leaves_one_run(home, monkeypatch, rename_index):
    publish_reports(home, "old")
    rename_indices = count()

    def interrupt(*_):
        if next(rename_indices) == rename_index:
            raise KeyboardInterrupt

    intercept_renames(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        publish_reports(home, "new")
    expected = NEW if rename_index else OLD
    assert home.read_reports(OLD) == expected
    with home.lock_for_writing():
        assert read_files(home.reports) == expected
        assert home.last_reports == home.reports


def test_backup_of_a_killed_earlier_release_is_used_and_restored(home):
    publish_reports(home, "old")
    home.reports.rename(home.root / "reports.retired")
    assert home.read_reports(OLD) == OLD
    with home.lock_for_writing():
        assert read_files(home.reports) == OLD


def test_publication_between_two_reads_gives_one_run(home, monkeypatch):
    publish_reports(home, "old")
    read_bytes = Path.read_bytes

    def read_and_publish(path):
        monkeypatch.setattr(Path, "read_bytes", read_bytes)
        content = read_bytes(path)
        publish_reports(home, "new")
        return content

    monkeypatch.setattr(Path, "read_bytes", read_and_publish)
    assert home.read_reports(OLD) == NEW


def test_linked_directory_on_another_device_stays_linked(home, tmp_path, monkeypatch):
    (share := tmp_path / "share").mkdir()
    (share / "notes").write_text("user text")
    home.root.mkdir()
    home.reports.symlink_to(share)
    simulate_other_device(monkeypatch, share)
    for text in ("older", "old", "new"):
        publish_reports(home, text)
    assert home.reports.is_symlink()
    assert read_files(share) == NEW | {"notes": b"user text"}


def test_read_only_file_is_replaced_as_on_windows(home, monkeypatch):
    def refuse_read_only_target(_source, target):
        if target.exists() and not target.stat().st_mode & stat.S_IWUSR:
            raise PermissionError

    publish_reports(home, "old")
    (home.reports / "a").chmod(0o444)
    intercept_renames(monkeypatch, refuse_read_only_target)
    publish_reports(home, "new")
    assert read_files(home.reports) == NEW


def simulate_open_file(monkeypatch, open_file):
    """As on Windows, neither the file nor a directory above it can be renamed or replaced."""

    def check_rename(*paths):
        if any(open_file.is_relative_to(path) for path in paths):
            raise PermissionError

    intercept_renames(monkeypatch, check_rename)


@pytest.mark.parametrize("open_name", ["a", "notes"])
def test_open_file_does_not_stop_the_update(home, monkeypatch, open_name):
    publish_reports(home, "old")
    (home.reports / "notes").write_text("user text")
    simulate_open_file(monkeypatch, home.reports / open_name)
    publish_reports(home, "new")
    assert read_files(home.reports) == NEW | {"notes": b"user text"}


def test_exclusively_open_file_is_updated_once_it_is_closed(home, caplog):
    def refuse_copy(*_):
        raise PermissionError

    publish_reports(home, "old")
    with pytest.MonkeyPatch.context() as monkeypatch:
        simulate_open_file(monkeypatch, home.reports / "a")
        monkeypatch.setattr(shutil, "copyfile", refuse_copy)
        for text in ("newer", "new"):
            publish_reports(home, text)
            assert set(home.read_reports(OLD).values()) == {text.encode()}
    assert f"Could not update a in {home.reports}" in caplog.text
    with home.lock_for_writing():
        assert read_files(home.reports) == NEW
    assert not list(home.root.glob("partsight-reports*"))
