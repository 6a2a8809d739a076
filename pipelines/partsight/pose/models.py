"""Find a home's pose models by name, and apply one to photo files."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from partsight.core.errors import PartsightError, UnreadableError
from partsight.core.progress import track_progress
from partsight.core.text import format_path
from partsight.pose.photos import read_photo
from partsight.storage.home import Home

if TYPE_CHECKING:
    from partsight.pose.recogniser import PoseRecogniser

MODEL_FILE = "model.safetensors"

# Up to 120 characters: no leading dot, and none that Windows forbids in a file name.
_MODEL_NAME_PATTERN = re.compile(r'[^.<>:"/\\|?*\x00-\x1f][^<>:"/\\|?*\x00-\x1f]{0,119}')
_MAX_PHOTOS_WITHOUT_PROGRESS_BAR = 100
_PREDICTION_DTYPES = {
    "path": "str",
    "pose": "str",
    "confidence": float,
    "needs_review": bool,
    "reason": "str",
}


def get_model_directory(home: Home, name: str) -> Path:
    """Return the directory for the model `name`, which need not exist. Reject an unsafe name."""
    if not _MODEL_NAME_PATTERN.fullmatch(name):
        raise PartsightError(
            f"The model name {name!r} is not a valid directory name. Pass another with --name."
        )
    return home.poses / name


def find_model_file(home: Home, name: str | None) -> Path:
    """Return the file of the model `name`, or of the home's only model if `name` is None.

    Without an exact match, a unique case-insensitive match is accepted.
    """
    file_by_name = {file.parent.name: file for file in sorted(home.poses.glob(f"*/{MODEL_FILE}"))}
    if not file_by_name:
        raise PartsightError(
            f"The home {home.root} has no pose model. Make one with `partsight pose train`."
        )
    if name in file_by_name:
        return file_by_name[name]
    candidates = [
        file
        for model_name, file in file_by_name.items()
        if name is None or model_name.casefold() == name.casefold()
    ]
    if len(candidates) == 1:
        return candidates[0]
    problem = "has several pose models" if candidates else f"has no pose model '{name}'"
    raise PartsightError(f"The home {problem}; choose from {', '.join(file_by_name)} with --name.")


def predict_poses(recogniser: PoseRecogniser, photo_paths: Sequence[Path]) -> pd.DataFrame:
    """Return `path` and a `PosePrediction` for each photo. An unreadable one has only a reason."""
    show_progress = len(photo_paths) > _MAX_PHOTOS_WITHOUT_PROGRESS_BAR
    rows = []
    for path in track_progress(photo_paths, "photos", len(photo_paths) if show_progress else 0):
        try:
            prediction = recogniser.predict(read_photo(path))._asdict()
        except UnreadableError as error:
            prediction = {"needs_review": True, "reason": f"refused: {error}"}
        rows.append({"path": format_path(path), **prediction})
    return pd.DataFrame(rows, columns=list(_PREDICTION_DTYPES)).astype(_PREDICTION_DTYPES)
