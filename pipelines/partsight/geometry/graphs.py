"""Connected components of an undirected graph."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from partsight.core.arrays import IntArray


def label_connected_components(edges: IntArray, node_count: int) -> IntArray:
    """Return the (node_count,) component label of each node, given (E, 2) node index pairs."""
    graph = coo_array((np.ones(len(edges)), edges.T), shape=(node_count, node_count))
    _, labels = connected_components(graph, directed=False)
    return np.asarray(labels)
