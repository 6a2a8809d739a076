"""Accuracy and CPU time of `lfd` with its candidate index, against an exhaustive search.

python benchmarks/lfd_candidates.py HOME PARTS [MAX_TEST_PARTS]
"""

import sys
from pathlib import Path

import numpy as np

from measuring import CpuTimer, sample_files
from partsight.classifiers.lfd import LightFieldNeighbour
from partsight.config.settings import Settings
from partsight.pipeline.run import open_run
from partsight.pipeline.steps.ingest import SPLIT
from partsight.storage.home import Home


def main(home: str, parts_directory: str, max_test_parts: str = "1000") -> None:
    settings = Settings(parts=str(Path(parts_directory).resolve()))
    classifier = LightFieldNeighbour(settings)
    timer = CpuTimer()
    with open_run(Home(home), settings) as run:
        parts = run.get(SPLIT)
        parts = parts[parts["key"].isin(run.runner.run(*classifier.inputs))]
        train_parts = parts.query("split == 'train'")
        train_parts = train_parts.drop_duplicates(["key", "label"]).sort_values("key")
        test_indices = parts.query("split == 'test'").index.tolist()
        test_parts = parts.loc[sample_files(test_indices, int(max_test_parts))]
        train_records = run.runner.load_records(classifier.inputs, train_parts["key"].tolist())
        test_records = run.runner.load_records(classifier.inputs, test_parts["key"].tolist())
        classifier.fit(train_records, train_parts["label"].tolist())

        candidate_counts = {"indexed": classifier.candidate_count, "exhaustive": len(train_parts)}
        nearest_indices = {}
        for mode, candidate_count in candidate_counts.items():
            classifier.candidate_count = candidate_count
            with timer.measure(mode):
                predictions = classifier.predict(test_records)
            nearest_indices[mode] = np.array(
                [prediction.nearest_indices[0] for prediction in predictions]
            )
            y_predicted = train_parts["label"].to_numpy()[nearest_indices[mode]]
            accuracy = np.mean(y_predicted == test_parts["label"].to_numpy())
            milliseconds = 1000 * timer[mode] / len(test_parts)
            print(f"{mode}: {accuracy:.1%} of {len(test_parts)}; {milliseconds:.0f} ms of CPU each")
    agreement = np.mean(nearest_indices["indexed"] == nearest_indices["exhaustive"])
    print(f"Both modes find the same nearest part for {agreement:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
