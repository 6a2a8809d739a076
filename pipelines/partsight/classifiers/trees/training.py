"""Train XGBoost boosters, several in parallel."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from typing import Any, NamedTuple

import xgboost

from partsight.classifiers.trees.handles import DMatrix, QuantileDMatrix, load_booster
from partsight.classifiers.trees.training_samples import TrainingSamples

type Hyperparameters = dict[str, Any]  # XGBoost's parameters, plus the number of `rounds`

# XGBoost's defaults, with the number of rounds of its scikit-learn interface.
DEFAULT_HYPERPARAMETERS: Hyperparameters = {
    "rounds": 100,
    "max_depth": 6,
    "eta": 0.3,
    "min_child_weight": 1.0,
    "subsample": 1.0,
    "colsample_bytree": 1.0,
    "lambda": 1.0,
}

_MAX_BINS = 32
# A bin's edge is a training value, so with few samples a histogram split leaves no margin between
# classes. Below this count, exact splits are used instead.
_MIN_HISTOGRAM_SAMPLES = 200


class BoosterTrainer(NamedTuple):
    """Trains each booster on one thread: threads that share a booster stall if one core is busy."""

    class_count: int
    seed: int
    thread_count: int

    def build_matrix(self, samples: TrainingSamples) -> xgboost.DMatrix:
        """Return XGBoost's training matrix, whose type selects exact or histogram splits."""
        if len(samples.features) < _MIN_HISTOGRAM_SAMPLES:
            return DMatrix(samples.features, samples.targets, weight=samples.weights, nthread=1)
        return QuantileDMatrix(
            samples.features, samples.targets, weight=samples.weights, nthread=1, max_bin=_MAX_BINS
        )

    def train_booster(
        self, matrix: xgboost.DMatrix, parameters: Hyperparameters
    ) -> xgboost.Booster:
        """Return a booster that predicts (n_samples, `class_count`) probabilities."""
        options = parameters | {
            "objective": "multi:softprob",
            "num_class": self.class_count,
            "tree_method": "hist" if isinstance(matrix, xgboost.QuantileDMatrix) else "exact",
            "max_bin": _MAX_BINS,
            "seed": self.seed,
            "nthread": 1,
        }
        round_count = options.pop("rounds")
        return load_booster(xgboost.train(options, matrix, round_count).save_raw())

    def train_boosters(
        self, jobs: Iterable[tuple[xgboost.DMatrix, Hyperparameters]]
    ) -> Iterator[xgboost.Booster]:
        """Yield one booster per job, in order, training `thread_count` at a time.

        Batches are trained lazily, so a caller that stops early skips the remaining jobs.
        """
        for batch in batched(jobs, self.thread_count, strict=False):
            with ThreadPoolExecutor(self.thread_count) as executor:
                boosters = list(executor.map(lambda job: self.train_booster(*job), batch))
            yield from boosters
