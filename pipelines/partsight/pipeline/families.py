"""The scan paper's families: K-Means on the parts' point clouds, and accuracy within each."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

from partsight.classifiers.families import fit_candidate_clusterings, select_best_clustering
from partsight.core.arrays import FloatArray
from partsight.datasets.split import TEST, TRAIN
from partsight.schemas import TABLES


class FamilyTables(NamedTuple):
    families: pd.DataFrame
    silhouettes: pd.DataFrame


def cluster_families(parts: pd.DataFrame, features: FloatArray, seed: int) -> FamilyTables:
    """Fit each number of families to the training parts, and assign all parts by the best.

    `features` is (n_parts, n_features), in the order of `parts`.
    """
    parts = parts.rename(columns={"family": "given_family"})
    is_training = (parts["split"] == TRAIN) & ~parts.duplicated(["key", "label", "split"])
    candidates = fit_candidate_clusterings(features[is_training], seed)
    best = select_best_clustering(candidates)
    silhouettes = []
    for clustering, silhouette in candidates:
        predicted = pd.Series(clustering.assign_clusters(features), parts.index)
        row = {"k": len(clustering.centres), "silhouette": silhouette, "chosen": clustering is best}
        silhouettes.append(row | _compute_agreement(parts["given_family"], predicted))
    families = parts.assign(
        family=best.assign_clusters(features) + 1,
        membership=best.compute_memberships(features).max(axis=1),
    )
    return FamilyTables(
        TABLES["families"].conform(families.sort_index()),
        TABLES["silhouettes"].conform(pd.DataFrame(silhouettes)),
    )


def compute_family_accuracy(families: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """Return `family`, `accuracy` and `test_parts`, by the user's families if there are any."""
    families = families.set_index("path")
    has_given_families = families["given_family"].notna().any()
    family_by_path = families["given_family" if has_given_families else "family"].astype("str")
    test_rows = predictions[predictions["split"] == TEST]
    is_correct = test_rows["label"] == test_rows["predicted"]
    by_family = is_correct.groupby(test_rows["path"].map(family_by_path).rename("family"))
    return by_family.agg(accuracy="mean", test_parts="size").reset_index()


def _compute_agreement(reference: pd.Series, predicted: pd.Series) -> dict[str, float]:
    """Compare two clusterings, under the best one-to-one match and by the adjusted Rand index."""
    reference = reference.dropna()
    if reference.empty:
        return {"agreement": np.nan, "adjusted_rand": np.nan}
    counts = pd.crosstab(reference, predicted).to_numpy()
    return {
        "agreement": counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum(),
        "adjusted_rand": adjusted_rand_score(reference, predicted[reference.index]),
    }
