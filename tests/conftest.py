import os
import shutil

import pytest
import timm
import torch
from safetensors.torch import save_file

from partsight.config.settings import Settings
from partsight.encoders.weights import DINO, INCEPTION
from partsight.pipeline.run import open_run
from partsight.storage.home import Home
from tests.shapes import write_library

# Two test processes share the cores, and a network's threads would stall on each other.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _isolate_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PARTSIGHT_HOME", raising=False)


@pytest.fixture(scope="session")
def shared_parts_directory(tmp_path_factory):
    """Three easy classes of eight parts each. A test that changes it takes `parts_directory`."""
    return write_library(tmp_path_factory.mktemp("shared") / "parts")


@pytest.fixture(scope="session")
def weights_directory(tmp_path_factory):
    """Random encoder weights, which suffice for easy classes and need no download."""
    directory = tmp_path_factory.mktemp("weights")
    torch.manual_seed(0)
    dino = timm.create_model(DINO.architecture, img_size=112, init_values=1.0)
    save_file(dino.half().state_dict(), directory / DINO.file_name)
    inception = timm.create_model(INCEPTION.architecture, num_classes=0)
    # Without batch-norm statistics, its activations overflow.
    torch.optim.swa_utils.update_bn([torch.rand(8, 3, 96, 96) * 2 - 1], inception)
    save_file(inception.state_dict(), directory / INCEPTION.file_name)
    return str(directory)


@pytest.fixture
def parts_directory(shared_parts_directory, tmp_path):
    return shutil.copytree(shared_parts_directory, tmp_path / "parts")


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture(scope="module")
def shared_run(shared_parts_directory, weights_directory, tmp_path_factory):
    settings = Settings(
        parts=str(shared_parts_directory),
        training_steps=60,
        tuning_trials=2,
        weights=weights_directory,
    )
    with open_run(Home(tmp_path_factory.mktemp("home")), settings) as run:
        yield run
