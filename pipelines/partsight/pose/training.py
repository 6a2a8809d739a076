"""Train, calibrate and test a dataset's pose model and its baselines, and store the model."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from partsight.core.progress import track_progress
from partsight.pose.dataset import PoseDataset
from partsight.pose.models import MODEL_FILE
from partsight.pose.recogniser import MODEL_VERSION, PosePrediction, PoseRecogniser
from partsight.storage.errors import DamagedStateError
from partsight.storage.tensors import load_tensors

type _RecogniserFactory = Callable[[Sequence[str], bool], PoseRecogniser]  # (poses, published)

_MAX_LEARNING_CURVE_PHOTOS = 40


class TrainingResult(NamedTuple):
    recogniser: PoseRecogniser
    training_seconds: float
    # `PoseDataset.test_photos`, with the fields of `PosePrediction` and `seconds` for `photo`.
    predictions: pd.DataFrame


def load_or_train_model(dataset: PoseDataset) -> TrainingResult:
    """Return the dataset's model and its test predictions, and bring its file up to date.

    A stored network is reused if at most the pose names or the precision have changed.
    """
    model_path = dataset.model_directory / MODEL_FILE
    metadata = _load_current_metadata(model_path, dataset.key)
    if metadata is None:
        result = _train_and_evaluate(dataset, PoseRecogniser)
    else:
        recogniser = PoseRecogniser.load(model_path)
        training_seconds = metadata["training_seconds"]
        result = TrainingResult(recogniser, training_seconds, pd.DataFrame(metadata["answers"]))
        if metadata.get("review_rule", {}).get("precision") != dataset.precision:
            recogniser.poses = dataset.pose_names
            result = _calibrate_and_test(dataset, recogniser, training_seconds)
        elif recogniser.poses != dataset.pose_names:
            _rename_poses(result, dataset.pose_names)
        else:
            return result
    _save_result(result, dataset, model_path)
    return result


def train_baselines(dataset: PoseDataset) -> list[TrainingResult]:
    """Return a result for each baseline. They are never stored."""
    from partsight.encoders.backbone import load_encoder
    from partsight.encoders.weights import VGG
    from partsight.pose.baselines import AlexNetBaseline, HogSvmBaseline, VggBaseline

    encoder = load_encoder(dataset.weights_directory, VGG)  # outside the measured training time
    factories: list[_RecogniserFactory] = [
        AlexNetBaseline,
        partial(VggBaseline, encoder=encoder),
        HogSvmBaseline,
    ]
    return [_train_and_evaluate(dataset, factory) for factory in factories]


def _load_current_metadata(model_path: Path, key: str) -> dict[str, Any] | None:
    """Return the model file's metadata, or None if it is missing, damaged or outdated."""
    try:
        _, metadata = load_tensors(model_path)
    except DamagedStateError:
        return None
    is_current = metadata.get("key") == key and metadata.get("version") == MODEL_VERSION
    return metadata if is_current else None


def _save_result(result: TrainingResult, dataset: PoseDataset, model_path: Path) -> None:
    with dataset.home.lock_for_writing(wait=True):
        model_path.parent.mkdir(parents=True, exist_ok=True)
        with dataset.home.create_atomically(model_path) as temporary_path:
            result.recogniser.save(
                temporary_path,
                key=dataset.key,
                training_seconds=result.training_seconds,
                answers=result.predictions.to_dict("list"),
            )


def _rename_poses(result: TrainingResult, names: list[str]) -> None:
    """Replace the pose names in the recogniser and in its predictions, in place."""
    new_name_by_old = dict(zip(result.recogniser.poses, names, strict=True))
    result.recogniser.poses = names
    columns = ["label", "pose"]
    result.predictions[columns] = result.predictions[columns].map(new_name_by_old.get)


def _train_and_evaluate(
    dataset: PoseDataset, create_recogniser: _RecogniserFactory
) -> TrainingResult:
    settings = dataset.settings
    labelled_photos = dataset.test_photos.dropna(subset="label")
    curve_photo_count = min(len(labelled_photos), _MAX_LEARNING_CURVE_PHOTOS)
    curve_photos = labelled_photos.sample(curve_photo_count, random_state=0)

    def compute_test_accuracy(recogniser: PoseRecogniser) -> float:
        poses = [recogniser.predict(photo).pose for photo in curve_photos["photo"]]
        y_pred = pd.Series(poses, index=curve_photos.index, dtype="str")
        return float((curve_photos["label"] == y_pred).mean())

    recogniser = create_recogniser(dataset.pose_names, settings.profile == "paper")
    sampler = dataset.build_sampler()
    start_time = time.perf_counter()
    recogniser.fit(sampler, settings.training_steps, settings.seed, compute_test_accuracy)
    return _calibrate_and_test(dataset, recogniser, time.perf_counter() - start_time)


def _calibrate_and_test(
    dataset: PoseDataset, recogniser: PoseRecogniser, training_seconds: float
) -> TrainingResult:
    """Set the review rule, then predict the test photos with it. The weights do not change."""
    if recogniser.supports_review:
        recogniser.calibrate(dataset.calibration_photos, dataset.precision)
    predictions = _predict_test_photos(recogniser, dataset.test_photos)
    return TrainingResult(recogniser, training_seconds, predictions)


def _predict_test_photos(recogniser: PoseRecogniser, test_photos: pd.DataFrame) -> pd.DataFrame:
    """Return `test_photos` with each `photo` replaced by its prediction and its `seconds`."""
    rows = []
    description = f"testing {recogniser.name}"
    for photo in track_progress(test_photos["photo"], description, len(test_photos)):
        start_time = time.perf_counter()
        prediction = recogniser.predict(photo)
        rows.append((*prediction, time.perf_counter() - start_time))
    predictions = pd.DataFrame(rows, columns=[*PosePrediction._fields, "seconds"])
    return test_photos.drop(columns="photo").join(predictions)
