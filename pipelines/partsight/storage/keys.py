"""Cache keys and change detection.

A part key is the content key of a file followed by its format, as in `<32 hex digits>.stl`.
"""

import hashlib
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

_CONTENT_KEY_PATTERN = re.compile(r"[0-9a-f]{32}")
_PART_KEY_PATTERN = re.compile(r"([0-9a-f]{32}\.\w+)(/\d+)?")  # and any component index


def compute_key(*values: object) -> str:
    """Return a hash of JSON-serializable `values`, as 24 hex digits."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def compute_content_key(path: Path) -> str:
    """Return a hash of the file's bytes, as 32 hex digits."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def combine_content_keys(content_keys: Sequence[str]) -> str:
    """Return one content key for several files. That of a single file is unchanged."""
    if len(content_keys) == 1:
        return content_keys[0]
    return hashlib.sha256(" ".join(content_keys).encode()).hexdigest()[:32]


def is_content_key(value: object) -> bool:
    return isinstance(value, str) and bool(_CONTENT_KEY_PATTERN.fullmatch(value))


def extract_part_keys(subject: str) -> list[str]:
    """Return the part keys in the `subject` of a stored result.

    There is one for a part, two for a pair, the assembly's for a component, and otherwise none.
    """
    return [part_key for part_key, _ in _PART_KEY_PATTERN.findall(subject)]


def extract_whole_part_keys(subject: str) -> list[str]:
    """Like `extract_part_keys`, but without the keys that stand for a component's assembly."""
    return [part_key for part_key, index in _PART_KEY_PATTERN.findall(subject) if not index]


def extract_assembly_keys(subject: str) -> list[str]:
    """Return the assembly's part key for each component in `subject`."""
    return [part_key for part_key, index in _PART_KEY_PATTERN.findall(subject) if index]


def get_stat_signature(path: Path) -> str:
    """Return the file's size, mtime and ctime, which detect a change without reading the file.

    The ctime detects a copy that preserves the mtime.
    """
    stat = path.stat()
    return f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"


def is_stat_signature_reliable() -> bool:
    """Return whether every write to a file changes its stat signature.

    On Windows, `st_ctime` is the creation time, so a copy that preserves size and mtime does not.
    """
    return sys.platform != "win32"
