"""The exact geometry of STEP and IGES parts, which is read only for the parts that are compared."""

from pathlib import Path

from partsight.core.arrays import Record
from partsight.execution.stages import Stage
from partsight.geometry.exact import ExactGeometry
from partsight.geometry.mesh import ScaledMesh
from partsight.storage.records import decode_records

_BREP_KEY_SUFFIXES = (".step", ".iges")


def is_brep_key(part_key: str) -> bool:
    """Return whether the key is that of a STEP or IGES file, or of a component of one."""
    return part_key.partition("/")[0].endswith(_BREP_KEY_SUFFIXES)


def build_exact_geometry_stage() -> Stage:
    return Stage(
        name="exact_geometry",
        version=1,
        compute=_read_exact_geometry,
        description="The B-rep surfaces of each STEP or IGES part that may have a duplicate.",
    )


def _read_exact_geometry(path: Path) -> Record:
    # These modules import the CAD kernel.
    from partsight.readers.cad import read_shape
    from partsight.readers.exact_geometry import build_exact_record
    from partsight.readers.kernel import build_part_from_shape

    shape = read_shape(path)
    return build_exact_record(shape, build_part_from_shape(shape).mesh)


def decode_exact_geometry(blob: bytes, mesh: ScaledMesh) -> ExactGeometry | None:
    """Return the surfaces in the stage's result, in the coordinates of the part's stored mesh."""
    from partsight.readers.exact_geometry import load_exact_geometry  # imports the CAD kernel

    return load_exact_geometry(decode_records([blob]), mesh)
