"""The review rule, on `fusion` models of Gaussian clusters."""

import re

import numpy as np
import pandas as pd
import pytest

from partsight.classifiers.fusion import Fusion
from partsight.config.settings import Settings
from partsight.inference.predictions import build_prediction_table, predict_records

LIBRARY_PARTS = pd.DataFrame(columns=["key", "path", "label"], dtype="str")


def sample_parts(centres, parts_per_class, seed, noise=0.3):
    """Return (records, labels) around (n_classes, n_features) `centres`."""
    rng = np.random.default_rng(seed)
    targets = np.arange(len(centres)).repeat(parts_per_class)
    vectors = rng.normal(centres[targets], noise)
    return [{"facing": vector} for vector in vectors], targets.astype(str).tolist()


def sample_centres(class_count):
    return np.random.default_rng(0).normal(size=(class_count, 6))


def fit_classifier(parts, labels, groups=None):
    classifier = Fusion(Settings()).fit(parts, labels, groups)
    classifier.training_keys_ = [""] * len(parts)
    return classifier


def classify_parts(classifier, parts):
    predictions = predict_records(classifier, parts)
    return build_prediction_table(predictions, classifier.review_rule, LIBRARY_PARTS)


def remove_open_set_arrays(classifier):
    """Leave the arrays that a model file of home format 1 is certain to have."""
    for name in list(classifier.weights_):
        if name.startswith("unknown") or name.endswith(("margins", "novelties")):
            del classifier.weights_[name]


@pytest.mark.parametrize("has_open_set_arrays", [True, False])
def test_accepted_answers_are_precise_and_unknown_classes_need_review(has_open_set_arrays):
    centres = sample_centres(30)
    classifier = fit_classifier(*sample_parts(centres[:20], 30, seed=1))
    if not has_open_set_arrays:
        remove_open_set_arrays(classifier)
    parts, labels = sample_parts(centres, 30, seed=2)
    table = classify_parts(classifier, parts).assign(label=labels)
    known, unknown = table[:600], table[600:]
    accepted = known[~known["needs_review"]]
    assert len(accepted) > (300 if has_open_set_arrays else 30)
    assert (accepted["predicted"] == accepted["label"]).mean() >= 0.99
    assert unknown["needs_review"].mean() >= 0.97


@pytest.mark.parametrize("parts_per_class", [1, 2, 5, 20])
def test_few_labels_accept_nothing_however_easy_the_classes(parts_per_class):
    parts, labels = sample_parts(10 * np.eye(3), parts_per_class, seed=0)
    classifier = fit_classifier(parts, labels)
    assert classify_parts(classifier, parts)["needs_review"].all()
    assert "more shapes" in classifier.review_rule.advice


def test_near_duplicates_count_as_one_label():
    parts, labels = sample_parts(10 * np.eye(3), 100, seed=0)
    assert fit_classifier(parts, labels).review_rule.has_threshold
    assert not fit_classifier(parts, labels, groups=np.arange(300) // 5).review_rule.has_threshold


def test_the_advised_precision_is_the_highest_that_has_a_threshold():
    classifier = fit_classifier(*sample_parts(10 * np.eye(3), 20, seed=0))
    precision = float(re.search(r"--precision to (0\.\d+)", classifier.review_rule.advice)[1])
    classifier.settings = Settings(precision=precision)
    assert classifier.review_rule.coverage > 0
    assert classifier.review_rule.advice is None
    classifier.settings = Settings(precision=precision + 0.01)
    assert not classifier.review_rule.has_threshold


def test_the_advised_number_of_labels_gives_a_threshold():
    centres = 10 * np.eye(3)
    advice = fit_classifier(*sample_parts(centres, 20, seed=0)).review_rule.advice
    shape_count = 60 + int(re.search(r"about (\d+) more", advice)[1])
    assert 230 <= shape_count <= 300
    classifier = fit_classifier(*sample_parts(centres, shape_count // 3 + 1, seed=1))
    assert classifier.review_rule.has_threshold


def test_more_labels_are_not_advised_for_indistinguishable_classes():
    rule = fit_classifier(*sample_parts(np.zeros((3, 6)), 100, seed=0)).review_rule
    assert not rule.has_threshold
    assert "more shapes" not in rule.advice
