"""Score a run's size series against the directories that its files came from, pair by pair.

HOME has a finished run on the FreeCAD parts, and SOURCES_CSV has each `path` with its
`upstream_path`. A pair counts if both files are in the subset. Refused files are left out.

python benchmarks/series.py HOME SOURCES_CSV
"""

import sys

import pandas as pd
from sklearn.metrics import pair_confusion_matrix

from partsight.pipeline.manifest import read_report
from partsight.storage.home import Home

# The standards and directories on which nothing was developed, without spaces or separators.
HELD_OUT_PATTERN = (
    "ISO4762|ISO7380|ASME|Nyloc|ISO7090|ISO7092|DIN125|DIN7349|DIN463|DIN471|DIN10253|DIN10254"
    "|EN10059|EN10060|EN10219|linearbearing"
)


def score_pairs(true_groups: pd.Series, series: pd.Series) -> dict[str, float]:
    """Return the pairwise scores. A file whose `series` is NA is in no predicted pair."""
    unique_numbers = pd.Series(range(-len(series), 0), series.index)
    counts = pair_confusion_matrix(true_groups, series.fillna(unique_numbers)) // 2
    (_, false_positives), (false_negatives, true_positives) = counts
    return {
        "files": len(series),
        "precision": true_positives / (true_positives + false_positives),
        "recall": true_positives / (true_positives + false_negatives),
        "f1": 2 * true_positives / (2 * true_positives + false_positives + false_negatives),
    }


def main(home_directory: str, sources_file: str) -> None:
    home = Home(home_directory)
    parts = read_report(home, "parts")[["path"]].merge(pd.read_csv(sources_file))
    parts = parts.merge(read_report(home, "series")[["path", "series", "name"]], how="left")
    parts["source"] = parts["upstream_path"].str.rpartition("/")[0]
    compact_paths = parts["upstream_path"].str.replace(r"[ _-]", "", regex=True)
    is_held_out = compact_paths.str.contains(HELD_OUT_PATTERN, case=False)

    subsets = {"development": parts[~is_held_out], "held out": parts[is_held_out], "all": parts}
    scores = {
        name: score_pairs(rows["source"], rows["series"])
        for name, rows in subsets.items()
        if len(rows)
    }
    print(pd.DataFrame(scores).T.astype({"files": int}).round(3).to_string())

    print("\nFiles by source directory and series (0: none):")
    parts = parts.fillna({"series": 0, "name": ""}).astype({"series": int})
    directory_names = parts["source"].str.split("/").str[-2:].str.join("/")
    print(parts.groupby([directory_names, "series", "name"]).size().to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
