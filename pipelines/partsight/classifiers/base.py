"""The interface of every classifier, in the style of a scikit-learn estimator."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from partsight.classifiers.review import ReviewRule
from partsight.config.settings import Settings
from partsight.core.arrays import FloatArray, IntArray, Record
from partsight.core.errors import PartsightError
from partsight.execution.stages import Stage
from partsight.storage.tensors import load_tensors, save_tensors


class Prediction(NamedTuple):
    """A classifier's output for one part."""

    confidences: FloatArray  # (n_classes,), in the order of `classes_`
    nearest_indices: Sequence[int] = ()  # the most similar parts passed to `fit`, nearest first
    novelty: float = np.nan  # above 1, the part is an outlier relative to the training parts
    explanations: Mapping[str, str] = {}  # optional report columns by name, such as `decided_by`
    margin: float = np.nan  # the top class's uncalibrated margin, for open-set rejection


class Classifier(ABC):
    """A classifier receives each part as the record of its `inputs`, never as a name or a path.

    To add one, set `name`, `description` and `version`, implement `inputs`, `_fit` and
    `predict_proba`, and list the class in `registry.py`.
    """

    name: ClassVar[str]  # the "method" of the settings, the CLI and the reports
    description: ClassVar[str]  # Dagster shows it without context, so it must be self-contained
    version: ClassVar[int]  # increment it whenever training or prediction changes
    readable_versions: ClassVar[tuple[int, ...]] = ()  # earlier ones whose models still predict
    # Whether confidences are calibrated on out-of-fold predictions. Such a classifier must be
    # fast enough to train twice: on the training split, and again on all labelled parts.
    is_calibrated: ClassVar[bool] = False
    reads_attributes: ClassVar[bool] = False  # the user's columns, and each file's own unit

    # A model trained on most of the same parts, whose tuned hyperparameters `fit` may reuse.
    pretuned_model: Classifier | None = None

    classes_: list[str]
    stored_version_: int | None = None  # of the model file, after `load`
    training_keys_: Sequence[str] = ()  # the training parts' content keys, set by the caller
    weights_: Record  # all other fitted state; `losses` is the training curve, if there is one

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    @abstractmethod
    def inputs(self) -> tuple[Stage, ...]:
        """The stages whose per-part records `fit` reads."""

    @property
    def prediction_inputs(self) -> tuple[Stage, ...]:
        """The stages whose per-part records `predict` and `predict_proba` read."""
        return self.inputs

    @property
    def options(self) -> dict[str, Any]:
        """The settings that affect training, beyond those of `inputs`; part of the cache key."""
        return {}

    @property
    def review_rule(self) -> ReviewRule:
        """Which predictions are accepted at `settings.precision`. By default, none."""
        return ReviewRule(advice="Its confidence is not calibrated. Use another method.")

    def fit(
        self, parts: Sequence[Record], labels: Sequence[str], groups: IntArray | None = None
    ) -> Self:
        """Train on `parts`, and set `classes_` and `weights_`.

        `groups` is (n_parts,): near-duplicates have the same non-negative group ID, and are held
        out together. By default, each part is its own group.
        """
        classes, targets = np.unique(labels, return_inverse=True)
        self.classes_ = classes.tolist()
        if groups is None:
            groups = np.arange(len(parts))
        weights = self._fit(parts, targets, groups)
        # Use the memory layout of the model file, or a loaded model would round differently.
        self.weights_ = {name: np.asarray(array, order="C") for name, array in weights.items()}
        return self

    @abstractmethod
    def _fit(self, parts: Sequence[Record], targets: IntArray, groups: IntArray) -> Record:
        """Return the fitted arrays by name. `targets` is (n_parts,) indices into `classes_`."""

    @abstractmethod
    def predict_proba(self, parts: Sequence[Record]) -> FloatArray:
        """Return (n_parts, n_classes) probabilities, in the order of `classes_`."""

    def predict(self, parts: Sequence[Record]) -> list[Prediction]:
        """Return one prediction per part. By default, the confidences are the probabilities."""
        return [Prediction(probabilities) for probabilities in self.predict_proba(parts)]

    def save(self, path: Path) -> None:
        save_tensors(
            path,
            self.weights_,
            version=self.version,
            classes=self.classes_,
            examples=self.training_keys_,
        )

    def load(self, path: Path) -> Self:
        """Restore the fitted state from `path`; raise `PartsightError` on a version mismatch."""
        self.weights_, metadata = load_tensors(path)
        if metadata["version"] not in (self.version, *self.readable_versions):
            raise PartsightError(
                f"Method {self.name} has changed since it was trained: the model has version "
                f"{metadata['version']}, expected {self.version}. Run again."
            )
        self.stored_version_ = metadata["version"]
        self.classes_ = metadata["classes"]
        self.training_keys_ = metadata["examples"]
        return self


class NetworkClassifier(Classifier):
    """A classifier that trains a neural network, whose size depends on `settings.profile`."""

    @property
    def options(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"profile", "seed", "training_steps"})

    @property
    def is_paper_profile(self) -> bool:
        """Whether to use the published architecture and hyperparameters."""
        return self.settings.profile == "paper"
