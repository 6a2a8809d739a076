import numpy as np

from partsight.geometry.graphs import label_connected_components
from partsight.geometry.signatures import find_candidate_pairs


def test_adjacent_clusters_of_copies_are_connected_by_a_linear_number_of_pairs():
    part_count = 3000
    cluster_centres = np.repeat([0, 0.01, 0.5], 1000)[:, None]
    noise = np.random.default_rng(0).normal(0, 1e-6, (part_count, 10))

    pairs = find_candidate_pairs(cluster_centres + noise, sizes=np.ones(part_count))

    assert len(pairs) < 10 * part_count
    assert np.bincount(label_connected_components(pairs, part_count)).tolist() == [2000, 1000]
