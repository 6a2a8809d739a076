import os
import threading
from pathlib import Path

import pytest

from partsight.config.settings import Settings
from partsight.pipeline.fingerprint import compute_fingerprint, scan_library

PATHS = ["a/1.stl", "a/b/2.stl", "a.stl", "a-b/3.stl", "c/notes.txt", "d/4.stl", "labels.csv"]


@pytest.fixture
def settings(tmp_path):
    for path in (tmp_path / "parts" / path for path in PATHS):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return Settings(parts=str(tmp_path / "parts"))


@pytest.mark.parametrize("path", [*PATHS, "new.stl"])
def test_the_fingerprint_changes_with_each_input(home, settings, path):
    fingerprint = compute_fingerprint(home, settings)
    Path(settings.parts, path).write_text("changed")
    assert (compute_fingerprint(home, settings) == fingerprint) == path.endswith(".txt")


def test_a_scan_paused_after_every_entry_equals_a_whole_scan(home, settings):
    states = [scan_library(home, settings, max_seconds=-1)]
    while not states[-1].is_complete:
        states.append(scan_library(home, settings, states[-1], max_seconds=-1))
    assert len(states) == 11  # five directories, five files and the end
    assert states[-1].digest == scan_library(home, settings).digest


def test_each_file_gets_one_stat_call_and_they_overlap(home, settings, monkeypatch):
    for index in range(200):
        Path(settings.parts, f"d/more-{index}.stl").touch()
    stat_paths = []
    thread_ids = set()
    barrier = threading.Barrier(4, timeout=30)
    scandir, stat = os.scandir, os.stat

    def record_stat(path, **options):
        stat_paths.append(os.fspath(path))
        return stat(path, **options)

    class RecordingEntry:
        def __init__(self, entry):
            self._entry = entry

        def __getattr__(self, name):
            return getattr(self._entry, name)

        def __fspath__(self):
            return self._entry.path

        def stat(self):
            if len(thread_ids) < barrier.parties and threading.get_ident() not in thread_ids:
                thread_ids.add(threading.get_ident())
                barrier.wait()
            return record_stat(self._entry)

    monkeypatch.setattr(os, "scandir", lambda path: map(RecordingEntry, scandir(path)))
    monkeypatch.setattr(os, "stat", record_stat)
    scan_library(home, settings)
    assert len(stat_paths) == len(set(stat_paths)) == 205
    assert not barrier.broken
