"""Measure the precision and the coverage of the answers that are accepted without review.

HOME is a finished run of a labelled library, with the methods named in `--methods`. Each is trained
on random draws of the training parts, and scored on the test parts. With `--inner`, the training
parts are split again and the test parts are not read: use that to change the review rule.

python benchmarks/review_precision.py HOME [--inner] [--methods fusion lfd scan] [--draws 20]
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from partsight.classifiers import lfd, light_field_distance
from partsight.classifiers.base import Classifier
from partsight.classifiers.light_field_distance import compute_light_field_distances
from partsight.classifiers.registry import CLASSIFIERS
from partsight.classifiers.review import ReviewRule, build_review_rule
from partsight.config.settings import Settings
from partsight.core.arrays import IntArray, Record, UInt8Array
from partsight.datasets.split import TEST, TRAIN, assign_split
from partsight.features.cloud_stages import SIMULATED_PREFIX
from partsight.inference.predictions import build_prediction_table, predict_records
from partsight.pipeline.manifest import read_report
from partsight.storage.home import Home
from partsight.storage.results import ResultStore

LABELS_PER_CLASS = (2, 5, 20)
CLASS_FOLD_COUNT = 5  # every fifth class is left out, from each offset in turn
INNER_TEST_FRACTION = 0.2

type Records = Mapping[str, Record]  # by content key


class Trial(NamedTuple):
    name: str  # trials of the same name are pooled
    training_parts: pd.DataFrame


class LightFieldDistanceCache:
    """`compute_light_field_distances` for known descriptors, which computes each pair once."""

    def __init__(self, records: Records) -> None:
        descriptors = [record["light_fields"].tobytes() for record in records.values()]
        self._indices = {descriptor: index for index, descriptor in enumerate(descriptors)}
        self.distances = np.full((len(descriptors), len(descriptors)), -1, np.int32)

    def __call__(self, query: UInt8Array, library: UInt8Array) -> IntArray:
        row = self._indices[query.tobytes()]
        columns = np.array([self._indices[descriptor.tobytes()] for descriptor in library], int)
        is_missing = self.distances[row, columns] < 0
        if is_missing.any():
            distances = compute_light_field_distances(query, library[is_missing])
            self.distances[row, columns[is_missing]] = distances
            self.distances[columns[is_missing], row] = distances
        return self.distances[row, columns]


def load_records(home: Home, method: str, keys: Sequence[str]) -> Records:
    """Return the method's input record for each of `keys` that has one."""
    stage_keys = [stage.key for stage in CLASSIFIERS[method](Settings()).inputs]
    with closing(ResultStore(home.results, read_only=True)) as store:
        stored_keys = sorted(set(keys).intersection(*map(store.list_subjects, stage_keys)))
        if not stored_keys:
            raise SystemExit(f"{home.root} has no features for {method}: run it with that method.")
        return dict(zip(stored_keys, store.load_records(stage_keys, stored_keys), strict=True))


def generate_trials(parts: pd.DataFrame, draw_count: int) -> Iterator[Trial]:
    """Yield the subsets of the training `parts` to train on."""
    parts = parts.drop_duplicates(["key", "label"])
    for label_count in LABELS_PER_CLASS:
        for seed in range(draw_count):
            shuffled = parts.sample(frac=1, random_state=seed)
            yield Trial(f"{label_count} a class", shuffled.groupby("label").head(label_count))
    yield Trial("all", parts)  # every draw would be the same
    classes = sorted(set(parts["label"]))
    for offset in range(min(CLASS_FOLD_COUNT, len(classes))):
        is_left_out = parts["label"].isin(classes[offset::CLASS_FOLD_COUNT])
        yield Trial(f"without fold {offset + 1}", parts[~is_left_out])


def fit_classifier(method: str, parts: pd.DataFrame, records: Records) -> Classifier:
    """Return the model that a run would train on `parts`."""
    parts = parts.sort_values(["key", "label"])
    classifier = CLASSIFIERS[method](Settings())
    training_records = [records[key] for key in parts["key"]]
    classifier.fit(training_records, parts["label"].tolist(), pd.factorize(parts["group"])[0])
    classifier.training_keys_ = parts["key"].tolist()
    return classifier


