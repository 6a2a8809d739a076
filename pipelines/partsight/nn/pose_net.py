"""The small CNN of Yu, Zhou, Yang and Li that classifies the pose of a bearing cap.

With `published=False` it learns invariance to in-plane rotation in minutes on a CPU: its inputs are
edge strength and intensity at half resolution, each filter is applied in all four 90-degree
rotations, and it has three pooling layers instead of five.
"""

from typing import cast

import torch
from torch import nn
from torch.nn.functional import avg_pool2d, conv2d, pad

_CHANNELS = (32, 32, 64, 128, 128)
_FAST_POOLED_LAYERS = (0, 1, 3)  # indices of the convolutions that are followed by max pooling
_FAST_FINAL_MAP_SIZE = 2  # pixels per side after the last convolution
_ROTATION_COUNT = 4

_MASK_RADIUS = 1.03  # relative to half the image size
# These bound the gain of contrast normalization in uniform images.
_EDGE_EPSILON = 0.004
_INTENSITY_EPSILON = 0.02


def build_pose_net(class_count: int, image_size: int, published: bool) -> nn.Module:
    """Return a network that maps (N, 1, 108, 108) images to (N, class_count) logits."""
    if published:
        return _build_published_network(class_count)
    return _build_fast_network(class_count, image_size)


def _build_published_network(class_count: int) -> nn.Module:
    layers = nn.Sequential()
    in_channels = 1
    for out_channels in _CHANNELS:
        layers.append(nn.Conv2d(in_channels, out_channels, kernel_size=3))
        layers.extend([nn.ELU(), nn.BatchNorm2d(out_channels), nn.MaxPool2d(2)])
        in_channels = out_channels
    layers.append(nn.Flatten())
    layers.extend([nn.Linear(in_channels, 256), nn.ELU(), nn.Dropout(0.6)])
    layers.extend([nn.Linear(256, 30), nn.ELU(), nn.Dropout(0.4)])
    layers.append(nn.Linear(30, class_count))
    return layers.apply(_initialize_truncated_normal)


def _build_fast_network(class_count: int, image_size: int) -> nn.Module:
    layers = nn.Sequential(_EdgeIntensityTransform(image_size))
    in_channels = 2
    for index, out_channels in enumerate(_CHANNELS):
        layers.append(_EquivariantConv2d(in_channels, out_channels, is_first_layer=index == 0))
        if index in _FAST_POOLED_LAYERS:
            layers.append(nn.MaxPool2d(2))
        layers.extend([nn.BatchNorm2d(out_channels), nn.ELU()])
        in_channels = out_channels
    feature_count = in_channels * _FAST_FINAL_MAP_SIZE**2
    layers.extend([_RotationPooledLinear(feature_count, 256), nn.BatchNorm1d(256), nn.ELU()])
    layers.extend([nn.Linear(256, 30), nn.BatchNorm1d(30), nn.ELU()])
    return layers.append(nn.Linear(30, class_count))


class _EdgeIntensityTransform(nn.Module):
    """Maps (N, 1, H, W) images to (N, 2, H/2, W/2): edge strength, and intensity.

    Both channels are contrast-normalized, for invariance to lighting, and masked to the inscribed
    circle.
    """

    def __init__(self, image_size: int) -> None:
        super().__init__()
        coordinates = torch.linspace(-1, 1, image_size // 2)
        radii = torch.hypot(coordinates, coordinates[:, None])
        self.register_buffer("circle", (radii < _MASK_RADIUS).float())

    @torch.no_grad()
    def forward(self, images: torch.Tensor) -> torch.Tensor:
        mask = cast(torch.Tensor, self.circle)
        edges = _compute_normalized_edges(images, mask)
        intensities = _compute_normalized_intensities(images, mask)
        channels = torch.cat([edges, 0.5 * intensities], 1)
        return channels.contiguous(memory_format=torch.channels_last)


def _compute_normalized_edges(images: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """Return the half-resolution gradient magnitude, relative to its local and global means."""
    padded = pad(images, (1, 1, 1, 1), "replicate")
    gradient_x = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]
    gradient_y = padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    magnitudes = (gradient_x * gradient_x + gradient_y * gradient_y).sqrt()
    edges = avg_pool2d(magnitudes, 2) * mask
    # A separable 7 x 7 box filter.
    local_mean = avg_pool2d(edges, (7, 1), stride=1, padding=(3, 0))
    local_mean = avg_pool2d(local_mean, (1, 7), stride=1, padding=(0, 3))
    global_mean = edges.mean((2, 3), keepdim=True)
    return edges / (0.5 * local_mean + global_mean + _EDGE_EPSILON)


def _compute_normalized_intensities(images: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """Return the half-resolution images, with zero mean inside `mask` and about unit RMS."""
    intensities = avg_pool2d(images, 2)
    masked_mean = (intensities * mask).sum((2, 3), keepdim=True) / mask.sum()
    centered = (intensities - masked_mean) * mask
    rms = centered.square().mean((2, 3), keepdim=True).sqrt()
    return centered / (rms + _INTENSITY_EPSILON)


class _EquivariantConv2d(nn.Module):
    """A 3 x 3 convolution that is equivariant to 90-degree rotations (Cohen and Welling, 2016).

    The output has one group of channels per rotation. So does the input, except in the first layer.
    """

    def __init__(self, in_channels: int, out_channels: int, is_first_layer: bool) -> None:
        super().__init__()
        fan_in = 3 * 3 * in_channels
        filters = torch.randn(out_channels // _ROTATION_COUNT, in_channels, 3, 3)
        self.weight = nn.Parameter(filters / fan_in**0.5)
        self._group_size = 0 if is_first_layer else in_channels // _ROTATION_COUNT

    def forward(self, feature_maps: torch.Tensor) -> torch.Tensor:
        filters = torch.cat(_generate_rotations(self.weight, self._group_size))
        return conv2d(feature_maps, filters.contiguous(memory_format=torch.channels_last))


class _RotationPooledLinear(nn.Linear):
    """A linear layer on feature maps that returns each unit's maximum over the four rotations."""

    def forward(self, feature_maps: torch.Tensor) -> torch.Tensor:
        group_size = feature_maps.shape[1] // _ROTATION_COUNT
        rotated_maps = torch.stack(_generate_rotations(feature_maps, group_size))
        return super().forward(rotated_maps.flatten(2)).amax(0)


def _generate_rotations(tensor: torch.Tensor, group_size: int) -> list[torch.Tensor]:
    """Return the four 90-degree rotations of a (N, C, H, W) `tensor`.

    Each rotation also shifts the channels cyclically by `group_size`.
    """
    return [
        tensor.roll(rotation * group_size, 1).rot90(rotation, (2, 3))
        for rotation in range(_ROTATION_COUNT)
    ]


def _initialize_truncated_normal(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.Linear):
        nn.init.trunc_normal_(layer.weight, std=0.05, a=-0.1, b=0.1)
