"""Ablations of the main method on validation parts: its views, and its modified architecture.

Each seed holds out a different fifth of the training parts, with near-duplicates in the same fold.
Test parts are not used.

python benchmarks/view_selection.py HOME PARTS_DIRECTORY [TRAINING_STEPS]
"""

import sys

import numpy as np
import pandas as pd
import trimesh
from loky import get_reusable_executor
from sklearn.model_selection import StratifiedGroupKFold

from partsight.classifiers.alexnet_classic import ClassicAlexNet
from partsight.classifiers.alexnet_modified import ModifiedAlexNet
from partsight.config.settings import Settings
from partsight.core.progress import hide_progress
from partsight.features.records import load_views
from partsight.pipeline.paired_test import compare_methods
from partsight.pipeline.run import open_run
from partsight.pipeline.steps.ingest import SPLIT
from partsight.rendering.viewpoints import VIEW_DIRECTIONS
from partsight.storage.home import Home
from partsight.storage.results import ResultStore

# Without this limit, 30 near-duplicates of one shape would dominate the validation accuracy.
MAX_VALIDATION_PARTS_PER_GROUP = 3
# The 12 views nearest to the vertices of an icosahedron.
EVENLY_SPACED_VIEWS = np.argmax(trimesh.creation.icosahedron().vertices @ VIEW_DIRECTIONS.T, axis=1)


class EvenViewAlexNet(ModifiedAlexNet):
    def get_views(self, part):
        return load_views(part, EVENLY_SPACED_VIEWS)


REFERENCE = "modified, Apriori's 12"
VARIANTS = {
    REFERENCE: ModifiedAlexNet,
    "modified, 12 evenly spread": EvenViewAlexNet,
    "classic, Apriori's 12": ClassicAlexNet,
}


def evaluate_variant(
    home: Home,
    settings: Settings,
    variant: str,
    training_parts: pd.DataFrame,
    validation_parts: pd.DataFrame,
) -> pd.Series:
    """Train `variant`, and return whether it is correct on each of `validation_parts`."""
    classifier = VARIANTS[variant](settings)
    store = ResultStore(home.results, read_only=True)
    stage_keys = [stage.key for stage in classifier.inputs]
    training_records = store.load_records(stage_keys, training_parts["key"].tolist())
    groups = pd.factorize(training_parts["group"])[0]
    with hide_progress():
        classifier.fit(training_records, training_parts["label"].tolist(), groups)

    validation_records = store.load_records(stage_keys, validation_parts["key"].tolist())
    class_indices = classifier.predict_proba(validation_records).argmax(axis=1)
    is_correct = validation_parts["label"] == np.array(classifier.classes_)[class_indices]
    print(f"{variant}, seed {settings.seed}: {is_correct.mean():.1%}", flush=True)
    return is_correct.astype(bool)


def build_folds(parts: pd.DataFrame) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """Return the (training, validation) parts of five grouped, stratified folds."""
    splitter = StratifiedGroupKFold(5, shuffle=True, random_state=1)
    splits = splitter.split(parts, parts["label"], parts["group"])
    folds = []
    for training_indices, validation_indices in splits:
        validation_groups = parts.iloc[validation_indices].groupby("group")
        validation_parts = validation_groups.head(MAX_VALIDATION_PARTS_PER_GROUP)
        folds.append((parts.iloc[training_indices], validation_parts))
    return folds


def main(home_directory: str, parts_directory: str, training_steps: str | None = None) -> None:
    home = Home(home_directory)
    with open_run(home, Settings(parts=parts_directory)) as run:
        run.runner.run(*ModifiedAlexNet(run.settings).inputs)
        parts = run.get(SPLIT).query("split == 'train'").drop_duplicates(["key", "label"])

    executor = get_reusable_executor(env={"OMP_NUM_THREADS": "1"})
    futures = {variant: [] for variant in VARIANTS}
    for seed, fold in enumerate(build_folds(parts)):
        settings = Settings(seed=seed, training_steps=training_steps)
        for variant in VARIANTS:
            future = executor.submit(evaluate_variant, home, settings, variant, *fold)
            futures[variant].append(future)
    is_correct = pd.DataFrame(
        {variant: pd.concat(future.result() for future in futures[variant]) for variant in VARIANTS}
    )

    print(is_correct.mean().map("{:.1%}".format).to_string(), f"\nof {len(is_correct)} parts")
    groups = parts["group"][is_correct.index]
    for variant in list(VARIANTS)[1:]:
        row = compare_methods(is_correct[[REFERENCE, variant]], groups).iloc[0]
        print(
            f"{row['method']} minus {row['other_method']}: {row['difference']:+.1%} "
            f"(95% interval {row['difference_low']:+.1%} to {row['difference_high']:+.1%}, "
            f"p = {row['p_value']:.3f})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
