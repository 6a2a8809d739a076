from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import save_file
from timm.models.vision_transformer import checkpoint_filter_fn

from partsight import PartsightError
from partsight.encoders import backbone
from partsight.encoders.weights import DINO


@pytest.mark.parametrize(
    "write_invalid_file",
    [
        pytest.param(lambda path: save_file({}, path), id="no tensors"),
        pytest.param(Path.touch, id="empty file"),
    ],
)
def test_invalid_weights_file_is_rejected(tmp_path, write_invalid_file):
    write_invalid_file(tmp_path / "model.safetensors")
    with pytest.raises(PartsightError, match="does not contain the weights"):
        backbone.load_encoder(str(tmp_path))


def test_dino_features_match_timm(tmp_path, monkeypatch):
    monkeypatch.setattr(backbone, "select_fastest_dtype", lambda: torch.float32)
    torch.manual_seed(0)
    # A checkpoint for a larger image size also tests the resampling of position embeddings.
    checkpoint = timm.create_model(DINO.architecture, img_size=168, init_values=0.7).state_dict()
    save_file(checkpoint, tmp_path / DINO.file_name)
    reference_encoder = timm.create_model(DINO.architecture, img_size=112).eval()
    reference_encoder.load_state_dict(checkpoint_filter_fn(checkpoint, reference_encoder))

    images = torch.randn(2, 3, 112, 112)
    with torch.no_grad():
        actual = backbone.load_encoder(str(tmp_path)).cpu()(images)
        expected = reference_encoder(images)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)
