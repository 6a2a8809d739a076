"""PointNet (Qi, Su, Mo and Guibas, 2017), with both of its T-Nets.

With `published=False` it trains in minutes on a CPU: it is narrower, the cloud is normalized along
each axis, and each point also has its normal, its roughness, its position before normalization and
the cloud's scales as input features.

The attribute names of submodules are `state_dict` keys, so they are part of the model file format.
"""

from itertools import pairwise

import torch
from torch import nn

# Normalized position (3), normal and roughness (4), original position (3), log axis scales (3).
_FAST_INPUT_FEATURES = 13
_SCALE_EPSILON = 0.01  # keeps the scale of a planar cloud positive


class PointNet(nn.Module):
    """Classifies (N, n_points, 7) clouds, whose columns are position, normal and roughness."""

    def __init__(self, class_count: int, published: bool) -> None:
        super().__init__()
        self.published = published
        if published:
            tnet_widths = [64, 128, 1024, 512, 256]
            local_widths = [3, 64, 64]
            global_widths = [64, 64, 128, 1024]
            head_widths = [1024, 512, 256]
            dropout = 0.5
        else:
            tnet_widths = [16, 16, 32, 32, 32]
            local_widths = [_FAST_INPUT_FEATURES, 32, 32]
            global_widths = [32, 64, 192]
            head_widths = [192, 128, 64]
            dropout = 0.2

        self.turn_points = _TNet(3, tnet_widths)  # the paper's input transform
        self.turn_features = _TNet(local_widths[-1], tnet_widths)  # its feature transform
        self.first = _SharedMLP(local_widths)  # per-point features
        self.second = _PooledMLP(global_widths)  # the global feature
        self.head = nn.Sequential(
            _build_mlp(head_widths), nn.Dropout(dropout), nn.Linear(head_widths[-1], class_count)
        )

    def forward(self, clouds: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the (N, class_count) logits, and the feature transform's orthogonality loss."""
        points = clouds[..., :3]
        extra_features = []
        if not self.published:
            axis_scales = points.square().mean(1, keepdim=True).sqrt() + _SCALE_EPSILON
            extra_features = [
                clouds[..., 3:].abs(),
                2 * points.abs(),
                axis_scales.log().expand_as(points),
            ]
            points = points / axis_scales

        aligned_points = points @ self.turn_points(points)
        point_features = self.first(torch.cat([aligned_points, *extra_features], 2))
        transform = self.turn_features(point_features)
        identity = torch.eye(transform.shape[1], device=transform.device)
        orthogonality_error = transform @ transform.mT - identity
        logits = self.head(self.second(point_features @ transform))
        return logits, orthogonality_error.square().sum((1, 2)).mean()


class _SharedMLP(nn.Module):
    """Applies one MLP to every point: (N, n_points, widths[0]) to (N, n_points, widths[-1])."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.layers = _build_mlp(widths)

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        features: torch.Tensor = self.layers(points.flatten(0, 1)).unflatten(0, points.shape[:2])
        return features


class _PooledMLP(_SharedMLP):
    """A shared MLP followed by max pooling: (N, n_points, widths[0]) to (N, widths[-1])."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__(widths[:-1])
        self.last = nn.Linear(widths[-2], widths[-1], bias=False)
        self.after = nn.Sequential(nn.BatchNorm1d(widths[-1]), nn.ReLU())

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        features = super().forward(points)
        # Only the argmax point of each channel has a gradient, so find it without autograd and
        # recompute the last layer for that point alone. For the same reason, batch normalization
        # comes after the pooling.
        with torch.no_grad():
            argmax_indices = (self.last.weight @ features.mT).max(2).indices
        cloud_indices = torch.arange(len(features), device=features.device)[:, None]
        channel_maxima = (features[cloud_indices, argmax_indices] * self.last.weight).sum(2)
        pooled_features: torch.Tensor = self.after(channel_maxima)
        return pooled_features


class _TNet(nn.Module):
    """Predicts (N, dimension, dimension) transforms from (N, n_points, dimension) inputs.

    The first three `widths` come before max pooling. The transform is initialized to the identity.
    """

    def __init__(self, dimension: int, widths: list[int]) -> None:
        super().__init__()
        self.dimension = dimension
        output_layer = nn.Linear(widths[-1], dimension * dimension)
        nn.init.zeros_(output_layer.weight)
        nn.init.zeros_(output_layer.bias)
        self.layers = nn.Sequential(
            _PooledMLP([dimension, *widths[:3]]), _build_mlp(widths[2:]), output_layer
        )

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        residual: torch.Tensor = self.layers(points).unflatten(1, (self.dimension, self.dimension))
        return residual + torch.eye(self.dimension, device=points.device)


def _build_mlp(widths: list[int]) -> nn.Sequential:
    """Return a linear layer, batch normalization and ReLU for each consecutive pair of `widths`."""
    layers = nn.Sequential()
    for in_features, out_features in pairwise(widths):
        layers.append(nn.Linear(in_features, out_features, bias=False))
        layers.append(nn.BatchNorm1d(out_features))
        layers.append(nn.ReLU(inplace=True))
    return layers
