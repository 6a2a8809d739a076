"""Group pairs of parts into batches, in which a worker prepares each part only once."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

type KeyPair = tuple[str, str]  # the IDs of two parts, as `Matcher` defines them

_MAX_PAIRS_PER_BATCH = 128
# A worker holds all the parts of a batch, at about fifty times their encoded size.
_MAX_BYTES_PER_BATCH = 4_000_000


class EncodedPart(NamedTuple):
    shape_blob: bytes
    exact_blob: bytes  # empty if the part has no exact geometry


class PairBatch(NamedTuple):
    pairs: list[KeyPair]
    parts: dict[str, EncodedPart]  # by key


def generate_batches(
    pairs: Sequence[KeyPair], load_part: Callable[[str], EncodedPart], max_pair_count: int
) -> Iterator[PairBatch]:
    """Yield each pair in one batch, with up to `max_pair_count` pairs that share many parts."""
    batch = PairBatch([], {})
    for pair in _sort_by_shared_parts(pairs):
        batch.pairs.append(pair)
        batch.parts.update((key, load_part(key)) for key in pair if key not in batch.parts)
        byte_count = sum(len(blob) for part in batch.parts.values() for blob in part)
        if len(batch.pairs) == max_pair_count or byte_count > _MAX_BYTES_PER_BATCH:
            yield batch
            batch = PairBatch([], {})
    if batch.pairs:
        yield batch


def select_batch_size(pair_count: int) -> int:
    """Return a `max_pair_count` that leaves as many batches, so that all workers have some."""
    return min(math.isqrt(pair_count), _MAX_PAIRS_PER_BATCH)


def _sort_by_shared_parts(pairs: Sequence[KeyPair]) -> list[KeyPair]:
    """Return `pairs` in breadth-first order of the graph whose edges they are."""
    if not pairs:
        return []
    keys, edges = np.unique(pairs, return_inverse=True)
    graph = csr_array((np.ones(len(edges)), edges.T), shape=(len(keys), len(keys)))
    node_ranks = np.argsort(reverse_cuthill_mckee(graph))
    order = np.argsort(node_ranks[edges].min(axis=1), kind="stable")
    return [pairs[index] for index in order]
