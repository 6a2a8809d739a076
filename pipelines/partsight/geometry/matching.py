"""Decide by registration whether two parts are identical, mirrored, scaled or near-duplicates.

Registration finds a pose in which tessellation could explain every gap. The parts have the same
shape only if `verification` then confirms it; otherwise they are near-duplicates.
"""

from enum import StrEnum
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from partsight.geometry.circles import find_circles, pair_circles
from partsight.geometry.initial_transforms import list_initial_transforms, list_roll_transforms
from partsight.geometry.landmarks import Landmarks
from partsight.geometry.mesh import ScaledMesh
from partsight.geometry.prepared_parts import ExactGeometryLoader, PreparedPart
from partsight.geometry.registration import Registration, RegistrationResult
from partsight.geometry.signatures import MAX_LOG_SIZE_RATIO, MAX_NEAR_SIGNATURE_DISTANCE
from partsight.geometry.transforms import SimilarityTransform
from partsight.geometry.verification import Tolerances, Verifier, build_landmark_registration

_ROUNDING_TOLERANCE_MM = 0.003
_DEFECT_TOLERANCE_MM = 0.02
_FLOAT_TOLERANCE = 2e-5  # of the radius
# A smaller part gets the relative tolerances of this radius, since its unit may be wrong.
_MIN_TOLERANCE_RADIUS_MM = 6
# Between two B-reps.
_EXACT_TOLERANCE_MM = 1e-4
_EXACT_FLOAT_TOLERANCE = 1e-6  # of the radius

# Of the radius. A cloud is stored as float16, whose spacing is up to 0.0005.
_CLOUD_TOLERANCE = 0.001
_MAX_NEAR_CLOUD_DEVIATION = 0.005

# Near-duplicates have 90% of their surface within 4% of the radius (2% of the diameter).
_NEAR_QUANTILE = 0.9
_MAX_NEAR_DISTANCE = 0.04

# Pairs of dissimilar size are numerous, so their signature limits are tight. The signatures of
# real duplicates differ by up to 0.001 if their face counts are equal, and otherwise by up to 0.36
# of the uncertainty due to tessellation.
_MAX_SAME_TESSELLATION_DISTANCE = 0.003
_MAX_UNCERTAINTY_FRACTION = 0.6

_MIN_ALMOST_EXACT_INLIER_FRACTION = 0.8


class MatchKind(StrEnum):
    """The relation between two parts, from the most similar to the least."""

    IDENTICAL = "identical"
    MIRRORED = "mirrored"
    SCALED = "scaled"
    NEAR = "near"
    ALIKE = "alike"  # near except in size: not a duplicate, but equivalent to any classifier
    DIFFERENT = "different"
    UNDECIDED = "undecided"  # the comparison exceeded its time or memory limit


class Match(NamedTuple):
    kind: MatchKind
    deviation_mm: float = np.nan  # Hausdorff distance after any mirroring, at the first part's size
    scale: float = 1  # the second part's size over the first's, if `kind` is SCALED


def match_meshes(
    first: ScaledMesh,
    second: ScaledMesh,
    load_first_exact: ExactGeometryLoader | None = None,
    load_second_exact: ExactGeometryLoader | None = None,
) -> Match:
    """Return the relation between two parts, regardless of their pose and tessellation.

    A B-rep has a loader, which is called with its mesh, and only if the two meshes fit each other.
    """
    return match_parts(
        PreparedPart(first, load_first_exact), PreparedPart(second, load_second_exact)
    )


def match_parts(first: PreparedPart, second: PreparedPart) -> Match:
    """Like `match_meshes`, for parts that are in several comparisons."""
    if first.mesh.aligned.is_cloud or second.mesh.aligned.is_cloud:
        return _match_clouds(first.mesh, second.mesh)
    return _MeshComparison(first, second).compute_match()


def _match_clouds(first: ScaledMesh, second: ScaledMesh) -> Match:
    """Compare point by point, which matches only two exports of the same scan."""
    first_points = first.aligned.vertices * first.radius_mm
    second_points = second.aligned.vertices * second.radius_mm
    if first_points.shape == second_points.shape:
        deviation_mm = abs(first_points - second_points).max()
        if deviation_mm < _CLOUD_TOLERANCE * first.radius_mm:
            return Match(MatchKind.IDENTICAL, float(deviation_mm))
        if deviation_mm < _MAX_NEAR_CLOUD_DEVIATION * first.radius_mm:
            return Match(MatchKind.NEAR, float(deviation_mm))
    return Match(MatchKind.DIFFERENT)


