"""Write the synthetic sample catalogue: its STEP and STL files, label table and README."""

import csv
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from partsight.core.errors import PartsightError
from partsight.core.progress import track_progress
from partsight.datasets.samples.contents import SampleFile, list_sample_files
from partsight.datasets.samples.csg import Assembly, Shape
from partsight.execution.pools import Pool, TaskError
from partsight.storage.home import Home

_README_INTRODUCTION = """\
# Sample catalogue

Partsight generated these parts. Each class has several designs, with random proportions, optional
features and poses. Threads are not modelled. Several classes look alike: gears, sprockets and
pulleys; bushings and spacers; hex bolts and socket screws.

`labels.csv` holds the labels. A file that it does not list is unlabelled, as are all in
`incoming/` and `assemblies/`. To get a new catalogue, move this directory away and run the sample.

## Size series

The files named `iso-*` have the nominal dimensions of ISO 4762 (socket head cap screws), ISO 4032
(nuts) and ISO 7089 (washers), from M4 to M10. In that standard, the M8 washer is the M10 washer
scaled by 0.8, so the two are listed as `scaled` duplicates.

## Planted and unlabelled files

| File | Content |
|---|---|
"""


def ensure_catalogue(home: Home, pool: Pool) -> Path:
    """Return the directory of the home's sample catalogue, generating it on first use.

    An existing catalogue is never changed, even if another version wrote it: the user may have
    edited it, and the home's reports refer to its files.
    """
    if not any(home.sample_catalogue.glob("*")):
        with home.create_atomically(home.sample_catalogue) as temporary_directory:
            write_catalogue(temporary_directory, pool, list_sample_files())
    return home.sample_catalogue


def write_catalogue(output_directory: Path, pool: Pool, files: Sequence[SampleFile]) -> None:
    """Write `files`, their labels and a README. The output is byte-for-byte reproducible."""
    tasks = []
    for file in files:
        path = output_directory / file.path
        path.parent.mkdir(parents=True, exist_ok=True)
        tasks.append((file.path, partial(write_design, file.design, path)))
    for file_path, result in track_progress(pool.run(tasks), "sample catalogue", len(tasks)):
        if isinstance(result, TaskError):
            raise PartsightError(f"Could not generate the sample part {file_path}: {result.reason}")

    with (output_directory / "labels.csv").open("w", newline="") as label_file:
        rows = sorted((file.path, file.label) for file in files if file.label)
        csv.writer(label_file).writerows([("path", "label"), *rows])
    notes = "".join(f"| `{file.path}` | {file.note} |\n" for file in files if file.note)
    (output_directory / "README.md").write_text(_README_INTRODUCTION + notes)


def write_design(design: Shape | Assembly, path: Path) -> None:
    """Write `design` as STL if the suffix of `path` is .stl, otherwise as STEP."""
    # Imported in the worker, so that the main process never loads the CAD kernel.
    from partsight.datasets.samples.step_export import write_assembly, write_step
    from partsight.datasets.samples.stl_export import write_stl

    if not isinstance(design, Shape):
        write_assembly(design, path)
    elif path.suffix == ".stl":
        write_stl(design, path)
    else:
        write_step(design, path)
