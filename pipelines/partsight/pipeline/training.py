"""Train a classifier and predict with it, through the home's cache.

A model is stored under a key of everything that went into it, and each prediction under that key
and the part's, so only what is new is computed.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from partsight.classifiers.base import Classifier
from partsight.classifiers.registry import CLASSIFIERS
from partsight.config.settings import Settings
from partsight.core.arrays import FloatArray, Record
from partsight.core.errors import PartsightError
from partsight.core.progress import track_progress
from partsight.execution.stages import Stage, StageRunner
from partsight.features.attributes import attach_attributes, attach_units, lookup_attributes
from partsight.inference.predictions import predict_records
from partsight.storage.home import Home
from partsight.storage.keys import compute_key
from partsight.storage.records import decode_records, encode_record
from partsight.storage.tensors import verify_tensor_file

_PREDICTION_BATCH_SIZE = 64
_TRAINING_LOG = "training"  # the store subject of a model's training time and losses


@dataclass(frozen=True)
class StoredModel:
    method: str
    settings: Settings
    key: str
    file: Path
    training_part_count: int

    def load(self) -> Classifier:
        """Read it from its file on each call, so that a run holds one model in memory at a time."""
        return CLASSIFIERS[self.method](self.settings).load(self.file)


def add_sample_keys(
    parts: pd.DataFrame, attribute_table: pd.DataFrame, own_units: pd.Series | None = None
) -> pd.DataFrame:
    """Return `parts` with `attributes`, `own_unit`, and a `sample_key` for all that a model sees.

    `attribute_table` is indexed by path, and `own_units` is a result of `select_own_units`. They
    are empty and None for a classifier that reads no attributes.
    """
    attributes = lookup_attributes(parts["path"], attribute_table)
    sample_keys = [
        f"{key} {compute_key(cells)}" if cells else key
        for key, cells in zip(parts["key"], attributes, strict=True)
    ]
    units = pd.Series(own_units, parts.index, "str")
    return parts.assign(
        attributes=attributes,
        own_unit=units.fillna(""),
        sample_key=pd.Series(sample_keys, parts.index, "str") + (" " + units).fillna(""),
    )


@dataclass(frozen=True)
class ModelCache:
    """Its methods take rows of the split table that have been through `add_sample_keys`."""

    home: Home
    settings: Settings
    runner: StageRunner
    labels_source: str  # for error messages

    def train(
        self, method: str, parts: pd.DataFrame, pretuned_model: StoredModel | None = None
    ) -> StoredModel:
        """Return the model of these parts, training it unless the home has it intact."""
        classifier = CLASSIFIERS[method](self.settings)
        # Sorted by content, so that moving, renaming or copying a file changes nothing.
        samples = parts.drop_duplicates(["sample_key", "label"])
        samples = samples.sort_values(["sample_key", "label"])
        revisions = self.runner.list_record_revisions(classifier.inputs, samples["key"])
        key = _compute_model_key(classifier, samples, pretuned_model, revisions)
        model = StoredModel(method, self.settings, key, self.home.get_model_path(key), len(samples))
        if _TRAINING_LOG in self.runner.store.list_subjects(key) and verify_tensor_file(model.file):
            return model

        labels = samples["label"].tolist()
        self._check_class_count(labels)
        start_time = time.perf_counter()
        classifier.pretuned_model = pretuned_model.load() if pretuned_model else None
        records = self._load_records(classifier.inputs, samples)
        classifier.fit(records, labels, pd.factorize(samples["group"])[0])
        classifier.training_keys_ = samples["key"].tolist()
        self._save(model, classifier, time.perf_counter() - start_time)
        return model

    def read_training_log(self, model: StoredModel) -> tuple[float, FloatArray]:
        """Return the training time in seconds, and the loss at each step (empty if it has none)."""
        log = decode_records([self.runner.store.get(model.key, _TRAINING_LOG)])
        return float(log["seconds"]), log["losses"]

    def predict(self, model: StoredModel, parts: pd.DataFrame) -> list[Record]:
        """Return a prediction record for each row of `parts`, computing those not yet stored."""
        store = self.runner.store
        is_stored = parts["sample_key"].isin(store.list_subjects(model.key))
        missing = parts[~is_stored].drop_duplicates("sample_key")
        if len(missing):
            self._store_predictions(model, missing)
        return list(store.load_records([model.key], parts["sample_key"].tolist()))

    def _store_predictions(self, model: StoredModel, parts: pd.DataFrame) -> None:
        classifier = model.load()
        starts = range(0, len(parts), _PREDICTION_BATCH_SIZE)
        for start in track_progress(starts, f"predicting {model.method}", len(starts)):
            batch = parts.iloc[start : start + _PREDICTION_BATCH_SIZE]
            records = self._load_records(classifier.prediction_inputs, batch)
            predictions = predict_records(classifier, records)
            for sample_key, prediction in zip(batch["sample_key"], predictions, strict=True):
                self.runner.store.put(model.key, sample_key, encode_record(prediction))
            self.runner.store.commit()

    def _load_records(self, stages: Sequence[Stage], parts: pd.DataFrame) -> Sequence[Record]:
        records = self.runner.load_records(stages, parts["key"].tolist())
        records = attach_units(records, parts["own_unit"].tolist())
        return attach_attributes(records, parts["attributes"].tolist())

    def _check_class_count(self, labels: Sequence[str]) -> None:
        if len(set(labels)) < 2:
            classes = f"only the class '{labels[0]}'" if labels else "no class"
            raise PartsightError(
                f"Training needs two classes or more, but the training parts have {classes} "
                f"(labels come from {self.labels_source})."
            )

    def _save(self, model: StoredModel, classifier: Classifier, training_seconds: float) -> None:
        store = self.runner.store
        store.delete_results(model.key)  # the predictions of a model whose file was lost
        store.commit()
        with self.home.create_atomically(model.file) as temporary_path:
            classifier.save(temporary_path)
        log = {
            "seconds": np.array(training_seconds),
            "losses": classifier.weights_.get("losses", np.empty(0)),
        }
        store.put(model.key, _TRAINING_LOG, encode_record(log))
        store.commit()


def _compute_model_key(
    classifier: Classifier,
    samples: pd.DataFrame,
    pretuned_model: StoredModel | None,
    record_revisions: Sequence[object],
) -> str:
    input_keys = [stage.key for stage in classifier.inputs]
    if pretuned_model:
        input_keys.append(pretuned_model.key)
    if record_revisions:
        input_keys.append(compute_key(record_revisions))
    # Only calibration looks at the near-duplicate groups.
    groups = pd.factorize(samples["group"])[0].tolist() if classifier.is_calibrated else None
    training_data = [samples["sample_key"].tolist(), samples["label"].tolist(), groups]
    digest = compute_key(classifier.version, classifier.options, input_keys, training_data)
    return f"{classifier.name}-{digest}"
