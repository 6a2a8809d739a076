"""Identifies part files by their content, so that a renamed or copied file reuses its results."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from partsight.core.errors import UnreadableError
from partsight.core.progress import track_progress
from partsight.readers.files import check_file
from partsight.readers.formats import list_external_files
from partsight.storage.keys import (
    combine_content_keys,
    compute_content_key,
    get_stat_signature,
    is_stat_signature_reliable,
)
from partsight.storage.results import ResultStore


class SourceFile(NamedTuple):
    """A part file with either its part key, or the reason that it was rejected."""

    file: Path
    stat_signature: str | None = None  # at the time that the key was computed
    key: str | None = None
    reason: str | None = None

    def has_changed(self) -> bool:
        """Return whether the file was modified or removed after its key was computed."""
        try:
            input_files = _list_input_files(self.file)
            if _get_combined_signature(input_files) != self.stat_signature:
                return True
            if is_stat_signature_reliable():
                return False
            return not str(self.key).startswith(_compute_combined_key(input_files))
        except OSError:
            return True


def identify_files(paths: Sequence[Path], store: ResultStore) -> pd.DataFrame:
    """Return a table with one row per path, whose columns are the fields of `SourceFile`.

    Content keys are cached in `store`, so a file with an unchanged stat signature is not hashed
    again, except where that signature can miss a change.
    """
    # Absolute paths, because a worker stays in the working directory that it started in.
    source_files = [
        _identify_file(path.absolute(), store)
        for path in track_progress(paths, "files", len(paths))
    ]
    store.commit()
    return pd.DataFrame(source_files).astype({"key": "str", "reason": "str"})


def _identify_file(path: Path, store: ResultStore) -> SourceFile:
    try:
        file_format = check_file(path)
        input_files = _list_input_files(path)
        stat_signature = _get_combined_signature(input_files)
        content_key = store.get_content_key(path, stat_signature)
        if content_key is None or not is_stat_signature_reliable():
            content_key = _compute_combined_key(input_files)
            store.put_content_key(path, stat_signature, content_key)
    except UnreadableError as error:
        return SourceFile(path, reason=str(error))
    except OSError as error:
        is_external = error.filename and Path(error.filename) != path
        suffix = f": {Path(error.filename).name}" if is_external else ""
        return SourceFile(path, reason=f"cannot be opened: {error.strerror}{suffix}")
    return SourceFile(path, stat_signature, key=f"{content_key}.{file_format.name.lower()}")


def _list_input_files(path: Path) -> list[Path]:
    """Return `path`, then the regular or missing files that it refers to, such as glTF buffers."""
    return [
        path,
        *(file for file in list_external_files(path) if file.is_file() or not file.exists()),
    ]


def _get_combined_signature(files: Sequence[Path]) -> str:
    return " ".join(map(get_stat_signature, files))


def _compute_combined_key(files: Sequence[Path]) -> str:
    return combine_content_keys([compute_content_key(file) for file in files])
