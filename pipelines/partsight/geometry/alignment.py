"""Rotate a mesh to a canonical pose that depends only on its shape.

Principal axes are not enough: on a round or square part two of them are arbitrary, and on an
L-bracket they run diagonally. Alignment therefore takes three steps:

1. The main axis is the one that most faces are parallel or perpendicular to (see `main_axis`).
2. The roll about it is set by planar walls; failing those, by holes and teeth; then by facets.
3. Moments break the remaining ties: longest along x, shortest along z, positive skewness.
"""

from itertools import permutations, product

import numpy as np

from partsight.core.arrays import ComplexArray, FloatArray, jit_compile_fastmath
from partsight.geometry.main_axis import find_main_axes
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.moments import compute_circular_harmonics, compute_moments

_HARMONIC_ORDERS = np.arange(65)
# Walls that form a rectangle or a hexagon give orders 4, 8 and 12, whereas a faceted cylinder gives
# no order below its facet count.
_MAX_WALL_ORDER = 12
_IS_WALL_ORDER = (_HARMONIC_ORDERS % 4 == 0) & (_HARMONIC_ORDERS <= _MAX_WALL_ORDER)
_POSITION_HARMONICS_WEIGHT = 0.02  # holes and teeth, relative to planar walls
_FACET_HARMONICS_WEIGHT = 1e-4
_ROLL_GRID_SIZE = 1440
_MAX_PEAK_COUNT = 64
_NEWTON_ITERATION_COUNT = 3
_RELATIVE_PEAK_TOLERANCE = 1e-4
_ABSOLUTE_PEAK_TOLERANCE = 1e-7
_MIN_EXTENT_RATIO = 0.003

# The coordinate axes, and three directions that no symmetry maps onto one another.
_PROBE_DIRECTIONS = np.array([*np.eye(3), (0.2, 0.9, -0.4), (-0.5, 0.1, 0.7), (0.81, 0.52, 0.33)])
# Pose score weights: of the variance along each axis, and of the moments along each probe.
_VARIANCE_WEIGHTS = [20, 10, 0]
_THIRD_MOMENT_WEIGHTS = [0.9, 0.7, 0.5, 0.13, 0.11, 0.07]
_FOURTH_MOMENT_WEIGHTS = [0.06, 0.03, 0, 0.013, 0.011, 0.007]

_SIGNED_PERMUTATIONS = np.array(
    [
        np.diag(signs)[list(order)]
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ]
)
# The (24, 3, 3) rotations that map a cube onto itself.
CUBE_ROTATIONS = _SIGNED_PERMUTATIONS[np.linalg.det(_SIGNED_PERMUTATIONS) > 0]


def align_mesh(mesh: TriangleMesh) -> TriangleMesh:
    """Return the mesh in its canonical pose, centred on its bounding box, with a radius of 1."""
    vertices = mesh.centred_vertices @ compute_canonical_axes(mesh).T
    coordinates = np.ascontiguousarray(vertices.T)  # reductions are faster along contiguous rows
    vertices -= (coordinates.min(axis=1) + coordinates.max(axis=1)) / 2
    return TriangleMesh(vertices / _compute_max_norm(vertices), mesh.faces)


def stretch_mesh(aligned: TriangleMesh, degree: float) -> TriangleMesh:
    """Return the mesh with its short extents scaled up: unchanged at `degree` 0, a cube at 1."""
    extents = compute_extents(aligned)
    return TriangleMesh(aligned.vertices * (extents.max() / extents) ** degree, aligned.faces)


def compute_extents(aligned: TriangleMesh) -> FloatArray:
    """Return the (3,) bounding box extents along x, y and z.

    Each is at least 0.3% of the longest, so that rounding noise in a planar mesh has no effect.
    """
    extents = np.ptp(np.ascontiguousarray(aligned.vertices.T), axis=1)
    return np.asarray(np.maximum(extents, _MIN_EXTENT_RATIO * extents.max()))


