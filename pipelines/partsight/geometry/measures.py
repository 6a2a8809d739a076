"""Geometric shape descriptors that are invariant to scale and insensitive to tessellation."""

from itertools import product

import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial.transform import Rotation

from partsight.core.arrays import FloatArray, IntArray, Record
from partsight.geometry.alignment import compute_extents, stretch_mesh
from partsight.geometry.mesh import TriangleMesh, compute_bend_angles
from partsight.geometry.sampling import sample_surface
from partsight.geometry.signatures import compute_signature

_SAMPLE_COUNT = 4096
_PAIRS_PER_SAMPLE = 4

# Bin edges avoid the angles that are common in designs, where noise would select the bin.
_BEND_BIN_EDGES = np.radians([34, 75, 103])
_NORMAL_COSINE_THRESHOLDS = [0.05, 0.4, 0.8, 0.995]
_PAIR_DISTANCE_BIN_EDGES = [0.5, 1, 1.5, 2]
_PAIR_COSINE_BIN_EDGES = [0.1, 0.55, 0.95]
_PAIR_SLOPE_BIN_EDGES = [0.1, 0.4, 0.8]
_CREASE_FLOOR = 0.3  # keeps the logarithm of an empty bin finite

_SYMMETRY_PROBE_COUNT = 256
_SYMMETRY_NEIGHBOUR_COUNT = 4
_SYMMETRY_SEARCH_RADIUS = 0.1
_MAX_SYMMETRY_PLANE_DISTANCE = 0.015
_REFLECTIONS = np.eye(3) - 2 * np.eye(3)[:, None] * np.eye(3)
# A shape that is invariant to an arbitrary angle, here 37 degrees, is a solid of revolution.
_ROTATIONS = [
    Rotation.from_rotvec(np.eye(3) * angle, degrees=True).as_matrix() for angle in (180, 90, 37)
]
_SYMMETRY_TRANSFORMS = np.vstack([_REFLECTIONS, *_ROTATIONS])  # (12, 3, 3): each for x, y and z


def _expand_names(*word_groups: str) -> list[str]:
    """Return the Cartesian product of space-separated words: ("a", "x y") gives a_x and a_y."""
    alternatives = [group.split() for group in word_groups]
    return ["_".join(words) for words in product(*alternatives)]


_PAIR_BIN_NAMES = (
    "closest close middling far farthest",
    "square steep slanted parallel",
    "level gentle oblique opposed",
)
# The user-facing feature name of each element of each array that `compute_measures` returns.
# x, y and z are the canonical axes, the longest first.
MEASURE_NAMES = {
    "symmetry": _expand_names("mirror half_turn quarter_turn any_turn", "symmetry", "x y z"),
    "proportions": [
        *_expand_names("log", "height_to_length width_to_length height_to_width"),
        *_expand_names("log", "spread tails", "least middle most"),
        *_expand_names("log", "reach relative_area wall_thickness"),
        "lopsidedness",
    ],
    "creases": _expand_names("hollow raised", "edges", "rounded blunt square sharp"),
    "facing": _expand_names("surface_facing", "x y z any_axis", "under", "5 40 80 99"),
    "point_pairs": _expand_names("pairs", *_PAIR_BIN_NAMES),
    "stretched_point_pairs": _expand_names("stretched_pairs", *_PAIR_BIN_NAMES),
}


def compute_measures(aligned: TriangleMesh) -> Record:
    """Return one vector of dimensionless descriptors for each key of `MEASURE_NAMES`."""
    log_height, log_width, log_length = np.log(np.sort(compute_extents(aligned)))
    log_aspect_ratios = [log_height - log_length, log_width - log_length, log_height - log_width]
    return {
        "proportions": np.append(log_aspect_ratios, compute_signature(aligned)),
        "creases": _compute_crease_histogram(aligned),
        "facing": _compute_normal_distribution(aligned),
        "point_pairs": _compute_point_pair_histogram(aligned),
        "stretched_point_pairs": _compute_point_pair_histogram(stretch_mesh(aligned, 1)),
        "symmetry": _compute_symmetry_scores(stretch_mesh(aligned, 0.5)),
    }


