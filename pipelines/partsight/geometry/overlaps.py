"""The volume that overlapping bodies share, which a sum over the bodies counts more than once."""

from collections.abc import Sequence

import numpy as np

from partsight.geometry.booleans import compute_union_volume, find_overlapping_boxes
from partsight.geometry.mesh import TriangleMesh, compute_bend_angles
from partsight.geometry.shells import (
    Shells,
    compute_group_bounds,
    flip_faces,
    has_non_manifold_edges,
    label_patches,
)

# Bodies that only touch can overlap by this fraction of their volume, through rounding.
_MAX_ROUNDING_FRACTION = 1e-4


def compute_mesh_overlap(mesh: TriangleMesh, shells: Shells) -> float | None:
    """Return by how much `shells.volume` exceeds the volume of the union, or None if unknown."""
    if not _may_overlap(mesh, shells):
        return 0.0
    return compute_overlap([flip_faces(mesh, shells.is_face_inverted)])


def _may_overlap(mesh: TriangleMesh, shells: Shells) -> bool:
    """Return False if tests that are much cheaper than a union rule out an overlap."""
    is_manifold = not has_non_manifold_edges(mesh)
    face_components = shells.face_components if is_manifold else label_patches(mesh)
    areas = np.bincount(face_components, mesh.areas)
    # A surface encloses less than its area to the power 1.5, so specks in a scan are negligible.
    max_overlap = (areas.sum() - areas.max()) ** 1.5
    if max_overlap <= _MAX_ROUNDING_FRACTION * (shells.volume or 0):
        return False
    if not is_manifold:
        return True
    if len(areas) - shells.cavity_count == 1:
        return False
    return bool(find_overlapping_boxes(*compute_group_bounds(mesh, face_components)).any())


def compute_overlap(bodies: Sequence[TriangleMesh]) -> float | None:
    """Return the summed volume of `bodies` less that of their union, or None if it is unknown.

    The meshes are closed and have outward normals. An overlap within rounding error is 0.
    """
    union_volume = compute_union_volume(bodies)
    if union_volume is None:
        return None
    summed_volume = sum(float(body.signed_volumes.sum()) for body in bodies)
    overlap = summed_volume - union_volume
    return overlap if overlap > _MAX_ROUNDING_FRACTION * summed_volume else 0.0


def estimate_chord_excess(surface: TriangleMesh) -> float:
    """Return the volume that the chords of a tessellation add where its surface is concave.

    This bounds the false overlap between a bore and a pin that fits it. `surface` has outward
    normals, and its triangles share edges only where the exact surface is smooth.
    """
    starts, ends, left_faces, right_faces = surface.interior_edges.T
    edge_vectors = surface.vertices[ends] - surface.vertices[starts]
    left_normals, right_normals = surface.normals[left_faces], surface.normals[right_faces]
    is_concave = np.vecdot(np.cross(left_normals, right_normals), edge_vectors) < 0
    bend_angles = compute_bend_angles(left_normals, right_normals)[is_concave]
    lengths = np.linalg.norm(edge_vectors[is_concave], axis=1)
    mean_widths = (surface.areas[left_faces] + surface.areas[right_faces])[is_concave] / lengths
    # A circular segment with a short chord has an area of angle * chord^2 / 12.
    return float(np.sum(lengths * bend_angles * mean_widths**2) / 12)
