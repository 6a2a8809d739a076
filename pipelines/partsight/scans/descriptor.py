"""A global point cloud descriptor that is robust to noise, occlusion, pose and scale.

Normals are unoriented, so no feature depends on their sign. Points are weighted by their surface
area, which compensates for uneven sampling density.
"""

import numpy as np

from partsight.core.arrays import FloatArray, Record, jit_compile, jit_compile_fastmath
from partsight.geometry.clouds import PointCloud
from partsight.scans.histograms import compute_soft_histogram

DESCRIPTOR_POINT_COUNT = 3072

_PAIRS_PER_POINT = 6
_MAX_PAIR_DISTANCE = 2.6  # the histogram's range, in root-mean-square radii of the cloud
_HARMONIC_BAND_STARTS = [1, 2, 3, 4, 5, 6, 7, 9, 13, 20, 32]
_HARMONIC_ORDER_COUNT = 64
# Gaussian rings about the main axis, as fractions of the outer radius.
_RING_RADII = (0.4, 0.7, 1)
_RING_WIDTH = 0.15


def compute_cloud_descriptor(cloud: PointCloud) -> Record:
    """Return these one-dimensional feature blocks of an aligned `cloud`.

    - "outline" (13): the bounding box's proportions, and low-order moments within it.
    - "pairs", "stretched_pairs" (84 each): histograms of point pair features, in true proportions
      and with the bounding box stretched to a cube.
    - "layers" (30): for each axis, a histogram of position and normal component along it.
    - "box" (64): an occupancy histogram of the bounding box, folded into one octant.
    - "texture" (24): a histogram of roughness and of the normals' alignment with an axis.
    - "profile" (64), "turning" (48), "harmonics" (33): see `_compute_axial_features`.
    """
    points, normals, weights = cloud.points, cloud.normals, cloud.weights
    lower, upper = np.quantile(points, [0.003, 0.997], axis=0)  # bounds that ignore outliers
    half_extents = np.maximum(upper - lower, 0.02) / 2
    deviations = cloud.standard_deviations + 0.005
    box_points = points / half_extents  # from -1 to 1 along each axis

    relative_area = cloud.areas.sum() / (half_extents @ np.roll(half_extents, 1))
    outline = [
        np.log(half_extents),
        2 * np.log(deviations / half_extents),
        [np.log(relative_area)],
        2 * abs(weights @ box_points),
        2 * weights @ normals**2,
    ]

    unit_points = points / np.linalg.norm(deviations)
    unit_box_points = box_points / np.linalg.norm(deviations / half_extents)

    position_axes = [(abs(box_points[:, axis]), 4) for axis in range(3)]
    layers = [
        compute_soft_histogram(weights, (abs(box_points[:, axis]), 5), (normals[:, axis] ** 2, 2))
        for axis in range(3)
    ]
    axis_alignment = abs(normals).max(axis=1) ** 4

    # A rotationally symmetric part has one distinct axis: a rod's longest, or a disc's shortest.
    main_axis = 0 if deviations[0] / deviations[1] > deviations[1] / deviations[2] else 2
    axial_features = _compute_axial_features(
        np.roll(box_points, -main_axis, axis=1), np.roll(normals, -main_axis, axis=1), weights
    )
    return {
        "outline": np.concatenate(outline),
        "pairs": _compute_pair_histogram(unit_points, normals, weights),
        "stretched_pairs": _compute_pair_histogram(unit_box_points, normals, weights),
        "layers": np.concatenate(layers),
        "box": compute_soft_histogram(weights, *position_axes),
        "texture": compute_soft_histogram(weights, (cloud.roughness, 6), (axis_alignment, 4)),
        **axial_features,
    }


def compute_spatial_features(cloud: PointCloud) -> FloatArray:
    """Return the (3,) features by which aligned clouds are clustered into families.

    They are width / length, half of height / width, and the squareness of the roundest
    cross-section: 0 for an ellipse and 1 for a rectangle.
    """
    length, width, height = cloud.standard_deviations + 1e-3
    box_points = cloud.points / (np.quantile(abs(cloud.points), 0.997, axis=0) + 1e-3)
    # In box coordinates, a round cross-section has radius 1, and a rectangular one radius sqrt(2).
    axis_distances = np.hypot(box_points, np.roll(box_points, 1, axis=1))
    min_radius = np.quantile(axis_distances, 0.99, axis=0).min()
    squareness = np.clip((min_radius - 1) / (2**0.5 - 1), 0, 1)
    return np.array([width / length, height / width / 2, squareness])


