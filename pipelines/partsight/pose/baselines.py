"""The classifiers that the pose paper compares its network with. Each uses only the tight crop."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Self

import numpy as np
import torch
from skimage.feature import hog
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn
from torch.nn.functional import interpolate

from partsight.core.arrays import FloatArray, UInt8Array
from partsight.core.progress import track_progress
from partsight.nn.alexnet import AlexNet
from partsight.nn.training import fork_seeded_rng, select_device
from partsight.pose.recogniser import PoseRecogniser
from partsight.pose.training_samples import TrainingSampler

_BATCH_SIZE = 8
_IMAGENET_MEAN = 0.45
_IMAGENET_STD = 0.225


class _ImageNetPreprocessor(nn.Module):
    """Converts (n, 1, height, width) images in [0, 1] to normalised (n, 3, size, size) inputs."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self._size = size

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        resized: torch.Tensor = interpolate(images, self._size, mode="bilinear", antialias=True)
        return (resized.expand(-1, 3, -1, -1) - _IMAGENET_MEAN) / _IMAGENET_STD


class AlexNetBaseline(PoseRecogniser):
    """The classic AlexNet, trained from scratch: as published, or in its narrow form."""

    name = "alexnet"
    uses_multiple_crops = False

    def build_network(self) -> nn.Module:
        image_size = 227 if self.published else 99
        alexnet = AlexNet("classic", image_size, len(self.poses) + 1, self.published)
        return nn.Sequential(_ImageNetPreprocessor(image_size), alexnet)


class _FixedFeatureBaseline(PoseRecogniser):
    """A scikit-learn classifier on fixed features of augmented images."""

    uses_multiple_crops = False
    supports_review = False
    training_image_count: ClassVar[int]  # ten times as many if `published`

    def _extract_features(self, images: torch.Tensor) -> FloatArray:
        """Return (n, n_features) for (n, 1, height, width) images in [0, 1]."""
        raise NotImplementedError

    def _build_classifier(self) -> SVC | LogisticRegression:
        raise NotImplementedError

    def fit(
        self,
        sampler: TrainingSampler,
        steps: int | None,
        seed: int,
        evaluate: Callable[[Self], float] | None = None,
    ) -> Self:
        """Fit on at most `steps` batches. There is no learning curve, so `evaluate` is unused."""
        image_count = self.training_image_count * (10 if self.published else 1)
        batch_count = image_count // _BATCH_SIZE
        if steps:
            batch_count = min(batch_count, steps)
        feature_batches = []
        target_batches = []
        with fork_seeded_rng(seed):
            for _ in track_progress(range(batch_count), f"training {self.name}", batch_count):
                images, targets = sampler.sample_batch(_BATCH_SIZE)
                feature_batches.append(self._extract_features(images))
                target_batches.append(targets.numpy())
        self._pipeline = make_pipeline(StandardScaler(), self._build_classifier())
        self._pipeline.fit(np.concatenate(feature_batches), np.concatenate(target_batches))
        self.weights_ = {}
        return self

    def predict_probabilities(self, crops: UInt8Array) -> FloatArray:
        """Return a one-hot (n_poses + 1,) vector for the first crop's best pose, never "other"."""
        features = self._extract_features(torch.from_numpy(crops)[:, None] / 255)
        decision = self._pipeline.decision_function(features)[0]
        scores = np.full(len(self.poses) + 1, -np.inf)
        # With two classes, scikit-learn returns one score: the second's relative to the first's.
        scores[self._pipeline.classes_] = decision if decision.ndim else [0, decision]
        return np.asarray(np.eye(len(scores))[scores[:-1].argmax()])


class VggBaseline(_FixedFeatureBaseline):
    """VGG16 with frozen ImageNet weights, and logistic regression as its last layer."""

    name = "vgg16"
    training_image_count = 320

    def __init__(self, poses: Sequence[str], published: bool, encoder: nn.Module) -> None:
        super().__init__(poses, published)
        self._encoder = encoder

    @torch.no_grad()
    def _extract_features(self, images: torch.Tensor) -> FloatArray:
        inputs = _ImageNetPreprocessor(224)(images.to(select_device()))
        return np.asarray(self._encoder(inputs).cpu().numpy())

    def _build_classifier(self) -> LogisticRegression:
        return LogisticRegression(alpha=0.1, max_iter=500)


class HogSvmBaseline(_FixedFeatureBaseline):
    """Histograms of oriented gradients, classified by an SVM with an RBF kernel."""

    name = "hog-svm"
    training_image_count = 2400

    def _extract_features(self, images: torch.Tensor) -> FloatArray:
        descriptors = [
            hog(image[0].numpy(), orientations=9, pixels_per_cell=(12, 12), cells_per_block=(2, 2))
            for image in images
        ]
        return np.array(descriptors)

    def _build_classifier(self) -> SVC:
        return SVC(C=10)
