"""Batches hold every pair once, and a failed batch loses only the pair that caused it."""

from itertools import combinations

import numpy as np
from trimesh.creation import box

from partsight.execution.pools import Pool, TaskError
from partsight.features.records import build_shape_record
from partsight.features.stages import build_shape_stage
from partsight.search.duplicates import Matcher
from partsight.search.pair_batches import EncodedPart, generate_batches
from partsight.storage.records import encode_record
from partsight.storage.results import IN_MEMORY, ResultStore
from tests.shapes import build_part


class InlinePool(Pool):
    def run(self, tasks, open_postprocessor=None, min_timeout_seconds=0):
        for name, function in tasks:
            try:
                yield name, function()
            except KeyError as error:
                yield name, TaskError(str(error), is_permanent=False)

    def stop(self):
        pass


def test_pairs_that_share_parts_are_batched_together():
    pairs = [pair for keys in ("adg", "beh", "cfi") for pair in combinations(keys, 2)]
    np.random.default_rng(0).shuffle(pairs)
    batches = list(generate_batches(pairs, lambda _: EncodedPart(b"", b""), max_pair_count=3))
    assert sorted(pair for batch in batches for pair in batch.pairs) == sorted(pairs)
    assert sorted("".join(sorted(batch.parts)) for batch in batches) == ["adg", "beh", "cfi"]


def test_large_parts_are_not_batched():
    large_part = EncodedPart(bytes(3_000_000), b"")
    batches = generate_batches([("a", "b"), ("a", "c")], lambda _: large_part, max_pair_count=9)
    assert [len(batch.pairs) for batch in batches] == [1, 1]


def test_only_the_failing_pair_of_a_batch_is_undecided_and_not_stored():
    store = ResultStore(IN_MEMORY)
    shape = build_shape_record(build_part(box([1, 2, 3])))
    for key in "abcd":
        store.put(build_shape_stage().key, key, encode_record(shape))
    store.put(build_shape_stage().key, "e", encode_record({"faces": shape["faces"]}))
    matcher = Matcher(store, InlinePool(), "mm")

    matches = matcher.compare_pairs([("a", key) for key in "bcde"])

    assert matches["kind"].tolist() == ["identical", "identical", "identical", "undecided"]
    assert store.list_subjects(matcher.key) == {"a b", "a c", "a d"}
    store.close()