def _compute_symmetry_scores(mesh: TriangleMesh) -> FloatArray:
    """Return the (12,) fraction of the surface that each symmetry transform maps onto itself."""
    points, face_indices = sample_surface(mesh, _SAMPLE_COUNT, np.random.default_rng(0))
    probes = points[:: _SAMPLE_COUNT // _SYMMETRY_PROBE_COUNT] @ _SYMMETRY_TRANSFORMS
    distances, neighbours = KDTree(points).query(
        probes.reshape(-1, 3),
        _SYMMETRY_NEIGHBOUR_COUNT,
        distance_upper_bound=_SYMMETRY_SEARCH_RADIUS,
    )
    result_shape = (len(_SYMMETRY_TRANSFORMS), -1, _SYMMETRY_NEIGHBOUR_COUNT)
    distances, neighbours = distances.reshape(result_shape), neighbours.reshape(result_shape)
    neighbours[np.isinf(distances)] = 0  # any valid index; these are masked out below

    offsets = probes[:, :, None] - points[neighbours]
    plane_distances = abs(np.vecdot(offsets, mesh.normals[face_indices[neighbours]]))
    is_on_surface = np.isfinite(distances) & (plane_distances < _MAX_SYMMETRY_PLANE_DISTANCE)
    return np.asarray(is_on_surface.any(axis=2).mean(axis=1))


def _compute_crease_histogram(mesh: TriangleMesh) -> FloatArray:
    """Return (8,) log totals of bend angle times edge length: four concave bins, four convex."""
    starts, ends, left_faces, right_faces = mesh.interior_edges.T
    edge_vectors = mesh.vertices[ends] - mesh.vertices[starts]
    left_normals, right_normals = mesh.normals[left_faces], mesh.normals[right_faces]
    bend_angles = compute_bend_angles(left_normals, right_normals)
    signed_bends = np.vecdot(np.cross(left_normals, right_normals), edge_vectors)
    # The sign of the volume corrects for a mesh with inverted winding.
    is_convex = signed_bends * mesh.signed_volumes.sum() >= 0

    angle_bin_count = len(_BEND_BIN_EDGES) + 1
    bins = angle_bin_count * is_convex + _BEND_BIN_EDGES.searchsorted(bend_angles)
    weights = bend_angles * np.linalg.norm(edge_vectors, axis=1)
    totals = np.bincount(bins, weights, minlength=2 * angle_bin_count)
    return np.asarray(np.log(totals / np.sqrt(mesh.areas.sum()) + _CREASE_FLOOR))


def _compute_normal_distribution(mesh: TriangleMesh) -> FloatArray:
    """Return (16,) fractions of the area whose normal's cosine with an axis is below a threshold.

    There are four thresholds for each of x, y, z and the axis nearest to the normal.
    """
    axis_cosines = abs(mesh.normals.T)
    area_fractions = mesh.areas / mesh.areas.sum()
    return np.array(
        [
            area_fractions @ (cosines < threshold)
            for cosines in (*axis_cosines, axis_cosines.max(axis=0))
            for threshold in _NORMAL_COSINE_THRESHOLDS
        ]
    )


def _compute_point_pair_histogram(mesh: TriangleMesh) -> FloatArray:
    """Return the (80,) square root of a normalized histogram of random point pairs.

    Its dimensions are the distance relative to the RMS radius, the cosine between the two normals,
    and the slope: the cosine between the first normal and the offset to the second point.
    """
    rng = np.random.default_rng(0)
    points, face_indices = sample_surface(mesh, _SAMPLE_COUNT, rng)
    normals = mesh.normals[face_indices]
    second_indices = rng.integers(_SAMPLE_COUNT, size=(_PAIRS_PER_SAMPLE, _SAMPLE_COUNT))
    offsets = points.take(second_indices, axis=0) - points
    distances = np.sqrt(np.vecdot(offsets, offsets)) + 1e-9
    rms_radius = np.sqrt(points.var(axis=0).sum())
    counts = _compute_joint_histogram(
        (distances / rms_radius, _PAIR_DISTANCE_BIN_EDGES),
        (abs(np.vecdot(normals.take(second_indices, axis=0), normals)), _PAIR_COSINE_BIN_EDGES),
        (abs(np.vecdot(offsets, normals)) / distances, _PAIR_SLOPE_BIN_EDGES),
    )
    return np.asarray(np.sqrt(counts / counts.sum()))


def _compute_joint_histogram(*dimensions: tuple[FloatArray, list[float]]) -> IntArray:
    """Return flattened counts, given the values and the interior bin edges of each dimension."""
    first_values, _ = dimensions[0]
    flat_bins = np.zeros(first_values.shape, int)
    total_bin_count = 1
    for values, bin_edges in dimensions:
        bin_count = len(bin_edges) + 1
        flat_bins = flat_bins * bin_count + sum(values >= edge for edge in bin_edges)
        total_bin_count *= bin_count
    return np.bincount(flat_bins.ravel(), minlength=total_bin_count)
