"""The registry of supported part file formats, by file name suffix."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from partsight.readers.gltf_buffers import list_buffer_files
from partsight.readers.native_formats import get_export_advice

HEADER_SEARCH_BYTES = 4096  # how far into a file the readers search for header keywords


class FileFormat(NamedTuple):
    name: str  # in lower case, also the suffix of a part's cache key
    reader: str  # "module.function" in this package; imported lazily, as the CAD kernel is large


STEP = FileFormat("STEP", "cad.read_step")
_IGES = FileFormat("IGES", "cad.read_iges")
_GLTF = FileFormat("glTF", "gltf.read_gltf")
_PCD = FileFormat("PCD", "pcd.read_pcd")
_XYZ = FileFormat("XYZ", "xyz.read_xyz")
_LAS = FileFormat("LAS", "las.read_las")

FORMATS = {
    **dict.fromkeys([".step", ".stp", ".p21", ".stpz", ".stepz", ".step.gz", ".stp.gz"], STEP),
    **dict.fromkeys([".iges", ".igs"], _IGES),
    ".stl": FileFormat("STL", "stl.read_stl"),
    ".obj": FileFormat("OBJ", "polygons.read_obj"),
    ".off": FileFormat("OFF", "polygons.read_off"),
    ".ply": FileFormat("PLY", "ply.read_ply"),
    ".3mf": FileFormat("3MF", "three_mf.read_3mf"),
    ".glb": FileFormat("GLB", "gltf.read_glb"),
    ".gltf": _GLTF,
    **dict.fromkeys([".xyz", ".pts", ".asc", ".xyzn", ".xyzrgb"], _XYZ),
    ".pcd": _PCD,
    **dict.fromkeys([".las", ".laz"], _LAS),
}
FORMAT_NAMES = ", ".join(dict.fromkeys(file_format.name for file_format in FORMATS.values()))


def get_file_format(path: Path) -> FileFormat | None:
    """Return the format for the path's suffix, ignoring case, or None if it is unsupported."""
    file_name = path.name.lower()
    for suffix, file_format in FORMATS.items():
        if file_name.endswith(suffix):
            return file_format
    return None


def is_part_file_name(name: str) -> bool:
    """Return whether a directory scan lists the file: to be read, or to be refused with advice."""
    return name.lower().endswith(tuple(FORMATS)) or get_export_advice(name) is not None


def list_external_files(path: Path) -> list[Path]:
    """Return the other files that reading `path` depends on, whether or not they exist.

    A cache key for the part must cover their content.
    """
    is_gltf = get_file_format(path) == _GLTF and path.is_file()
    return list_buffer_files(path) if is_gltf else []


def is_probably_point_cloud(path: Path) -> bool:
    """Predict from the suffix, or from a PLY header, whether the file is a point cloud.

    This lets a caller load the matching model while the file is still being read.
    """
    file_format = get_file_format(path)
    if file_format is None:
        return False
    if file_format.name == "PLY" and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return not re.search(rb"element face +[1-9]", file.read(HEADER_SEARCH_BYTES))
    return file_format in (_XYZ, _PCD, _LAS)
