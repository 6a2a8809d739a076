"""The paper profile builds the published architectures."""

import torch
from torch import nn

from partsight.classifiers.registry import CLASSIFIERS
from partsight.config.settings import Settings


def build_paper_network(method):
    """Return (classifier, network, shape of the last feature map), without allocating weights."""
    classifier = CLASSIFIERS[method](Settings(profile="paper"))
    classifier.classes_ = list("abcdefg")
    with torch.device("meta"):
        network = classifier.build_network()
        images = torch.empty(1, 3, classifier.image_size, classifier.image_size)
        feature_map = network.features(images)
    return classifier, network, tuple(feature_map.shape[1:])


def find_layers(network, layer_type):
    return [layer for layer in network.modules() if isinstance(layer, layer_type)]


def test_paper_profile_builds_published_modified_alexnet():
    classifier, network, feature_map_shape = build_paper_network("alexnet-modified")
    assert feature_map_shape == (256, 29, 29)

    convolutions = find_layers(network, nn.Conv2d)
    assert [layer.out_channels for layer in convolutions] == [96, 256, 384, 384, 256]
    for layer in convolutions:
        assert (layer.kernel_size, layer.stride, layer.padding) == ((3, 3), (1, 1), (1, 1))
    pooling_layers = find_layers(network, nn.MaxPool2d)
    assert [(layer.kernel_size, layer.stride) for layer in pooling_layers] == [(2, 1)] * 3
    assert len(find_layers(network, nn.LocalResponseNorm)) == 2
    assert len(find_layers(network, nn.Sigmoid)) == 2
    assert [layer.out_features for layer in find_layers(network, nn.Linear)] == [4096, 4096, 7]
    parameter_count = sum(parameter.numel() for parameter in network.parameters())
    assert round(parameter_count / 1e6) == 902

    config = classifier.build_training_config(part_count=2800)
    assert (config.steps, config.learning_rate, config.is_published) == (1400, 0.001, True)


def test_paper_profile_builds_classic_alexnet():
    classifier, network, feature_map_shape = build_paper_network("alexnet-classic")
    first_convolution = find_layers(network, nn.Conv2d)[0]
    assert classifier.image_size == 227
    assert (first_convolution.kernel_size, first_convolution.stride) == ((11, 11), (4, 4))
    assert feature_map_shape == (256, 6, 6)
