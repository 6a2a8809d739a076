"""A shape signature that is invariant to pose and scale, and candidate pairs for matching."""

import numpy as np
from scipy.spatial import KDTree

from partsight.core.arrays import FloatArray, IntArray
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.moments import compute_moments

# Limits for near-duplicates. With larger ones, the steps of a size series chain into one group.
MAX_NEAR_SIGNATURE_DISTANCE = 0.02  # Chebyshev distance
MAX_LOG_SIZE_RATIO = 0.03

_MAX_TESSELLATION_DISTANCE = 0.08  # the effect on a signature of only twelve facets per circle
_LENGTH_FLOOR = 1e-3  # of the RMS radius; masks the rounding noise in a planar mesh's thickness
_NEIGHBOUR_COUNT = 5
_GRID_CELL_SIZES = (0.03, 0.25)  # as fractions of the search radius


def compute_signature(mesh: TriangleMesh) -> FloatArray:
    """Return (10,) proportions, scaled so that a difference of 0.02 in any is about 2%.

    The first nine are logarithms of lengths relative to the RMS radius, and the last is skewness.
    None needs an alignment, so duplicates match even if their canonical pose is ambiguous.
    """
    moments = compute_moments(mesh)
    variances = np.linalg.eigvalsh(moments[:3, :3, 3, 3])
    rms_radius = np.sqrt(variances.sum())
    fourth_moments = np.linalg.eigvalsh(np.einsum("ijkk->ij", moments[:3, :3, :3, :3]))
    max_radius = np.linalg.norm(mesh.vertices - mesh.centroid, axis=1).max()
    area = mesh.areas.sum()
    half_wall_thickness = abs(mesh.signed_volumes.sum()) / area
    lengths = [
        *np.sqrt(abs(variances)),
        *abs(fourth_moments) ** 0.25,
        max_radius,
        np.sqrt(area),
        half_wall_thickness,
    ]
    skewness = np.linalg.norm(moments[:3, :3, :3, 3]) / rms_radius**3
    return np.append(np.log(np.array(lengths) / rms_radius + _LENGTH_FLOOR), skewness / 2)


def find_candidate_pairs(signatures: FloatArray, sizes: FloatArray) -> IntArray:
    """Return the (n_pairs, 2) row indices of parts that may match, the lower index first.

    `signatures` is (n_parts, 10) and `sizes` is (n_parts,). A pair has nearly equal signatures, or
    a similar size and signatures that differ by no more than tessellation explains. The number of
    pairs is linear in the number of parts.
    """
    shape_features = signatures / MAX_NEAR_SIGNATURE_DISTANCE
    shape_and_size_features = np.column_stack(
        [signatures / _MAX_TESSELLATION_DISTANCE, np.log(sizes) / MAX_LOG_SIZE_RATIO]
    )
    pairs = []
    for features in (shape_features, shape_and_size_features):
        pairs.append(_find_neighbour_pairs(features, np.arange(len(features))))
        # In a large cluster of copies, all nearest neighbours are in that cluster. Repeating the
        # search with one representative per grid cell links adjacent clusters.
        for cell_size in _GRID_CELL_SIZES:
            cells = np.round(features / cell_size)
            _, representative_rows = np.unique(cells, axis=0, return_index=True)
            pairs.append(_find_neighbour_pairs(features, representative_rows))
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)


def _find_neighbour_pairs(features: FloatArray, rows: IntArray) -> IntArray:
    """Return (n_pairs, 2) pairs of `rows` that are nearest neighbours at Chebyshev distance < 1."""
    tree = KDTree(features[rows])
    _, neighbours = tree.query(tree.data, _NEIGHBOUR_COUNT + 1, p=np.inf, distance_upper_bound=1)
    is_in_range = neighbours < len(rows)
    is_other_row = neighbours != np.arange(len(rows))[:, None]
    queries, ranks = np.nonzero(is_in_range & is_other_row)
    return np.stack([rows[queries], rows[neighbours[queries, ranks]]], axis=1)
