"""Fit circles and regular polygons to (n,) radii at (n,) evenly spaced angles."""

import numpy as np

from partsight.core.arrays import ComplexArray, FloatArray

_MAX_SAGITTA = 0.055  # relative to the radius; a circle of ten chords has 0.049
_POLYGON_TOLERANCE = 0.012
_MIN_FLAT_FRACTION = 0.7  # of the angles; the corners may be rounded


def remove_eccentricity(radii: FloatArray, angles: FloatArray) -> FloatArray:
    """Return the radii about the outline's own centre, which must be near the origin."""
    phasors = np.exp(1j * angles)
    offset = 2 * ((radii - radii.mean()) @ phasors) / len(radii)
    return np.asarray(radii - (offset / phasors).real)


def fit_radius(radii: FloatArray, angles: FloatArray) -> float | None:
    """Return the radius of a circle, which may be faceted or slightly off-centre, or None.

    A mesh's vertices lie on the true circle and its chords inside, so this is the largest radius.
    """
    if not (radii > 0).all():
        return None
    centred_radii = remove_eccentricity(radii, angles)
    radius = float(centred_radii.max())
    is_round = centred_radii.min() > (1 - _MAX_SAGITTA) * radius and radii.min() > 0.9 * radius
    return radius if is_round else None


def fit_across_flats(radii: FloatArray, angles: FloatArray, side_count: int) -> float | None:
    """Return the width across flats of a regular polygon, or None. A slot may cross it."""
    is_valid = radii > 0
    if is_valid.mean() < _MIN_FLAT_FRACTION:
        return None
    angles = angles[is_valid]
    radii = remove_eccentricity(radii[is_valid], angles)
    median_radius = compute_median(radii)
    deviations = np.clip(radii / median_radius - 1, -0.2, 0.2)
    corner_phase = np.angle((deviations - deviations.mean()) @ np.exp(1j * side_count * angles))
    offsets = ((side_count * angles - corner_phase) % (2 * np.pi) - np.pi) / side_count
    apothems = radii * np.cos(offsets)
    apothem = compute_median(apothems)
    flat_count = (abs(apothems - apothem) < _POLYGON_TOLERANCE * apothem).sum()
    return 2 * apothem if flat_count >= _MIN_FLAT_FRACTION * len(is_valid) else None


def count_lobes(radii: FloatArray) -> int:
    """Return the order of the strongest harmonic above the first."""
    return int(abs(np.fft.rfft(radii))[2:].argmax()) + 2


def compute_median(values: FloatArray) -> float:
    """Return the upper median of the values that are not NaN, or NaN; `np.nanmedian` is slower."""
    values = np.sort(values[~np.isnan(values)])
    return float(values[len(values) // 2]) if len(values) else np.nan


def fit_arc(points: ComplexArray) -> tuple[complex, float] | None:
    """Return the centre and radius of the faceted arc through (n,) `points`, or None."""
    offsets = points - points.mean()
    squared_norms = abs(offsets) ** 2
    matrix = 2 * np.column_stack([offsets.real, offsets.imag])
    centre = complex(*np.linalg.lstsq(matrix, squared_norms - squared_norms.mean())[0])
    distances = abs(offsets - centre)
    radius = float(distances.max())
    if distances.min() < (1 - _MAX_SAGITTA) * radius:
        return None
    return complex(points.mean()) + centre, radius
