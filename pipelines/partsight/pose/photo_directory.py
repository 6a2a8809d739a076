"""Read and split a directory that has a subdirectory of photos for each pose."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from scipy.spatial import KDTree

from partsight.core.arrays import IntArray
from partsight.core.errors import PartsightError, UnreadableError
from partsight.core.progress import track_progress
from partsight.core.text import format_path
from partsight.datasets.split import MIN_GROUPS_TO_TEST, TEST, TRAIN, assign_split
from partsight.geometry.graphs import label_connected_components
from partsight.pose.photos import PHOTOS, read_photo
from partsight.readers.discovery import expand_directories
from partsight.storage.keys import compute_content_key

# The values of a photo's `kind`.
REAL = "real"
SYNTHETIC = "synthetic"

CALIBRATION = "calibration"  # the `split` of the photos that set the review threshold

_TEST_FRACTION = 0.2
# Fractions of the photos that are not test photos.
_CALIBRATION_FRACTION = 0.5
_SYNTHETIC_CHECK_FRACTION = 0.25  # if they can only check a threshold from synthetic photos
MIN_PHOTOS_PER_CALIBRATION_PHOTO = 1 / ((1 - _TEST_FRACTION) * _CALIBRATION_FRACTION)

_THUMBNAIL_SIZE = (24, 24)  # pixels; each averages out the sensor noise of many photo pixels
_MAX_NEAR_DUPLICATE_DIFFERENCE = 0.25  # in any thumbnail pixel, in standard deviations of intensity


class PhotoDirectory(NamedTuple):
    # `path`, `key`, `label`, `photo`, `group` (shared by near-duplicates) and `split` of each
    # distinct photo
    photos: pd.DataFrame
    rejected: pd.DataFrame  # `path` and `reason` of each unusable file


def read_photo_directory(directory: Path | None, seed: int) -> PhotoDirectory:
    """Return the photos, labelled by subdirectory and split by `seed`; empty tables for None.

    Raises PartsightError if a pose has no readable photo, or if one photo has two labels.
    """
    if directory and not directory.is_dir():
        raise PartsightError(f"Photo directory does not exist: {directory}")
    rows = _read_files(directory) if directory else []
    files = pd.DataFrame(rows, columns=["path", "label", "photo", "key", "reason"])
    photos = files.dropna(subset="key").drop_duplicates(["key", "label"]).sort_values("key")

    files_of_empty_poses = files[~files["label"].isin(photos["label"])].dropna(subset="label")
    if len(files_of_empty_poses):
        path, label, reason = files_of_empty_poses.iloc[0][["path", "label", "reason"]]
        raise PartsightError(f"No photo of the pose '{label}' could be read. {path}: {reason}.")
    conflicting_paths = photos[photos.duplicated("key", keep=False)]["path"].tolist()
    if conflicting_paths:
        first_path, second_path, *_ = conflicting_paths
        raise PartsightError(f"{first_path} and {second_path} are one photo in two poses.")

    photos = photos.assign(group=_group_near_duplicates(photos))
    return PhotoDirectory(
        photos=photos.assign(split=_assign_test_split(photos, seed)),
        rejected=files.dropna(subset="reason")[["path", "reason"]],
    )


def reserve_calibration_photos(
    photos: pd.DataFrame, min_group_count: float, has_cad_model: bool, seed: int
) -> pd.Series:
    """Return the `split` of `photos`, with some training photos moved to CALIBRATION.

    Fewer than `min_group_count` groups cannot set a threshold. Without a CAD model they would be
    of no use, and so remain training photos.
    """
    candidates = photos[photos["split"] == TRAIN].assign(split=None)
    selected = candidates[assign_split(candidates, _CALIBRATION_FRACTION, seed) == TEST]
    if selected["group"].nunique() < min_group_count:
        fraction = _SYNTHETIC_CHECK_FRACTION if has_cad_model else 0
        selected = candidates[assign_split(candidates, fraction, seed) == TEST]
    return photos["split"].mask(photos.index.isin(selected.index), CALIBRATION)


def _assign_test_split(photos: pd.DataFrame, seed: int) -> pd.Series:
    """Return TRAIN or TEST for each photo. Near-duplicates stay together where that is possible.

    In a fixture, all photos of a pose may be near-duplicates. Those are split one by one.
    """
    has_enough_groups = photos.groupby("label")["group"].transform("nunique") >= MIN_GROUPS_TO_TEST
    groups = np.where(has_enough_groups, photos["group"], len(photos) + np.arange(len(photos)))
    return assign_split(photos.assign(group=groups, split=None), _TEST_FRACTION, seed)


def _group_near_duplicates(photos: pd.DataFrame) -> IntArray:
    """Return (n_photos,) group IDs, shared by a burst's frames and a photo's re-encoded copies."""
    if photos.empty:
        return np.empty(0, int)
    thumbnails = np.array(
        [
            Image.fromarray(photo).resize(_THUMBNAIL_SIZE, Image.Resampling.BILINEAR)
            for photo in photos["photo"]
        ],
        float,
    ).reshape(len(photos), -1)
    thumbnails -= thumbnails.mean(axis=1, keepdims=True)
    thumbnails /= np.maximum(thumbnails.std(axis=1, keepdims=True), 1)
    pairs = KDTree(thumbnails).query_pairs(
        _MAX_NEAR_DUPLICATE_DIFFERENCE, p=np.inf, output_type="ndarray"
    )
    labels = photos["label"].to_numpy()[pairs]
    return label_connected_components(pairs[labels[:, 0] == labels[:, 1]], len(photos))


def _read_files(directory: Path) -> list[tuple[object, ...]]:
    """Return (path, label, photo, key, reason) for each file; only a rejected one has a reason."""
    files = expand_directories([directory], PHOTOS)
    rows: list[tuple[object, ...]] = []
    for file in track_progress(files, "reading photos", len(files)):
        path = format_path(file.relative_to(directory))
        if "/" not in path:
            rows.append((path, None, None, None, "it is in no pose's sub-folder"))
            continue
        label = path.split("/")[0]
        try:
            rows.append((path, label, read_photo(file), compute_content_key(file), None))
        except UnreadableError as error:
            rows.append((path, label, None, None, str(error)))
    return rows
