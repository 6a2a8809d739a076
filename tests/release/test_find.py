"""`partsight find` on a home of the first release, which has no dimensions."""

import subprocess
import sys
import tarfile

import pandas as pd
import pytest

import partsight
from tests.release.test_released_home import ARCHIVE


@pytest.fixture(autouse=True)
def _extract_archive(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path)


def test_the_command_finds_parts_by_path_and_predicted_class_without_importing_torch():
    command = [sys.executable, "-X", "importtime", "-m", "partsight", "find", "the", "Rods"]
    result = subprocess.run(
        [*command, "--home", "home", "--out", "rods.csv"],
        capture_output=True,
        text=True,
        check=True,
    )
    expected = [*(f"rod/{index}.stl" for index in range(4)), "unlabelled.step"]
    assert pd.read_csv("rods.csv")["path"].tolist() == expected
    for text in ("type round bar  [5 left]", "ignored: the", "unlabelled.step  (probably rod)"):
        assert text in result.stdout
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert not modules & {"torch", "OCP", "xgboost", "matplotlib", "dagster"}


def test_a_dimension_asks_for_another_run():
    with pytest.raises(partsight.PartsightError, match="Run `partsight run` again"):
        partsight.open("home").find("rod length 10")
