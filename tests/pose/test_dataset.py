"""Matching photos to a CAD model's poses, and validating a model's name."""

import pytest
from trimesh.creation import cylinder

from partsight import PartsightError
from partsight.pose.dataset import open_pose_dataset
from partsight.pose.settings import PoseSettings


def test_subdirectories_match_pose_names_case_insensitively(photo_directory, home):
    cylinder(1, 3).export("pin.stl")
    settings = PoseSettings(
        source="pin.stl", photos=str(photo_directory), pose_names=["Bar", "Ring"]
    )
    with open_pose_dataset(home, settings) as dataset:
        assert dataset.real_photos["label"].value_counts().to_dict() == {"Bar": 10, "Ring": 10}

    mismatched_settings = settings.model_copy(update={"pose_names": ["bar", "end"]})
    with (
        open_pose_dataset(home, mismatched_settings) as dataset,
        pytest.raises(PartsightError, match="'ring' matches none of the poses"),
    ):
        _ = dataset.real_photos


@pytest.mark.parametrize("name", ["../up", "a/b", ".."])
def test_a_model_name_with_path_components_is_rejected(home, name):
    settings = PoseSettings(name=name)
    with pytest.raises(PartsightError, match="--name"), open_pose_dataset(home, settings):
        pass
