import shutil

import pytest

from tests.pose.sample_photos import draw_photo


@pytest.fixture(scope="session")
def photo_directory(tmp_path_factory):
    """Ten photos each of "ring" and "bar". The latter also has a duplicate and a truncated file."""
    directory = tmp_path_factory.mktemp("photos") / "widget"
    for pose in ("ring", "bar"):
        (directory / pose).mkdir(parents=True)
        for seed in range(10):
            draw_photo(pose, seed).save(directory / pose / f"{seed}.png")
    first_photo = directory / "bar/0.png"
    shutil.copy(first_photo, directory / "bar/copy.png")
    (directory / "bar/<b>cut.png").write_bytes(first_photo.read_bytes()[:900])
    return directory
