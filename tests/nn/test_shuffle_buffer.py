import numpy as np
import pytest
import torch

from partsight.nn import shuffle_buffer
from partsight.nn.training import fork_seeded_rng


def test_buffer_is_bounded_and_samples_all_parts_by_weight(monkeypatch):
    monkeypatch.setattr(shuffle_buffer, "CAPACITY", 50)
    sample_weights = torch.tensor([1.0] * 300 + [10.0] * 10)
    sampled_indices = []
    with fork_seeded_rng(0):
        buffer = shuffle_buffer.ShuffleBuffer(
            lambda part_index: np.full(3, part_index), sample_weights, total_draws=16_000
        )
        for _ in range(1000):
            part_indices, slots = buffer.sample(16)
            assert buffer.items[slots, 0].tolist() == part_indices.tolist()
            sampled_indices += part_indices.tolist()
    assert buffer.items.shape == (50, 3)
    assert set(sampled_indices) == set(range(310))
    assert np.mean(np.array(sampled_indices) >= 300) == pytest.approx(0.25, abs=0.02)
