"""Decides whether a directory can become a home without harm to the files that are in it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from partsight.core.errors import PartsightError

# What a home's writer may overwrite, move or delete.
_RESERVED_PATTERNS = (
    "lock",
    "results.sqlite",
    "results.sqlite-*",
    "reports/report.html",
    "reports/run.json",
    "reports/*.parquet",
    "reports.retired",
    "partsight-scratch/*",
    "partsight-checksums/*",
    "poses/*/report.html",
    "poses/*/*.parquet",
    "poses/*/poses.png",
    "poses/*/model.safetensors",
)
_DIRECTORY_NAMES = ("models", "reports", "labelling", "consolidation", "poses", "partsight-scratch")
_MAX_HEADER_BYTES = 1 << 20


def check_directory_is_unused(root: Path) -> None:
    """Raise a `PartsightError` if using `root`, which has no format file, could destroy a file.

    A home that has only lost its format file passes, and so do pose models copied from a home.
    """
    if _is_result_store(root / "results.sqlite") or _is_manifest(root / "reports/run.json"):
        return
    reserved_paths = [
        path
        for pattern in _RESERVED_PATTERNS
        for path in root.glob(pattern, case_sensitive=False)
        if not _is_replaceable(path)
    ]
    directories = [root / name for name in _DIRECTORY_NAMES]
    reserved_paths += [path for path in directories if path.is_file()]
    if reserved_paths:
        raise PartsightError(
            f"{root} is not a Partsight home, and using it as one could overwrite "
            f"{reserved_paths[0]}. Pass a new or empty directory as --home."
        )


def _is_replaceable(path: Path) -> bool:
    """Return whether `path` is an empty lock file, or belongs to one of Partsight's pose models."""
    if path.name == "lock":
        return path.is_file() and path.stat().st_size == 0
    return _has_json_keys(path.with_name("model.safetensors"), "poses", "published")


def _is_manifest(path: Path) -> bool:
    return _has_json_keys(path, "fingerprint", "labels_source")


def _has_json_keys(path: Path, *keys: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(_MAX_HEADER_BYTES)
    return all(f'"{key}":'.encode() in header for key in keys)


def _is_result_store(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            database.execute("SELECT record, reason, stamp FROM results, refusals, files LIMIT 0")
    except sqlite3.DatabaseError:
        return False
    return True
