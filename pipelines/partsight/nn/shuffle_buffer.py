"""Weighted sampling of training parts in bounded memory."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray

CAPACITY = 2048  # parts held in memory at a time


class _Chunk(NamedTuple):
    """Parts that are in memory together, and their sampling weights within the chunk."""

    part_indices: torch.Tensor
    sample_weights: torch.Tensor


class ShuffleBuffer:
    """Samples parts with replacement, loading a large library one chunk at a time.

    Over `total_draws` draws, each part is sampled in proportion to its entry in the (n_parts,)
    `sample_weights`. `load_part` maps a part index to an array, of the same shape for all parts.
    `items` holds the arrays of the current chunk.
    """

    def __init__(
        self,
        load_part: Callable[[int], NDArray[Any]],
        sample_weights: torch.Tensor,
        total_draws: int,
    ) -> None:
        self._load_part = load_part
        self._total_draws = total_draws
        self._completed_draws = 0
        self._chunks = _split_into_chunks(sample_weights, total_draws)
        self._loaded_chunk_index: int | None = None
        first_item = torch.from_numpy(load_part(0))
        self.items = first_item.new_empty(min(len(sample_weights), CAPACITY), *first_item.shape)

    def sample(self, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the (count,) indices of random parts, and their (count,) slots in `items`.

        The slots are valid until the next call.
        """
        chunk_index = self._completed_draws * len(self._chunks) // self._total_draws
        chunk = self._chunks[chunk_index]
        if chunk_index != self._loaded_chunk_index:
            for slot, part_index in enumerate(chunk.part_indices.tolist()):
                self.items[slot] = torch.from_numpy(self._load_part(part_index))
            self._loaded_chunk_index = chunk_index
        self._completed_draws += count
        slots = torch.multinomial(chunk.sample_weights, count, replacement=True)
        return chunk.part_indices[slots], slots


def _split_into_chunks(sample_weights: torch.Tensor, total_draws: int) -> list[_Chunk]:
    """Return chunks of at most `CAPACITY` parts, of about equal total weight.

    A part with a large weight can occur in several chunks.
    """
    part_count = len(sample_weights)
    if part_count <= CAPACITY:
        return [_Chunk(torch.arange(part_count), sample_weights)]

    # Systematic resampling: evenly spaced quantiles repeat each part in proportion to its weight.
    cumulative_weights = sample_weights.double().cumsum(0)
    total_weight = cumulative_weights[-1]
    count_to_cover_all_parts = round(float(total_weight / sample_weights.min()))
    sample_count = min(count_to_cover_all_parts, 2 * part_count, total_draws)
    quantiles = (torch.arange(sample_count).double() + 0.5) / sample_count
    resampled_indices = torch.searchsorted(cumulative_weights, quantiles * total_weight)
    shuffled_indices = resampled_indices[torch.randperm(sample_count)]

    chunks = []
    for chunk_indices in shuffled_indices.tensor_split(math.ceil(sample_count / CAPACITY)):
        part_indices, repeat_counts = chunk_indices.unique(return_counts=True)
        chunks.append(_Chunk(part_indices, repeat_counts.float()))
    return chunks
