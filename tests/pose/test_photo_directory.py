"""Reading a directory of labelled photos."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from partsight import PartsightError
from partsight.pose.photo_directory import read_photo_directory, reserve_calibration_photos


def test_a_photo_with_two_labels_is_named_in_the_error(photo_directory, tmp_path):
    directory = shutil.copytree(photo_directory, tmp_path / "photos")
    shutil.copy(directory / "ring/1.png", directory / "bar/odd.png")
    with pytest.raises(PartsightError, match=r"odd\.png.* one photo in two poses"):
        read_photo_directory(directory, seed=0)


def test_burst_frames_and_reencoded_copies_stay_in_one_split(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "front").mkdir()
    for scene_index in range(10):
        scene = Image.fromarray(rng.integers(40, 200, (6, 8), np.uint8)).resize((160, 120))
        scene.resize((320, 240)).save(tmp_path / f"front/{scene_index}-copy.jpg")
        for frame_index in range(3):
            frame = np.asarray(scene) + rng.normal(5 * frame_index, 3, (120, 160))
            path = tmp_path / f"front/{scene_index}-{frame_index}.png"
            Image.fromarray(frame.clip(0, 255).astype(np.uint8)).save(path)
    photos = read_photo_directory(tmp_path, seed=0).photos
    photos["split"] = reserve_calibration_photos(photos, 1, has_cad_model=False, seed=0)
    scenes = photos.assign(scene=photos["path"].str[6])[["scene", "group", "split"]]
    split_counts = scenes.drop_duplicates()["split"].value_counts().to_dict()
    assert split_counts == {"train": 4, "calibration": 4, "test": 2}


@pytest.mark.parametrize(
    ("min_group_count", "has_cad_model", "expected_count"),
    [(40, False, 40), (41, False, 0), (40, True, 40), (41, True, 20)],
)
def test_calibration_photos_are_reserved_only_where_they_are_of_use(
    min_group_count, has_cad_model, expected_count
):
    photos = pd.DataFrame({"group": range(100), "label": ["front", "back"] * 50})
    photos = photos.assign(key=photos["group"].astype(str), split=["test"] * 20 + ["train"] * 80)
    split = reserve_calibration_photos(photos, min_group_count, has_cad_model, seed=0)
    assert (split == "calibration").sum() == expected_count
    assert (split == "test").equals(photos["split"] == "test")
