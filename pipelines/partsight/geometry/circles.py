"""Detect the circles of holes, bores and shafts.

A mesh's vertices lie on the true circle, so they give its exact radius at any tessellation.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from partsight.core.arrays import FloatArray, IntArray
from partsight.geometry.edges import find_interior_edges
from partsight.geometry.facets import MAX_COPLANAR_ANGLE, MAX_SMOOTH_ANGLE
from partsight.geometry.graphs import label_connected_components
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.transforms import SimilarityTransform

_MIN_POINTS_PER_CIRCLE = 2 * np.pi / MAX_SMOOTH_ANGLE
_MIN_STRIP_ASPECT_RATIO = 3  # length over width
# Of the radius. Tessellation error cannot conceal a larger difference between two circles.
_MAX_PAIRING_DISTANCE = 0.06


class Circles(NamedTuple):
    centres: FloatArray  # (n_circles, 3)
    radii: FloatArray  # (n_circles,)

    def apply_transform(self, transform: SimilarityTransform) -> Circles:
        return Circles(transform.apply(self.centres), transform.scale * self.radii)


def find_circles(mesh: TriangleMesh, tolerance: float) -> Circles:
    """Return the circular loops of sharp edges, and the mid-sections of complete cylinders.

    The latter cover cylinders with filleted ends. Within a circle, the distances from the centre
    vary by less than `tolerance`, in mesh units.
    """
    edges = find_interior_edges(mesh)
    is_sharp = edges.bend_angles >= MAX_SMOOTH_ANGLE
    is_coplanar = edges.bend_angles < MAX_COPLANAR_ANGLE
    curved_edges = edges.select(~is_sharp & ~is_coplanar)

    loop_labels = label_connected_components(edges.vertices[is_sharp], len(mesh.vertices))
    face_regions = label_connected_components(edges.faces[is_coplanar], len(mesh.faces))
    starts, ends = mesh.vertices[curved_edges.vertices.T]
    cylinder_labels = _label_cylinder_edges(starts, ends, face_regions[curved_edges.faces])

    points = np.concatenate([mesh.vertices, (starts + ends) / 2])
    labels = np.append(loop_labels, len(loop_labels) + cylinder_labels)
    return _fit_circles(points, labels, tolerance)[0]


def find_circular_loops(
    vertices: FloatArray, edges: IntArray, tolerance: float
) -> tuple[Circles, FloatArray]:
    """Return the components of the (E, 2) `edges` that are circles, and their (n, 3) unit axes."""
    loop_labels = label_connected_components(edges, len(vertices))
    circles, circle_indices = _fit_circles(vertices, loop_labels, tolerance)
    is_on_circle = circle_indices >= 0
    circle_indices = circle_indices[is_on_circle]
    offsets = vertices[is_on_circle] - circles.centres[circle_indices]
    scatter_matrices = np.zeros((len(circles.radii), 3, 3))
    np.add.at(scatter_matrices, circle_indices, offsets[:, :, None] * offsets[:, None])
    variances, directions = np.linalg.eigh(scatter_matrices)
    is_planar = variances[:, 0] < np.bincount(circle_indices) * (tolerance / 2) ** 2
    planar_circles = Circles(circles.centres[is_planar], circles.radii[is_planar])
    return planar_circles, directions[is_planar, :, 0]


def pair_circles(first: Circles, second: Circles) -> IntArray:
    """Return the (2, n_pairs) indices of the circles that nearly coincide in `first` and `second`.

    Unpaired circles are ignored, since detection may have missed their counterparts.
    """
    if not len(first.radii) or not len(second.radii):
        return np.empty((2, 0), int)
    distances, nearest_indices = KDTree(np.column_stack(second)).query(np.column_stack(first))
    is_paired = distances < _MAX_PAIRING_DISTANCE * first.radii
    return np.stack([np.flatnonzero(is_paired), nearest_indices[is_paired]])


def _label_cylinder_edges(starts: FloatArray, ends: FloatArray, edge_regions: IntArray) -> IntArray:
    """Return (E,) labels that are equal for the long sides of adjoining rectangular strips.

    `edge_regions` holds the (E, 2) planar regions on either side of each edge. Short rectangles
    are excluded: they may be the equator of a sphere, whose midpoints lie inside the true surface.
    """
    edge_vectors = ends - starts
    midpoints = (starts + ends) / 2
    lengths = np.linalg.norm(edge_vectors, axis=1)

    # Sort the half-edges by region and then by length, and pair consecutive ones in each region.
    half_edge_regions = edge_regions.ravel()
    order = np.lexsort([lengths.repeat(2), half_edge_regions])
    half_edge_pairs = np.stack([order[:-1], order[1:]])
    first_regions, second_regions = half_edge_regions[half_edge_pairs]
    edge_pairs = half_edge_pairs[:, first_regions == second_regions] // 2

    first, second = edge_pairs
    differences = np.linalg.norm(
        [edge_vectors[first] - edge_vectors[second], edge_vectors[first] + edge_vectors[second]],
        axis=2,
    )
    is_parallelogram = differences.min(axis=0) < MAX_COPLANAR_ANGLE * lengths[first]
    widths = np.linalg.norm(midpoints[first] - midpoints[second], axis=1)
    is_narrow = _MIN_STRIP_ASPECT_RATIO * widths < lengths[first]
    return label_connected_components(edge_pairs.T[is_parallelogram & is_narrow], len(edge_vectors))


def _fit_circles(
    points: FloatArray, labels: IntArray, tolerance: float
) -> tuple[Circles, IntArray]:
    """Return a circle for each label whose points are equidistant from their mean.

    The second result is the (P,) circle index of each point, or -1.
    """
    point_counts = np.bincount(labels)
    sums = np.column_stack([np.bincount(labels, coordinates) for coordinates in points.T])
    centres = sums / np.maximum(point_counts, 1)[:, None]
    distances = np.linalg.norm(points - centres[labels], axis=1)
    min_radii, max_radii = np.full(len(centres), np.inf), np.zeros(len(centres))
    np.minimum.at(min_radii, labels, distances)
    np.maximum.at(max_radii, labels, distances)

    is_circle = (point_counts >= _MIN_POINTS_PER_CIRCLE) & (max_radii - min_radii < tolerance)
    radii = np.bincount(labels, distances)[is_circle] / point_counts[is_circle]
    circle_indices = np.where(is_circle, np.cumsum(is_circle) - 1, -1)
    return Circles(centres[is_circle], radii), circle_indices[labels]
