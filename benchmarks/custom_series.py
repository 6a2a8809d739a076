"""Write a library of custom designs in five sizes each, for `partsight run` and `series.py`.

There is one design for each style of the sample's classes, fasteners aside. From size to size, each
continuous parameter moves at random over half of its range, so no two sizes are scaled copies.

python benchmarks/custom_series.py DIRECTORY [SEED]
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from partsight.datasets.samples.csg import Shape
from partsight.datasets.samples.designs.brackets import BRACKET_CLASSES
from partsight.datasets.samples.designs.turned import TURNED_CLASSES
from partsight.datasets.samples.designs.wheels import WHEEL_CLASSES
from partsight.datasets.samples.stl_export import write_stl

SIZE_COUNT = 5


class SizeGenerator:
    """A random generator whose discrete choices depend only on the design."""

    def __init__(self, design_rng: Generator, size_rng: Generator) -> None:
        self._design_rng = design_rng
        self._size_rng = size_rng

    def uniform(self, low: ArrayLike, high: ArrayLike) -> Any:
        return (self._design_rng.uniform(low, high) + self._size_rng.uniform(low, high)) / 2  # type: ignore[arg-type]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._design_rng, name)


def generate_parts(seed: int) -> Iterator[tuple[str, Shape]]:
    """Yield each part, in a random pose, with its path `<design>/<size>.stl`."""
    for part_class in (*WHEEL_CLASSES, *TURNED_CLASSES, *BRACKET_CLASSES):
        for style in part_class.styles:
            design = f"{part_class.label} {style}"
            design_seed = [seed, *design.encode()]
            for size in range(SIZE_COUNT):
                size_rng = np.random.default_rng([*design_seed, 1 + size])
                rng = SizeGenerator(np.random.default_rng(design_seed), size_rng)
                shape = part_class.build_shape(cast(Generator, rng), style)
                rotation = Rotation.random(rng=size_rng).as_matrix()
                yield f"{design}/{size}.stl", shape.transform(rotation)


def main(directory: str, seed: str = "0") -> None:
    paths = []
    for path, shape in generate_parts(int(seed)):
        Path(directory, path).parent.mkdir(parents=True, exist_ok=True)
        write_stl(shape, Path(directory, path))
        paths.append(path)
    sources = pd.DataFrame({"path": paths, "upstream_path": paths})
    sources.to_csv(Path(directory, "sources.csv"), index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
