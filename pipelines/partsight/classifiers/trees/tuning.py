"""Search for XGBoost's hyperparameters with Optuna, under grouped cross-validation.

The first trial has XGBoost's defaults. Another replaces them only if it makes significantly fewer
errors on the same parts: the best of many similar trials usually leads by chance.
"""

import warnings
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import optuna
import xgboost
from scipy.special import ndtr
from sklearn.model_selection import StratifiedGroupKFold

from partsight.classifiers.trees.training import (
    DEFAULT_HYPERPARAMETERS,
    BoosterTrainer,
    Hyperparameters,
)
from partsight.classifiers.trees.training_samples import TrainingSamples
from partsight.core.arrays import FloatArray, IntArray
from partsight.core.progress import track_progress

_MAX_FOLDS = 10
_RANDOM_TRIAL_COUNT = 5  # trials before TPE starts: the defaults, then random samples
_PRUNING_PERCENTILE = 30  # a trial continues only while its cost is in the best 30%
_LOG_LOSS_WEIGHT = 0.1  # error rates alone tie too often to guide the search or the pruning
_MIN_PROBABILITY = 1e-6  # keeps the log loss finite
_SIGNIFICANCE_LEVEL = 0.05  # that any trial replaces the defaults without being better


class SearchResult(NamedTuple):
    parameters: Hyperparameters  # of the selected trial
    held_out_probabilities: FloatArray  # (n_parts, n_classes), from that trial
    trial_rows: list[dict[str, Any]]  # each trial's state, scores and parameters, for the report


def split_into_folds(targets: IntArray, groups: IntArray) -> list[IntArray]:
    """Return the part indices of each fold, stratified by class, with no group split across folds.

    There are at most `_MAX_FOLDS`, and no more than there are groups, or parts in the largest
    class. The list is empty if that allows fewer than two.
    """
    largest_class_size = int(np.bincount(targets).max())
    fold_count = min(_MAX_FOLDS, len(np.unique(groups)), largest_class_size)
    if fold_count < 2:
        return []
    splits = StratifiedGroupKFold(fold_count).split(targets, targets, groups)
    with warnings.catch_warnings():
        # Small classes are expected: a class with fewer parts than folds is absent from some.
        warnings.filterwarnings("ignore", "The least populated class", UserWarning)
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
        # scikit-learn's greedy assignment does not guarantee that every fold gets a group.
        return [test_indices for _, test_indices in splits if len(test_indices)]


def compute_gain_p_value(gains: FloatArray, groups: IntArray) -> float:
    """Return the one-sided p-value of (n_parts,) paired `gains`, under the hypothesis of no gain.

    This is the normal approximation of a sign-flip test on each group's sum, since the errors of
    near-duplicates are correlated.
    """
    group_gains = np.bincount(groups, gains)
    standard_error = np.linalg.norm(group_gains)
    return float(ndtr(-group_gains.sum() / standard_error)) if standard_error else 1.0


