"""`pointnet`: K-Means families, and a PointNet for each (Xia, Xia, Zhang, Yan and Wang)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from partsight.classifiers.base import NetworkClassifier
from partsight.classifiers.families import (
    Clustering,
    fit_candidate_clusterings,
    select_best_clustering,
    stack_spatial_features,
)
from partsight.core.arrays import FloatArray, IntArray, Record
from partsight.execution.stages import Stage
from partsight.features.cloud_stages import build_cloud_measure_stage, build_point_cloud_stage
from partsight.nn.training_config import TrainingConfig, build_scan_paper_config

if TYPE_CHECKING:
    from torch import nn

# The default number of pretraining steps.
_STEPS_PER_PART = 5
_MIN_STEPS = 300
_MAX_STEPS = 6000

_FINE_TUNING_FRACTION = 0.4  # of the pretraining steps, divided among the families by size
_BASE_SAMPLE_WEIGHT = 0.03  # added to every membership, so that each network sees every class
_MIN_MEMBERSHIP = 0.01  # below it, prediction skips the family's network


class FamilyPointNet(NetworkClassifier):
    """A mixture of PointNets, weighted by a part's soft membership in each family.

    Every network has an output for every class. A family has few parts, so outside the paper
    profile one network is pretrained on all parts, and then fine-tuned for each family.
    """

    name = "pointnet"
    description = (
        "Clusters point clouds into families with K-Means, then classifies each part with a "
        "PointNet trained for its family."
    )
    version = 1

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return build_point_cloud_stage(), build_cloud_measure_stage()

    def build_network(self) -> nn.Module:
        """Return an untrained network with one output for each of `classes_`."""
        from partsight.nn.pointnet import PointNet

        return PointNet(len(self.classes_), self.is_paper_profile)

    def _fit(self, parts: Sequence[Record], targets: IntArray, groups: IntArray) -> Record:
        from partsight.nn.clouds import CloudTrainer

        seed = self.settings.seed
        features = stack_spatial_features(parts)
        families = select_best_clustering(fit_candidate_clusterings(features, seed))
        trainer = CloudTrainer(self.build_network, parts, targets, seed)

        losses = []
        pretrained_weights = None
        if not self.is_paper_profile:
            config = self._build_pretraining_config(len(parts))
            pretrained_weights = trainer.fit(np.ones(len(parts)), config, "training pointnet")
            losses.append(pretrained_weights["losses"])

        weights: Record = {"centres": families.centres, "blur": families.mean_squared_distance}
        for family_index, memberships in enumerate(families.compute_memberships(features).T):
            family_weights = trainer.fit(
                memberships + _BASE_SAMPLE_WEIGHT,
                self._build_family_config(memberships),
                f"training family {family_index + 1}",
                pretrained_weights,
            )
            losses.append(family_weights.pop("losses"))
            for name, array in family_weights.items():
                weights[f"{family_index}/{name}"] = array
        return weights | {"losses": np.concatenate(losses)}

    def predict_proba(self, parts: Sequence[Record]) -> FloatArray:
        from partsight.nn.clouds import predict_probabilities

        families = Clustering(self.weights_["centres"], self.weights_["blur"])
        # One part at a time: in a batch, rounding would depend on the other parts.
        memberships = np.concatenate(
            [families.compute_memberships(stack_spatial_features([part])) for part in parts]
        )
        memberships[memberships < _MIN_MEMBERSHIP] = 0

        probabilities = np.zeros((len(parts), len(self.classes_)))
        for family_index, family_memberships in enumerate(memberships.T):
            indices = np.flatnonzero(family_memberships).tolist()
            if not indices:
                continue
            weights = self._get_family_weights(family_index)
            clouds = (parts[index]["clouds"][0] for index in indices)
            family_probabilities = predict_probabilities(self.build_network, weights, clouds)
            probabilities[indices] += family_memberships[indices, None] * family_probabilities
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))

    def _build_pretraining_config(self, part_count: int) -> TrainingConfig:
        default_steps = min(max(_STEPS_PER_PART * part_count, _MIN_STEPS), _MAX_STEPS)
        steps = self.settings.training_steps or default_steps
        return TrainingConfig(steps, learning_rate=0.004, parts_per_batch=32)

    def _build_family_config(self, memberships: FloatArray) -> TrainingConfig:
        """Return the hyperparameters for a family with these (n_parts,) memberships."""
        if self.is_paper_profile:
            sample_count = round(memberships.sum()) + 1
            return build_scan_paper_config(sample_count, self.settings.training_steps)
        pretraining_steps = self._build_pretraining_config(len(memberships)).steps
        steps = int(_FINE_TUNING_FRACTION * pretraining_steps * memberships.mean()) + 2
        return TrainingConfig(steps, learning_rate=0.001, parts_per_batch=32)

    def _get_family_weights(self, family_index: int) -> Record:
        """Return the arrays of one family's network, under their `state_dict` names."""
        prefix = f"{family_index}/"
        return {
            name.removeprefix(prefix): array
            for name, array in self.weights_.items()
            if name.startswith(prefix)
        }
