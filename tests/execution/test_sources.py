import json
import os
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from partsight.execution.sources import SourceFile, identify_files
from partsight.storage.results import IN_MEMORY, ResultStore


@pytest.fixture
def identify_file():
    with closing(ResultStore(IN_MEMORY)) as store:
        yield lambda path: SourceFile(*identify_files([path], store).iloc[0])


def test_overwritten_file_is_noticed_where_ctime_is_the_creation_time(identify_file, monkeypatch):
    monkeypatch.setattr("partsight.storage.keys.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr("partsight.execution.sources.get_stat_signature", lambda _: "unchanged")
    (path := Path("part.stl")).write_text("first")
    source = identify_file(path)
    assert not source.has_changed()
    path.write_text("other")
    assert source.has_changed()
    assert identify_file(path).key != source.key


def test_key_covers_the_external_buffer_of_a_gltf_file(identify_file):
    document = {"asset": {"version": "2.0"}, "buffers": [{"uri": "part.bin", "byteLength": 5}]}
    (path := Path("part.gltf")).write_text(json.dumps(document))
    (buffer_path := Path("part.bin")).write_text("first")
    source = identify_file(path)
    buffer_path.write_text("other")
    os.utime(buffer_path, (0, 0))
    assert source.has_changed()
    assert identify_file(path).key != source.key
    buffer_path.unlink()
    assert identify_file(path).reason.endswith("part.bin")
