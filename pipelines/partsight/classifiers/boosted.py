"""`xgboost`: tuned boosted trees on named features (Zhu and Zhong, 2022), for labels and codes."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from loky import cpu_count

from partsight.classifiers.calibration import compute_margins
from partsight.classifiers.descriptor import MESH_DESCRIPTOR
from partsight.classifiers.kernel_classifier import KernelClassifier
from partsight.classifiers.neighbours import Comparison, HeldOutResults
from partsight.classifiers.trees.columns import AttributeColumns
from partsight.classifiers.trees.training_samples import (
    TrainingSamples,
    build_training_samples,
    compute_sample_weights,
)
from partsight.core.arrays import FloatArray, IntArray, Record
from partsight.execution.stages import Stage
from partsight.features.attributes import extract_attributes, extract_unit, extract_user_attributes
from partsight.features.named_features import FEATURE_NAMES, compute_named_features
from partsight.features.stages import build_embedding_stage, build_measure_stage

# XGBoost and Optuna are slow to import, so the modules that need them are imported on first use.
if TYPE_CHECKING:
    from xgboost import Booster

    from partsight.classifiers.trees.training import BoosterTrainer, Hyperparameters
    from partsight.classifiers.trees.tuning import CrossValidator, SearchResult


class Variant(NamedTuple):
    is_tuned: bool  # its hyperparameters are the search's result, which may be the defaults
    uses_images: bool


_PRIMARY_VARIANT = "predicted"
# The primary variant makes the predictions; the others are ablations for the report. The keys are
# report columns, and array names in the model file.
VARIANTS = {
    _PRIMARY_VARIANT: Variant(is_tuned=True, uses_images=True),
    "untuned": Variant(is_tuned=False, uses_images=True),
    "without_pictures": Variant(is_tuned=True, uses_images=False),
    "untuned_without_pictures": Variant(is_tuned=False, uses_images=False),
}

_MAX_TUNING_PARTS = 4000  # parts are sorted by content hash, so a prefix is an unbiased sample
_MAX_FEATURE_MAGNITUDE = 1e20  # XGBoost rejects infinity


class BoostedTrees(KernelClassifier):
    """XGBoost stacked on the kernel model of `fusion`.

    A part's features are its named measures, its attributes and, if `settings.xgboost_pictures`
    is set, the image features: the kernel model's margin for each class (out of fold in training).
    The kernel model also supplies the nearest parts and the novelty.
    """

    name = "xgboost"
    description = (
        "Gradient-boosted trees (XGBoost) with tuned hyperparameters, on a part's named shape "
        "measures, its user-supplied attributes, and class scores from its rendered images."
    )
    version = 3
    descriptor = MESH_DESCRIPTOR
    reads_attributes = True

    @property
    def inputs(self) -> tuple[Stage, ...]:
        if self._uses_images:
            return build_measure_stage(), build_embedding_stage(self.settings)
        return (build_measure_stage(),)

    @property
    def options(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"seed", "tuning_trials", "unit"})

    @cached_property
    def notes(self) -> dict[str, Any]:
        """The fitted model's JSON metadata.

        The keys are `columns` (the fields of `AttributeColumns`), `names` (of all features),
        `parameters` (the selected hyperparameters), `variant_parameters` (those of each variant;
        absent if the defaults were not among the trials), `trials` and `importance`.
        """
        return dict(json.loads(self.weights_["notes"].tobytes()))

    @property
    def _uses_images(self) -> bool:
        return self.settings.xgboost_pictures

    def _fit_index(
        self,
        parts: Sequence[Record],
        targets: IntArray,
        groups: IntArray,
        held_out_indices: IntArray,
    ) -> tuple[Record, HeldOutResults]:
        from partsight.classifiers.trees.explanations import compute_importance
        from partsight.classifiers.trees.training import BoosterTrainer
        from partsight.classifiers.trees.tuning import CrossValidator

        # The trees need out-of-fold kernel scores for every part, not only `held_out_indices`.
        validated_indices = held_out_indices[held_out_indices < _MAX_TUNING_PARTS]
        remaining_indices = np.setdiff1d(np.arange(len(parts)), validated_indices)
        all_indices = np.append(validated_indices, remaining_indices)
        weights, kernel_results = super()._fit_index(parts, targets, groups, all_indices)
        kernel_scores = kernel_results.scores[np.argsort(all_indices)]

        columns = AttributeColumns.fit([extract_attributes(part) for part in parts])
        feature_names = self._list_feature_names(columns)
        features = np.stack(
            [
                self._build_features(part, scores, columns)
                for part, scores in zip(parts, kernel_scores, strict=True)
            ]
        )
        samples = build_training_samples(
            features,
            targets,
            compute_sample_weights(targets, groups),
            _find_format_dependent_columns(parts, columns),
            self.settings.seed,
        )

        thread_count = self.settings.workers or cpu_count()
        trainer = BoosterTrainer(len(self.classes_), self.settings.seed, thread_count)
        validator = CrossValidator(
            trainer,
            features[:_MAX_TUNING_PARTS],
            samples.select(samples.part_indices < _MAX_TUNING_PARTS),
            groups[:_MAX_TUNING_PARTS],
        )
        tuning = self._tune_parameters(validator)
        parameters_by_variant = self._select_variant_parameters(validator, tuning.parameters)
        boosters = self._train_variants(trainer, samples, parameters_by_variant)

        for variant_name, booster in boosters.items():
            weights[variant_name] = np.frombuffer(booster.save_raw(), np.uint8)
        notes = {
            "columns": columns,
            "names": feature_names,
            "parameters": tuning.parameters,
            "variant_parameters": parameters_by_variant,
            "trials": tuning.trial_rows,
            "importance": compute_importance(boosters[_PRIMARY_VARIANT], feature_names),
        }
        weights["notes"] = np.frombuffer(json.dumps(notes).encode(), np.uint8)

        scores = tuning.held_out_probabilities[validated_indices]
        return weights, kernel_results._replace(part_indices=validated_indices, scores=scores)

    def _list_feature_names(self, columns: AttributeColumns) -> list[str]:
        """Return the names of the values from `_build_features`."""
        names = [*FEATURE_NAMES, *columns.names]
        if self._uses_images:
            names += [f"looks like {label}" for label in self.classes_]
        return names

    def _build_features(
        self, part: Record, kernel_scores: FloatArray, columns: AttributeColumns
    ) -> FloatArray:
        """Return the part's float32 (n_features,) row. `kernel_scores` is (n_classes,)."""
        blocks = [
            compute_named_features(part, extract_unit(part, self.settings.unit)),
            columns.encode_row(extract_attributes(part)),
        ]
        if self._uses_images:
            # A split cannot compare two columns, so use margins instead of the raw scores.
            blocks.append(compute_margins(kernel_scores))
        features = np.clip(np.concatenate(blocks), -_MAX_FEATURE_MAGNITUDE, _MAX_FEATURE_MAGNITUDE)
        return np.asarray(features, np.float32)

    def _tune_parameters(self, validator: CrossValidator) -> SearchResult:
        """Return the search's result. A `pretuned_model`'s is reused, and no trial is run."""
        from partsight.classifiers.trees.tuning import SearchResult

        if isinstance(self.pretuned_model, BoostedTrees):
            parameters = self.pretuned_model.notes["parameters"]
            return SearchResult(parameters, validator.predict_held_out(parameters), trial_rows=[])
        return validator.search_parameters(self.settings.tuning_trials, "tuning xgboost")

    def _select_variant_parameters(
        self, validator: CrossValidator, parameters: Hyperparameters
    ) -> dict[str, Hyperparameters]:
        """Return the hyperparameters of each variant to train, given the search's `parameters`."""
        from partsight.classifiers.trees.training import DEFAULT_HYPERPARAMETERS

        if self.pretuned_model:  # it is not scored, so needs no ablations
            return {_PRIMARY_VARIANT: parameters}
        parameters_by_variant = {_PRIMARY_VARIANT: parameters, "untuned": DEFAULT_HYPERPARAMETERS}
        if not self._uses_images:
            return parameters_by_variant
        # Hyperparameters that suit the image features may be worse than the defaults without them.
        ablated_validator = validator.select_columns(self._non_image_columns)
        return parameters_by_variant | {
            "without_pictures": ablated_validator.validate_parameters(parameters),
            "untuned_without_pictures": DEFAULT_HYPERPARAMETERS,
        }

    @property
    def _non_image_columns(self) -> slice:
        return slice(-len(self.classes_))  # the image features come last

    def _train_variants(
        self,
        trainer: BoosterTrainer,
        samples: TrainingSamples,
        parameters_by_variant: dict[str, Hyperparameters],
    ) -> dict[str, Booster]:
        """Return a booster trained on all `samples` for each variant, by name."""
        jobs = []
        for name, parameters in parameters_by_variant.items():
            columns = slice(None) if VARIANTS[name].uses_images else self._non_image_columns
            jobs.append((trainer.build_matrix(samples.select_columns(columns)), parameters))
        return dict(zip(parameters_by_variant, trainer.train_boosters(jobs), strict=True))

    @cached_property
    def _boosters(self) -> dict[str, Booster]:
        """The deserialised booster of each trained variant, by name."""
        from partsight.classifiers.trees.handles import load_booster

        return {
            name: load_booster(bytearray(self.weights_[name]))
            for name in VARIANTS
            if name in self.weights_
        }

    def _compare_parts(self, parts: Sequence[Record]) -> Iterator[Comparison]:
        from partsight.classifiers.trees.explanations import explain_prediction

        columns = AttributeColumns(*self.notes["columns"])
        for part, kernel_comparison in zip(parts, super()._compare_parts(parts), strict=True):
            features = self._build_features(part, kernel_comparison.scores, columns)
            probabilities_by_variant = {
                name: booster.inplace_predict(features[None, : booster.num_features()])[0]
                for name, booster in self._boosters.items()
            }
            scores = probabilities_by_variant.pop(_PRIMARY_VARIANT)
            explanations = {
                name: self.classes_[probabilities.argmax()]
                for name, probabilities in probabilities_by_variant.items()
            }
            primary_booster = self._boosters[_PRIMARY_VARIANT]
            explanations["decided_by"] = explain_prediction(
                primary_booster, features, int(scores.argmax()), self.notes["names"]
            )
            yield kernel_comparison._replace(scores=scores, explanations=explanations)


def _find_format_dependent_columns(parts: Sequence[Record], columns: AttributeColumns) -> list[int]:
    """Return the indices of the material columns, unless the user's attributes give the material.

    Otherwise the material comes from the part files, and only some formats store one.
    """
    if any("material" in extract_user_attributes(part) for part in parts):
        return []
    material_names = columns.get_column_names("material")
    return [len(FEATURE_NAMES) + columns.names.index(name) for name in material_names]
