import numpy as np
import pytest

from partsight.classifiers.trees.training import DEFAULT_HYPERPARAMETERS, BoosterTrainer
from partsight.classifiers.trees.training_samples import build_training_samples
from partsight.classifiers.trees.tuning import (
    CrossValidator,
    compute_gain_p_value,
    split_into_folds,
)
from partsight.features.named_features import FEATURE_NAMES

# By case: (targets, groups, expected number of folds).
FOLD_CASES = {
    "many groups": (np.arange(300) // 5 % 3, np.arange(300) // 5, 10),
    "two parts per class": (np.arange(4) // 2, np.arange(4), 2),
    "many classes of two parts": (np.arange(60) // 2, np.arange(60), 2),
    "many classes of one part": (np.arange(30).clip(2) - 2, np.arange(30), 3),
    "one rare class": (np.repeat([0, 1], [30, 2]), np.arange(32), 10),
    "fewer groups than folds": (np.arange(60) // 30, np.arange(60) // 15, 4),
    "one group per class": (np.arange(24) // 12, np.arange(24) // 12, 2),
    "groups with mixed classes": (np.arange(36) % 2, np.arange(36) // 12, 3),
}


def build_validator(targets, groups):
    """Return a validator on random features, which are identical within each group."""
    rng = np.random.default_rng(0)
    features = rng.random((groups.max() + 1, len(FEATURE_NAMES)), np.float32)[groups]
    samples = build_training_samples(features, targets, np.ones(len(targets)), [], seed=0)
    trainer = BoosterTrainer(class_count=int(targets.max()) + 1, seed=0, thread_count=1)
    return CrossValidator(trainer, features, samples, groups)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", FOLD_CASES)
def test_folds_partition_the_parts_by_group(case):
    targets, groups, expected_fold_count = FOLD_CASES[case]
    folds = split_into_folds(targets, groups)
    assert len(folds) == expected_fold_count
    assert sorted(np.concatenate(folds)) == list(range(len(targets)))
    assert sum(len(set(groups[indices])) for indices in folds) == len(set(groups))


def test_class_of_two_parts_is_in_every_training_set():
    targets = np.repeat([0, 1, 2], [30, 2, 2])
    for indices in split_into_folds(targets, groups=np.arange(34)):
        assert set(np.delete(targets, indices)) == {0, 1, 2}


def test_near_duplicates_do_not_leak_across_folds():
    """A group's class is independent of its features, so only leakage could beat chance."""
    groups = np.arange(300) // 5
    targets = groups % 2
    probabilities = build_validator(targets, groups).predict_held_out({"rounds": 5})
    assert np.mean(probabilities.argmax(axis=1) == targets) < 0.75


@pytest.mark.parametrize(
    "case", ["two parts per class", "fewer groups than folds", "one group per class"]
)
def test_search_runs_on_small_libraries(case):
    targets, groups, expected_fold_count = FOLD_CASES[case]
    result = build_validator(targets, groups).search_parameters(2, "tuning")
    assert [row["folds"] for row in result.trial_rows] == [expected_fold_count] * 2
    assert sum(row["best"] for row in result.trial_rows) == 1
    assert result.held_out_probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("targets", "groups"),
    [([0, 0, 1, 1], [0, 0, 0, 0]), ([0, 1], [0, 1])],
    ids=["one group", "one part per class"],
)
def test_search_returns_defaults_without_folds(targets, groups):
    result = build_validator(np.array(targets), np.array(groups)).search_parameters(2, "tuning")
    assert result.parameters == DEFAULT_HYPERPARAMETERS
    assert result.trial_rows == []
    assert result.held_out_probabilities == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("gains", "groups", "expected"),
    [
        ([0, 0], [0, 1], 1),
        ([1, -1], [0, 1], 0.5),
        ([1] * 9, range(9), 0.00135),  # three standard errors
        ([1] * 9, [0] * 9, 0.15866),  # near-duplicates count once
    ],
)
def test_gain_p_value_is_paired_over_groups(gains, groups, expected):
    assert compute_gain_p_value(np.array(gains), np.array(groups)) == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize(
    ("default_errors", "tuned_errors", "expects_defaults"),
    [
        (range(10), range(20), True),
        (range(10), range(10), True),
        (range(10), range(5, 13), True),  # fewer errors, but within chance
        (range(20), range(2), False),
    ],
)
def test_defaults_are_replaced_only_on_a_significant_gain(
    default_errors, tuned_errors, expects_defaults
):
    targets = np.arange(100) % 2
    validator = build_validator(targets, groups=np.arange(100))

    def predict_held_out(parameters, trial=None):
        errors = default_errors if parameters == DEFAULT_HYPERPARAMETERS else tuned_errors
        if trial:
            trial.set_user_attr("scores", {"cost": len(errors)})
        return np.eye(2)[targets ^ np.isin(np.arange(100), errors)]

    validator.predict_held_out = predict_held_out
    result = validator.search_parameters(6, "tuning")
    first_row = result.trial_rows[0]
    assert first_row.items() >= {"defaults": True, **DEFAULT_HYPERPARAMETERS}.items()
    assert first_row["best"] == expects_defaults
    assert (result.parameters == DEFAULT_HYPERPARAMETERS) == expects_defaults
    assert np.array_equal(result.held_out_probabilities, predict_held_out(result.parameters))
    validated_parameters = validator.validate_parameters({"rounds": 5})
    assert (validated_parameters == DEFAULT_HYPERPARAMETERS) == expects_defaults
