"""Run every family on a part, and choose among their answers and between units."""

from collections.abc import Mapping
from typing import NamedTuple

from partsight.geometry.mesh import TriangleMesh
from partsight.standard_parts.base import Identification, Measurements
from partsight.standard_parts.registry import FAMILIES
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_tables import MILLIMETRES_PER_INCH

# In a file without a unit, a diameter of 1 more often means 1 inch than 1 mm. M1.6 and M2 are
# common, so they are doubtful only if the other dimensions fit no standard.
_MAX_AMBIGUOUS_DIAMETER_MM = 1.5
_MAX_AMBIGUOUS_UNLISTED_DIAMETER_MM = 2.0
_UNIT_ADVICE = "set the file's unit with a `unit` column or `unit_patterns`"


class Recognition(NamedTuple):
    identification: Identification | None  # None if the part is of no known family
    fits_only_in_inches: bool  # if so, `identification` takes the file's unit to be the inch


def measure_families(mesh: TriangleMesh) -> dict[str, Measurements]:
    """Return the measurements of each family whose shape the aligned `mesh` has, by family name."""
    if mesh.is_cloud:
        return {}
    shape = PartShape(mesh)
    results = {name: family.measure(shape) for name, family in FAMILIES.items()}
    return {name: result for name, result in results.items() if result is not None}


def identify_part(
    measurements: Mapping[str, Measurements], millimetres_per_unit: float, is_unit_assumed: bool
) -> Recognition:
    """Return the standard part that the result of `measure_families` describes.

    `is_unit_assumed` means that neither the file nor the user states this file's unit. The
    measurements are then also read as inches, and that reading wins if it fits a standard better.
    """
    identification = _choose_identification(measurements, millimetres_per_unit)
    if not is_unit_assumed or millimetres_per_unit == MILLIMETRES_PER_INCH:
        return Recognition(identification, False)

    in_inches = _choose_identification(measurements, MILLIMETRES_PER_INCH)
    if in_inches is not None and in_inches.size_system == "inch":
        if identification is None or _rate_fit(in_inches) > _rate_fit(identification):
            reason = f"the dimensions fit a standard size only in inches: {_UNIT_ADVICE}"
            return Recognition(in_inches.mark_for_review(reason), True)
        if _rate_fit(in_inches) == _rate_fit(identification):
            reason = f"in inches, the dimensions fit {in_inches.designation}: {_UNIT_ADVICE}"
            return Recognition(identification.mark_for_review(reason), False)

    if identification is not None and _is_suspiciously_small(identification):
        reason = f"the part is unusually small, and may be in inches: {_UNIT_ADVICE}"
        identification = identification.mark_for_review(reason)
    return Recognition(identification, False)


def _choose_identification(
    measurements: Mapping[str, Measurements], millimetres_per_unit: float
) -> Identification | None:
    """Return the best answer of any family, marked for review if another type also fits."""
    results = (
        family.identify(measurements[name].scale(millimetres_per_unit))
        for name, family in FAMILIES.items()
        if name in measurements
    )
    candidates = [result for result in results if result is not None]
    if not candidates:
        return None
    best = max(candidates, key=lambda result: (result.review_reason is None, _rate_fit(result)))
    alternatives = [
        candidate.designation
        for candidate in candidates
        if candidate.standard_type != best.standard_type
        and (candidate.standard is not None or candidate.review_reason is None)
    ]
    if alternatives:
        return best.mark_for_review(f"the dimensions also fit {' and '.join(alternatives)}")
    return best


def _rate_fit(identification: Identification) -> int:
    """Return 2 if the dimensions fit a standard, 1 if only the nominal size does, or else 0."""
    if identification.standard is not None:
        return 2
    return int(identification.size_system is not None)


def _is_suspiciously_small(identification: Identification) -> bool:
    diameter_mm = identification.parameters.get("nominal_diameter_mm")
    if not isinstance(diameter_mm, int | float):
        return False
    if identification.standard is None:
        return diameter_mm <= _MAX_AMBIGUOUS_UNLISTED_DIAMETER_MM
    return diameter_mm <= _MAX_AMBIGUOUS_DIAMETER_MM