def compute_canonical_axes(mesh: TriangleMesh) -> FloatArray:
    """Return the (3, 3) rotation matrix whose rows are the canonical x, y and z axes."""
    moments = compute_moments(mesh)
    main_axes = find_main_axes(mesh, covariance=moments[:3, :3, 3, 3])
    candidates = [_list_poses_about_axis(mesh, axis) for axis in main_axes]
    poses = np.concatenate([axis_poses for axis_poses, _ in candidates])
    tie_breakers = np.concatenate([axis_tie_breakers for _, axis_tie_breakers in candidates])
    return np.asarray(poses[(_score_poses(poses, moments) + tie_breakers).argmax()])


def _compute_max_norm(vectors: FloatArray) -> float:
    return float(np.sqrt(np.einsum("ij,ij->i", vectors, vectors).max()))


def _list_poses_about_axis(mesh: TriangleMesh, axis: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return (n_poses, 3, 3) candidate rotations, and a small tie-breaking score for each.

    Each rotation maps `axis` and one of its best roll directions onto coordinate axes. The score
    separates poses that differ only in detail, such as the phase of a gear's teeth.
    """
    plane_basis = np.linalg.svd(axis[None]).Vh[1:]
    wall_series, detail_series = _compute_roll_series(mesh, plane_basis)
    rolls = _find_peak_angles(detail_series + wall_series)

    x_axes = np.array([np.cos(rolls), np.sin(rolls)]).T.copy() @ plane_basis
    # For so few vectors, Python's arithmetic is several times faster than `np.cross`.
    zx, zy, zz = axis.tolist()
    frames = np.array(
        [
            [(x, y, z), (zy * z - zz * y, zz * x - zx * z, zx * y - zy * x), (zx, zy, zz)]
            for x, y, z in x_axes.tolist()
        ]
    )
    poses = (CUBE_ROTATIONS[:, None] @ frames).reshape(-1, 3, 3)

    # Evaluate the detail series at the angle of one asymmetric direction in each pose.
    directions = _PROBE_DIRECTIONS[-1] @ poses @ plane_basis.T @ [1, -1j]
    phasors = _compute_powers(directions / abs(directions))
    # In small batches, because BLAS would start threads that then spin for longer than this takes.
    batches = phasors.reshape(-1, len(CUBE_ROTATIONS), len(detail_series))
    return poses, (batches @ detail_series).real.ravel()


def _compute_powers(phasors: ComplexArray) -> ComplexArray:
    """Return the (n, 65) powers of `phasors` to `_HARMONIC_ORDERS`; a faster `np.vander`."""
    powers = np.empty((len(phasors), len(_HARMONIC_ORDERS)), np.complex128)
    powers[:, 0] = 1
    powers[:, 1:] = phasors[:, None]
    np.multiply.accumulate(powers[:, 1:], axis=1, out=powers[:, 1:])
    return powers


def _compute_roll_series(
    mesh: TriangleMesh, plane_basis: FloatArray
) -> tuple[ComplexArray, ComplexArray]:
    """Return two Fourier series that score the roll angle: by planar walls, and by finer detail.

    The rows of the (2, 3) `plane_basis` span the plane perpendicular to the main axis.
    """
    vertices_2d = mesh.centred_vertices @ plane_basis.T
    position_harmonics = compute_circular_harmonics(
        vertices_2d / _compute_max_norm(vertices_2d), mesh.faces, mesh.areas, len(_HARMONIC_ORDERS)
    )
    normals_2d = plane_basis @ mesh.normals.T
    area_fractions = mesh.areas / mesh.areas.sum()
    squared_norms = np.einsum("ij,ij->j", normals_2d, normals_2d)  # 1 on faces parallel to the axis
    facet_harmonics = _compute_normal_harmonics(
        normals_2d, area_fractions * squared_norms, _HARMONIC_ORDERS[-1]
    )
    detail_series = (
        _POSITION_HARMONICS_WEIGHT * position_harmonics + _FACET_HARMONICS_WEIGHT * facet_harmonics
    )

    # The weight falls to 0 at a slope of about 8 degrees: a bend's slopes would favour diagonals.
    wall_weights = np.maximum(50 * squared_norms - 49, 0)
    wall_harmonics = _compute_normal_harmonics(
        normals_2d, area_fractions * wall_weights, _MAX_WALL_ORDER
    )
    return wall_harmonics * _IS_WALL_ORDER, detail_series


def _find_peak_angles(series: ComplexArray) -> FloatArray:
    """Return the angles in radians that maximize a Fourier series; several for a symmetric part."""
    values = np.fft.fft(series, _ROLL_GRID_SIZE).real
    wrapped_values = np.concatenate([values[-1:], values, values[:1]])
    (peaks,) = ((values >= wrapped_values[:-2]) & (values >= wrapped_values[2:])).nonzero()
    angles = peaks[(-values[peaks]).argsort()] * (2 * np.pi / _ROLL_GRID_SIZE)
    angles = angles[:_MAX_PEAK_COUNT]
    for _ in range(_NEWTON_ITERATION_COUNT):  # refine each peak below the grid resolution
        terms = series * _compute_powers(np.exp(-1j * angles))
        slopes = terms.imag @ _HARMONIC_ORDERS
        curvatures = terms.real @ _HARMONIC_ORDERS**2
        angles += slopes / np.maximum(curvatures, 1e-12)
    heights = terms.real.sum(axis=1)
    max_height = heights.max()
    min_height = max_height - _RELATIVE_PEAK_TOLERANCE * abs(max_height) - _ABSOLUTE_PEAK_TOLERANCE
    return np.asarray(angles[heights >= min_height])


@jit_compile_fastmath
def _compute_normal_harmonics(
    normals_2d: FloatArray, weights: FloatArray, max_order: int
) -> ComplexArray:
    """Return the weighted sums of exp(i * order * angle) over (2, F) projected face normals.

    Order 0 is set to 0, and so are the orders above `max_order`, and the odd orders, which would
    depend on the winding.
    """
    x, y = normals_2d[0], normals_2d[1]
    squared_norms = x * x + y * y + 1e-12
    # Multiplying by exp(2i * angle) advances to the next even order.
    step_real = (x * x - y * y) / squared_norms
    step_imag = 2 * x * y / squared_norms
    real = weights.copy()
    imag = np.zeros(len(weights))
    harmonics = np.zeros(len(_HARMONIC_ORDERS), np.complex128)
    for order in range(2, max_order + 1, 2):
        total_real = total_imag = 0.0
        for face in range(len(weights)):
            real[face], imag[face] = (
                real[face] * step_real[face] - imag[face] * step_imag[face],
                real[face] * step_imag[face] + imag[face] * step_real[face],
            )
            total_real += real[face]
            total_imag += imag[face]
        harmonics[order] = complex(total_real, total_imag)
    return harmonics


def _score_poses(poses: FloatArray, moments: FloatArray) -> FloatArray:
    """Return (n_poses,) scores, which tie only for poses in which the moments are equal."""
    covariance = moments[:3, :3, 3, 3]
    third_order = moments[:3, :3, :3, 3].reshape(9, 3)
    fourth_order = moments[:3, :3, :3, :3].reshape(9, 9)

    axes = poses / np.sqrt(covariance.trace())
    variances = np.einsum("pai,ij,paj->pa", axes, covariance, axes)
    probes = _PROBE_DIRECTIONS @ axes
    outer_products = (probes[..., :, None] * probes[..., None, :]).reshape(len(poses), -1, 9)
    third_moments = ((outer_products @ third_order) * probes).sum(axis=2)
    fourth_moments = ((outer_products @ fourth_order) * outer_products).sum(axis=2)
    return np.asarray(
        variances @ _VARIANCE_WEIGHTS
        + third_moments @ _THIRD_MOMENT_WEIGHTS
        + fourth_moments @ _FOURTH_MOMENT_WEIGHTS
    )
