"""`inspect`, and the messages for what a user can put right."""

import errno
import io
import shutil
import sqlite3
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import partsight
from partsight.cli.errors import explain_error
from partsight.reports.output_paths import validate_output_path
from partsight.storage.home import Home

INPUTS = Path(__file__).parents[1] / "inputs"


def test_inspect_shows_what_was_read_and_what_was_rejected(run_command, capsys):
    files = [INPUTS / name for name in ("stl_binary.stl", "step_inch.stp", "empty.stl")]
    assert run_command("inspect", *files, "--unit", "cm", "--out", "out.json") == 0
    table = pd.read_json("out.json")
    assert table["status"].tolist() == ["ok", "ok", "refused"]
    assert table["extent_a_mm"][:2].tolist() == pytest.approx([400, 40])
    assert "ok: 40 x 20 x 10 mm, 7717.26 mm3, 1 body" in capsys.readouterr().out
    assert not Path("partsight-home").exists()


def test_names_outside_the_code_page_of_the_output_are_escaped(run_command, monkeypatch):
    shutil.copy(INPUTS / "stl_binary.stl", "\u8ef8-\xe9.stl")
    output = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output, encoding="cp1252"))
    assert run_command("inspect", "\u8ef8-\xe9.stl", "--out", "out.csv") == 0
    validate_output_path(Path("out.csv"), Home())  # so that the export can be repeated
    assert b"\\u8ef8-\xe9.stl" in output.getvalue()


@pytest.mark.parametrize(
    "command",
    [
        "run parts --out",
        "classify parts --out",
        "similar parts --out",
        "duplicates --out",
        "inspect parts --out",
        "pose train parts --out",
        "pose predict parts --out",
        "pose sheet parts/rod/0.stl poses.png --out",
    ],
)
def test_every_command_rejects_to_overwrite_labels(run_command, parts_directory, command):
    Path("labels.csv").write_text("path,label\nrod/0.stl,rod")
    assert "Refusing to write labels.csv" in run_command(*command.split(), "labels.csv")
    assert not Path("partsight-home").exists()


def test_a_pose_sheet_does_not_overwrite_a_photo(run_command):
    Image.new("RGB", (32, 32)).save("photo.jpg")
    message = run_command("pose", "sheet", INPUTS / "stl_binary.stl", "photo.jpg")
    assert "it is a photo" in message


def test_a_missing_directory_is_named(run_command):
    assert run_command("run", "nowhere").startswith("Error: Parts directory does not exist")
    assert not Path("partsight-home").exists()


def test_an_empty_directory_is_named(run_command):
    Path("empty").mkdir()
    assert run_command("run", "empty").startswith("Error: There are no part files")


def test_a_single_class_is_rejected(run_command, parts_directory):
    shutil.rmtree(parts_directory / "rod")
    shutil.rmtree(parts_directory / "ring")
    assert "two classes or more, but the training parts have only the class 'plate'" in run_command(
        "run", parts_directory
    )


def test_a_home_in_use_is_rejected(run_command, parts_directory, home):
    with home.lock_for_writing():
        assert "in use by another run" in run_command("run", parts_directory, "--home", home.root)


def test_a_missing_system_library_is_named(monkeypatch):
    def fail_import(name):
        raise ImportError("libGL.so.1: cannot open shared object file")

    monkeypatch.setattr("partsight.readers.files.import_module", fail_import)
    with pytest.raises(
        partsight.PartsightError, match=r"libGL\.so\.1.*apt install libgl1"
    ) as caught:
        partsight.read(INPUTS / "step_mm.step")
    assert not isinstance(caught.value, partsight.UnreadableError)


def test_a_full_disk_is_named_and_a_bug_is_not_hidden():
    database = sqlite3.connect(":memory:")
    with pytest.raises(sqlite3.Error) as full:
        database.executescript(
            "PRAGMA max_page_count = 2; CREATE TABLE t AS SELECT zeroblob(99999)"
        )
    wrapped = RuntimeError("in a library")
    wrapped.__cause__ = full.value
    for error in (wrapped, OSError(errno.ENOSPC, "No space left on device")):
        assert explain_error(error).startswith("The disk is full")
    assert explain_error(KeyError("bug")) is None
