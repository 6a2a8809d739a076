"""The transforms from which registration starts. A symmetric part has several canonical poses."""

import numpy as np
from scipy.spatial.transform import Rotation

from partsight.geometry.alignment import CUBE_ROTATIONS
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.moments import compute_moments
from partsight.geometry.registration import RegistrationMesh
from partsight.geometry.transforms import SimilarityTransform

_LOG_EXTENT_TOLERANCE = 0.25  # rotations within this of the best extent match are tried
_MAX_ROUND_ANISOTROPY = 0.03
_ROLL_STEP_DEGREES = 10


def list_initial_transforms(
    fixed: RegistrationMesh, moving: RegistrationMesh, is_mirrored: bool
) -> list[SimilarityTransform]:
    """Return the cube rotations under which the bounding boxes approximately agree.

    Both meshes are already aligned, but the canonical pose of a symmetric part is ambiguous.
    """
    extent_ratios = abs(CUBE_ROTATIONS) @ moving.extents / fixed.extents
    mismatches = abs(np.log(extent_ratios)).max(axis=1)
    rotations = CUBE_ROTATIONS[mismatches < mismatches.min() + _LOG_EXTENT_TOLERANCE]
    sign = -1 if is_mirrored else 1
    return [SimilarityTransform(sign * rotation, 1, np.zeros(3)) for rotation in rotations]


def list_roll_transforms(
    mesh: TriangleMesh, step_degrees: int = _ROLL_STEP_DEGREES
) -> list[SimilarityTransform]:
    """Return rotations about the axis of a round or hexagonal part, with and without a flip.

    The list is empty if no coordinate axis has an isotropic cross-section.
    """
    variances = compute_moments(mesh)[:3, :3, 3, 3].diagonal()
    anisotropy = abs(np.roll(variances, 1) - np.roll(variances, 2)) / (variances.sum() - variances)
    if anisotropy.min() > _MAX_ROUND_ANISOTROPY:
        return []
    roll_axis, flip_axis = np.roll(np.eye(3), -anisotropy.argmin(), axis=0)[:2]
    roll_angles = np.radians(np.arange(0, 360, step_degrees))
    rolls = Rotation.from_rotvec(roll_angles[:, None] * roll_axis)
    flipped_rolls = rolls * Rotation.from_rotvec(np.pi * flip_axis)
    rotations = [*rolls.as_matrix(), *flipped_rolls.as_matrix()]
    return [SimilarityTransform(rotation, 1, np.zeros(3)) for rotation in rotations]


def list_possible_symmetries(
    registration_mesh: RegistrationMesh, is_mirrored: bool, step_degrees: int = _ROLL_STEP_DEGREES
) -> list[SimilarityTransform]:
    """Return the rotations, or else the reflections, that may map a part almost onto itself."""
    sign = -1 if is_mirrored else 1
    rolls = [
        roll._replace(rotation=sign * roll.rotation)
        for roll in list_roll_transforms(registration_mesh.mesh, step_degrees)
    ]
    return list_initial_transforms(registration_mesh, registration_mesh, is_mirrored) + rolls


def list_principal_reflections(mesh: TriangleMesh) -> list[SimilarityTransform]:
    """Return the reflections in the three principal planes of a mesh centred on its centroid."""
    _, axes = np.linalg.eigh(compute_moments(mesh)[:3, :3, 3, 3])
    matrices = [np.eye(3) - 2 * np.outer(axis, axis) for axis in axes.T]
    return [SimilarityTransform(matrix, 1, np.zeros(3)) for matrix in matrices]
