"""The first step of alignment: find the axis of extrusion or revolution of a mesh."""

from itertools import combinations
from math import hypot

import numpy as np

from partsight.core.arrays import FloatArray, IntArray, jit_compile, jit_compile_fastmath
from partsight.geometry.mesh import TriangleMesh

_DOMINANT_NORMAL_COUNT = 12
_HASH_BUCKET_COUNT = 4093
_CELLS_PER_UNIT = 500  # resolution of the grid that quantizes normals
_CELL_STRIDE = 1009  # exceeds the number of cells along one axis, so cell IDs are unique
_MIN_SAME_AXIS_COSINE = np.cos(np.radians(0.5))
_MIN_COPLANAR_COSINE = np.cos(np.radians(0.1))
_MIN_PLANE_AREA_FRACTION = 0.013
_MIN_PLANE_PROMINENCE = 1.27  # a plane's area over that of the three lowest-ranked candidates
_MIN_INTERSECTION_SINE = 0.3  # planes that are more nearly parallel define no stable axis
_ORTHOGONALITY_TOLERANCE = 0.01  # radians from parallel or perpendicular
_SCORE_TOLERANCE = 1e-4


def find_main_axes(mesh: TriangleMesh, covariance: FloatArray) -> FloatArray:
    """Return the (n_axes, 3) distinct unit axes that tie for the best score.

    The score is mostly the fraction of the area that is parallel or perpendicular to the axis.
    `covariance` is the (3, 3) covariance of the surface.
    """
    area_fractions = mesh.areas / mesh.areas.sum()
    normals = mesh.normals.T.copy()
    normal_scatter = mesh.normals.T @ (mesh.normals * area_fractions[:, None])
    principal_axes = np.linalg.eigh([normal_scatter, covariance]).eigenvectors.mT.reshape(-1, 3)
    axes = np.concatenate([_list_plane_axes(normals, area_fractions), principal_axes])
    axes /= np.sqrt((axes * axes).sum(axis=1, keepdims=True))

    scores = np.empty(len(axes))
    _score_axes(axes, normals, area_fractions, covariance / covariance.trace(), scores)
    best_axes: list[FloatArray] = []
    for axis in axes[scores > scores.max() - _SCORE_TOLERANCE]:
        if all(abs(axis.dot(other)) < _MIN_SAME_AXIS_COSINE for other in best_axes):
            best_axes.append(axis)
    return np.array(best_axes)


def _list_plane_axes(normals: FloatArray, area_fractions: FloatArray) -> FloatArray:
    """Return (n_axes, 3) vectors: the normals of the large planes, then their intersections.

    `normals` is (3, F).
    """
    plane_normals = _find_dominant_normals(normals, area_fractions)
    plane_areas = np.empty(len(plane_normals))
    _sum_plane_areas(plane_normals, normals, area_fractions, plane_areas)
    # Which of many equal facets are candidates depends on the input pose, so a plane must be
    # clearly larger than the last candidates.
    min_plane_area = max(_MIN_PLANE_AREA_FRACTION, _MIN_PLANE_PROMINENCE * max(plane_areas[-3:]))
    plane_axes = plane_normals[plane_areas > min_plane_area].tolist()

    # For so few vectors, Python's arithmetic is several times faster than `np.cross`.
    intersections = [
        (ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)
        for (ax, ay, az), (bx, by, bz) in combinations(plane_axes, 2)
    ]
    plane_axes += [axis for axis in intersections if hypot(*axis) > _MIN_INTERSECTION_SINE]
    return np.array(plane_axes).reshape(-1, 3)


def _find_dominant_normals(normals: FloatArray, area_fractions: FloatArray) -> FloatArray:
    """Return the (12, 3) `normals` with the most area, largest first and padded with zeros."""
    votes = np.zeros(_HASH_BUCKET_COUNT)
    majority_faces = np.zeros(_HASH_BUCKET_COUNT, np.int32)
    majority_cells = np.zeros(_HASH_BUCKET_COUNT, np.int32)
    _vote_on_normals(normals, area_fractions, votes, majority_faces, majority_cells)

    dominant_normals = np.zeros((_DOMINANT_NORMAL_COUNT, 3))
    for rank in range(_DOMINANT_NORMAL_COUNT):
        best_bucket = votes.argmax()
        if votes[best_bucket] > 0:
            dominant_normals[rank] = normals[:, majority_faces[best_bucket]]
            votes[best_bucket] = 0
    return dominant_normals


