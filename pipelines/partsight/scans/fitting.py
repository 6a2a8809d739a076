"""Rank CAD models by the likelihood that each of them produced a scan, at true size.

A point-to-surface distance alone would favour any model that has surface everywhere. A likelihood
also penalises a model for surface on which the scan has no points.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from partsight.geometry.mesh import ScaledMesh
from partsight.scans.registration import ScanRegistration
from partsight.scans.wear import WearMap

_MAX_REFINED_MODELS = 6
_MAX_LOG_LIKELIHOOD_GAP = 0.6  # a model farther below the best coarse fit is not refined


class ScanFit(NamedTuple):
    """How well one model explains a scan."""

    model_index: int  # into the `models` argument of `fit_scan`
    # From 0 to 1: the scan's inlier fraction on the best model, times this model's per-point
    # likelihood relative to the best model's.
    score: float
    deviation_mm: float = np.nan  # the root-mean-square distance from the scan to the model
    wear_mm: float = np.nan  # the maximum wear depth; only for the best model
    wear: WearMap | None = None  # only for the best model


def fit_scan(scan: ScaledMesh, models: Sequence[ScaledMesh], top: int) -> list[ScanFit]:
    """Register `scan` to each of `models`, and return the `top` fits, the most likely first.

    If every model is too large to register, all scores are 0.
    """
    points_mm = scan.aligned.vertices * scan.radius_mm
    diagonal_mm = float(np.linalg.norm(np.ptp(points_mm, axis=0)))
    points = (points_mm - points_mm.mean(axis=0)) / diagonal_mm
    registrations = [ScanRegistration(points, model, diagonal_mm) for model in models]
    _refine_best_registrations(registrations)

    ranking = _rank_by_likelihood(registrations)
    best = registrations[ranking[0]]
    if not best.is_registered:
        return [ScanFit(index, 0) for index in ranking[:top]]

    inlier_fraction = best.compute_inlier_fraction()
    fits = []
    for index in ranking[:top]:
        registration = registrations[index]
        likelihood_ratio = float(np.exp(registration.log_likelihood - best.log_likelihood))
        score = inlier_fraction * likelihood_ratio
        fits.append(ScanFit(index, score, registration.compute_deviation_mm()))

    wear = best.compute_wear_map()
    fits[0] = fits[0]._replace(wear_mm=float(wear.depths_mm.max(initial=0)), wear=wear)
    return fits


def _refine_best_registrations(registrations: Sequence[ScanRegistration]) -> None:
    """Refine, in place, the few registrations that could still become the most likely."""
    ranking = _rank_by_likelihood(registrations)
    min_log_likelihood = registrations[ranking[0]].log_likelihood - _MAX_LOG_LIKELIHOOD_GAP
    for index in ranking[:_MAX_REFINED_MODELS]:
        if registrations[index].log_likelihood > min_log_likelihood:
            registrations[index].refine_pose()


def _rank_by_likelihood(registrations: Sequence[ScanRegistration]) -> list[int]:
    """Return the indices of `registrations`, the most likely first; ties keep their order."""
    return sorted(range(len(registrations)), key=lambda index: -registrations[index].log_likelihood)
