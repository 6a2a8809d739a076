"""Explain a booster: its overall feature importance, and the features behind one prediction."""

from typing import Any

import numpy as np
from xgboost import Booster, DMatrix

from partsight.core.arrays import FloatArray

_MAX_EXPLAINED_FEATURES = 3
_IMPORTANCE_TYPES = {"gain": "gain", "cover": "cover", "frequency": "weight"}  # report: XGBoost


def compute_importance(booster: Booster, feature_names: list[str]) -> dict[str, dict[str, Any]]:
    """Return {importance type: {feature name: score}} for the features used in any split."""
    importance = {}
    for report_name, importance_type in _IMPORTANCE_TYPES.items():
        scores = booster.get_score(importance_type=importance_type)  # by "f0", "f1", ...
        importance[report_name] = {
            feature_names[int(key.removeprefix("f"))]: score for key, score in scores.items()
        }
    return importance


def explain_prediction(
    booster: Booster, features: FloatArray, class_index: int, feature_names: list[str]
) -> str:
    """Return the features with the largest positive SHAP values for a class, as "name: value; ...".

    `features` is one part's (n_features,) row.
    """
    contributions = booster.predict(DMatrix(features[None], nthread=1), pred_contribs=True)
    shap_values = contributions[0, class_index, :-1]  # the last entry is the bias
    entries = []
    for index in np.argsort(-shap_values)[:_MAX_EXPLAINED_FEATURES]:
        if shap_values[index] > 0:
            value = "unknown" if np.isnan(features[index]) else f"{features[index]:.3g}"
            entries.append(f"{feature_names[index]}: {value}")
    return "; ".join(entries)
