"""The registry's functions, and the contract that every registered classifier must satisfy."""

import numpy as np
import pytest

from partsight.classifiers.registry import (
    CLASSIFIERS,
    select_default_method,
    validate_method_names,
)
from partsight.core.errors import PartsightError
from partsight.pipeline.steps.ingest import SPLIT


def load_split(run, classifier, split):
    """Return (records, labels) of the parts in `split`, which is "train" or "test"."""
    parts = run.get(SPLIT).query("split == @split")
    run.runner.run(*classifier.inputs)
    records = run.runner.load_records(classifier.inputs, parts["key"].tolist())
    return records, parts["label"].tolist()


@pytest.fixture(scope="module", params=CLASSIFIERS)
def fitted_classifier(request, shared_run):
    overrides = {"training_steps": 130} if request.param == "pointnet" else {}
    classifier = CLASSIFIERS[request.param](shared_run.settings.model_copy(update=overrides))
    return classifier.fit(*load_split(shared_run, classifier, "train"))


def test_classifier_predicts_separable_classes(shared_run, fitted_classifier):
    parts, expected_labels = load_split(shared_run, fitted_classifier, "test")
    probabilities = fitted_classifier.predict_proba(parts)
    classes = fitted_classifier.classes_
    assert classes == ["plate", "ring", "rod"]
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert [classes[index] for index in probabilities.argmax(axis=1)] == expected_labels


def test_prediction_is_independent_of_saving_and_batching(shared_run, fitted_classifier, tmp_path):
    parts, _ = load_split(shared_run, fitted_classifier, "test")
    fitted_classifier.save(tmp_path / "model")
    loaded_classifier = type(fitted_classifier)(shared_run.settings).load(tmp_path / "model")
    assert loaded_classifier.classes_ == fitted_classifier.classes_
    expected = fitted_classifier.predict_proba(parts)[1:2]
    assert np.array_equal(loaded_classifier.predict_proba(parts[1:2]), expected)


def test_same_seed_gives_same_weights(shared_run, fitted_classifier):
    refitted_classifier = type(fitted_classifier)(fitted_classifier.settings)
    refitted_classifier.fit(*load_split(shared_run, fitted_classifier, "train"))
    for name, expected in fitted_classifier.weights_.items():
        assert np.array_equal(refitted_classifier.weights_[name], expected), name


@pytest.mark.parametrize(
    ("trained_methods", "for_scan", "expected"),
    [
        (["lfd", "scan", "fusion"], False, "fusion"),
        (["lfd", "scan", "fusion"], True, "scan"),
        (["alexnet-classic", "lfd"], True, "lfd"),
        (["alexnet-classic", "alexnet-modified"], False, "alexnet-classic"),
    ],
)
def test_default_method_is_the_most_preferred_trained_method(trained_methods, for_scan, expected):
    assert select_default_method(trained_methods, for_scan) == expected


def test_registered_method_names_are_valid():
    validate_method_names(CLASSIFIERS)


def test_unknown_method_name_is_rejected():
    message = "Setting 'methods': there is no method 'resnet'; choose from .*fusion"
    with pytest.raises(PartsightError, match=message):
        validate_method_names(["fusion", "resnet"])
