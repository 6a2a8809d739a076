"""Generated benchmark inputs: libraries of any size, and one very large mesh."""

from functools import partial
from pathlib import Path

import numpy as np
import trimesh

from partsight.core.progress import track_progress
from partsight.execution.pools import TaskError
from partsight.execution.workers import LocalPool

PARTS_PER_SERIES = 20


def ensure_library(parent_directory: Path, part_count: int, seed: int = 1) -> Path:
    """Return the directory of a library of distinct parts in size series, generating it once.

    `part_count` is rounded down to a multiple of `PARTS_PER_SERIES`.
    """
    library_directory = parent_directory / f"generated-{part_count}-{seed}"
    if library_directory.exists():
        return library_directory

    tasks = [
        (str(series_index), partial(write_series, library_directory, series_index, seed))
        for series_index in range(part_count // PARTS_PER_SERIES)
    ]
    with LocalPool(worker_count=0, timeout_seconds=120) as pool:
        for _, result in track_progress(pool.run(tasks), "generating", len(tasks)):
            assert not isinstance(result, TaskError), result
    return library_directory


def write_series(library_directory: Path, series_index: int, seed: int) -> None:
    """Write one design as a STEP file, and as STL files at other scales and lengths."""
    # Imported in the worker, so that the main process never loads the CAD kernel.
    from library_designs import BUILDERS
    from partsight.datasets.samples.modelling import apply_random_pose, write_solid
    from partsight.readers.kernel import triangulate_shape

    rng = np.random.default_rng([seed, series_index, PARTS_PER_SERIES])
    class_name = list(BUILDERS)[series_index % len(BUILDERS)]
    class_directory = library_directory / class_name
    class_directory.mkdir(parents=True, exist_ok=True)
    solid = BUILDERS[class_name](rng)
    write_solid(apply_random_pose(solid, rng), class_directory / f"{series_index}.step")

    vertices, faces = triangulate_shape(solid)
    for part_index in range(1, PARTS_PER_SERIES):
        scale = 2 ** rng.uniform(-1, 1)
        length_scale = 2 ** rng.uniform(-0.8, 0.8)
        axis_scales = scale * np.array([1, 1, length_scale])
        mesh = trimesh.Trimesh(vertices * axis_scales, faces, process=False)
        mesh.apply_transform(trimesh.transformations.random_rotation_matrix(rng.random(3)))
        mesh.export(class_directory / f"{series_index}-{part_index}.stl")


def write_large_part(path: Path) -> Path:
    """Write a fluted torus of two million triangles unless `path` exists, and return `path`."""
    if not path.exists():
        torus = trimesh.creation.torus(40, 12, major_sections=2000, minor_sections=500)
        x, y, _ = torus.vertices.T
        torus.vertices[:, 2] *= 1.5 + 0.2 * np.cos(18 * np.arctan2(y, x))
        torus.export(path)
    return path