def _compute_axial_features(points: FloatArray, normals: FloatArray, weights: FloatArray) -> Record:
    """Return features in cylindrical coordinates about the x axis, for `points` from -1 to 1.

    - "profile": a histogram of radius and height, which is the profile of a solid of revolution.
    - "turning": a histogram of radius and the normals' axial and tangential components.
    - "harmonics": for each ring, the largest circular harmonic in each band of orders.
    """
    radial_positions = points[:, 1] + 1j * points[:, 2]
    radii = abs(radial_positions) + 1e-9
    radial_directions = radial_positions / radii
    tangential_normals = ((normals[:, 1] + 1j * normals[:, 2]) / radial_directions).imag
    radii /= np.quantile(radii, 0.99)
    # Heights increase towards the wider end, whichever way the axis points.
    axis_sign = np.sign(weights @ (points[:, 0] * radii**2) or 1)
    heights = (1 + points[:, 0] * axis_sign) / 2

    ring_weights = np.stack(
        [weights * np.exp(-(((radii - radius) / _RING_WIDTH) ** 2)) for radius in _RING_RADII]
    )
    harmonics = _compute_ring_harmonics(
        ring_weights,
        radial_directions.real.copy(),
        radial_directions.imag.copy(),
        _HARMONIC_ORDER_COUNT,
    )
    return {
        "profile": compute_soft_histogram(weights, (radii, 8), (heights, 8)),
        "turning": compute_soft_histogram(
            weights, (radii, 8), (normals[:, 0] ** 2, 2), (abs(tangential_normals), 3)
        ),
        "harmonics": np.maximum.reduceat(harmonics, _HARMONIC_BAND_STARTS, axis=1).ravel(),
    }


def _compute_pair_histogram(
    points: FloatArray, normals: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return the (84,) joint histogram of the three features of `_compute_pair_features`."""
    pair_weights, distances, parallelism, elevations = _compute_pair_features(
        points, normals, weights
    )
    return compute_soft_histogram(
        pair_weights, (distances / _MAX_PAIR_DISTANCE, 7), (parallelism, 3), (elevations, 4)
    )


@jit_compile
def _compute_pair_features(
    points: FloatArray, normals: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return (4, n_pairs), pairing each of the shuffled `points` with those that follow it.

    The rows are the pair's weight, its distance, the squared cosine between its normals, and the
    absolute cosine between the first normal and the offset to the second point.
    """
    features = np.empty((4, _PAIRS_PER_POINT * len(points)))
    for pair in range(features.shape[1]):
        first = pair // _PAIRS_PER_POINT
        second = (first + 1 + pair % _PAIRS_PER_POINT) % len(points)
        squared_distance = normal_cosine = normal_offset = 0.0
        for axis in range(3):
            offset = points[second, axis] - points[first, axis]
            squared_distance += offset * offset
            normal_cosine += normals[second, axis] * normals[first, axis]
            normal_offset += offset * normals[first, axis]
        distance = np.sqrt(squared_distance) + 1e-9
        features[0, pair] = weights[first] * weights[second]
        features[1, pair] = distance
        features[2, pair] = normal_cosine**2
        features[3, pair] = abs(normal_offset) / distance
    return features


@jit_compile_fastmath
def _compute_ring_harmonics(
    ring_weights: FloatArray, x: FloatArray, y: FloatArray, order_count: int
) -> FloatArray:
    """Return (n_rings, order_count): the magnitude of each ring's weighted sum of (x + iy)^order.

    `ring_weights` is (n_rings, n_points), and (`x`, `y`) are the points' unit radial directions.
    """
    harmonics = np.empty((len(ring_weights), order_count))
    real, imag = np.ones(len(x)), np.zeros(len(x))
    for order in range(order_count):
        for ring in range(len(ring_weights)):
            real_sum = imag_sum = 0.0
            for i in range(len(x)):
                real_sum += ring_weights[ring, i] * real[i]
                imag_sum += ring_weights[ring, i] * imag[i]
            harmonics[ring, order] = np.hypot(real_sum, imag_sum)
        for i in range(len(x)):
            real[i], imag[i] = real[i] * x[i] - imag[i] * y[i], real[i] * y[i] + imag[i] * x[i]
    return harmonics