class _MeshComparison:
    """The state of one comparison. Lengths are fractions of the first part's radius."""

    def __init__(self, first: PreparedPart, second: PreparedPart) -> None:
        self._parts = (first, second)
        self._fixed = first.registration_mesh
        self._moving = second.registration_mesh
        self._radius_mm = first.mesh.radius_mm
        self._size_ratio = second.mesh.radius_mm / first.mesh.radius_mm
        self._has_similar_size = abs(np.log(self._size_ratio)) < MAX_LOG_SIZE_RATIO
        self._signature_distance = float(abs(first.signature - second.signature).max())
        radius_mm = max(min(first.mesh.radius_mm, second.mesh.radius_mm), _MIN_TOLERANCE_RADIUS_MM)
        self._tolerance = _FLOAT_TOLERANCE + _ROUNDING_TOLERANCE_MM / radius_mm
        self._tolerances = Tolerances(
            rounding=self._tolerance,
            defect=_FLOAT_TOLERANCE + _DEFECT_TOLERANCE_MM / radius_mm,
            exact=_EXACT_FLOAT_TOLERANCE + _EXACT_TOLERANCE_MM / radius_mm,
        )

    @cached_property
    def _registration(self) -> Registration:
        return Registration(self._fixed, self._moving, self._tolerance, self._tolerances.defect)

    @cached_property
    def _landmarks(self) -> tuple[Landmarks, Landmarks]:
        fixed_exact, moving_exact = (part.load_exact_geometry() for part in self._parts)
        # Between two meshes, this test would reject about a tenth of real duplicates.
        inspect_rims = bool(fixed_exact or moving_exact)
        return (
            Landmarks(self._fixed, fixed_exact, self._tolerance, inspect_rims),
            Landmarks(self._moving, moving_exact, self._tolerance, inspect_rims),
        )

    @cached_property
    def _landmark_registration(self) -> Registration:
        return build_landmark_registration(*self._landmarks, self._tolerances)

    def compute_match(self) -> Match:
        may_be_exact = self._may_be_exact()
        # Any two wires or sheets with one outline are close in distance, so near-duplicates must
        # also have similar proportions.
        may_be_near = self._signature_distance <= MAX_NEAR_SIGNATURE_DISTANCE
        if not may_be_exact and not may_be_near:
            return Match(MatchKind.DIFFERENT)

        if not may_be_exact and not self._has_similar_size:
            # Fast path without ICP, which handles most pairs of a size series.
            transforms = list_initial_transforms(self._fixed, self._moving, is_mirrored=False)
            if any(self._is_near(transform) for transform in transforms):
                return Match(MatchKind.ALIKE)

        results = []
        for is_mirrored in (False, True):
            result = self._fit_best_transform(is_mirrored, allow_roll_search=may_be_exact)
            results.append(result)
            if may_be_exact and result.is_exact:
                match = self._classify_exact_fit(result.transform)
                if match is not None:
                    return match

        near_results = [
            result for result in results if may_be_near and self._is_near(result.transform)
        ]
        if not near_results:
            return Match(MatchKind.DIFFERENT)
        best_result = _select_best_result(near_results)
        transform = best_result.transform
        if may_be_exact and _is_almost_exact(best_result):
            return self._match_irregular_meshes(transform)
        return self._build_near_match(transform)

    def _may_be_exact(self) -> bool:
        """Return whether topology and signatures allow the two shapes to be the same."""
        # Facet errors can conceal a pinhole in a large curved sheet, but topology cannot.
        euler_characteristics = {part.euler_characteristic for part in self._parts} - {None}
        if len(euler_characteristics) > 1:
            return False
        has_equal_face_count = len(self._fixed.mesh.faces) == len(self._moving.mesh.faces)
        if not self._has_similar_size and has_equal_face_count:
            return self._signature_distance < _MAX_SAME_TESSELLATION_DISTANCE
        uncertainty = sum(
            part.estimate_signature_uncertainty(self._tolerance) for part in self._parts
        )
        if self._has_similar_size:
            return self._signature_distance < uncertainty
        return self._signature_distance < _MAX_UNCERTAINTY_FRACTION * uncertainty

    def _is_near(self, transform: SimilarityTransform) -> bool:
        distances = self._registration.compute_sample_distances(transform)
        return bool(np.quantile(distances, _NEAR_QUANTILE) <= _MAX_NEAR_DISTANCE)

    def _fit_best_transform(self, is_mirrored: bool, allow_roll_search: bool) -> RegistrationResult:
        """Register with a free scale; if that is almost exact, retry at other roll angles."""
        transforms = list_initial_transforms(self._fixed, self._moving, is_mirrored)
        result = self._registration.fit(transforms, allow_scaling=True)
        if not allow_roll_search or not _is_almost_exact(result):
            return result

        # On a round or hexagonal part, a feature too small to affect alignment may be at any angle.
        rolls = list_roll_transforms(self._fixed.mesh)
        if not rolls:
            return result
        transforms = [result.transform.compose(roll) for roll in rolls]
        return _select_best_result([result, self._registration.fit(transforms, allow_scaling=True)])

    def _classify_exact_fit(self, transform: SimilarityTransform) -> Match | None:
        """Return the match for a fit within the facet errors, or None if circle radii differ."""
        is_scaled = True
        if self._has_similar_size and (rigid_fit := self._fit_at_true_size(transform)).is_exact:
            transform, is_scaled = rigid_fit.transform, False
        if not self._have_equal_radii(transform, allow_scaling=is_scaled):
            return None
        return self._verify_fit(transform, is_scaled)

    def _match_irregular_meshes(self, transform: SimilarityTransform) -> Match:
        """Return the match of near-duplicates, after one more fit with better facet errors."""
        is_scaled = not self._has_similar_size
        transforms = list_initial_transforms(self._fixed, self._moving, is_mirrored=False)
        transforms.append(transform)
        if not is_scaled:
            transforms = [initial._replace(scale=self._size_ratio) for initial in transforms]
        result = self._landmark_registration.fit(transforms, is_scaled)
        return self._verify_fit(result.transform, is_scaled)

    def _verify_fit(self, transform: SimilarityTransform, allow_scaling: bool) -> Match:
        """Return an identical, mirrored or scaled match if it is proven; otherwise a near one."""
        verifier = Verifier(
            *self._landmarks, self._landmark_registration, self._tolerances, allow_scaling
        )
        verified = verifier.find_verified_transform(transform)
        if verified is None or not self._have_equal_radii(verified, allow_scaling):
            return self._build_near_match(transform)
        if abs(verified.scale / self._size_ratio - 1) > verifier.tolerance:
            return self._build_match(MatchKind.SCALED, verified)
        kind = MatchKind.MIRRORED if verified.is_mirrored else MatchKind.IDENTICAL
        return self._build_match(kind, verified._replace(scale=self._size_ratio))

    def _build_near_match(self, transform: SimilarityTransform) -> Match:
        if not self._has_similar_size:
            return Match(MatchKind.ALIKE)
        return self._build_match(MatchKind.NEAR, self._fit_at_true_size(transform).transform)

    def _have_equal_radii(self, transform: SimilarityTransform, allow_scaling: bool) -> bool:
        """Return whether the corresponding circles of both meshes have equal radii.

        An exact fit does not imply this: at some roll angles, the vertices of a bore lie within
        the facet error of a slightly wider one.
        """
        fixed_circles = find_circles(self._fixed.mesh, self._tolerance)
        moving_circles = find_circles(self._moving.mesh, self._tolerance).apply_transform(transform)
        fixed_indices, moving_indices = pair_circles(fixed_circles, moving_circles)
        fixed_radii = fixed_circles.radii[fixed_indices]
        moving_radii = moving_circles.radii[moving_indices]
        if allow_scaling and len(fixed_radii):
            # The fitted scale is only accurate to the facet error, so estimate it from the radii.
            moving_radii *= fixed_radii.sum() / moving_radii.sum()
        return bool((abs(fixed_radii - moving_radii) <= self._tolerance).all())

    def _fit_at_true_size(self, transform: SimilarityTransform) -> RegistrationResult:
        initial_transform = transform._replace(scale=self._size_ratio)
        return self._registration.fit([initial_transform], allow_scaling=False)

    def _build_match(self, kind: MatchKind, transform: SimilarityTransform) -> Match:
        deviation_mm = self._registration.compute_hausdorff_distance(transform) * self._radius_mm
        return Match(kind, deviation_mm, self._size_ratio / transform.scale)


def _is_almost_exact(result: RegistrationResult) -> bool:
    return not result.is_exact and result.inlier_fraction > _MIN_ALMOST_EXACT_INLIER_FRACTION


def _select_best_result(results: list[RegistrationResult]) -> RegistrationResult:
    return min(results, key=attrgetter("mean_squared_residual"))
