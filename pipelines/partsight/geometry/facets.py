"""Estimate the tessellation error: how far a mesh may lie from the surface that it approximates.

A CAD mesher places its vertices on the true surface. The error is therefore zero at vertices and
on planar faces. Elsewhere it follows from the size and the sign of the bend angles.
"""

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray
from partsight.geometry.edges import InteriorEdges, find_interior_edges
from partsight.geometry.graphs import label_connected_components
from partsight.geometry.mesh import TriangleMesh

# A larger bend angle is a sharp edge of the part, so an octagon is not treated as a circle.
MAX_SMOOTH_ANGLE = np.radians(38)
MAX_COPLANAR_ANGLE = 1e-3  # radians

FRONT_COLUMN, BACK_COLUMN, SLOPE_COLUMN = range(3)  # of an array of facet errors

_MAX_WIDTH_RATIO = 3  # caps a facet's width, relative to that of its neighbour
_MIN_PLANAR_AREA_RATIO = 8  # a region this much larger than every adjacent facet is a true plane
_PROPAGATION_STEP_COUNT = 2
_MAX_UNIFORM_ERROR = 0.01  # of the radius


def estimate_facet_errors(mesh: TriangleMesh, is_planar: BoolArray | None = None) -> FloatArray:
    """Return (F, 3) bounds on the deviation of the true surface from each triangle.

    The columns are the distance in front of the triangle and the distance behind it, in mesh
    units, and the slope at which the surface may leave its vertices. The (F,) mask `is_planar`
    selects the triangles without error; by default, those of regions far larger than any neighbour.
    """
    edges = find_interior_edges(mesh)
    edges = edges.select(edges.bend_angles < MAX_SMOOTH_ANGLE)
    edge_faces, bend_angles = np.ascontiguousarray(edges.faces.T, np.intp), edges.bend_angles
    left_normals, right_normals = mesh.normals.take(edge_faces, axis=0)
    starts, ends = mesh.vertices.take(edges.vertices.T, axis=0)
    is_convex = np.vecdot(np.cross(left_normals, right_normals), ends - starts) > 0
    edge_lengths = np.linalg.norm(ends - starts, axis=1)
    widths = 2 * mesh.areas[edge_faces] / np.maximum(edge_lengths, 1e-12)
    # Four times the sagitta of a regular polygon: facets are uneven, and a cone's rim curves more.
    sagitta_bounds = bend_angles * np.minimum(widths, _MAX_WIDTH_RATIO * widths[::-1]) / 2

    if is_planar is None:
        is_planar = _find_planar_faces(mesh, edges)
    front_errors = _propagate_errors(sagitta_bounds * is_convex, edge_faces, is_planar)
    back_errors = _propagate_errors(sagitta_bounds * ~is_convex, edge_faces, is_planar)
    slopes = _propagate_errors(np.tile(bend_angles, (2, 1)), edge_faces, is_planar)
    return np.column_stack([front_errors, back_errors, slopes])


def estimate_uniform_errors(errors: FloatArray, is_planar: BoolArray) -> FloatArray:
    """Return the (F, 3) `errors` of a unit-radius mesh, raised to their maximum on all curves."""
    max_error = min(float(compute_max_distances(errors).max()), _MAX_UNIFORM_ERROR)
    min_errors = np.where(is_planar[:, None], 0, [max_error, max_error, MAX_SMOOTH_ANGLE])
    return np.asarray(np.maximum(errors, min_errors))


def widen_irregular_errors(
    mesh: TriangleMesh, errors: FloatArray, is_planar: BoolArray
) -> FloatArray:
    """Return the (F, 3) `errors`, two-sided and shared among adjacent irregular curved triangles.

    Around a hole in a cylinder, a mesher leaves fans of skewed triangles. The bends between them
    understate the error, and may have either sign.
    """
    is_irregular = ~is_planar & ~_find_quadrilateral_halves(mesh)
    faces = mesh.faces[is_irregular]
    distances = np.minimum(compute_max_distances(errors), _MAX_UNIFORM_ERROR)
    face_errors = np.column_stack([distances, distances, errors[:, SLOPE_COLUMN]])[is_irregular]
    vertex_errors = np.zeros((len(mesh.vertices), 3))
    np.maximum.at(vertex_errors, faces, face_errors[:, None])
    widened_errors = errors.copy()
    widened_errors[is_irregular] = np.maximum(
        errors[is_irregular], vertex_errors[faces].max(axis=1)
    )
    return widened_errors


def compute_max_distances(facet_errors: FloatArray) -> FloatArray:
    """Return the (F,) larger of each triangle's front and back errors."""
    return np.asarray(np.maximum(facet_errors[:, FRONT_COLUMN], facet_errors[:, BACK_COLUMN]))


def _find_quadrilateral_halves(mesh: TriangleMesh) -> BoolArray:
    """Return an (F,) mask of the coplanar pairs of triangles that share their longest edge."""
    edges = find_interior_edges(mesh)
    starts, ends = mesh.vertices.take(edges.vertices.T, axis=0)
    lengths = np.linalg.norm(ends - starts, axis=1)
    longest_lengths = np.zeros(len(mesh.faces))
    np.maximum.at(longest_lengths, edges.faces.ravel(), lengths.repeat(2))
    is_diagonal = (longest_lengths[edges.faces] == lengths[:, None]).all(axis=1)
    is_half = np.zeros(len(mesh.faces), bool)
    is_half[edges.faces[is_diagonal & (edges.bend_angles < MAX_COPLANAR_ANGLE)]] = True
    return is_half


def _propagate_errors(
    edge_errors: FloatArray, edge_faces: IntArray, is_planar: BoolArray
) -> FloatArray:
    """Return the (F,) maximum of the (2, E) `edge_errors` near each face; 0 on planar faces.

    Errors propagate to neighbours, because a triangle at the end of an arc may have no bent edge.
    """
    face_errors = np.zeros(len(is_planar))
    for _ in range(_PROPAGATION_STEP_COUNT + 1):
        np.maximum.at(face_errors, edge_faces.ravel(), edge_errors.ravel())
        face_errors[is_planar] = 0
        edge_errors = face_errors[edge_faces[::-1]]
    return face_errors


def _find_planar_faces(mesh: TriangleMesh, smooth_edges: InteriorEdges) -> BoolArray:
    """Return an (F,) mask of the triangles on true planes, as opposed to facets of a curve."""
    coplanar_pairs = smooth_edges.faces[smooth_edges.bend_angles < MAX_COPLANAR_ANGLE]
    face_regions = label_connected_components(coplanar_pairs, len(mesh.faces))
    region_areas = np.bincount(face_regions, mesh.areas)

    region_pairs = face_regions[smooth_edges.faces.T]
    region_pairs = region_pairs[:, region_pairs[0] != region_pairs[1]]
    max_adjacent_areas = np.zeros(len(region_areas))
    adjacent_areas = region_areas[region_pairs[::-1].ravel()]
    np.maximum.at(max_adjacent_areas, region_pairs.ravel(), adjacent_areas)

    is_large = region_areas > _MIN_PLANAR_AREA_RATIO * max_adjacent_areas
    has_several_faces = np.bincount(face_regions) > 1
    return np.asarray((is_large & has_several_faces)[face_regions])
