"""Training and inference for networks that classify a part from its point cloud.

A point has 7 features: position (3), normal (3) and roughness (1).
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from partsight.core.arrays import FloatArray, IntArray, Record
from partsight.nn.shuffle_buffer import ShuffleBuffer
from partsight.nn.training import (
    export_weights,
    fork_seeded_rng,
    restore_network,
    select_device,
    train_network,
)
from partsight.nn.training_config import TrainingConfig

_SUBSET_POINT_COUNT = 256  # points per forward pass, except in the published configuration
_ORTHOGONALITY_LOSS_WEIGHT = 0.001
_LOG_SCALE_STD = 0.08  # of the random scaling along each axis
# The identity, and the 180-degree rotations about x, y and z.
_AXIS_SIGNS = torch.tensor([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])


class CloudTrainer:
    """Trains any number of networks on one set of parts.

    Each part's `clouds` array is (n_clouds, n_points, 7): the part's own cloud, followed by
    simulated scans of it. `targets` holds the (n_parts,) class indices.
    """

    def __init__(
        self,
        build_network: Callable[[], nn.Module],
        parts: Sequence[Record],
        targets: IntArray,
        seed: int,
    ) -> None:
        self._build_network = build_network
        self._parts = parts
        self._labels = torch.from_numpy(targets)
        self._seed = seed

    def fit(
        self,
        sample_weights: FloatArray,
        config: TrainingConfig,
        description: str,
        initial_weights: Record | None = None,
    ) -> Record:
        """Train a network, and return its weights together with the per-step `losses`.

        Parts are sampled in proportion to the (n_parts,) `sample_weights`, times the class
        balancing of `config`. With `initial_weights`, the network is fine-tuned from them.
        """
        class_sizes = torch.bincount(self._labels)[self._labels]
        class_weights = class_sizes**config.class_size_exponent
        balanced_weights = torch.from_numpy(sample_weights) * class_weights

        def compute_batch_loss() -> torch.Tensor:
            part_indices, slots = buffer.sample(config.parts_per_batch)
            if config.is_published:
                batch = buffer.items[slots, 0]
            else:
                batch = _augment_clouds(buffer.items[slots])
            logits, orthogonality_loss = network(batch.to(select_device()).float())
            y_true = self._labels[part_indices].to(select_device())
            loss = cross_entropy(logits.float(), y_true, label_smoothing=config.label_smoothing)
            return torch.add(loss, orthogonality_loss, alpha=_ORTHOGONALITY_LOSS_WEIGHT)

        with fork_seeded_rng(self._seed):
            network = self._build_network().to(select_device())
            total_draws = config.steps * config.parts_per_batch
            buffer = ShuffleBuffer(self._load_clouds, balanced_weights, total_draws)
            if initial_weights:
                pretrained_network = restore_network(self._build_network, initial_weights)
                network.load_state_dict(pretrained_network.state_dict())
            losses = train_network(network, compute_batch_loss, config, description)
        return export_weights(network) | {"losses": losses}

    def _load_clouds(self, part_index: int) -> FloatArray:
        return self._parts[part_index]["clouds"]


@torch.no_grad()
def predict_probabilities(
    build_network: Callable[[], nn.Module], weights: Record, clouds: Iterable[FloatArray]
) -> FloatArray:
    """Return the (n_clouds, n_classes) probabilities of (1024, 7) `clouds`.

    Unless the network is the published one, each cloud is split into four subsets of points. Each
    subset gets one row of `_AXIS_SIGNS`, and their log-probabilities are averaged.
    """
    network = restore_network(build_network, weights)
    cloud_scores = []
    for cloud in clouds:
        batch = torch.from_numpy(cloud).float()[None]
        if not network.published:
            batch = batch.reshape(len(_AXIS_SIGNS), _SUBSET_POINT_COUNT, -1)
            batch[..., :3] *= _AXIS_SIGNS[:, None]
        logits, _ = network(batch.to(select_device()))
        cloud_scores.append(logits.log_softmax(1).mean(0))
    return np.asarray(torch.stack(cloud_scores).softmax(1).cpu().numpy())


def _augment_clouds(clouds: torch.Tensor) -> torch.Tensor:
    """Return a (n_parts, 256, 7) batch from (n_parts, n_clouds, n_points, 7) `clouds`.

    For each part, one random cloud is subsampled, then mirrored and scaled along each axis.
    """
    part_count, cloud_count, point_count, _ = clouds.shape
    # Clamping -1 to 0 makes the part's own cloud twice as likely as each simulated scan.
    cloud_indices = torch.randint(-1, cloud_count, (part_count, 1)).clamp(min=0)
    point_indices = torch.randperm(point_count)[:_SUBSET_POINT_COUNT]
    batch = clouds[torch.arange(part_count)[:, None], cloud_indices, point_indices].float()
    signs = torch.randint(2, (part_count, 1, 3)) * 2 - 1
    scales = torch.exp(_LOG_SCALE_STD * torch.randn(part_count, 1, 3))
    batch[..., :3] *= signs * scales
    return batch
