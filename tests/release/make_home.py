"""Write `home-format-1.tar.xz`: generated parts, and the home that a release makes of them.

Run it in an environment that has commit 949745e installed. The archive is a record of that
release, so it is never made again with newer code; a newer format gets an archive of its own.
"""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from OCP.BRepPrimAPI import BRepPrimAPI_MakeCylinder
from OCP.STEPControl import STEPControl_AsIs, STEPControl_Writer
from trimesh.creation import annulus, box, cylinder

# The home records absolute paths, so the directory has a fixed, neutral name.
WORKING_DIRECTORY = Path("/tmp/partsight-release")
ARCHIVE = Path(__file__).with_name("home-format-1.tar.xz")
PARTS_PER_CLASS = 4


def write_parts(parts_directory):
    """Three classes of STL files, one duplicate and one unlabelled STEP file."""
    mesh_builders = {
        "plate": lambda index: box([10, 5 + index, 0.6 + 0.2 * index]),
        "ring": lambda index: annulus(3 + 0.6 * index, 8, 1.5 + 0.4 * index),
        "rod": lambda index: cylinder(1, 7 + 3 * index),
    }
    for label, build_mesh in mesh_builders.items():
        (parts_directory / label).mkdir(parents=True)
        for index in range(PARTS_PER_CLASS):
            build_mesh(index).export(parts_directory / label / f"{index}.stl")
    shutil.copy(parts_directory / "plate/0.stl", parts_directory / "plate/copy.stl")
    writer = STEPControl_Writer()
    writer.Transfer(BRepPrimAPI_MakeCylinder(1, 11.5).Shape(), STEPControl_AsIs)
    writer.Write(str(parts_directory / "unlabelled.step"))


def run_partsight(*arguments):
    command = [sys.executable, "-m", "partsight", *arguments, "--home", "home"]
    subprocess.run(command, cwd=WORKING_DIRECTORY, check=True)


def main():
    shutil.rmtree(WORKING_DIRECTORY, ignore_errors=True)
    write_parts(WORKING_DIRECTORY / "parts")
    run_partsight(
        *("run", "parts", "--methods", "alexnet-modified,lfd,fusion,scan,xgboost"),
        *("--set", "training_steps=100", "--set", "tuning_trials=2"),
    )
    run_partsight(
        *("pose", "train", "parts/unlabelled.step", "--name", "rod"),
        *("--set", "training_steps=20", "--set", "renders=10"),
    )
    shutil.rmtree(WORKING_DIRECTORY / "home/dagster")  # Dagster's own format, with host paths
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name in ("parts", "home"):
            archive.add(WORKING_DIRECTORY / name, name)


if __name__ == "__main__":
    main()
