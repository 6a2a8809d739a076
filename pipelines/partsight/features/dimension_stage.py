"""The stage that fits each part's dimensions and holes, and measures it for every recogniser.

Its lengths are in the file's own unit, so a change of unit recomputes nothing.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from partsight import standard_parts
from partsight.core.arrays import Record
from partsight.execution.stages import Stage
from partsight.features.records import load_stored_mesh
from partsight.features.stages import build_shape_stage
from partsight.geometry.design_signatures import compute_design_signature
from partsight.geometry.dimensions import measure_dimensions
from partsight.geometry.holes import Hole
from partsight.geometry.mesh import TriangleMesh
from partsight.standard_parts.base import Measurements
from partsight.standard_parts.recognition import measure_families
from partsight.storage.keys import compute_key


class FittedDimensions(NamedTuple):
    """The content of the stage's record, in the file's unit."""

    lengths: dict[str, float]  # by the field names of `Dimensions`
    holes: list[Hole] | None  # None for a point cloud
    families: dict[str, Measurements]  # by the name of each family whose shape the part has


def build_dimension_stage() -> Stage:
    return Stage(
        name="fitted_dimensions",
        version=1,  # increment it after a change to `geometry`; the key covers `standard_parts`
        compute=_fit_dimensions,
        inputs=(build_shape_stage(),),
        options={"recognisers": compute_source_key(Path(standard_parts.__file__).parent)},
        description="The diameters, flats and holes fitted to each part's mesh, and what each "
        "standard part family measures on it, in the file's own unit.",
    )


def decode_dimensions(record: Record) -> FittedDimensions:
    lengths, holes, families = json.loads(record["dimensions"].tobytes())
    return FittedDimensions(
        lengths,
        holes and [Hole(*hole) for hole in holes],
        {name: Measurements(*fields) for name, fields in families.items()},
    )


@cache
def compute_source_key(directory: Path) -> str:
    """Return a hash of the code and the size tables below `directory`, whatever their newlines."""
    files = [*directory.rglob("*.py"), *directory.rglob("*.csv")]
    return compute_key(
        {file.relative_to(directory).as_posix(): file.read_text("utf-8") for file in files}
    )


def _fit_dimensions(shape: Record, **_key_options: Any) -> Record:
    """Return `dimensions`, a `FittedDimensions` as JSON bytes, and the `design_signature`."""
    aligned = load_stored_mesh(shape)
    mesh = TriangleMesh(aligned.vertices * shape["radius"], aligned.faces)
    lengths = measure_dimensions(mesh)._asdict()
    holes = lengths.pop("holes")
    fit = FittedDimensions(lengths, None if mesh.is_cloud else holes, measure_families(mesh))
    text = json.dumps(fit, default=lambda scalar: scalar.item())  # for NumPy's types
    return {
        "dimensions": np.frombuffer(text.encode(), np.uint8),
        "design_signature": np.array(compute_design_signature(mesh)),
    }
