"""The base class of the multi-view networks, which classify each view and combine the results."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from partsight.classifiers.base import NetworkClassifier
from partsight.classifiers.view_images import build_cropped_images, resize_views
from partsight.core.arrays import FloatArray, IntArray, Record, UInt8Array
from partsight.execution.stages import Stage
from partsight.features.records import load_views
from partsight.features.stages import build_characteristic_view_stage, build_view_stage
from partsight.features.visibility_stages import build_visibility_stages
from partsight.nn.training_config import TrainingConfig

if TYPE_CHECKING:
    from torch import nn

# The default number of training steps, outside the paper profile.
_STEPS_PER_PART = 1.6
_STEPS_PER_PART_AND_CLASS = 0.04
_MIN_STEPS = 300
_MAX_STEPS = 9000

_CHANNELS = (16, 32, 48, 48, 48)

_PAPER_STEPS = 1400


class ViewNetworkClassifier(NetworkClassifier):
    """An AlexNet on a part's characteristic views. Subclasses may override either."""

    version = 2
    readable_versions = (1,)
    architecture: ClassVar[str]  # the AlexNet variant: "classic" or "modified"

    @property
    @abstractmethod
    def image_size(self) -> int:
        """The side length of the network's square input, in pixels."""

    @property
    def inputs(self) -> tuple[Stage, ...]:
        if self.stored_version_ == 1:
            return build_visibility_stages(self.settings)
        return build_view_stage(self.settings), build_characteristic_view_stage(self.settings)

    def get_views(self, part: Record) -> UInt8Array:
        """Return the (n_views, height, width) grayscale views to classify."""
        return load_views(part, part["chosen"])

    def build_training_config(self, part_count: int) -> TrainingConfig:
        """Return the profile's hyperparameters; `settings.training_steps` overrides the steps."""
        if self.is_paper_profile:
            return TrainingConfig(
                steps=self.settings.training_steps or _PAPER_STEPS,
                learning_rate=0.001,
                parts_per_batch=32,
                optimizer="SGD",
            )
        steps_per_part = _STEPS_PER_PART + _STEPS_PER_PART_AND_CLASS * len(self.classes_)
        default_steps = min(max(round(steps_per_part * part_count), _MIN_STEPS), _MAX_STEPS)
        return TrainingConfig(
            steps=self.settings.training_steps or default_steps,
            learning_rate=0.01,
            parts_per_batch=32,
            views_per_part=2,
            uses_muon=True,
        )

    def build_network(self) -> nn.Module:
        """Return an untrained network with one output for each of `classes_`."""
        from partsight.nn.alexnet import AlexNet

        # The paper profile and models of version 1 have the architecture's own widths.
        channels = None if self.is_paper_profile or self.stored_version_ == 1 else _CHANNELS
        return AlexNet(
            self.architecture, self.image_size, len(self.classes_), self.is_paper_profile, channels
        )

    def _build_images(self, part: Record) -> UInt8Array:
        """Return the network's (n_views, n_channels, image_size, image_size) input."""
        views = self.get_views(part)
        if self.is_paper_profile:
            return resize_views(views, self.image_size)
        return build_cropped_images(views, self.image_size)

    def _fit(self, parts: Sequence[Record], targets: IntArray, groups: IntArray) -> Record:
        from partsight.nn import multiview

        return multiview.fit_network(
            self.build_network,
            lambda part_index: self._build_images(parts[part_index]),
            targets,
            groups,
            self.build_training_config(len(parts)),
            self.settings.seed,
            f"training {self.name}",
        )

    def predict_proba(self, parts: Sequence[Record]) -> FloatArray:
        from partsight.nn import multiview

        images = map(self._build_images, parts)
        return multiview.predict_probabilities(self.build_network, self.weights_, images)
