import pytest
import torch

from partsight.nn.muon import Muon, orthogonalize


@pytest.mark.parametrize("shape", [(3, 8), (8, 3)])
def test_orthogonalize_equalizes_singular_values_and_keeps_singular_vectors(shape):
    matrix = torch.zeros(shape)
    matrix.diagonal().copy_(torch.tensor([20.0, -5.0, 1.0]))
    result = orthogonalize(matrix)
    assert result.diagonal().tolist() == pytest.approx([1, -1, 1], abs=0.35)
    assert result.count_nonzero() == 3


def test_muon_fits_a_kernel_despite_gradients_of_unequal_scale():
    target = torch.linspace(-1, 1, 72).reshape(4, 2, 3, 3)
    kernel = torch.zeros_like(target).to(memory_format=torch.channels_last).requires_grad_()
    channel_scales = torch.tensor([1, 3, 10, 30]).reshape(4, 1, 1, 1)
    optimizer = Muon([kernel], learning_rate=0.05, weight_decay=0)
    for _ in range(200):
        (channel_scales * (kernel - target) ** 2).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    assert (kernel - target).abs().max() < 0.1
