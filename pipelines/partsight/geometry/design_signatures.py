"""A hash of a part's topology that is invariant to pose, size, proportions and tessellation.

Creases divide the mesh into smooth patches, and the hash is a Weisfeiler-Lehman hash of their
adjacency graph. Counts of equal neighbours saturate, so the number of teeth or of holes in a bolt
circle does not change it.
"""

import numpy as np
from numpy.typing import NDArray

from partsight.core.arrays import FloatArray, IntArray
from partsight.geometry.edges import InteriorEdges, find_interior_edges
from partsight.geometry.facets import MAX_SMOOTH_ANGLE
from partsight.geometry.graphs import label_connected_components
from partsight.geometry.mesh import TriangleMesh

type _Hashes = NDArray[np.uint64]

_FLAT, _CONVEX, _CONCAVE, _MIXED = range(4)  # the kinds of patch

# The length of a patch's mean normal. An arc of up to 45 degrees is flat, as it may be one facet.
_MIN_FLAT_NORMAL_LENGTH = 0.974
_MIN_RELATIVE_FLUX = 0.01
_MIN_AREA_FRACTION = 1e-6  # smaller patches are slivers, whose normals are noise
_RIGHT_ANGLE_TOLERANCE = np.radians(0.5)
# The counts from which equal neighbours are a pattern. Up to eight flat ones are a polygon's sides.
_MAX_FLAT_COUNT = 9
_MAX_CURVED_COUNT = 4
_ITERATION_COUNT = 2


def compute_design_signature(mesh: TriangleMesh) -> int:
    """Return a positive 63-bit hash that the sizes of one design share; 0 for a point cloud."""
    if mesh.is_cloud:
        return 0
    edges = find_interior_edges(mesh)
    is_crease = edges.bend_angles > MAX_SMOOTH_ANGLE
    face_patches = label_connected_components(edges.faces[~is_crease], len(mesh.faces))
    areas = np.bincount(face_patches, mesh.areas)
    is_significant = areas > _MIN_AREA_FRACTION * areas.sum()
    orientation = 1 if mesh.signed_volumes.sum() >= 0 else -1  # -1 if the normals point inwards
    kinds = _classify_patches(mesh, orientation, face_patches, areas)
    max_counts = np.where(kinds == _FLAT, _MAX_FLAT_COUNT, _MAX_CURVED_COUNT)

    creases = edges.select(is_crease & is_significant[face_patches[edges.faces]].all(axis=1))
    patches, neighbours, crease_hashes = _list_adjacencies(
        mesh, orientation, creases, face_patches, kinds
    )
    hashes = _mix_bits(kinds.astype(np.uint64))
    for _ in range(_ITERATION_COUNT):
        items = _mix_bits(hashes[neighbours]) ^ crease_hashes
        hashes = _mix_bits(
            hashes + _hash_multisets(patches, items, max_counts[neighbours], len(areas))
        )
    owners = np.zeros(is_significant.sum(), int)
    signature = _hash_multisets(owners, hashes[is_significant], max_counts[is_significant], 1)
    return int(signature[0]) >> 1 | 1


def _classify_patches(
    mesh: TriangleMesh, orientation: int, face_patches: IntArray, areas: FloatArray
) -> IntArray:
    """Return the (n_patches,) kinds, from the flux of the position through each patch."""

    def average_vectors(vectors: FloatArray) -> FloatArray:
        sums = [np.bincount(face_patches, column * mesh.areas) for column in vectors.T]
        return np.asarray(np.column_stack(sums) / np.maximum(areas, 1e-30)[:, None])

    is_flat = np.linalg.norm(average_vectors(mesh.normals), axis=1) > _MIN_FLAT_NORMAL_LENGTH
    centres = mesh.vertices.take(mesh.faces.T, axis=0).mean(axis=0)
    offsets = centres - average_vectors(centres).take(face_patches, axis=0)
    face_fluxes = np.vecdot(offsets, mesh.normals) * mesh.areas * orientation
    fluxes = np.bincount(face_patches, face_fluxes)
    min_fluxes = _MIN_RELATIVE_FLUX * np.bincount(face_patches, abs(face_fluxes))
    conditions = [is_flat, fluxes > min_fluxes, fluxes < -min_fluxes]
    return np.select(conditions, [_FLAT, _CONVEX, _CONCAVE], _MIXED)


def _list_adjacencies(
    mesh: TriangleMesh,
    orientation: int,
    creases: InteriorEdges,
    face_patches: IntArray,
    kinds: IntArray,
) -> tuple[IntArray, IntArray, _Hashes]:
    """Return each ordered pair of adjacent patches, and a hash of the crease between them."""
    pairs = np.sort(face_patches[creases.faces], axis=1).astype(np.int64)
    pair_ids, pair_indices = np.unique(pairs[:, 0] * len(kinds) + pairs[:, 1], return_inverse=True)
    first, second = np.divmod(pair_ids, len(kinds))

    starts, ends = mesh.vertices.take(creases.vertices.T, axis=0)
    left_normals, right_normals = mesh.normals.take(creases.faces.T, axis=0)
    signed_bends = np.vecdot(np.cross(left_normals, right_normals), ends - starts)
    is_convex = np.bincount(pair_indices, signed_bends) * orientation > 0
    lengths = np.linalg.norm(ends - starts, axis=1)
    deviations = np.bincount(pair_indices, abs(creases.bend_angles - np.pi / 2) * lengths)
    is_right_angle = deviations < _RIGHT_ANGLE_TOLERANCE * np.bincount(pair_indices, lengths)
    # On a curved patch, the angle depends on the tessellation.
    is_right_angle &= (kinds[first] == _FLAT) & (kinds[second] == _FLAT)
    hashes = _mix_bits((2 * is_convex + is_right_angle).astype(np.uint64))

    is_between = first != second  # a crease may fade out within one patch
    first, second, hashes = first[is_between], second[is_between], hashes[is_between]
    return np.append(first, second), np.append(second, first), np.tile(hashes, 2)


def _hash_multisets(
    owners: IntArray, items: _Hashes, max_counts: IntArray, owner_count: int
) -> _Hashes:
    """Return (owner_count,) hashes of each owner's items, each counted up to its `max_counts`."""
    entries = items + _mix_bits(owners.astype(np.uint64))
    _, indices, counts = np.unique(entries, return_index=True, return_counts=True)
    counts = np.minimum(counts, max_counts[indices]).astype(np.uint64)
    hashes = np.zeros(owner_count, np.uint64)
    np.add.at(hashes, owners[indices], _mix_bits(items[indices]) * counts)
    return hashes


def _mix_bits(values: _Hashes) -> _Hashes:
    """Return the SplitMix64 hash of each value. Overflow is intended."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)