def build_queries(method: str, records: list[Record]) -> dict[str, list[Record]]:
    """Return the query records by name: the parts, and for `scan` a simulated scan of each."""
    if method != "scan":
        return {method: records}
    scans = [
        {
            name.removeprefix(SIMULATED_PREFIX): array[0]
            for name, array in record.items()
            if name.startswith(SIMULATED_PREFIX)
        }
        for record in records
    ]
    return {method: records, "scan, on scans": scans}


def build_rules(classifier: Classifier) -> dict[str, ReviewRule]:
    """Return the model's rule, and that of a model file without leave-class-out results."""
    weights = dict(classifier.weights_)
    del weights["unknown_margins"]
    fallback_rule = build_review_rule(
        weights, len(classifier.classes_), classifier.settings.precision, max_held_out_count=0
    )
    return {"standard": classifier.review_rule, "fallback": fallback_rule}


def count_outcomes(
    classifier: Classifier, rule: ReviewRule, predictions: list[Record], test_parts: pd.DataFrame
) -> dict[str, int]:
    """Return counts of test parts. `predictions` is empty if no rule can accept any."""
    y_true = test_parts["label"].to_numpy()
    is_known = np.isin(y_true, classifier.classes_)
    is_accepted = is_correct = np.zeros(len(y_true), bool)
    if predictions:
        table = build_prediction_table(predictions, rule, test_parts)
        is_accepted = ~table["needs_review"].to_numpy()
        is_correct = table["predicted"].to_numpy() == y_true
    return {
        "known": is_known.sum(),
        "accepted": (is_known & is_accepted).sum(),
        "wrong": (is_known & is_accepted & ~is_correct).sum(),
        "unknown": (~is_known).sum(),
        "unknown_accepted": (~is_known & is_accepted).sum(),
    }


def run_trials(
    method: str, parts: pd.DataFrame, records: Records, draw_count: int
) -> Iterator[dict[str, object]]:
    """Yield a row of counts for each trial, kind of query and rule."""
    parts = parts[parts["key"].isin(records)]
    test_parts = parts[parts["split"] == TEST]
    queries = build_queries(method, [records[key] for key in test_parts["key"]])
    for trial in generate_trials(parts[parts["split"] == TRAIN], draw_count):
        classifier = fit_classifier(method, trial.training_parts, records)
        rules = build_rules(classifier)
        can_accept = any(rule.has_threshold for rule in rules.values())
        for query_name, query_records in queries.items():
            predictions = predict_records(classifier, query_records) if can_accept else []
            for rule_name, rule in rules.items():
                counts = count_outcomes(classifier, rule, predictions, test_parts)
                yield {"rule": rule_name, "method": query_name, "labels": trial.name, **counts}


def pool_trials(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the summed counts and their percentages, with a further row for all class folds."""
    folds = rows[rows["labels"].str.startswith("without")].assign(labels="without any fold")
    totals = pd.concat([rows, folds]).groupby(["rule", "method", "labels"], sort=False).sum()
    totals["coverage_%"] = 100 * totals["accepted"] / totals["known"]
    totals["precision_%"] = 100 - 100 * totals["wrong"] / totals["accepted"]
    totals["unknown_accepted_%"] = 100 * totals["unknown_accepted"] / totals["unknown"]
    return totals.reset_index().sort_values(["rule", "method"], kind="stable").round(2)


def split_training_parts(parts: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Return the training parts alone, with a new `split`."""
    parts = parts[parts["split"] == TRAIN].assign(split=None)
    return parts.assign(split=assign_split(parts, INNER_TEST_FRACTION, seed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Home)
    parser.add_argument("--inner", action="store_true")
    parser.add_argument("--methods", nargs="+", default=["fusion", "lfd", "scan"])
    parser.add_argument("--draws", type=int, default=20)
    arguments = parser.parse_args()

    parts = read_report(arguments.home, "parts").dropna(subset="label")
    if arguments.inner:
        parts = split_training_parts(parts)
    for method in arguments.methods:
        records = load_records(arguments.home, method, parts["key"].tolist())
        cache = LightFieldDistanceCache(records if method == "lfd" else {})
        with (
            patch.object(lfd, "compute_light_field_distances", cache),
            patch.object(light_field_distance, "compute_light_field_distances", cache),
        ):
            rows = pd.DataFrame(run_trials(method, parts, records, arguments.draws))
        print(pool_trials(rows).to_string(index=False, na_rep="-"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
