"""Decide, from photos that a network did not train on, which of its predictions are accepted."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from partsight.classifiers.calibration import compute_min_group_count, compute_review_threshold
from partsight.pose.photo_directory import MIN_PHOTOS_PER_CALIBRATION_PHOTO, REAL, SYNTHETIC

MIN_CONFIDENCE = 0.8  # no threshold is lower, whatever the precision


class ReviewRule(NamedTuple):
    """Accepts a prediction of a calibrated pose whose confidence is at least `threshold`."""

    precision: float  # the target, for the accepted predictions
    threshold: float = math.inf
    calibrated_pose_indices: Sequence[int] = ()  # the poses that the calibration photos show
    calibration_kind: str | None = None  # REAL or SYNTHETIC
    calibration_photo_count: int = 0
    advice: str = ""  # without a threshold: the cause, and what would help

    @property
    def has_threshold(self) -> bool:
        return self.threshold <= 1

    def format_description(self) -> str:
        """Return the rule in a few sentences, for the report and the console."""
        target = _format_precision(self.precision)
        if not self.has_threshold:
            return f"Every prediction needs review: no threshold achieves {target}. {self.advice}"
        description = (
            f"Predictions are accepted from a confidence of {self.threshold:.1%}, which achieves "
            f"{target} on {self.calibration_photo_count:,} {self.calibration_kind} calibration "
            "photos that are used for neither training nor testing."
        )
        if self.calibration_kind == SYNTHETIC:
            description += " To calibrate on your station's own photos, add them with --photos."
        return description


def fit_review_rule(
    predictions: pd.DataFrame, poses: Sequence[str], precision: float
) -> ReviewRule:
    """Return the rule that achieves `precision` on the predictions for the calibration photos.

    `predictions` has `kind`, `label` (NA for the "other" class), `pose`, `confidence` and `group`.
    Real photos set the threshold if they are enough. Otherwise synthetic photos do, unless the
    real ones fall short of `precision` at that threshold.
    """
    real = predictions[predictions["kind"] == REAL]
    synthetic = predictions[predictions["kind"] == SYNTHETIC]
    real_rule = _fit_threshold(real, poses, precision, REAL)
    if real_rule.has_threshold or synthetic.empty:
        return real_rule

    synthetic_rule = _fit_threshold(synthetic, poses, precision, SYNTHETIC)
    accepted = real[real["confidence"] >= synthetic_rule.threshold]
    error_count = int((accepted["pose"] != accepted["label"]).sum())
    if error_count > (1 - precision) * len(accepted):
        advice = (
            f"The threshold from synthetic photos accepts {len(accepted)} real calibration photos, "
            f"of which {error_count} get the wrong pose. Check their labels, and add real photos."
        )
        return real_rule._replace(advice=advice)
    return synthetic_rule


def _fit_threshold(
    predictions: pd.DataFrame, poses: Sequence[str], precision: float, kind: str
) -> ReviewRule:
    """Return the rule from the calibration photos of one `kind`."""
    candidates = predictions[predictions["confidence"] >= MIN_CONFIDENCE]
    is_correct = (candidates["pose"] == candidates["label"]).to_numpy(bool)
    group_sizes = candidates.groupby("group")["group"].transform("size").to_numpy(float)
    threshold = compute_review_threshold(
        candidates["confidence"].to_numpy(float),
        is_correct,
        1 / group_sizes,
        precision,
    )
    pose_indices = np.flatnonzero(pd.Index(poses).isin(predictions["label"])).tolist()
    rule = ReviewRule(precision, threshold, pose_indices, kind, len(predictions))
    if rule.has_threshold:
        return rule

    min_count = compute_min_group_count(precision)
    requirement = f"It takes at least {min_count:,.0f} correct predictions for calibration photos"
    if predictions["group"].nunique() >= min_count:
        advice = (
            f"{requirement}, and more for each error. Of {len(predictions):,} {kind} ones, the "
            f"network is confident about {len(candidates):,}, and wrong about "
            f"{np.sum(~is_correct)} of those. Add photos or raise `training_steps`, make the poses "
            "that it confuses distinguishable"
        )
    elif kind == SYNTHETIC:
        advice = f"{requirement}, but only {len(predictions):,} were rendered. Raise `renders`"
    else:
        advice = (
            f"{requirement}, and so at least {min_count * MIN_PHOTOS_PER_CALIBRATION_PHOTO:,.0f} "
            "photos in all, not counting near-duplicates. Add photos, train from the CAD model "
            "with --photos"
        )
    return rule._replace(advice=f"{advice}, or lower `precision`.")


def _format_precision(precision: float) -> str:
    return f"{100 * precision:g}% precision"
