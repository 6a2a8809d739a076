"""A part's stable poses on a table, merged where an overhead camera cannot distinguish them."""

from typing import NamedTuple

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from partsight.core.arrays import FloatArray
from partsight.core.errors import UnreadableError
from partsight.geometry.graphs import label_connected_components
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.part import Part
from partsight.pose.height_maps import PolarHeightMap

MAX_POSES = 8

_MIN_POSE_PROBABILITY = 0.03
# A fraction of the hull's extent on each axis. A finer hull has more facets to roll over, and
# gives no further poses.
_HULL_VOXEL_FRACTION = 0.03
# A part can roll between two orientations that are this close in angle and in the height of the
# centre of mass (a fraction of the part's radius).
_MIN_ROLLING_COSINE = np.cos(np.radians(23))
_MAX_ROLLING_HEIGHT_DIFFERENCE = 0.03
_MIN_SNAPPING_COSINE = np.cos(np.radians(2))

_FLAT_PART_MESSAGE = "it is flat, so it has no stable pose"


class StablePose(NamedTuple):
    """Orientations that form one class: several, if the part rolls or is symmetric."""

    up_vectors: FloatArray  # (n, 3) in the file's axes, the most probable first
    probabilities: FloatArray  # (n,) that a dropped part comes to rest in each orientation


def normalise_mesh(part: Part) -> TriangleMesh:
    """Return the mesh in the file's axes, centred on its centroid, scaled into the unit sphere."""
    if part.is_cloud:
        raise UnreadableError("a point cloud: photos can be rendered only from a surface")
    vertices = part.mesh.vertices - part.mesh.centroid
    return TriangleMesh(vertices / np.linalg.norm(vertices, axis=1).max(), part.mesh.faces)


def compute_rotation_to_z(direction: FloatArray) -> FloatArray:
    """Return a (3, 3) rotation matrix that maps `direction` to the positive z axis."""
    return np.asarray(trimesh.geometry.align_vectors(direction, [0, 0, 1])[:3, :3])


def orient_mesh(mesh: TriangleMesh, up_vector: FloatArray) -> TriangleMesh:
    """Return `mesh` rotated so that `up_vector` points along the positive z axis."""
    return TriangleMesh(mesh.vertices @ compute_rotation_to_z(up_vector).T, mesh.faces)


def find_stable_poses(mesh: TriangleMesh, is_solid: bool) -> list[StablePose]:
    """Return 1 to MAX_POSES poses, the most probable first, without the improbable ones.

    `mesh` comes from `normalise_mesh`. Unless `is_solid`, its mass is taken to lie in its surface.
    """
    up_vectors, heights, probabilities = _find_stable_orientations(mesh, is_solid)
    is_close_in_angle = up_vectors @ up_vectors.T > _MIN_ROLLING_COSINE
    is_close_in_height = abs(heights - heights[:, None]) < _MAX_ROLLING_HEIGHT_DIFFERENCE
    rolling_pairs = np.argwhere(is_close_in_angle & is_close_in_height)
    groups = label_connected_components(rolling_pairs, len(up_vectors))

    # Merge each group into the first earlier one that looks the same from above.
    height_map_by_group: dict[int, PolarHeightMap] = {}
    for group in dict.fromkeys(groups.tolist()):
        is_member = groups == group
        height_map = PolarHeightMap.from_mesh(orient_mesh(mesh, up_vectors[is_member][0]))
        for earlier_group, earlier_height_map in height_map_by_group.items():
            if earlier_height_map.matches(height_map):
                groups[is_member] = earlier_group
                break
        else:
            height_map_by_group[group] = height_map

    poses = [
        StablePose(up_vectors[groups == group], probabilities[groups == group])
        for group in height_map_by_group
    ]
    poses.sort(key=lambda pose: -pose.probabilities.sum().round(6))
    probable_poses = [
        pose for pose in poses[:MAX_POSES] if pose.probabilities.sum() >= _MIN_POSE_PROBABILITY
    ]
    return probable_poses or poses[:1]


def _find_stable_orientations(
    mesh: TriangleMesh, is_solid: bool
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return (n, 3) up vectors, (n,) heights of the centre of mass, and (n,) probabilities."""
    try:
        exact_hull = ConvexHull(mesh.vertices)
        coarse_hull = _build_coarse_hull(mesh.vertices[exact_hull.vertices])
    except Exception:  # Qhull and trimesh raise different types for degenerate input
        raise UnreadableError(_FLAT_PART_MESSAGE) from None

    centres = [mesh.centroid]
    if is_solid:
        centres.insert(0, trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).center_mass)
    for centre in centres:
        # trimesh's search never terminates for a centre of mass outside the hull.
        plane_distances = np.vecdot(centre - coarse_hull.triangles_center, coarse_hull.face_normals)
        if (plane_distances < -1e-9).all():
            transforms, probabilities = trimesh.poses.compute_stable_poses(
                coarse_hull, centre, seed=0
            )
            up_vectors = transforms[:, 2, :3]
            heights = up_vectors @ centre + transforms[:, 2, 3]
            return _snap_to_facets(up_vectors, exact_hull), heights, probabilities
    raise UnreadableError(_FLAT_PART_MESSAGE)


def _build_coarse_hull(vertices: FloatArray) -> trimesh.Trimesh:
    """Return the convex hull of one vertex per voxel: the outermost, where a flat side ends."""
    outermost_first = vertices[np.argsort(-np.linalg.norm(vertices, axis=1), kind="stable")]
    voxel_size = np.ptp(outermost_first, axis=0) * _HULL_VOXEL_FRACTION + 1e-12
    _, first_indices = np.unique(outermost_first // voxel_size, return_index=True, axis=0)
    hull: trimesh.Trimesh = trimesh.convex.convex_hull(outermost_first[first_indices])
    return hull


def _snap_to_facets(up_vectors: FloatArray, exact_hull: ConvexHull) -> FloatArray:
    """Return each up vector replaced by that of the largest exact facet within 2 degrees, if any.

    The coarse hull's facets are slightly tilted, so symmetric poses would otherwise fail to match.
    """
    facet_up_vectors = -exact_hull.equations[:, :3]
    facet_areas = trimesh.triangles.area(exact_hull.points[exact_hull.simplices])
    snapped = []
    for up_vector in up_vectors:
        nearby_areas = facet_areas * (facet_up_vectors @ up_vector > _MIN_SNAPPING_COSINE)
        snapped.append(facet_up_vectors[nearby_areas.argmax()] if nearby_areas.any() else up_vector)
    return np.array(snapped)
