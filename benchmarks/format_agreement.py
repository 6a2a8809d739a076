"""List the rejected files in a directory, and compare the volumes of one part in two formats.

Two files count as one part if their paths differ only in the suffix.

python benchmarks/format_agreement.py PARTS_DIRECTORY
"""

import sys
from pathlib import Path

from partsight.api.inspection import inspect_files
from partsight.config.settings import Settings
from partsight.storage.home import Home

MAX_VOLUME_DIFFERENCE = 0.02


def main(parts_directory: str) -> None:
    files = inspect_files([Path(parts_directory)], Settings(), Home(None))
    rejected_files = files[files["status"] == "refused"]
    print(f"{len(files) - len(rejected_files)} of {len(files)} files read")
    for path, reason in rejected_files[["path", "reason"]].to_numpy():
        print(f"  {path}: {reason}")

    readable_files = files[files["status"] == "ok"]
    stems = readable_files["path"].str.rpartition(".")[0]
    volumes = readable_files.groupby(stems)["volume_mm3"].agg(["size", "count", "min", "max"])
    pairs = volumes.query("size == 2")
    # The difference is NaN unless both files have a volume.
    differences = (1 - pairs["min"] / pairs["max"]).where(pairs["count"] == 2)
    is_within_limit = differences <= MAX_VOLUME_DIFFERENCE
    print(
        f"{is_within_limit.sum()} of {len(pairs)} format pairs have volumes "
        f"within {MAX_VOLUME_DIFFERENCE:.0%}"
    )
    for stem, difference in differences[~is_within_limit].items():
        print(f"  {stem}: {difference:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
