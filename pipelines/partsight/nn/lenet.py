"""LeNet-5 (LeCun, Bottou, Bengio and Haffner, 1998), with ReLU and max pooling."""

from torch import nn


def build_lenet5(class_count: int) -> nn.Module:
    """Return a network that maps (N, 3, 32, 32) images to (N, class_count) logits."""
    return nn.Sequential(
        nn.Conv2d(3, 6, kernel_size=5),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(6, 16, kernel_size=5),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(16 * 5 * 5, 120),
        nn.ReLU(),
        nn.Linear(120, 84),
        nn.ReLU(),
        nn.Linear(84, class_count),
    )
