"""Fixture paths and helpers for the reader tests. Each test runs in a temporary directory."""

from pathlib import Path

import pytest

import partsight

INPUTS_DIRECTORY = Path(__file__).parents[1] / "inputs"


def read_content(file_name, content):
    """Write `content` (text or bytes) to `file_name`, and return the part read from that file."""
    Path(file_name).write_bytes(content.encode() if isinstance(content, str) else content)
    return partsight.read(file_name)


def get_rejection_reason(file_name, content):
    """Assert that reading `content` raises `UnreadableError`, and return the error message."""
    with pytest.raises(partsight.UnreadableError) as exc_info:
        read_content(file_name, content)
    return str(exc_info.value)
