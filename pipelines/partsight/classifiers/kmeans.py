"""`kmeans`: the scan paper's baseline, with a second K-Means instead of each family's PointNet."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from partsight.classifiers.base import Classifier
from partsight.classifiers.families import (
    find_nearest_centres,
    fit_candidate_clusterings,
    fit_kmeans,
    select_best_clustering,
    stack_spatial_features,
)
from partsight.core.arrays import FloatArray, IntArray, Record
from partsight.execution.stages import Stage
from partsight.features.cloud_stages import build_cloud_measure_stage


class TwoLevelKMeans(Classifier):
    """Splits each family into as many clusters as it has classes."""

    name = "kmeans"
    description = (
        "Clusters point clouds into families with K-Means, then clusters each family again. "
        "A part gets the most frequent class of its cluster."
    )
    version = 1

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (build_cloud_measure_stage(),)

    @property
    def options(self) -> dict[str, Any]:
        return {"seed": self.settings.seed}

    def _fit(self, parts: Sequence[Record], targets: IntArray, groups: IntArray) -> Record:
        seed = self.settings.seed
        features = stack_spatial_features(parts)
        families = select_best_clustering(fit_candidate_clusterings(features, seed))
        family_indices = families.assign_clusters(features)

        centres_by_family = []
        for family_index in np.unique(family_indices):
            is_member = family_indices == family_index
            cluster_count = len(set(targets[is_member]))
            centres_by_family.append(fit_kmeans(features[is_member], cluster_count, seed).centres)
        centres = np.concatenate(centres_by_family)

        # Additive smoothing: each cluster starts with one vote, divided among all classes.
        class_count = len(self.classes_)
        votes = np.full((len(centres), class_count), 1 / class_count)
        np.add.at(votes, (find_nearest_centres(features, centres), targets), 1)
        return {"centres": centres, "votes": votes / votes.sum(axis=1, keepdims=True)}

    def predict_proba(self, parts: Sequence[Record]) -> FloatArray:
        features = stack_spatial_features(parts)
        cluster_indices = find_nearest_centres(features, self.weights_["centres"])
        return np.asarray(self.weights_["votes"][cluster_indices])
