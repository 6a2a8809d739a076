"""Time of a first run, an unchanged rerun, and a rerun with ten more unlabelled parts.

PARTS_DIRECTORY must contain a `labels.csv`. It is not modified: the parts are added to a copy.

python benchmarks/reruns.py NEW_DIRECTORY PARTS_DIRECTORY
"""

import shutil
import sys
from pathlib import Path

import trimesh

from measuring import measure_first_run, measure_run
from partsight.pipeline.manifest import read_manifest
from partsight.storage.home import Home


def main(work_directory: str, parts_directory: str) -> None:
    home = Home(Path(work_directory) / "home")
    parts_copy = shutil.copytree(parts_directory, Path(work_directory) / "parts")

    costs = {"first run": measure_first_run(home, parts_copy)}
    initial_models = read_manifest(home).models
    costs["unchanged"] = measure_run(parts_copy, "--home", home.root)
    for index in range(10):
        trimesh.creation.annulus(1, 2 + index / 7, 3).export(parts_copy / f"added-{index}.stl")
    costs["ten added"] = measure_run(parts_copy, "--home", home.root)

    for name, cost in costs.items():
        print(f"{name}: {cost.seconds:.1f} s, {cost.seconds / costs['first run'].seconds:.1%}")
    print("retrained:", read_manifest(home).models != initial_models)


if __name__ == "__main__":
    main(*sys.argv[1:])
