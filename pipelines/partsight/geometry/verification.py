"""Verify that two registered parts have the same true surface.

Registration tolerates any gap that a coarse mesh could explain. Verification requires, both ways:

- Each triangle has a parallel one nearby, and each true flat a coplanar one.
- If the other part is a B-rep, points of the true surface lie on its exact surfaces.
- If the other part is a mesh, it has vertices at each corner and along each circular rim.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from partsight.core.arrays import IntArray
from partsight.geometry.chirality import find_unmirrored_fit
from partsight.geometry.facets import estimate_uniform_errors, widen_irregular_errors
from partsight.geometry.initial_transforms import list_possible_symmetries
from partsight.geometry.landmarks import Landmarks
from partsight.geometry.registration import Registration, RegistrationMesh
from partsight.geometry.surface_samples import (
    SurfaceSamples,
    build_surface_constraints,
    find_outlying_samples,
    sample_true_surface,
)
from partsight.geometry.transforms import (
    PlaneConstraints,
    SimilarityTransform,
    concatenate_constraints,
    fit_planes,
)

_MAX_POSE_ATTEMPTS = 5  # for rotations, and as many for reflections
_MAX_REFINEMENT_ROUNDS = 4
_MAX_ADDED_WITNESSES = 8
_MAX_DEVIATION = 0.04  # of the radius: the sagitta of twelve facets per circle
# For each exact surface.
_REFINEMENT_SAMPLE_COUNT = 8
_VERIFICATION_SAMPLE_COUNT = 256


class Tolerances(NamedTuple):
    """Distances, as fractions of the radius."""

    rounding: float  # of a mesh's vertices
    defect: float  # of a few vertices or triangles
    exact: float  # between two B-reps


def build_landmark_registration(
    fixed: Landmarks, moving: Landmarks, tolerances: Tolerances
) -> Registration:
    """Return a registration whose facet errors use the known or inferred flats.

    If exact surfaces will verify the curved faces, the errors on those can also be generous.
    """
    if fixed.exact or moving.exact:
        return _build_generous_registration(fixed, moving, tolerances)

    def prepare_mesh(part: Landmarks) -> RegistrationMesh:
        errors = widen_irregular_errors(part.mesh, part.facet_errors, part.is_flat)
        return part.registration_mesh.replace_facet_errors(errors)

    fixed_mesh, moving_mesh = prepare_mesh(fixed), prepare_mesh(moving)
    return Registration(fixed_mesh, moving_mesh, tolerances.rounding, tolerances.defect)


def _build_generous_registration(
    fixed: Landmarks, moving: Landmarks, tolerances: Tolerances
) -> Registration:
    def prepare_mesh(part: Landmarks) -> RegistrationMesh:
        errors = estimate_uniform_errors(part.facet_errors, part.is_flat)
        # An inferred flat may be a facet of a curved surface.
        errors = np.maximum(errors, part.registration_mesh.facet_errors)
        return part.registration_mesh.replace_facet_errors(errors)

    fixed_mesh, moving_mesh = prepare_mesh(fixed), prepare_mesh(moving)
    return Registration(fixed_mesh, moving_mesh, tolerances.rounding, tolerances.defect)


class _Direction(NamedTuple):
    source: Landmarks
    target: Landmarks
    transform: SimilarityTransform  # from `source` to `target`


class Verifier:
    """Searches for a transform from `moving` to `fixed` under which the two are proven equal.

    A *witness* is a triangle that had no counterpart in some pose. Witnesses rule out other poses
    cheaply, so a feature too small to affect registration still determines the pose.
    """

    def __init__(
        self,
        fixed: Landmarks,
        moving: Landmarks,
        registration: Registration,
        tolerances: Tolerances,
        allow_scaling: bool,
    ) -> None:
        self._fixed = fixed
        self._moving = moving
        self._registration = registration
        self._tolerances = tolerances
        self._allow_scaling = allow_scaling
        is_brep_pair = fixed.exact and moving.exact
        self.tolerance = tolerances.exact if is_brep_pair else tolerances.rounding
        self._max_distance = tolerances.defect  # from a triangle to its counterpart
        self._witnesses = {part: np.empty(0, int) for part in (fixed, moving)}

    def find_verified_transform(self, transform: SimilarityTransform) -> SimilarityTransform | None:
        """Return a verified transform, starting from a close fit.

        It is mirrored only if the parts are chiral, so that no rotation maps one onto the other.
        """
        deviation = self._registration.compute_hausdorff_distance(transform)
        self._max_distance += 2 * min(deviation, _MAX_DEVIATION)
        if verified := self._search_poses(transform, is_mirrored=False):
            return verified
        mirrored_fit = self._search_poses(transform, is_mirrored=True)
        if mirrored_fit is None:
            return None
        # A refined pose is the better start from which to find that the part is symmetric.
        if verified := self._search_poses(mirrored_fit, is_mirrored=False):
            return verified
        unmirrored_fit = self._find_unmirrored_fit(mirrored_fit)
        if unmirrored_fit is None:
            return mirrored_fit
        return self._search_poses(unmirrored_fit, is_mirrored=False)

    def _find_unmirrored_fit(self, mirrored_fit: SimilarityTransform) -> SimilarityTransform | None:
        parts = (self._fixed, self._moving)
        registration = _build_generous_registration(*parts, self._tolerances)
        return find_unmirrored_fit(
            *parts, registration, mirrored_fit, self._allow_scaling, self._max_distance
        )

    def _search_poses(
        self, transform: SimilarityTransform, is_mirrored: bool
    ) -> SimilarityTransform | None:
        verified_poses = map(self._verify_pose, self._generate_poses(transform, is_mirrored))
        return next(filter(None, verified_poses), None)

    def _generate_poses(
        self, transform: SimilarityTransform, is_mirrored: bool
    ) -> Iterator[SimilarityTransform]:
        """Yield poses that differ from `transform` by an approximate symmetry of the part."""
        if transform.is_mirrored == is_mirrored:
            yield transform
        needs_reflection = transform.is_mirrored != is_mirrored
        symmetries = list_possible_symmetries(self._fixed.registration_mesh, needs_reflection)
        poses = [
            pose for pose in map(transform.compose, symmetries) if self._satisfies_witnesses(pose)
        ]
        poses.sort(key=self._registration.compute_mean_squared_residual)
        # The filter is lazy, so it also applies the witnesses of the preceding attempts.
        yield from islice(filter(self._satisfies_witnesses, poses), _MAX_POSE_ATTEMPTS)

    def _list_directions(self, transform: SimilarityTransform) -> list[_Direction]:
        return [
            _Direction(self._moving, self._fixed, transform),
            _Direction(self._fixed, self._moving, transform.invert()),
        ]

    def _satisfies_witnesses(self, pose: SimilarityTransform) -> bool:
        return all(
            (self._find_counterparts(direction, self._witnesses[direction.source]) >= 0).all()
            for direction in self._list_directions(pose)
            if len(self._witnesses[direction.source])
        )

    def _find_counterparts(
        self, direction: _Direction, faces: IntArray, is_refined: bool = False
    ) -> IntArray:
        source, target, transform = direction
        return source.find_parallel_faces(faces, target, transform, self._max_distance, is_refined)

    def _refine_pose(self, pose: SimilarityTransform) -> SimilarityTransform:
        """Return the pose that best fits what tessellation does not affect."""
        for _ in range(_MAX_REFINEMENT_ROUNDS):
            forward, backward = self._list_directions(pose)
            reversed_constraints = self._build_constraints(backward).reverse(backward.transform)
            constraints = concatenate_constraints(
                [self._build_constraints(forward), reversed_constraints]
            )
            previous_pose = pose
            pose = fit_planes(pose, constraints, self.tolerance, self._allow_scaling)
            points = self._moving.registration_mesh.initial_probes
            if abs(pose.apply(points) - previous_pose.apply(points)).max() < self.tolerance:
                break
        return pose

    def _build_constraints(self, direction: _Direction) -> PlaneConstraints:
        source, target, transform = direction
        if target.exact:
            counterparts = self._find_counterparts(direction, np.arange(len(source.mesh.faces)))
            samples = _sample_source(direction, counterparts, _REFINEMENT_SAMPLE_COUNT)
            return build_surface_constraints(samples, target.exact, transform)

        flats = np.flatnonzero(source.is_flat)
        counterparts = self._find_counterparts(direction, flats)
        is_paired = counterparts >= 0
        return concatenate_constraints(
            [
                source.build_plane_constraints(flats[is_paired], target, counterparts[is_paired]),
                source.build_point_constraints(target, transform, self._max_distance),
            ]
        )

    def _verify_pose(self, initial_pose: SimilarityTransform) -> SimilarityTransform | None:
        """Return the refined pose if it passes every test."""
        pose = self._refine_pose(initial_pose)
        if not self._do_landmarks_agree(pose):
            return None
        # Those tests allow a counterpart to be some distance away, so a gap could remain.
        has_brep = self._fixed.exact or self._moving.exact
        if not has_brep and self._registration.is_exact_fit(pose):
            return pose
        result = self._registration.fit([pose], self._allow_scaling)
        if not result.is_exact:
            return None
        if has_brep:
            return pose
        # Flats and rims leave the roll of a cross-drilled shaft free, so ICP had to supply it.
        pose = self._refine_pose(result.transform)
        is_verified = self._do_landmarks_agree(pose) and self._registration.is_exact_fit(pose)
        return pose if is_verified else None

    def _do_landmarks_agree(self, pose: SimilarityTransform) -> bool:
        return all(map(self._is_source_on_target, self._list_directions(pose)))

    def _is_source_on_target(self, direction: _Direction) -> bool:
        source, target, transform = direction
        faces = np.arange(len(source.mesh.faces))
        counterparts = self._find_counterparts(direction, faces, is_refined=True)
        unmatched_faces = faces[counterparts < 0]
        counterparts[unmatched_faces] = source.find_tessellated_curved_faces(
            unmatched_faces, target, transform
        )
        if (counterparts < 0).any():
            self._add_witnesses(source, faces[counterparts < 0])
            return False

        if not target.exact:
            return source.are_reproduced_by(target, transform)
        samples = _sample_source(direction, counterparts, _VERIFICATION_SAMPLE_COUNT)
        is_outlier = find_outlying_samples(
            samples, target.mesh, target.exact, transform, self.tolerance, self._max_distance
        )
        return not is_outlier.any()

    def _add_witnesses(self, part: Landmarks, faces: IntArray) -> None:
        """Add those of `faces` whose normals are the most certain."""
        faces = faces[np.argsort(part.normal_errors[faces])[:_MAX_ADDED_WITNESSES]]
        self._witnesses[part] = np.union1d(self._witnesses[part], faces)


def _sample_source(direction: _Direction, counterparts: IntArray, max_count: int) -> SurfaceSamples:
    source, target, _ = direction
    assert target.exact
    surfaces = np.where(counterparts < 0, -1, target.exact.triangle_surfaces[counterparts])
    return sample_true_surface(source.mesh, source.exact, surfaces, max_count)
