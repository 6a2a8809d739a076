"""Test whether two parts that are mirror images may also fit each other without a reflection.

Verification can reject a correct pose because of one odd triangle, so its failure does not prove
that a part is chiral. This test accepts any pose that the coarsest reading of the meshes allows.
"""

import numpy as np

from partsight.core.arrays import IntArray
from partsight.geometry.initial_transforms import (
    list_possible_symmetries,
    list_principal_reflections,
)
from partsight.geometry.landmarks import POSE_ANGLE_MARGIN, Landmarks
from partsight.geometry.proximity import FacetQueries
from partsight.geometry.registration import Registration
from partsight.geometry.transforms import SimilarityTransform

_ROLL_STEP_DEGREES = 2  # finer than in registration, since a missed pose gives a wrong verdict
_MAX_POSE_ATTEMPTS = 8
_MAX_WITNESSES = 8  # per part and attempt


def find_unmirrored_fit(
    fixed: Landmarks,
    moving: Landmarks,
    registration: Registration,
    mirrored_fit: SimilarityTransform,
    allow_scaling: bool,
    max_distance: float,
) -> SimilarityTransform | None:
    """Return a pose without reflection that cannot be ruled out; None if the parts are chiral.

    A pose is ruled out if it is not an exact fit, or if some triangle has no parallel one.
    `registration` should have generous facet errors. `max_distance` is from a triangle to its
    counterpart.
    """

    def find_unmatched_faces(pose: SimilarityTransform, faces: list[IntArray]) -> list[IntArray]:
        fixed_faces, moving_faces = faces
        return [
            _find_unmatched_faces(fixed, fixed_faces, moving, pose.invert(), max_distance),
            _find_unmatched_faces(moving, moving_faces, fixed, pose, max_distance),
        ]

    all_faces: list[IntArray] = [np.argsort(part.normal_errors) for part in (fixed, moving)]
    reflections = list_principal_reflections(fixed.mesh) + list_possible_symmetries(
        fixed.registration_mesh, is_mirrored=True, step_degrees=_ROLL_STEP_DEGREES
    )
    poses = [mirrored_fit.compose(reflection) for reflection in reflections]
    for _ in range(_MAX_POSE_ATTEMPTS):
        result = registration.fit(poses, allow_scaling)
        unmatched_faces = find_unmatched_faces(result.transform, all_faces)
        if not any(map(len, unmatched_faces)):
            return result.transform if result.is_exact else None
        witnesses = [faces[:_MAX_WITNESSES] for faces in unmatched_faces]
        poses = [pose for pose in poses if not any(map(len, find_unmatched_faces(pose, witnesses)))]
        if not poses:
            return None
    return poses[0]


def _find_unmatched_faces(
    source: Landmarks,
    faces: IntArray,
    target: Landmarks,
    transform: SimilarityTransform,
    max_distance: float,
) -> IntArray:
    """Return those of `faces` that no triangle of `target` is parallel to, be it flat or curved."""
    queries = FacetQueries(
        points=transform.apply(source.mesh.face_centres[faces]),
        normals=source.mesh.normals[faces] @ transform.rotation.T,
        max_angles=source.normal_errors[faces] + POSE_ANGLE_MARGIN,
        is_curved=np.ones(len(faces), bool),
        max_offsets=np.full(len(faces), np.inf),
    )
    return faces[target.registration_mesh.tree.find_parallel_faces(queries, max_distance) < 0]
