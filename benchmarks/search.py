"""Retrieval quality, active learning and label issue detection, on a labelled library with a split.

python benchmarks/search.py HOME PARTS
"""

import sys

import numpy as np
import pandas as pd

from partsight.classifiers.fusion import Fusion
from partsight.classifiers.light_field_distance import compute_light_field_distances
from partsight.config.settings import Settings
from partsight.core.arrays import BoolArray, FloatArray, IntArray, Record
from partsight.execution.stages import Stage
from partsight.features.stages import build_light_field_stage
from partsight.pipeline.run import Run, open_run
from partsight.pipeline.steps.ingest import MATCHES, SHAPES
from partsight.pipeline.steps.search import SEARCH_INDEX
from partsight.search.active_learning import select_parts_to_label
from partsight.search.duplicates import SAME_SHAPE_KINDS, compute_match_groups
from partsight.search.index import SearchIndex
from partsight.search.label_issues import rank_label_issues
from partsight.storage.home import Home

SEEDS = range(5)
LABEL_BUDGET = 200


class SearchDataset:
    """A run's training parts as the library to search, and its test parts as the queries."""

    def __init__(self, run: Run) -> None:
        self._runner = run.runner
        indexed_library = run.get(SEARCH_INDEX)
        copies = compute_match_groups(run.get(SHAPES), run.get(MATCHES).pairs, SAME_SHAPE_KINDS)
        parts = indexed_library.parts.assign(copies=copies)
        self.library_parts = parts[parts["split"] == "train"]
        self.query_parts = parts[parts["split"] == "test"]
        self.library_records, self.query_records = self.load_records(*indexed_library.stages)

    def load_records(self, *stages: Stage) -> tuple[list[Record], list[Record]]:
        """Return the records of `stages` for the library parts, and for the queries."""
        self._runner.run(*stages)
        library_records = self._runner.load_records(stages, self.library_parts["key"].tolist())
        query_records = self._runner.load_records(stages, self.query_parts["key"].tolist())
        return list(library_records), list(query_records)

    def build_index(self, is_labelled: BoolArray | bool) -> SearchIndex:
        """Return an index of the library that uses only the labels where `is_labelled` is true."""
        mask = np.broadcast_to(is_labelled, len(self.library_parts))
        labels = self.library_parts["label"].where(mask)
        return SearchIndex.build(self.library_parts["key"].tolist(), self.library_records, labels)

    def format_retrieval_metrics(self, similarities: list[FloatArray]) -> str:
        """Return mAP and precision at 10, from each query's similarity to every library part."""
        rankings = np.argsort(-np.array(similarities), kind="stable")
        ranked_labels = self.library_parts["label"].to_numpy()[rankings]
        is_relevant = ranked_labels == self.query_parts["label"].to_numpy()[:, None]
        precisions = is_relevant.cumsum(axis=1) / np.arange(1, is_relevant.shape[1] + 1)
        average_precisions = (precisions * is_relevant).sum(axis=1) / is_relevant.sum(axis=1)
        precision_at_10 = is_relevant[:, :10].mean()
        return f"mAP {average_precisions.mean():.3f}, precision at 10 {precision_at_10:.3f}"

    def compute_error_rate(self, training_rows: IntArray) -> float:
        """Return the error rate on the queries of `fusion`, trained on these library rows."""
        records = [self.library_records[row] for row in training_rows]
        labels = self.library_parts["label"].iloc[training_rows].tolist()
        classifier = Fusion(Settings()).fit(records, labels)
        class_indices = classifier.predict_proba(self.query_records).argmax(axis=1)
        return np.mean(np.array(classifier.classes_)[class_indices] != self.query_parts["label"])


def benchmark_retrieval(dataset: SearchDataset) -> None:
    """Compare the index, with and without labels, to the light field distance."""
    for name, is_labelled in {"labelled": True, "unlabelled": False}.items():
        index = dataset.build_index(is_labelled)
        similarities = [
            index.compute_similarities(index.embed_record(query)) for query in dataset.query_records
        ]
        print(f"{name}:", dataset.format_retrieval_metrics(similarities))

    library_records, query_records = dataset.load_records(build_light_field_stage())
    light_fields = np.stack([record["light_fields"] for record in library_records])
    similarities = [
        -compute_light_field_distances(query["light_fields"], light_fields)
        for query in query_records
    ]
    print("lfd:", dataset.format_retrieval_metrics(similarities))


def benchmark_active_learning(dataset: SearchDataset) -> None:
    """Compare the error rate after `LABEL_BUDGET` selected labels to that after random labels."""
    part_count = len(dataset.library_parts)
    random_error_rates = []
    for seed in SEEDS:
        rows = np.random.default_rng(seed).choice(part_count, LABEL_BUDGET, replace=False)
        random_error_rates.append(dataset.compute_error_rate(rows))
    baseline_error_rate = np.mean(random_error_rates)
    print(f"{LABEL_BUDGET} labels at random: {baseline_error_rate:.1%} errors")

    is_first_copy = ~dataset.library_parts["copies"].duplicated().to_numpy()
    for round_count in (1, 2, 4):
        is_labelled = np.zeros(part_count, bool)
        for _ in range(round_count):
            index = dataset.build_index(is_labelled)
            is_candidate = is_first_copy & ~is_labelled
            batch_size = LABEL_BUDGET // round_count
            is_labelled[select_parts_to_label(index, is_labelled, is_candidate, batch_size)] = True
        error_rate = dataset.compute_error_rate(np.flatnonzero(is_labelled))
        reduction = 1 - error_rate / baseline_error_rate
        print(f"selected in {round_count} rounds: {error_rate:.1%} errors, {reduction:.0%} fewer")


def benchmark_label_issues(dataset: SearchDataset) -> None:
    """Corrupt 5% of the labels, and measure their recall in the top 10% of the ranking."""
    parts = dataset.library_parts.reset_index(drop=True)
    classes = parts["label"].unique().to_numpy()
    descriptors = dataset.build_index(is_labelled=False).shape_descriptors
    recalls = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        labels = parts["label"].copy()
        corrupted = rng.choice(len(parts), round(len(parts) / 20), replace=False)
        labels[corrupted] = [rng.choice(classes[classes != label]) for label in labels[corrupted]]
        ranking = rank_label_issues(parts.assign(label=labels), descriptors)
        recalls.append(pd.Index(corrupted).isin(ranking.head(len(parts) // 10).index).mean())
    print(f"corrupted labels in the top 10%: {np.mean(recalls):.1%}, at least {min(recalls):.1%}")


def main(home: str, parts_directory: str) -> None:
    with open_run(Home(home), Settings(parts=parts_directory)) as run:
        dataset = SearchDataset(run)
        benchmark_retrieval(dataset)
        benchmark_active_learning(dataset)
        benchmark_label_issues(dataset)


if __name__ == "__main__":
    main(*sys.argv[1:])
