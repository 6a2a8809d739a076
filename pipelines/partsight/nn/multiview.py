"""Training and inference for image networks that classify a part from several views."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from partsight.core.arrays import FloatArray, IntArray, Record, UInt8Array
from partsight.nn.shuffle_buffer import ShuffleBuffer
from partsight.nn.training import (
    export_weights,
    fork_seeded_rng,
    move_to_device,
    restore_network,
    select_device,
    train_network,
)
from partsight.nn.training_config import TrainingConfig

# Weight of the loss on a part's view-averaged logits. The per-view loss has the remainder.
_PART_LOSS_WEIGHT = 0.7
_SQUARE_SYMMETRY_COUNT = 8


def fit_network(
    build_network: Callable[[], nn.Module],
    load_views: Callable[[int], UInt8Array],
    targets: IntArray,
    groups: IntArray,
    config: TrainingConfig,
    seed: int,
    description: str,
) -> Record:
    """Train a new network, and return its weights together with the per-step `losses`.

    `load_views` maps a part index to its (n_views, channels, height, width) images, with 1 or 3
    channels. `targets` and `groups` hold the (n_parts,) class indices and near-duplicate groups.
    """
    labels = torch.from_numpy(targets)
    # Near duplicates teach little more than one of them, so large groups are sampled less, as
    # large classes are.
    part_weights = np.bincount(groups)[groups] ** config.class_size_exponent
    class_weights = np.bincount(targets, part_weights) ** config.class_size_exponent
    sample_weights = torch.from_numpy(part_weights * class_weights[targets])

    def compute_batch_loss() -> torch.Tensor:
        part_indices, slots = buffer.sample(config.parts_per_batch)
        view_count = buffer.items.shape[1]
        view_permutations = torch.rand(view_count, len(part_indices)).argsort(dim=0)
        view_indices = view_permutations[: config.views_per_part]
        batch = buffer.items[slots, view_indices]  # (views_per_part, parts_per_batch, C, H, W)
        if not config.is_published:
            batch = torch.stack([_apply_random_symmetry(images) for images in batch])

        view_logits = network(_preprocess_images(batch.flatten(0, 1))).float()
        y_true = labels[part_indices].to(select_device())
        view_loss = cross_entropy(
            view_logits, y_true.repeat(len(view_indices)), label_smoothing=config.label_smoothing
        )
        part_logits = view_logits.unflatten(0, view_indices.shape).mean(0)
        part_loss = cross_entropy(part_logits, y_true, label_smoothing=config.label_smoothing)
        return torch.lerp(view_loss, part_loss, _PART_LOSS_WEIGHT)

    with fork_seeded_rng(seed):
        network = move_to_device(build_network())
        buffer = ShuffleBuffer(load_views, sample_weights, config.steps * config.parts_per_batch)
        losses = train_network(network, compute_batch_loss, config, description)
    return export_weights(network) | {"losses": losses}


@torch.no_grad()
def predict_probabilities(
    build_network: Callable[[], nn.Module], weights: Record, part_views: Iterable[UInt8Array]
) -> FloatArray:
    """Return (n_parts, n_classes) probabilities: the softmax of the views' mean log-probabilities.

    `part_views` yields the (n_views, channels, height, width) images of each part.
    """
    network = restore_network(build_network, weights)
    part_scores = []
    # One forward pass per part, so that its prediction never depends on the other parts.
    for views in part_views:
        view_logits = network(_preprocess_images(torch.from_numpy(views)))
        part_scores.append(view_logits.log_softmax(1).mean(0))
    return np.asarray(torch.stack(part_scores).softmax(1).cpu().numpy())


def _apply_random_symmetry(images: torch.Tensor) -> torch.Tensor:
    """Return (..., H, W) `images` under one random flip and 90-degree rotation.

    The light is at the camera, so the shading of every result is still that of a valid view.
    """
    symmetry_index = int(torch.randint(_SQUARE_SYMMETRY_COUNT, ()))
    if symmetry_index >= _SQUARE_SYMMETRY_COUNT // 2:
        images = images.flip(-1)
    return images.rot90(symmetry_index, (-2, -1))


def _preprocess_images(images: torch.Tensor) -> torch.Tensor:
    """Convert (N, 1 or 3, H, W) uint8 images to (N, 3, H, W) floats in [0, 1] on the device."""
    rgb_images = images.to(select_device()).expand(-1, 3, -1, -1)
    return rgb_images.contiguous(memory_format=torch.channels_last) / 255
