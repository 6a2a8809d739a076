"""K-means clusters of the search vectors: an overview of a library that needs no labels."""

import numpy as np
import pandas as pd

from partsight.search.index import SearchIndex

_MAX_CLUSTERS = 200


def cluster_parts(index: SearchIndex) -> pd.DataFrame:
    """Return each part's `key`, its `cluster` and its `distance` from that cluster's centre.

    There are about sqrt(n_parts) clusters, numbered from 1 in order of decreasing size.
    """
    from sklearn.cluster import MiniBatchKMeans

    vectors = index.vectors
    cluster_count = min(round(len(vectors) ** 0.5), _MAX_CLUSTERS)
    kmeans = MiniBatchKMeans(cluster_count, n_init=3, random_state=0).fit(vectors)
    assignments = pd.Series(kmeans.labels_)
    size_ranks = assignments.value_counts().rank(method="first", ascending=False)
    distances = np.linalg.norm(vectors - kmeans.cluster_centers_[assignments], axis=1)
    return pd.DataFrame(
        {"key": index.keys, "cluster": assignments.map(size_ranks), "distance": distances}
    )
