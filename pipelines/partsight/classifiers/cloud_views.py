"""The scan paper's image baselines: convolutional networks on ten views of a point cloud."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from partsight.classifiers.alexnet_classic import ClassicAlexNet
from partsight.classifiers.base import Classifier
from partsight.classifiers.ridge import select_landmarks
from partsight.core.arrays import FloatArray, IntArray, Record, UInt8Array
from partsight.execution.stages import Stage
from partsight.features.cloud_stages import build_cloud_embedding_stage, build_cloud_view_stage
from partsight.nn.training_config import TrainingConfig, build_scan_paper_config
from partsight.rendering.light_fields import VIEWS_PER_FIELD

if TYPE_CHECKING:
    from torch import nn


class CloudAlexNet(ClassicAlexNet):
    name = "cloud-alexnet"
    description = (
        "AlexNet on ten rendered views of a part's point cloud. It is trained from scratch, "
        "because the timm library has no ImageNet weights for it."
    )

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (build_cloud_view_stage(self.settings),)

    def get_views(self, part: Record) -> UInt8Array:
        return part["cloud_views"]

    def build_training_config(self, part_count: int) -> TrainingConfig:
        if self.is_paper_profile:
            view_count = part_count * VIEWS_PER_FIELD
            return build_scan_paper_config(view_count, self.settings.training_steps)
        return super().build_training_config(part_count)


class CloudLeNet(CloudAlexNet):
    name = "cloud-lenet5"
    description = (
        "LeNet-5 on ten rendered views of a part's point cloud. It is trained from scratch, "
        "because the timm library has no ImageNet weights for it."
    )

    @property
    def image_size(self) -> int:
        return 32

    def build_network(self) -> nn.Module:
        from partsight.nn.lenet import build_lenet5

        return build_lenet5(len(self.classes_))


class CloudInception(Classifier):
    """Logistic regression on frozen Inception-v3 features, equivalent to a new last layer."""

    name = "cloud-inception-v3"
    description = (
        "Inception-v3 with ImageNet weights and a retrained last layer, on ten rendered views of "
        "a part's point cloud."
    )
    version = 1

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (build_cloud_embedding_stage(self.settings),)

    def _fit(self, parts: Sequence[Record], targets: IntArray, groups: IntArray) -> Record:
        """Return `layer`: (n_classes, n_features + 1) coefficients, with the intercepts last."""
        from sklearn.linear_model import LogisticRegression

        indices = select_landmarks(targets, groups)  # a bounded, class-balanced sample
        embeddings = [parts[index]["inception"] for index in indices.tolist()]
        features = np.stack(embeddings, dtype=np.float64)
        centre = features.mean(axis=0)
        scale = np.sqrt(features.var(axis=0).sum()) + 1e-12
        regression = LogisticRegression(alpha=1e-4, max_iter=500)
        regression.fit((features - centre) / scale, targets[indices])

        # Absorb the standardisation into the layer, so that it applies to raw features.
        coefficients = regression.coef_ / scale
        intercepts = regression.intercept_ - coefficients @ centre
        layer = np.column_stack([coefficients, intercepts])
        # For two classes, scikit-learn returns only the second one's row; the first's logit is 0.
        missing_row_count = len(self.classes_) - len(layer)
        return {"layer": np.pad(layer, [(missing_row_count, 0), (0, 0)])}

    def predict_proba(self, parts: Sequence[Record]) -> FloatArray:
        logits = [self.weights_["layer"] @ np.append(part["inception"], 1) for part in parts]
        return np.asarray(softmax(logits, axis=1))
