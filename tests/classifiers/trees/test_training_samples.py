import numpy as np
import pytest

from partsight.classifiers.trees.training import BoosterTrainer
from partsight.classifiers.trees.training_samples import (
    build_training_samples,
    compute_sample_weights,
)
from partsight.features.named_features import FEATURE_NAMES


def test_missing_values_do_not_leak_the_class():
    """The classes differ only in that one lacks the topology counts, as mesh files do."""
    rng = np.random.default_rng(0)
    targets = np.arange(200) % 2
    features = np.ones((200, len(FEATURE_NAMES)), np.float32)
    first_column = FEATURE_NAMES.index("holes")
    topology_counts = np.where(targets[:, None], np.nan, rng.integers(3, size=(200, 1)))
    features[:, first_column : first_column + 11] = topology_counts

    samples = build_training_samples(features, targets, np.ones(200), [], seed=0)
    trainer = BoosterTrainer(class_count=2, seed=0, thread_count=1)
    booster = trainer.train_booster(trainer.build_matrix(samples), {"rounds": 20})
    assert booster.inplace_predict(features) == pytest.approx(0.5, abs=0.1)


def test_rare_class_has_higher_weight():
    weights = compute_sample_weights(targets=np.array([0] * 16 + [1]), groups=np.arange(17))
    assert weights[-1] / weights[0] == pytest.approx(4)
