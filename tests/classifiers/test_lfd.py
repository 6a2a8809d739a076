import numpy as np

from partsight.classifiers.lfd import LightFieldNeighbour
from partsight.classifiers.light_field_distance import DistanceCache, compute_light_field_distances
from partsight.config.settings import Settings
from partsight.rendering.light_fields import VIEW_PERMUTATIONS


def test_candidates_include_the_nearest_part():
    rng = np.random.default_rng(0)
    part_offsets = rng.integers(200, size=(600, 1, 45))
    view_offsets = rng.integers(50, size=(600, 100, 45))
    library = (part_offsets + view_offsets).astype(np.uint8)
    classifier = LightFieldNeighbour(Settings())
    classifier.candidate_count = 8
    classifier.fit([{"light_fields": descriptor} for descriptor in library], list("ab") * 300)

    expected_indices = [5, 333, 598]
    noise = rng.integers(5, size=(3, 100, 45), dtype=np.uint8)
    queries = library[expected_indices, ::-1] + noise  # the same parts, with the views reversed
    predictions = classifier.predict([{"light_fields": query} for query in queries])
    assert [prediction.nearest_indices[0] for prediction in predictions] == expected_indices
    assert compute_light_field_distances(queries[0], library).argmin() == expected_indices[0]


def test_distances_equal_their_definition():
    library = np.random.default_rng(0).integers(256, size=(35, 100, 45), dtype=np.uint8)
    library[1:3] = np.reshape([0, 255], (2, 1, 1))
    library[0] = 255  # the largest sums, which must not overflow
    fields = library.reshape(-1, 10, 10, 45).astype(int)
    for query_index in (0, 3):
        rotated_fields = fields[query_index][:, VIEW_PERMUTATIONS].reshape(-1, 1, 10, 45)
        expected = [abs(rotated_fields - part).sum(axis=(2, 3)).min() for part in fields]
        assert compute_light_field_distances(library[query_index], library).tolist() == expected


def test_cached_distances_equal_computed_ones():
    library = np.random.default_rng(0).integers(256, size=(6, 100, 45), dtype=np.uint8)
    cache = DistanceCache(library, np.array([4, 1, 2]))
    for query_index in (1, 4, 2):
        expected = compute_light_field_distances(library[query_index], library)
        assert cache.compute_distances(query_index, np.arange(6)).tolist() == expected.tolist()
