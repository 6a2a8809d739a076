"""AlexNet (Krizhevsky, Sutskever and Hinton, 2012), and Ding and Yi's modification of it (2020).

The modification uses 3 x 3 kernels and 2 x 2 pooling, all with stride 1, and sigmoids in the head.
With `published=False`, either variant trains in about a minute on a CPU: it is narrower, batch
normalization and ReLU follow every layer, and all pooling has stride 2.
"""

from typing import NamedTuple

import torch
from torch import nn


class _Architecture(NamedTuple):
    kernel_sizes: tuple[int, ...]
    first_stride: int
    first_padding: int
    pool_size: int
    pool_stride: int
    head_activation: type[nn.Module]
    dropout: float
    channels: tuple[int, ...] = (96, 256, 384, 384, 256)
    hidden_features: int = 4096


_PUBLISHED_ARCHITECTURES = {
    "classic": _Architecture(
        kernel_sizes=(11, 5, 3, 3, 3),
        first_stride=4,
        first_padding=0,
        pool_size=3,
        pool_stride=2,
        head_activation=nn.ReLU,
        dropout=0.5,
    ),
    "modified": _Architecture(
        kernel_sizes=(3, 3, 3, 3, 3),
        first_stride=1,
        first_padding=1,
        pool_size=2,
        pool_stride=1,
        head_activation=nn.Sigmoid,
        dropout=0.0,
    ),
}
# Indices of the convolutions that are followed by max pooling, and by local response normalization.
_POOLED_LAYERS = (0, 1, 4)
_NORMALIZED_LAYERS = (0, 1)


class AlexNet(nn.Module):
    """Maps (N, 3, image_size, image_size) images to (N, class_count) logits.

    `variant` is "classic" or "modified". `channels` overrides the widths of the five convolutions.
    """

    def __init__(
        self,
        variant: str,
        image_size: int,
        class_count: int,
        published: bool,
        channels: tuple[int, ...] | None = None,
    ) -> None:
        super().__init__()
        architecture = _PUBLISHED_ARCHITECTURES[variant]
        if not published:
            architecture = _derive_fast_architecture(architecture)
        if channels:
            architecture = architecture._replace(channels=channels)
        self.features = _build_features(architecture, published)
        # Evaluation mode excludes the dummy image from the batch normalization statistics.
        with torch.no_grad():
            dummy_image = torch.zeros(1, 3, image_size, image_size)
            feature_count = self.features.eval()(dummy_image).numel()
        self.head = _build_head(architecture, feature_count, class_count, published)
        if published:
            self.apply(_initialize_gaussian_weights)
        self.train()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.head(self.features(images).flatten(1))
        return logits


def _derive_fast_architecture(architecture: _Architecture) -> _Architecture:
    return architecture._replace(
        first_padding=max(1, architecture.kernel_sizes[0] // 4),
        pool_stride=2,
        head_activation=nn.ReLU,
        dropout=0.2,
        channels=(24, 64, 96, 96, 64),
        hidden_features=256,
    )


def _build_features(architecture: _Architecture, published: bool) -> nn.Sequential:
    """Return the five convolutions, with their activations, pooling and normalization."""
    layers = nn.Sequential()
    in_channels = 3
    for index, out_channels in enumerate(architecture.channels):
        kernel_size = architecture.kernel_sizes[index]
        stride = architecture.first_stride if index == 0 else 1
        padding = architecture.first_padding if index == 0 else kernel_size // 2
        layers.append(
            nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding, bias=published)
        )
        if published:
            layers.append(nn.ReLU())
        if index in _POOLED_LAYERS:
            layers.append(nn.MaxPool2d(architecture.pool_size, architecture.pool_stride))
        if not published:
            layers.extend([nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True)])
        elif index in _NORMALIZED_LAYERS:
            layers.append(nn.LocalResponseNorm(5, k=2))
        in_channels = out_channels
    return layers


def _build_head(
    architecture: _Architecture, feature_count: int, class_count: int, published: bool
) -> nn.Sequential:
    """Return the two hidden fully connected layers and the output layer."""
    hidden_features = architecture.hidden_features
    layers = nn.Sequential()
    for in_features in (feature_count, hidden_features):
        layers.append(nn.Linear(in_features, hidden_features))
        if not published:
            layers.append(nn.BatchNorm1d(hidden_features))
        layers.append(architecture.head_activation())
        layers.append(nn.Dropout(architecture.dropout))
    return layers.append(nn.Linear(hidden_features, class_count))


def _initialize_gaussian_weights(layer: nn.Module) -> None:
    # The paper gives no standard deviation. Kaiming's prevents vanishing activations over the eight
    # layers.
    if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
        nn.init.kaiming_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