@jit_compile
def _vote_on_normals(
    normals: FloatArray,
    area_fractions: FloatArray,
    votes: FloatArray,
    majority_faces: IntArray,
    majority_cells: IntArray,
) -> None:
    """Write each bucket's votes, cell and one face of that cell into the zero-initialised arrays.

    Opposite normals count as equal. Normals are quantized to grid cells, and cells are hashed to
    buckets. A weighted running majority vote leaves each bucket to its cell with the most area.
    """
    for face in range(len(area_fractions)):
        x, y, z = normals[0, face], normals[1, face], normals[2, face]
        # Flip each normal into one arbitrary hemisphere.
        scale = _CELLS_PER_UNIT if 0.9 * x + 0.37 * y + 0.21 * z > 0 else -_CELLS_PER_UNIT
        cell_x, cell_y, cell_z = round(scale * x), round(scale * y), round(scale * z)
        cell = (cell_x * _CELL_STRIDE + cell_y) * _CELL_STRIDE + cell_z
        bucket = cell % _HASH_BUCKET_COUNT
        weight = area_fractions[face]
        votes[bucket] += weight if cell == majority_cells[bucket] else -weight
        if votes[bucket] < 0:
            votes[bucket] = -votes[bucket]
            majority_faces[bucket] = face
            majority_cells[bucket] = cell


@jit_compile_fastmath
def _sum_plane_areas(
    axes: FloatArray, normals: FloatArray, area_fractions: FloatArray, plane_areas: FloatArray
) -> None:
    """Write the fraction of the area that is perpendicular to each of the (n_axes, 3) `axes`."""
    for axis in range(len(axes)):
        x, y, z = axes[axis, 0], axes[axis, 1], axes[axis, 2]
        area = 0.0
        for face in range(len(area_fractions)):
            cosine = x * normals[0, face] + y * normals[1, face] + z * normals[2, face]
            area += area_fractions[face] * (abs(cosine) > _MIN_COPLANAR_COSINE)
        plane_areas[axis] = area


@jit_compile_fastmath
def _score_axes(
    axes: FloatArray,
    normals: FloatArray,
    area_fractions: FloatArray,
    covariance: FloatArray,
    scores: FloatArray,
) -> None:
    """Write (n_axes,) `scores`: orthogonality to the faces, adjusted by the covariance.

    Orthogonality is the fraction of the area that is parallel or perpendicular to the axis. The
    adjustment prefers a principal axis, then a round cross-section, then a large variance.
    `normals` is (3, F), and `covariance` has a trace of 1.
    """
    for axis in range(len(axes)):
        x, y, z = axes[axis, 0], axes[axis, 1], axes[axis, 2]
        orthogonality = 0.0
        for face in range(len(area_fractions)):
            cosine = x * normals[0, face] + y * normals[1, face] + z * normals[2, face]
            penalty = cosine * cosine * (1 - cosine * cosine) * (1 / _ORTHOGONALITY_TOLERANCE**2)
            orthogonality += area_fractions[face] * (1 - penalty if penalty < 1 else 0.0)

        variance = projected_norm_squared = norm_squared = 0.0
        for row in range(3):
            a, b, c = covariance[row, 0], covariance[row, 1], covariance[row, 2]
            projected = a * x + b * y + c * z
            variance += projected * axes[axis, row]
            projected_norm_squared += projected * projected
            norm_squared += a * a + b * b + c * c
        # Zero if the axis is a principal axis.
        residual_squared = abs(projected_norm_squared - variance * variance)
        # The squared norm of the 2 x 2 covariance across the axis gives the gap between its
        # eigenvalues, which is zero for a round cross-section.
        transverse_norm_squared = norm_squared - variance * variance - 2 * residual_squared
        anisotropy = np.sqrt(abs(2 * transverse_norm_squared - (1 - variance) * (1 - variance)))
        scores[axis] = (
            orthogonality - 0.2 * np.sqrt(residual_squared) - 0.1 * anisotropy + 0.01 * variance
        )
