import os

import numpy as np
import pytest
from safetensors.numpy import save_file

from partsight import PartsightError
from partsight.storage.tensors import load_tensors, save_tensors, verify_tensor_file
from tests.storage.helpers import zero_bytes

WEIGHTS = {"weights": np.random.default_rng(0).normal(size=20_000), "bias": np.zeros(500)}
DAMAGES = {
    "deleted": lambda path: path.unlink(),
    "empty": lambda path: os.truncate(path, 0),
    "truncated": lambda path: os.truncate(path, 80_000),
    "first half zeroed": lambda path: zero_bytes(path, 0, 80_000),
    "second half zeroed": lambda path: zero_bytes(path, 80_000, 80_000),
}


@pytest.fixture
def path(home):
    home.models.mkdir(parents=True)
    return home.get_model_path("model")


def save_without_checksum(path, arrays):
    save_file(arrays, path, {"version": "1"})


def test_arrays_and_metadata_round_trip(path):
    arrays = {
        "scalar": np.array(True),
        "empty": np.empty((0, 3)),
        "transposed": np.arange(6, dtype=np.float16).reshape(2, 3).T,
        "zeros": np.zeros(50_000),
    }
    save_tensors(path, arrays, classes=["Gehäuse"])
    loaded_arrays, metadata = load_tensors(path)
    np.testing.assert_equal(loaded_arrays, arrays)
    assert metadata == {"classes": ["Gehäuse"]}


@pytest.mark.parametrize("save", [save_tensors, save_without_checksum])
@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_is_detected(path, save, damage):
    save(path, WEIGHTS)
    load_tensors(path)
    DAMAGES[damage](path)
    with pytest.raises(PartsightError, match=r"model\.safetensors is missing or damaged"):
        load_tensors(path)
    assert not verify_tensor_file(path)


def test_changed_metadata_is_detected(path):
    save_tensors(path, WEIGHTS, classes=["nut"])
    path.write_bytes(path.read_bytes().replace(b"nut", b"rod", 1))
    assert not verify_tensor_file(path)


@pytest.mark.parametrize("save", [save_tensors, save_without_checksum])
def test_a_few_changed_bytes_are_detected_after_one_verification(path, save):
    save(path, WEIGHTS)
    content = path.read_bytes()
    assert verify_tensor_file(path)
    assert path.read_bytes() == content
    load_tensors(path)
    zero_bytes(path, 80_000, 4)
    with pytest.raises(PartsightError, match="checksum does not match"):
        load_tensors(path)
