"""Find the flats on a shaft or in a bore from the rim at which they end.

OpenCASCADE divides each arc of a rim into exactly equal segments, however irregular the triangles
beside it are. A lone segment of another length may therefore be a straight edge of the part.
"""

import numpy as np

from partsight.core.arrays import BoolArray, IntArray
from partsight.geometry.edges import InteriorEdges
from partsight.geometry.mesh import TriangleMesh, compute_bend_angles

# Fractions of the tolerance. The gap between them keeps rounding noise from imitating a chord.
_MAX_EQUAL_LENGTH_DIFFERENCE = 1 / 30
_MIN_CHORD_LENGTH_DIFFERENCE = 1 / 3
CURVATURE_TOLERANCE = 0.05  # relative


def find_rim_chords(mesh: TriangleMesh, sharp_edges: InteriorEdges, tolerance: float) -> BoolArray:
    """Return an (E,) mask of the edges that lie between two evenly divided arcs of one circle.

    `tolerance` is the accuracy of the vertices. A chord's sagitta must exceed it.
    """
    starts, ends = mesh.vertices[sharp_edges.vertices.T]
    lengths = np.maximum(np.linalg.norm(ends - starts, axis=1), 1e-12)
    directions = (ends - starts) / lengths[:, None]
    neighbours = _find_adjacent_edges(sharp_edges.vertices)

    # These have a column for either end of each edge.
    angles = compute_bend_angles(directions[:, None], directions[neighbours])
    curvatures = 2 * np.minimum(angles, np.pi - angles) / (lengths[:, None] + lengths[neighbours])
    length_differences = abs(lengths[:, None] - lengths[neighbours])
    is_chain_end = neighbours == np.arange(len(neighbours))[:, None]

    is_on_circle = np.ptp(curvatures, axis=1) < CURVATURE_TOLERANCE * curvatures.max(axis=1)
    is_equal = (length_differences < _MAX_EQUAL_LENGTH_DIFFERENCE * tolerance) & ~is_chain_end
    is_arc_segment = is_on_circle & is_equal.any(axis=1)
    is_off_step = (length_differences > _MIN_CHORD_LENGTH_DIFFERENCE * tolerance).all(axis=1)
    sagittas = curvatures.max(axis=1) * lengths**2 / 8
    is_between_arcs = is_arc_segment[neighbours].all(axis=1)
    return np.asarray(is_on_circle & is_off_step & is_between_arcs & (sagittas > tolerance))


def _find_adjacent_edges(edge_vertices: IntArray) -> IntArray:
    """Return the (E, 2) other edge at each of `edge_vertices`; itself unless there is just one."""
    edge_indices = np.arange(len(edge_vertices))[:, None]
    degrees = np.bincount(edge_vertices.ravel())
    index_sums = np.bincount(edge_vertices.ravel(), edge_indices.repeat(2)).astype(int)
    other_edges = index_sums[edge_vertices] - edge_indices
    return np.where(degrees[edge_vertices] == 2, other_edges, edge_indices)
