"""Compiled code is reused until something that was inlined into it changes."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

DEPENDENCY_SOURCE = """
import numpy as np
from partsight.core.arrays import jit_compile

UNRELATED = 1
OFFSET = 100
TABLE = np.array([10, 20])
_FACTOR = 2

@jit_compile
def scale(value):
    return value * _FACTOR + 0
"""
CALLER_SOURCE = """
import dependency
from dependency import TABLE, scale
from partsight.core.arrays import jit_compile

@jit_compile
def compute(value):
    return scale(value) + TABLE[0] + dependency.OFFSET
"""


def call_after_import(dependency_source):
    """Return `compute(1)` from freshly imported modules, and whether it came from the cache."""
    Path("dependency.py").write_text(dependency_source)
    importlib.invalidate_caches()
    compute = importlib.import_module("caller").compute
    try:
        return compute(1), bool(compute.stats.cache_hits)
    finally:
        del sys.modules["caller"], sys.modules["dependency"]


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected"),
    [
        ("UNRELATED = 1", "UNRELATED = 2", (112, True)),
        ("OFFSET = 100", "OFFSET = 200", (212, False)),
        ("[10, 20]", "[30, 20]", (132, False)),
        ("_FACTOR = 2", "_FACTOR = 3", (113, False)),
        ("_FACTOR + 0", "_FACTOR + 5", (117, False)),
    ],
)
def test_only_a_relevant_edit_recompiles(tmp_path, monkeypatch, old_text, new_text, expected):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("caller.py").write_text(CALLER_SOURCE)
    assert call_after_import(DEPENDENCY_SOURCE) == (112, False)
    assert call_after_import(DEPENDENCY_SOURCE.replace(old_text, new_text)) == expected


def test_concurrent_processes_compile_a_function_once():
    Path("dependency.py").write_text(DEPENDENCY_SOURCE)
    script = (
        "from dependency import scale; print(flush=True); input(); "
        "print(scale(1), len(scale.stats.cache_misses))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:  # only now that both have finished importing
        print(file=process.stdin, flush=True)
    assert sorted(process.communicate()[0] for process in processes) == ["2 0\n", "2 1\n"]
