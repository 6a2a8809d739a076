"""What a run computes: which stages and which models. Everything else asks the plan."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd

from partsight.classifiers.boosted import BoostedTrees
from partsight.classifiers.fusion import Fusion
from partsight.classifiers.registry import CLASSIFIERS, SCAN_PAPER_CLASSIFIERS
from partsight.classifiers.scan import ScanMeasures
from partsight.config.settings import Settings
from partsight.core.errors import PartsightError
from partsight.datasets.labels import CODE_LETTERS
from partsight.execution.stages import Stage, collect_stages
from partsight.features import stages
from partsight.features.dimension_stage import build_dimension_stage
from partsight.features.exact_stage import build_exact_geometry_stage
from partsight.search import duplicates, index
from partsight.search.scan_index import build_scan_index_inputs
from partsight.storage.keys import compute_key

ALL_TARGETS = ("label", *CODE_LETTERS)


@dataclass(frozen=True)
class RunPlan:
    methods: tuple[str, ...]  # trained on the `label` column
    code_letters: tuple[str, ...]  # each gets an XGBoost model of its own
    unavailable_methods: Mapping[str, str]  # requested, but cannot run here: name to reason
    index_has_embeddings: bool
    index_stages: tuple[Stage, ...]  # what the search index reads of a mesh
    stages: tuple[Stage, ...]  # every per-part stage, each after its inputs
    defers_scans: bool  # the scan index and the `scan` model are left to the first scan query

    @property
    def scan_index_stages(self) -> tuple[Stage, ...]:
        """What the search index reads in order to find a scan's model."""
        return () if self.defers_scans else build_scan_index_inputs()

    @property
    def stage_keys(self) -> list[str]:
        """The keys under which the run's per-part results are stored."""
        # These two run only on the parts that need them: assemblies, and candidate duplicates.
        on_demand_stages = (stages.build_assembly_stage(), build_exact_geometry_stage())
        all_stages = (*self.stages, *build_scan_index_inputs(), *on_demand_stages)
        return list(dict.fromkeys(stage.key for stage in all_stages))

    @property
    def code_version(self) -> str:
        """A key that changes with the version of any planned stage, model or search artifact."""
        methods = (*self.methods, BoostedTrees.name) if self.code_letters else self.methods
        model_versions = {method: CLASSIFIERS[method].version for method in methods}
        versions = [stages.READER_REVISION, duplicates.VERSION, index.VERSION]
        return compute_key(self.stage_keys, model_versions, versions)

    @property
    def has_families(self) -> bool:
        """Whether a method of the scan paper is trained, which brings its family tables."""
        return any(classifier.name in self.methods for classifier in SCAN_PAPER_CLASSIFIERS)


def build_plan(
    settings: Settings,
    targets: Collection[str] = ALL_TARGETS,
    unavailable_methods: Mapping[str, str] | None = None,
    defer_scans: bool = False,
) -> RunPlan:
    """Return the plan for a library whose labels fill the `targets` columns. It opens no part."""
    unavailable_methods = unavailable_methods or {}
    available_methods = [name for name in settings.methods if name not in unavailable_methods]
    if defer_scans and ScanMeasures.name in available_methods:
        available_methods.remove(ScanMeasures.name)
    methods = tuple(available_methods) if "label" in targets else ()
    code_letters = tuple(letter for letter in CODE_LETTERS if letter in targets)
    if BoostedTrees.name in unavailable_methods:
        code_letters = ()

    index_has_embeddings = Fusion.name in available_methods
    index_stages = index.build_index_inputs(settings, index_has_embeddings)
    required_stages = [
        stages.build_summary_stage(),
        stages.build_characteristic_view_stage(settings),
        build_dimension_stage(),
        *index_stages,
        *(() if defer_scans else build_scan_index_inputs()),
    ]
    for method in methods:
        required_stages += CLASSIFIERS[method](settings).inputs
    if code_letters:
        required_stages += BoostedTrees(settings).inputs
    return RunPlan(
        methods=methods,
        code_letters=code_letters,
        unavailable_methods=unavailable_methods,
        index_has_embeddings=index_has_embeddings,
        index_stages=index_stages,
        stages=collect_stages(required_stages),
        defers_scans=defer_scans,
    )


def names_scan_method(settings: Settings) -> bool:
    """Return whether `settings.methods` was given, and has a method that reads point clouds."""
    scan_methods = {ScanMeasures.name, *(classifier.name for classifier in SCAN_PAPER_CLASSIFIERS)}
    return "methods" in settings.model_fields_set and not scan_methods.isdisjoint(settings.methods)


def find_targets(label_table: pd.DataFrame) -> list[str]:
    """Return the columns to train on: `label` if any is filled, and letters with two values."""
    targets = [letter for letter in CODE_LETTERS if label_table[letter].nunique() > 1]
    return ["label", *targets] if label_table["label"].notna().any() else targets


def find_unavailable_methods(settings: Settings, targets: Collection[str]) -> dict[str, str]:
    """Return the reason for each needed method that lacks a requirement, such as its weights.

    Raises `PartsightError` if none of `settings.methods` is left.
    """
    needed_methods = list(settings.methods)
    if any(letter in targets for letter in CODE_LETTERS):
        needed_methods.append(BoostedTrees.name)
    reasons = {}
    for method in needed_methods:
        try:
            for stage in CLASSIFIERS[method](settings).inputs:
                stage.check_requirements()
        except PartsightError as error:
            reasons[method] = str(error)
            if reasons.keys() >= set(settings.methods):
                raise
    return reasons
