import os
import stat
from unittest.mock import MagicMock, patch

from partsight.readers.discovery import find_files


def test_find_files_skips_hidden_files_nested_homes_and_symlink_cycles(tmp_path):
    for relative_path in (
        "a.STL",
        "._a.stl",
        "notes.txt",
        "b/a.stp.gz",
        "home/partsight-format",
        "home/c.stl",
    ):
        path = tmp_path / relative_path
        path.parent.mkdir(exist_ok=True)
        path.touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert find_files(tmp_path) == [tmp_path / "a.STL", tmp_path / "b/a.stp.gz"]


def test_find_files_follows_links_and_lists_those_that_dangle(tmp_path):
    (tmp_path / "share").mkdir()
    (tmp_path / "share/a.stl").touch()
    (tmp_path / "parts").mkdir()
    for name, target in {
        "away": "no",
        "b.stl": "no",
        "here": "share",
        "loop": "parts/loop",
    }.items():
        (tmp_path / "parts" / name).symlink_to(tmp_path / target)
    expected = [tmp_path / "parts" / path for path in ("away", "b.stl", "here/a.stl", "loop")]
    assert find_files(tmp_path / "parts") == expected


def test_find_files_lists_native_formats_so_that_they_are_rejected(tmp_path):
    (tmp_path / "a.SLDPRT").touch()
    assert find_files(tmp_path) == [tmp_path / "a.SLDPRT"]


def test_find_files_skips_hidden_and_system_attributes_on_windows(tmp_path, monkeypatch):
    attributes = {
        "a.stl": stat.FILE_ATTRIBUTE_ARCHIVE | stat.FILE_ATTRIBUTE_READONLY,
        "hidden.stl": stat.FILE_ATTRIBUTE_HIDDEN,
        "system.stl": stat.FILE_ATTRIBUTE_SYSTEM,
        "OldVersions": stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_DIRECTORY,
    }

    def build_entry(name):
        entry = MagicMock(os.DirEntry)
        entry.name = name
        entry.__fspath__.return_value = str(tmp_path / name)
        entry.is_symlink.return_value = entry.is_junction.return_value = False
        entry.is_dir.return_value = "." not in name
        entry.stat.return_value.st_file_attributes = attributes[name]
        return entry

    monkeypatch.setattr("partsight.readers.discovery._HAS_FILE_ATTRIBUTES", True)
    with patch("os.scandir", return_value=map(build_entry, attributes)) as scandir:
        assert find_files(tmp_path) == [tmp_path / "a.stl"]
    scandir.assert_called_once()
