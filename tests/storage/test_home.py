"""A home harms none of the user's files, follows links, and survives an interrupted run."""

import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from partsight import PartsightError
from partsight.pipeline.manifest import read_report
from partsight.storage.home import Home
from partsight.storage.results import ResultStore
from partsight.storage.tensors import save_tensors
from tests.storage.helpers import publish_reports, simulate_other_device


def read_change_times(directory):
    return {path: path.stat().st_ctime_ns for path in directory.rglob("*")}


def start_run(parts_directory, home):
    arguments = [parts_directory, "--methods", "lfd", "--home", home.root]
    return subprocess.Popen(
        [sys.executable, "-m", "partsight", "run", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        # The test process may ignore SIGINT, and the child would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_newer_format_version_is_rejected(home):
    publish_reports(home, "old")
    (home.root / "partsight-format").write_text("99\n")
    with pytest.raises(PartsightError, match="format 99, which is newer"):
        Home(home.root)


@pytest.mark.parametrize("content", [b"", bytes(2), b"\xff\xfe"])
def test_damaged_format_file_is_reported_and_rewritten(home, content):
    publish_reports(home, "old")
    (home.root / "partsight-format").write_bytes(content)
    with pytest.raises(PartsightError, match="partsight-format is missing or damaged"):
        Home(home.root).check_format()
    publish_reports(Home(home.root), "new")
    assert (home.root / "partsight-format").read_text() == "1\n"


@pytest.mark.parametrize(
    "name",
    [
        "lock",
        "models",
        "results.sqlite",
        "reports/report.html",
        "reports/run.json",
        "reports/parts.parquet",
        "reports.retired/2019.txt",
        "partsight-scratch/notes.txt",
        "poses/cap/report.html",
    ],
)
def test_ordinary_directory_with_a_reserved_name_is_rejected_untouched(home, name):
    (home.root / name).parent.mkdir(parents=True)
    (home.root / name).write_text("user text")
    initial_change_times = read_change_times(home.root)
    with pytest.raises(PartsightError, match=f"not a Partsight home.*{name.split('/')[0]}"):
        publish_reports(home, "new")
    assert read_change_times(home.root) == initial_change_times


def test_database_of_another_program_is_rejected(home):
    home.root.mkdir()
    with closing(sqlite3.connect(home.results)) as database:
        database.execute("CREATE TABLE results (stage, part, record)")
    with pytest.raises(PartsightError, match="not a Partsight home"):
        publish_reports(home, "new")


def test_ordinary_directory_without_a_reserved_name_becomes_a_home(home):
    user_files = [home.root / name for name in ("reports/2019.txt", "poses/up/1.png", "models/a")]
    for file in user_files:
        file.parent.mkdir(parents=True)
        file.write_text("user text")
    (home.poses / "copied").mkdir()
    save_tensors(home.poses / "copied/model.safetensors", {}, poses=["up"], published=False)
    publish_reports(home, "new")
    assert [file.read_text() for file in user_files] == ["user text"] * 3


def test_home_that_lost_its_format_file_is_recognized(home):
    with home.lock_for_writing():
        ResultStore(home.results).close()
    (home.root / "partsight-format").unlink()
    publish_reports(home, "new")
    assert (home.root / "partsight-format").read_text() == "1\n"


@pytest.mark.parametrize("name", ["models", "labelling", "dagster"])
def test_linked_directory_on_another_device_is_written_through(home, tmp_path, monkeypatch, name):
    (target := tmp_path / "share" / name).mkdir(parents=True)
    home.root.mkdir()
    (link := home.root / name).symlink_to(target)
    simulate_other_device(monkeypatch, target.parent)
    with home.lock_for_writing():
        if name == "dagster":  # created as a whole
            with home.create_atomically(link) as directory:
                directory.mkdir()
                (directory / "file").write_text("text")
        else:
            with home.create_atomically(link / "file") as file:
                file.write_text("text")
    assert link.is_symlink()
    assert sorted(target.parent.rglob("*")) == [target, target / "file"]
    assert (target / "file").read_text() == "text"


@pytest.mark.parametrize("name", ["reports", "models", "results.sqlite"])
def test_dangling_link_is_reported_and_kept(home, tmp_path, name):
    home.root.mkdir()
    (home.root / name).symlink_to(tmp_path / "unmounted" / name)
    with pytest.raises(PartsightError, match=r"is a link to .*unmounted.*does not exist"):
        publish_reports(home, "new")
    assert (home.root / name).is_symlink()


def test_is_locked_only_while_a_writer_holds_the_lock(home):
    assert not home.is_locked()
    assert not home.root.exists()
    with home.lock_for_writing():
        assert home.is_locked()
    assert not home.is_locked()


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_interrupted_run_resumes_to_the_same_result(home, parts_directory, tmp_path, signal_number):
    initial_change_times = read_change_times(parts_directory)
    with start_run(parts_directory, home) as process:
        log_file = home.root / "results.sqlite-wal"
        while not log_file.exists() or log_file.stat().st_size < 200_000:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal_number)
        _, stderr = process.communicate()
        assert "Traceback" not in stderr
    assert not home.reports.exists()

    reference_home = Home(tmp_path / "reference")
    for run_home in (home, reference_home):
        with start_run(parts_directory, run_home) as process:
            assert process.wait() == 0
    for table_name in ("parts", "predictions", "characteristic_views"):
        assert read_report(home, table_name).equals(read_report(reference_home, table_name))
    assert read_change_times(parts_directory) == initial_change_times
