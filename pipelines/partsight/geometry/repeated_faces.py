"""Remove surfaces that a mesh stores more than once, with the same winding or back to back.

Copies are compared as patches, not as triangles, because a copy of a polygon may be triangulated
along other diagonals.
"""

from typing import NamedTuple

import numpy as np

from partsight.core.arrays import BoolArray, IntArray
from partsight.geometry.graphs import label_connected_components
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.shells import (
    compute_edge_keys,
    compute_group_bounds,
    count_enclosures,
    flip_faces,
    has_non_manifold_edges,
    label_patches,
    label_shells,
    repair_winding,
)

_MAX_CANCELLED_VOLUME = 1e-9  # as a fraction of the surface area to the power 1.5


class _Copies(NamedTuple):
    """For each face, how its patch relates to the patches with the same vertices and boundary."""

    counts: IntArray  # (F,) the number of such patches, including its own
    ranks: IntArray  # (F,) its position among them: in file order, but alternating the two windings
    net_windings: IntArray  # (F,) the number with one winding less the number with the other
    groups: IntArray  # (F,) a label that they share


def remove_repeated_faces(mesh: TriangleMesh) -> TriangleMesh:
    """Return the mesh with one copy of each surface, or `mesh` itself if nothing is repeated.

    A wall between two bodies is stored once for each of them, and keeps both copies.
    """
    is_cancelled = abs(mesh.signed_volumes.sum()) < _MAX_CANCELLED_VOLUME * mesh.areas.sum() ** 1.5
    if not is_cancelled and not has_non_manifold_edges(mesh):
        return mesh
    copies = _find_copies(mesh)
    if copies.counts.max() == 1:
        return mesh

    face_shells = label_shells(mesh)
    is_two_sided = (np.bincount(face_shells, abs(copies.net_windings)) == 0)[face_shells]
    # Inside a one-sided body, a two-sided shell is a cavity together with the body that fills it.
    is_insert = _count_shell_enclosures(mesh, face_shells, is_two_sided) > 0
    is_retained = is_insert | (copies.ranks < _count_required_copies(mesh, copies, face_shells))
    if is_retained.all():
        return mesh
    single_mesh = repair_winding(TriangleMesh(mesh.vertices, mesh.faces[is_retained]))
    needs_orientation = (is_two_sided & ~is_insert)[is_retained]
    return _orient_by_nesting(single_mesh, face_shells[is_retained], needs_orientation)


def _find_copies(mesh: TriangleMesh) -> _Copies:
    face_patches = label_patches(mesh)
    vertex_hashes, boundary_hashes = _hash_patches(mesh, face_patches)
    keys = np.stack([vertex_hashes, abs(boundary_hashes)], axis=1)
    _, groups, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    is_reversed = boundary_hashes < 0
    ranks_by_winding = _rank_within_groups(2 * groups + is_reversed, np.zeros_like(groups))
    ranks = _rank_within_groups(groups, ranks_by_winding)
    net_windings = np.bincount(groups, np.where(is_reversed, -1, 1)).astype(int)
    face_groups = groups[face_patches]
    return _Copies(counts[face_groups], ranks[face_patches], net_windings[face_groups], face_groups)


def _hash_patches(mesh: TriangleMesh, face_patches: IntArray) -> tuple[IntArray, IntArray]:
    """Return (P,) int64 hashes of each patch's vertex set, and of its directed boundary.

    Reversing the winding of a patch negates its boundary hash.
    """
    vertex_count = len(mesh.vertices)
    rng = np.random.default_rng(0)
    first_weights, second_weights = rng.integers(2**63, size=(2, vertex_count))
    vertex_hashes, boundary_hashes = np.zeros((2, face_patches.max() + 1), np.int64)

    memberships = np.unique(face_patches[:, None].astype(np.int64) * vertex_count + mesh.faces)
    patches, vertices = np.divmod(memberships, vertex_count)
    np.add.at(vertex_hashes, patches, first_weights[vertices])

    # The terms are antisymmetric, so those of an edge inside a patch cancel.
    starts, ends = mesh.faces, mesh.faces[:, [1, 2, 0]]
    forward_terms = first_weights[starts] * second_weights[ends]
    backward_terms = first_weights[ends] * second_weights[starts]
    np.add.at(boundary_hashes, face_patches, (forward_terms - backward_terms).sum(axis=1))
    return vertex_hashes, boundary_hashes


def _count_required_copies(mesh: TriangleMesh, copies: _Copies, face_shells: IntArray) -> IntArray:
    """Return (F,) numbers of copies to retain: 1, except in a wall that several bodies share.

    With one copy of each patch, the surface divides into sheets at the edges where it branches. A
    wall is a sheet that is repeated throughout, and more often than the rest of its shell.
    """
    is_first = copies.ranks == 0
    first_faces = mesh.faces[is_first]
    half_edges = np.stack([first_faces, first_faces[:, [1, 2, 0]]], axis=2).reshape(-1, 2)
    _, edge_indices, face_counts = np.unique(
        compute_edge_keys(half_edges), return_inverse=True, return_counts=True
    )
    is_unbranched = face_counts[edge_indices] == 2
    half_edge_groups = np.repeat(copies.groups[is_first], 3)[is_unbranched]
    group_pairs = half_edge_groups[np.argsort(edge_indices[is_unbranched])].reshape(-1, 2)
    face_sheets = label_connected_components(group_pairs, copies.groups.max() + 1)[copies.groups]
    sheet_counts = _broadcast_group_minimum(copies.counts, face_sheets)
    return sheet_counts // _broadcast_group_minimum(copies.counts, face_shells)


def _orient_by_nesting(
    mesh: TriangleMesh, face_shells: IntArray, needs_orientation: BoolArray
) -> TriangleMesh:
    """Wind the flagged shells outwards, or inwards where an odd number of shells enclose them."""
    is_inward = (np.bincount(face_shells, mesh.signed_volumes) < 0)[face_shells]
    mesh = flip_faces(mesh, needs_orientation & is_inward)
    is_cavity = _count_shell_enclosures(mesh, face_shells, needs_orientation) % 2 == 1
    return flip_faces(mesh, is_cavity)


def _count_shell_enclosures(
    mesh: TriangleMesh, face_shells: IntArray, is_selected: BoolArray
) -> IntArray:
    """Return (F,) results of `count_enclosures` for the shells of the selected faces, else 0."""
    lower_corners, upper_corners = compute_group_bounds(mesh, face_shells)
    counts = np.zeros(len(lower_corners), int)
    for shell in np.unique(face_shells[is_selected]):
        is_larger = (lower_corners < lower_corners[shell]) & (upper_corners > upper_corners[shell])
        if is_larger.all(axis=1).any():
            counts[shell] = count_enclosures(mesh, face_shells == shell)
    return counts[face_shells]


def _rank_within_groups(groups: IntArray, priorities: IntArray) -> IntArray:
    """Return each element's 0-based position in its group, by priority and then by index."""
    order = np.lexsort((priorities, groups))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return ranks


def _broadcast_group_minimum(values: IntArray, groups: IntArray) -> IntArray:
    """Return, for each element, the minimum of `values` over its group."""
    minima = np.full(groups.max() + 1, values.max())
    np.minimum.at(minima, groups, values)
    return minima[groups]