class CrossValidator:
    """Trains on augmented `samples`, and validates on the parts' unaugmented `features`.

    `features` is (n_parts, n_features) and `groups` is (n_parts,). The first n_parts samples must
    be those parts, in order.
    """

    def __init__(
        self,
        trainer: BoosterTrainer,
        features: FloatArray,
        samples: TrainingSamples,
        groups: IntArray,
    ) -> None:
        self._trainer = trainer
        self._features = features
        self._samples = samples
        self._targets = samples.targets[: len(features)]
        self._weights = samples.weights[: len(features)]
        self._groups = groups
        self._folds = split_into_folds(self._targets, groups)

    def select_columns(self, columns: slice) -> CrossValidator:
        """Return a validator with the same folds, on a subset of the features."""
        samples = self._samples.select_columns(columns)
        return CrossValidator(self._trainer, self._features[:, columns], samples, self._groups)

    @cached_property
    def _training_matrices(self) -> list[xgboost.DMatrix]:
        """For each fold, the matrix of the samples of all other folds."""
        matrices = []
        for test_indices in self._folds:
            is_training_sample = ~np.isin(self._samples.part_indices, test_indices)
            matrices.append(self._trainer.build_matrix(self._samples.select(is_training_sample)))
        return matrices

    def predict_held_out(
        self, parameters: Hyperparameters, trial: optuna.Trial | None = None
    ) -> FloatArray:
        """Return (n_parts, n_classes) out-of-fold probabilities; uniform if there are no folds.

        If `trial` is given, report its scores after each fold, and raise `optuna.TrialPruned` if
        Optuna prunes it before the last.
        """
        class_count = self._trainer.class_count
        probabilities = np.full((len(self._features), class_count), 1 / class_count)
        jobs = ((matrix, parameters) for matrix in self._training_matrices)
        for fold_index, booster in enumerate(self._trainer.train_boosters(jobs)):
            test_indices = self._folds[fold_index]
            probabilities[test_indices] = booster.inplace_predict(self._features[test_indices])
            if trial is None:
                continue
            scores = self._score_folds(probabilities, fold_index + 1)
            trial.set_user_attr("scores", scores)
            trial.report(scores["cost"], fold_index)
            if fold_index < len(self._folds) - 1 and trial.should_prune():
                raise optuna.TrialPruned
        return probabilities

    def search_parameters(self, trial_count: int, progress_title: str) -> SearchResult:
        """Run `trial_count` trials, and select the cheapest that beats the defaults, if any does.

        Without folds, return the default hyperparameters and no trials.
        """
        if not self._folds:
            probabilities = self.predict_held_out(DEFAULT_HYPERPARAMETERS)
            return SearchResult(DEFAULT_HYPERPARAMETERS, probabilities, [])

        study = _create_study(self._trainer.seed)
        study.enqueue_trial(DEFAULT_HYPERPARAMETERS)  # trial 0, which is never pruned
        probabilities_by_trial = {}
        for _ in track_progress(range(trial_count), progress_title, trial_count):
            trial = study.ask()
            parameters = _suggest_parameters(trial)
            try:
                probabilities_by_trial[trial.number] = self.predict_held_out(parameters, trial)
                study.tell(trial, trial.user_attrs["scores"]["cost"])
            except optuna.TrialPruned:
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)

        trials = study.trials
        p_values = {
            number: self._compute_p_value(probabilities, probabilities_by_trial[0])
            for number, probabilities in probabilities_by_trial.items()
            if number > 0
        }
        max_p_value = _SIGNIFICANCE_LEVEL / max(trial_count - 1, 1)  # Bonferroni's correction
        selected = min(
            (trials[number] for number, p_value in p_values.items() if p_value <= max_p_value),
            key=lambda trial: trial.user_attrs["scores"]["cost"],
            default=trials[0],
        )
        trial_rows = [
            _build_trial_row(trial, p_values.get(trial.number), is_selected=trial is selected)
            for trial in trials
        ]
        return SearchResult(selected.params, probabilities_by_trial[selected.number], trial_rows)

    def validate_parameters(self, parameters: Hyperparameters) -> Hyperparameters:
        """Return `parameters` if they beat the defaults significantly, or else the defaults."""
        if parameters == DEFAULT_HYPERPARAMETERS:
            return parameters
        p_value = self._compute_p_value(
            self.predict_held_out(parameters), self.predict_held_out(DEFAULT_HYPERPARAMETERS)
        )
        return parameters if p_value <= _SIGNIFICANCE_LEVEL else DEFAULT_HYPERPARAMETERS

    def _compute_p_value(
        self, probabilities: FloatArray, default_probabilities: FloatArray
    ) -> float:
        """Return the p-value of the gain in weighted accuracy over `default_probabilities`."""
        is_correct = probabilities.argmax(axis=1) == self._targets
        is_default_correct = default_probabilities.argmax(axis=1) == self._targets
        gains = self._weights * (is_correct.astype(int) - is_default_correct)
        return compute_gain_p_value(gains, self._groups)

    def _score_folds(self, probabilities: FloatArray, fold_count: int) -> dict[str, float]:
        """Return the weighted scores over the first `fold_count` folds, by report column."""
        indices = np.sort(np.concatenate(self._folds[:fold_count]))
        y_true = self._targets[indices]
        weights = self._weights[indices]
        is_correct = probabilities[indices].argmax(axis=1) == y_true
        true_class_probabilities = np.maximum(probabilities[indices, y_true], _MIN_PROBABILITY)
        log_loss = float(np.average(-np.log(true_class_probabilities), weights=weights))
        accuracy = float(np.average(is_correct, weights=weights))
        cost = 1 - accuracy + _LOG_LOSS_WEIGHT * log_loss
        return {"folds": fold_count, "log_loss": log_loss, "accuracy": accuracy, "cost": cost}


def _build_trial_row(
    trial: optuna.trial.FrozenTrial, p_value: float | None, is_selected: bool
) -> dict[str, Any]:
    return {
        "trial": trial.number + 1,
        "defaults": trial.number == 0,
        "exploring": trial.number < _RANDOM_TRIAL_COUNT,
        "pruned": trial.state == optuna.trial.TrialState.PRUNED,
        "best": is_selected,
        "p_value": p_value,
        **trial.user_attrs["scores"],
        **trial.params,
    }


def _create_study(seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIAL_COUNT, seed=seed)
    pruner = optuna.pruners.PercentilePruner(
        _PRUNING_PERCENTILE, n_startup_trials=3, n_warmup_steps=1
    )
    return optuna.create_study(sampler=sampler, pruner=pruner)


def _suggest_parameters(trial: optuna.Trial) -> Hyperparameters:
    """Return the trial's sample from the search space, which includes the defaults."""
    trial.suggest_int("rounds", 20, 100, log=True)
    trial.suggest_int("max_depth", 2, 7)
    trial.suggest_float("eta", 0.08, 0.5, log=True)
    trial.suggest_float("min_child_weight", 0.1, 5, log=True)
    trial.suggest_float("subsample", 0.5, 1)
    trial.suggest_float("colsample_bytree", 0.15, 1, log=True)
    trial.suggest_float("lambda", 0.1, 10, log=True)
    return trial.params
