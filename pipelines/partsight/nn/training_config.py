"""Training hyperparameters. This module does not import torch."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class TrainingConfig:
    """Hyperparameters of one training run.

    Setting `optimizer` reproduces a paper: that optimizer, in float32, with the learning rate
    multiplied by `learning_rate_decay` after each tenth of the steps. Leaving it None selects the
    fast default: AdamW on a one-cycle schedule, with data augmentation, label smoothing and
    oversampling of rare classes. With `uses_muon`, the convolutions are trained by Muon instead,
    and the learning rate rises and falls linearly.
    """

    steps: int
    learning_rate: float
    parts_per_batch: int
    views_per_part: int = 1
    optimizer: Literal["SGD", "Adam", "Adamax"] | None = None
    learning_rate_decay: float = 1
    uses_muon: bool = False

    @property
    def is_published(self) -> bool:
        """Whether training follows a paper rather than the fast default."""
        return self.optimizer is not None

    @property
    def label_smoothing(self) -> float:
        return 0.0 if self.is_published else 0.1

    @property
    def class_size_exponent(self) -> float:
        """A part's sampling weight is multiplied by the size of its class raised to this power."""
        return 0.0 if self.is_published else -0.5


def build_scan_paper_config(sample_count: int, steps: int | None) -> TrainingConfig:
    """Return the scan paper's config: 100 epochs in batches of 16, unless `steps` is given."""
    epoch_count = 100
    batch_size = 16
    return TrainingConfig(
        steps=steps or epoch_count * math.ceil(sample_count / batch_size),
        learning_rate=0.001,
        parts_per_batch=batch_size,
        optimizer="Adam",
        learning_rate_decay=0.8,
    )
