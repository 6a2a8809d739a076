"""Measure how much a part's views change when it is stored in another pose and scale.

python benchmarks/pose_invariance.py PARTS_DIRECTORY [FILE_COUNT]
"""

import sys
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import partsight
from measuring import sample_files
from partsight.geometry.mesh import TriangleMesh
from partsight.readers.discovery import find_files

MIN_IOU = 0.98


def transform_randomly(part: partsight.Part, rng: np.random.Generator) -> partsight.Part:
    """Return the part rotated, translated, scaled, reordered, and rounded to float32 as in STL."""
    vertices = Rotation.random(rng=rng).apply(part.mesh.vertices - part.mesh.centroid)
    translation = rng.normal(size=3) * part.extents[0]
    scale = 10 ** rng.uniform(-2, 2)
    vertices = ((vertices + translation) * scale).astype(np.float32).astype(np.float64)
    return partsight.Part(TriangleMesh(vertices, rng.permutation(part.mesh.faces)))


def compute_silhouette_iou(first: partsight.Part, second: partsight.Part) -> float:
    """Return the intersection over union of the two parts' silhouettes, over all views."""
    first_mask = partsight.render_views(first) > 0
    second_mask = partsight.render_views(second) > 0
    return (first_mask & second_mask).sum() / (first_mask | second_mask).sum()


def main(parts_directory: str, file_count: str = "1000") -> None:
    rng = np.random.default_rng(0)
    paths = sample_files(find_files(Path(parts_directory)), int(file_count))
    invariant_count = 0
    for path in paths:
        part = partsight.read(path)
        if compute_silhouette_iou(part, transform_randomly(part, rng)) >= MIN_IOU:
            invariant_count += 1
    print(f"{invariant_count} of {len(paths)} parts have a silhouette IoU of {MIN_IOU} or more")


if __name__ == "__main__":
    main(*sys.argv[1:])
