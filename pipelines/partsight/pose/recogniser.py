"""The pose classifier: training, prediction with test-time augmentation, and its model file."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from partsight.core.arrays import FloatArray, Record, UInt8Array
from partsight.core.errors import PartsightError
from partsight.core.progress import track_progress
from partsight.inference.predictions import REASON_LOW_CONFIDENCE
from partsight.nn.pose_net import build_pose_net
from partsight.nn.training import (
    export_weights,
    fork_seeded_rng,
    move_to_device,
    restore_network,
    select_device,
    train_network,
)
from partsight.nn.training_config import TrainingConfig
from partsight.pose.cropping import (
    CROP_SIZE,
    extract_crops,
    extract_grid_crops,
    extract_rotated_crops,
)
from partsight.pose.photo_directory import REAL
from partsight.pose.review import MIN_CONFIDENCE, ReviewRule, fit_review_rule
from partsight.storage.tensors import load_tensors, save_tensors

if TYPE_CHECKING:
    from partsight.pose.training_samples import TrainingSampler

MODEL_VERSION = 4  # increment it whenever the images, the network or its training change
REASON_NO_PART = "the station is empty, or holds another part"
REASON_NO_THRESHOLD = "the model has no threshold for its precision; `pose train` says what helps"
REASON_UNCALIBRATED_POSE = "no calibration photo shows this pose; add photos of it"

_DEFAULT_STEPS_WITH_RENDERS = 2000
_DEFAULT_STEPS_WITHOUT_RENDERS = 1400
_BATCH_SIZE = 20
_PAPER_BATCH_SIZE = 32
_EVALUATION_COUNT = 10  # points on the test accuracy curve
_DEFAULT_PRECISION = 0.99  # of a model whose file stores no review rule


class PosePrediction(NamedTuple):
    pose: str  # always the most probable pose, even if the photo seems to show no part
    confidence: float
    needs_review: bool
    reason: str | None  # why it needs review


class PoseRecogniser:
    """A CNN whose classes are `poses`, then "other": another part, or an empty station.

    `published` selects the paper's architecture and training, instead of the faster variant.
    """

    name: ClassVar[str] = "pose-cnn"
    uses_multiple_crops: ClassVar[bool] = True
    supports_review: ClassVar[bool] = True  # whether `needs_review` is meaningful
    weights_: Record  # the network's parameters, and the learning curves

    def __init__(self, poses: Sequence[str], published: bool) -> None:
        self.poses = list(poses)
        self.published = published
        self.review_rule = ReviewRule(_DEFAULT_PRECISION)  # accepts nothing until `calibrate`

    def build_network(self) -> nn.Module:
        return build_pose_net(len(self.poses) + 1, CROP_SIZE, self.published)

    @cached_property
    def _network(self) -> nn.Module:
        """The trained network: assigned by training, or else restored from `weights_`."""
        return restore_network(self.build_network, self.weights_)

    def fit(
        self,
        sampler: TrainingSampler,
        steps: int | None,
        seed: int,
        evaluate: Callable[[Self], float] | None = None,
    ) -> Self:
        """Train from scratch for `steps` batches, or for the profile's default if None.

        `evaluate` returns a test accuracy for the learning curve. It does not affect training.
        """
        config = self._build_training_config(sampler, steps)
        with fork_seeded_rng(seed):
            self._network = move_to_device(self.build_network())
            learning_curves = self._train(sampler, config, evaluate)
        self.weights_ = learning_curves | export_weights(self._network)
        return self

    def _build_training_config(self, sampler: TrainingSampler, steps: int | None) -> TrainingConfig:
        if self.published:
            sample_count = 100 * 6 * sampler.image_count  # 100 epochs, 6 augmentations per image
            return TrainingConfig(
                steps=steps or sample_count // _PAPER_BATCH_SIZE,
                learning_rate=0.02,
                parts_per_batch=_PAPER_BATCH_SIZE,
                optimizer="Adamax",
            )
        default_steps = (
            _DEFAULT_STEPS_WITH_RENDERS if sampler.has_renders else _DEFAULT_STEPS_WITHOUT_RENDERS
        )
        return TrainingConfig(
            steps=steps or default_steps, learning_rate=0.004, parts_per_batch=_BATCH_SIZE
        )

    def _train(
        self,
        sampler: TrainingSampler,
        config: TrainingConfig,
        evaluate: Callable[[Self], float] | None,
    ) -> Record:
        """Train `_network` in place, and leave it in evaluation mode.

        Returns `losses` and `accuracies` for each step, and `checks`: (n, 2) rows of a step and
        the result of `evaluate`.
        """
        network = self._network
        evaluation_interval = math.ceil(config.steps / _EVALUATION_COUNT)
        batch_accuracies: list[torch.Tensor] = []
        evaluations: list[tuple[int, float]] = []

        def compute_batch_loss() -> torch.Tensor:
            images, targets = sampler.sample_batch(config.parts_per_batch)
            targets = targets.to(select_device())
            logits = network(images.to(select_device())).float()
            batch_accuracies.append((logits.argmax(1) == targets).float().mean())
            return cross_entropy(logits, targets, label_smoothing=config.label_smoothing / 10)

        def evaluate_if_due(step: int) -> None:
            if evaluate and (config.steps - step) % evaluation_interval == 0:
                network.eval()
                evaluations.append((step, evaluate(self)))
                network.train()

        description = f"training {self.name}"
        losses = train_network(network, compute_batch_loss, config, description, evaluate_if_due)
        network.eval()
        return {
            "losses": losses,
            "accuracies": torch.stack(batch_accuracies).cpu().numpy(),
            "checks": np.reshape(evaluations, (-1, 2)),
        }

    @torch.no_grad()
    def predict_probabilities(self, crops: UInt8Array) -> FloatArray:
        """Return (n_poses + 1,) probabilities, pooled over (n, CROP_SIZE, CROP_SIZE) crops.

        A crop that truncates or misses the part scores high for "other", so each crop is weighted
        by its probability of showing the part.
        """
        images = torch.from_numpy(crops)[:, None].to(select_device()) / 255
        probabilities = self._network(images).softmax(1).double() + 1e-9
        weights = (1 - probabilities[:, -1] + 1e-6) ** 4
        pose_given_part = (weights @ probabilities[:, :-1].log() / weights.sum()).softmax(0)
        other_probability = weights @ probabilities[:, -1:] / weights.sum()
        pose_probabilities = pose_given_part * (1 - other_probability).clamp(min=1e-9)
        return np.asarray(torch.cat([pose_probabilities, other_probability]).cpu().numpy())

    def predict(self, photo: UInt8Array) -> PosePrediction:
        """Return the prediction for a (height, width) photo from `read_photo`."""
        crops = extract_crops(photo)
        probabilities = self._predict_initial_probabilities(crops)
        initial_confidence = float(probabilities[:-1].max())

        # Among many crops one may score high by chance, so further crops can change the predicted
        # pose, but never cause it to be accepted.
        if self.uses_multiple_crops and initial_confidence < MIN_CONFIDENCE:
            rotated_crops = extract_rotated_crops(photo)
            probabilities = self.predict_probabilities(np.concatenate([crops, rotated_crops]))
            if probabilities[-1] > 1 - MIN_CONFIDENCE:
                grid_crops = extract_grid_crops(photo)
                probabilities = self.predict_probabilities(np.concatenate([crops, grid_crops]))

        pose_index = int(probabilities[:-1].argmax())
        reason = self._find_review_reason(pose_index, initial_confidence, float(probabilities[-1]))
        confidence = float(probabilities[pose_index])
        return PosePrediction(self.poses[pose_index], confidence, reason is not None, reason)

    def _predict_initial_probabilities(self, crops: UInt8Array) -> FloatArray:
        """Return the probabilities that decide acceptance, for the result of `extract_crops`."""
        return self.predict_probabilities(crops if self.uses_multiple_crops else crops[:1])

    def _find_review_reason(
        self, pose_index: int, confidence: float, other_probability: float
    ) -> str | None:
        """Return why a prediction needs review, or None. A NaN `confidence` is never accepted."""
        rule = self.review_rule
        if confidence >= rule.threshold:
            return None if pose_index in rule.calibrated_pose_indices else REASON_UNCALIBRATED_POSE
        if other_probability > 0.5:
            return REASON_NO_PART
        return REASON_LOW_CONFIDENCE if rule.has_threshold else REASON_NO_THRESHOLD

    def calibrate(self, photos: pd.DataFrame, precision: float) -> None:
        """Set `review_rule` from `PoseDataset.calibration_photos`."""
        rows = []
        for photo in track_progress(photos["photo"], f"calibrating {self.name}", len(photos)):
            pose_probabilities = self._predict_initial_probabilities(extract_crops(photo))[:-1]
            rows.append((self.poses[pose_probabilities.argmax()], pose_probabilities.max()))
        predictions = photos.join(pd.DataFrame(rows, photos.index, ["pose", "confidence"]))
        self.review_rule = fit_review_rule(predictions, self.poses, precision)

    def save(self, path: Path, **metadata: Any) -> None:
        """Write a safetensors file, with any additional JSON-serialisable `metadata`."""
        save_tensors(
            path,
            self.weights_,
            version=MODEL_VERSION,
            poses=self.poses,
            published=self.published,
            review_rule=self.review_rule._asdict(),
            **metadata,
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        weights, metadata = load_tensors(path)
        if metadata["version"] != MODEL_VERSION:
            raise PartsightError(
                f"The pose network has changed since {path} was trained. Train again."
            )
        recogniser = cls(metadata["poses"], metadata["published"])
        recogniser.weights_ = weights
        if "review_rule" in metadata:
            recogniser.review_rule = ReviewRule(**metadata["review_rule"])
        else:
            recogniser._calibrate_on_stored_predictions(pd.DataFrame(metadata["answers"]))
        return recogniser

    def _calibrate_on_stored_predictions(self, predictions: pd.DataFrame) -> None:
        """Set `review_rule` from the test predictions in a file that stores no rule.

        Such a network was fine-tuned on its real test photos after predicting them. If it has any,
        the predictions are those of other weights, and nothing is accepted.
        """
        if (predictions["kind"] == REAL).any():
            return
        confidences = predictions["confidence"].mask(predictions["needs_review"].astype(bool))
        self.review_rule = fit_review_rule(
            predictions.assign(confidence=confidences, group=predictions.index),
            self.poses,
            _DEFAULT_PRECISION,
        )
