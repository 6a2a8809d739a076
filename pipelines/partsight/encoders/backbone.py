"""Load frozen pretrained encoders, and compute a part's embedding from its renders.

The encoders are DINOv2-small (Oquab et al., 2023), Inception-v3 (Szegedy et al., 2016) and VGG16
(Simonyan and Zisserman, 2015).
"""

import threading
from functools import lru_cache

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from partsight.core.arrays import Record
from partsight.core.errors import PartsightError
from partsight.encoders.dino import Dino, resample_position_embeddings
from partsight.encoders.weights import DINO, PretrainedModel
from partsight.nn.training import select_device, select_fastest_dtype
from partsight.rendering.technical_views import TECHNICAL_VIEW_SIZE

# The mean and standard deviation that normalize pixel values in [0, 1].
_IMAGENET_NORMALIZATION = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_INCEPTION_NORMALIZATION = (0.5, 0.5)

_LOAD_LOCK = threading.Lock()  # lru_cache alone lets concurrent threads each load a copy


@torch.inference_mode()
def compute_embedding(
    renders: Record, weights_directory: str | None, model: PretrainedModel = DINO
) -> Record:
    """Return a (2 * n_features,) float16 embedding for each entry of `renders`, under its name.

    An entry holds (n_views, height, width, 3) uint8 images. Its embedding concatenates the mean and
    the maximum of the encoder's features over those views.
    """
    encoder = load_encoder(weights_directory, model)
    device = select_device()
    dtype = select_fastest_dtype()

    images = torch.from_numpy(np.concatenate(list(renders.values()))).to(device) / 255
    normalization = _IMAGENET_NORMALIZATION if model == DINO else _INCEPTION_NORMALIZATION
    mean, std = images.new_tensor(normalization)
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        features = encoder(((images - mean) / std).permute(0, 3, 1, 2))

    view_counts = [len(views) for views in renders.values()]
    embeddings = {}
    for name, view_features in zip(renders, features.split(view_counts), strict=True):
        pooled_features = torch.cat([view_features.mean(0), view_features.amax(0)])
        embeddings[name] = pooled_features.half().cpu().numpy()
    return embeddings


def load_encoder(weights_directory: str | None, model: PretrainedModel = DINO) -> nn.Module:
    """Return `model` without its classification head, on the device and in evaluation mode.

    The instance is cached, and shared between callers.
    """
    with _LOAD_LOCK:
        content_key = model.get_content_key(weights_directory)
        return _load_cached_encoder(weights_directory, model, content_key)


@lru_cache(maxsize=2)
def _load_cached_encoder(
    weights_directory: str | None, model: PretrainedModel, _content_key: str | None
) -> nn.Module:
    """Return the encoder. `_content_key` only invalidates the cache when the file changes."""
    weights_path = model.find_weights(weights_directory)
    encoder = _build_meta_encoder(model)
    try:
        tensors = load_file(weights_path)
        if model == DINO:
            tensors["pos_embed"] = resample_position_embeddings(
                tensors["pos_embed"], TECHNICAL_VIEW_SIZE
            )
        encoder.load_state_dict({name: tensors[name] for name in encoder.state_dict()}, assign=True)
    except SafetensorError, RuntimeError, ValueError, KeyError:
        raise PartsightError(
            f"{weights_path} does not contain the weights of {model.repository}. "
            f"{model.download_instructions}"
        ) from None
    # Convert the linear layers once. Autocast would convert them again for every part.
    for layer in encoder.float().modules():
        if isinstance(layer, nn.Linear):
            layer.to(select_fastest_dtype())
    return encoder.to(select_device()).eval()


def _build_meta_encoder(model: PretrainedModel) -> nn.Module:
    """Return the architecture of `model` on the meta device, with no weights allocated."""
    if model == DINO:
        with torch.device("meta"):
            return Dino(TECHNICAL_VIEW_SIZE)
    import timm

    with torch.device("meta"):
        return timm.create_model(model.architecture, num_classes=0)
