"""Check that files which differ only in their suffix match as identical, and list other such pairs.

Runs on PARTS_DIRECTORY, and on a copy in WORK_DIRECTORY whose STL files are randomly rotated.

python benchmarks/duplicates.py WORK_DIRECTORY PARTS_DIRECTORY
"""

import shutil
import sys
import time
from pathlib import Path

import pandas as pd

from measuring import write_randomly_rotated_copy
from partsight.config.settings import Settings
from partsight.pipeline.run import open_run
from partsight.pipeline.steps.ingest import MATCHES, SHAPES
from partsight.pipeline.steps.search import DUPLICATES
from partsight.storage.home import Home


def strip_suffixes(paths: pd.Series) -> pd.Series:
    return paths.str.rpartition(".")[0]


def report_duplicates(home: Home, parts_directory: Path) -> None:
    """Print the matching time, the missed format pairs, and identical parts with other names."""
    with open_run(home, Settings(parts=str(parts_directory))) as run:
        stems = strip_suffixes(run.get(SHAPES)["path"])
        start_time = time.perf_counter()
        pairs = run.get(DUPLICATES)
        seconds = time.perf_counter() - start_time
        compared_count = len(run.get(MATCHES).pairs)
        print(f"{parts_directory}: {compared_count} pairs of {len(stems)} parts in {seconds:.0f} s")
    print(pairs["kind"].value_counts().to_dict())

    pairs = pairs.assign(
        part_a=strip_suffixes(pairs["part_a"]), part_b=strip_suffixes(pairs["part_b"])
    )
    has_same_stem = pairs["part_a"] == pairs["part_b"]
    format_pairs = pairs[has_same_stem].set_index("part_a").reindex(stems[stems.duplicated()])
    missed_pairs = format_pairs[format_pairs["kind"] != "identical"]
    identical_count = len(format_pairs) - len(missed_pairs)
    print(f"{identical_count} of {len(format_pairs)} format pairs are identical; the others:")
    print(missed_pairs[["kind", "deviation_mm", "scale"]].to_string())

    renamed_pairs = pairs[~has_same_stem & (pairs["kind"] == "identical")]
    print("Identical under two names:")
    print(renamed_pairs.groupby(["part_a", "part_b"])["deviation_mm"].min().reset_index().to_csv())


def main(work_directory: str, parts_directory: str) -> None:
    home = Home(Path(work_directory, "home"))
    rotated_directory = Path(work_directory, "rotated").resolve()
    if not rotated_directory.exists():
        shutil.copytree(parts_directory, rotated_directory)
        for seed, path in enumerate(sorted(rotated_directory.rglob("*.[sS][tT][lL]"))):
            write_randomly_rotated_copy(path, path, seed)
    for directory in (Path(parts_directory).resolve(), rotated_directory):
        report_duplicates(home, directory)


if __name__ == "__main__":
    main(*sys.argv[1:])
