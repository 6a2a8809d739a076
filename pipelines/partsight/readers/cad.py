"""STEP and IGES, parsed by OpenCASCADE.

OpenCASCADE reads most damaged files without reporting an error, so the integrity checks are here.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from OCP.BRepBuilderAPI import BRepBuilderAPI_Copy
from OCP.IFSelect import IFSelect_RetDone
from OCP.IGESControl import IGESControl_Reader
from OCP.Interface import Interface_Static
from OCP.STEPControl import STEPControl_Reader
from OCP.StepGeom import StepGeom_CartesianTransformationOperator3d
from OCP.StepShape import StepShape_ClosedShell, StepShape_ManifoldSolidBrep
from OCP.TopAbs import TopAbs_SHELL, TopAbs_SOLID
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS_Shape

from partsight.core.errors import UnreadableError
from partsight.geometry.part import Part
from partsight.geometry.shells import is_closed
from partsight.readers.compounds import list_subshapes
from partsight.readers.files import detect_format
from partsight.readers.formats import STEP
from partsight.readers.kernel import build_part_from_shape, check_faces, count_faces
from partsight.readers.materials import extract_step_material
from partsight.readers.parsing import convert_to_utf8
from partsight.readers.step_content import read_step_content
from partsight.readers.surface_bodies import is_closed_as_mesh, select_bodies

# Without one of these entities, an open surface can only be the remains of a damaged solid.
_STEP_SURFACE_KEYWORDS = (b"OPEN_SHELL", b"_SURFACE_MODEL", b"GEOMETRIC_SET", b"TESSELLATED_S")
_OPEN_SOLID_CAUSE = "damaged: it declares a solid, but faces of that solid are missing"

_IGES_RECORD_BYTES = 80
_IGES_TRAILER_SEARCH_BYTES = 4096
# The last record (T) holds the record counts of the four preceding sections: S, G, D and P.
_IGES_TERMINATE_PATTERN = re.compile(rb"S *(\d+)G *(\d+)D *(\d+)P *(\d+) *T *0*1\b")
_IGES_VISIBILITY_OPTION = "read.iges.onlyvisible"
_IGES_PHYSICALLY_DEPENDENT = 1  # a value of the subordinate entity switch
# Entity type numbers: trimmed surfaces, solids, shells, groups and instances; untrimmed surfaces.
_IGES_BODY_TYPES = {143, 144, 186, 402, 408, 510, 514}
_IGES_SURFACE_TYPES = {108, 114, 118, 120, 122, 128, 140, 190, 192, 194, 196, 198}

# Only these kernel messages reject a file. Others are harmless, such as an unrecognized colour.
_CAUSE_BY_KERNEL_MESSAGE = {
    "Unresolved Reference": "an entity refers to another that is missing from the file",
    "Incorrect Syntax": "its syntax is invalid",
}


def read_step(path: Path) -> Part:
    """Return the visible bodies in a STEP file as one part, in millimetres, with its material."""
    content = read_step_content(path)
    # The kernel has already converted the file's unit to millimetres.
    part = build_part_from_shape(_load_step_shape(content)).convert_to_millimetres(1)
    declares_only_solids = b"MANIFOLD_SOLID_BREP" in content and b"OPEN_SHELL" not in content
    if part.volume is None and declares_only_solids and not is_closed(part.mesh):
        raise UnreadableError(_OPEN_SOLID_CAUSE)
    return replace(part, material=extract_step_material(content))


def read_iges(path: Path) -> Part:
    """Return the visible bodies in an IGES file as one part, in millimetres."""
    return build_part_from_shape(_load_iges_shape(path)).convert_to_millimetres(1)


def read_shape(path: Path) -> TopoDS_Shape:
    """Return the shape that `read_step` or `read_iges` tessellates, in millimetres."""
    if detect_format(path) == STEP:
        return _load_step_shape(read_step_content(path))
    return _load_iges_shape(path)


def check_step_model(reader: Any, read_status: Any, content: bytes) -> None:
    """Raise `UnreadableError` if `reader` would transfer the `content` it parsed incorrectly."""
    _check_model(reader, read_status)
    if b"CARTESIAN_TRANSFORMATION_OPERATOR" in content:
        for entity in _iterate_entities(reader):
            if isinstance(entity, StepGeom_CartesianTransformationOperator3d):
                _check_rigid_placement(entity)


def _load_step_shape(content: bytes) -> TopoDS_Shape:
    reader = STEPControl_Reader()
    check_step_model(reader, reader.ReadStream("part", io.BytesIO(content)), content)
    reader.TransferRoots()
    shape = reader.OneShape()
    check_faces(shape)
    bodies = select_bodies(shape, declares_surfaces(content))
    if bodies is not shape:  # an open surface may have been removed
        _check_solids_are_closed(reader, shape)
    return bodies


def _check_solids_are_closed(reader: Any, shape: TopoDS_Shape) -> None:
    """Reject a solid that was transferred as an open shell, like a construction surface."""
    transfer_reader = reader.WS().TransferReader()
    for shell in list_subshapes(shape, TopAbs_SHELL, outside=TopAbs_SOLID):
        # Mode 1 searches the results of all entities, not only of the roots.
        entity = transfer_reader.EntityFromShapeResult(shell.Located(TopLoc_Location()), 1)
        is_solid = isinstance(entity, StepShape_ManifoldSolidBrep | StepShape_ClosedShell)
        if is_solid and not is_closed_as_mesh(BRepBuilderAPI_Copy(shell, False, True).Shape()):
            raise UnreadableError(_OPEN_SOLID_CAUSE)


def declares_surfaces(content: bytes) -> bool:
    """Return whether STEP `content` has surfaces that are not meant to be part of a solid."""
    return any(keyword in content for keyword in _STEP_SURFACE_KEYWORDS)


def _check_rigid_placement(operator: Any) -> None:
    """Reject a mirroring or scaling operator, which the kernel would reduce to a rotation."""
    scale = operator.Scale() if operator.HasScale() else 1
    is_mirrored = scale < 0
    if operator.HasAxis2():
        axes = np.eye(3)
        for index, axis in enumerate([operator.Axis1(), operator.Axis2(), operator.Axis3()]):
            if axis is not None:
                axes[index] = [axis.DirectionRatiosValue(number) for number in (1, 2, 3)]
        is_mirrored = scale * np.linalg.det(axes) < 0
    if is_mirrored or not np.isclose(scale, 1):
        raise UnreadableError(
            f"unsupported: it places a component {'mirrored' if is_mirrored else 'scaled'}; "
            "export that component as a part of its own"
        )


def _load_iges_shape(path: Path) -> TopoDS_Shape:
    content = convert_to_utf8(path.read_bytes())
    _check_iges_length(content)
    reader = _parse_iges(content)
    shape = _transfer_iges(reader, only_visible=_has_blanked_surfaces(reader))
    if shape.IsNull() or not count_faces(shape):  # everything may be blanked
        shape = _transfer_iges(_parse_iges(content), only_visible=False)
    check_faces(shape)
    return select_bodies(shape)


def _parse_iges(content: bytes) -> Any:
    """Return an `IGESControl_Reader` that has parsed `content`."""
    reader = IGESControl_Reader()
    # This reader accepts only a path, and fails on a byte order mark, so it is given a copy.
    with TemporaryDirectory() as temporary_directory:
        copy_path = Path(temporary_directory) / "part.igs"
        copy_path.write_bytes(content)
        _check_model(reader, reader.ReadFile(str(copy_path)))
    return reader


def _has_blanked_surfaces(reader: Any) -> bool:
    """Return whether any surface, solid or group is blanked, apart from the base of a face."""
    for entity in _iterate_entities(reader):
        if entity.BlankStatus() != 1:
            continue
        if entity.TypeNumber() in _IGES_BODY_TYPES:
            return True
        is_base = entity.SubordinateStatus() == _IGES_PHYSICALLY_DEPENDENT
        if entity.TypeNumber() in _IGES_SURFACE_TYPES and not is_base:
            return True
    return False


def _transfer_iges(reader: Any, only_visible: bool) -> TopoDS_Shape:
    # The reader's flag applies to root entities, and the global one to the members of groups.
    reader.SetReadVisible(only_visible)
    Interface_Static.SetIVal_s(_IGES_VISIBILITY_OPTION, int(only_visible))
    try:
        reader.TransferRoots()
    finally:
        Interface_Static.SetIVal_s(_IGES_VISIBILITY_OPTION, 0)
    return reader.OneShape()


def _check_iges_length(content: bytes) -> None:
    terminate_record = _IGES_TERMINATE_PATTERN.search(content[-_IGES_TRAILER_SEARCH_BYTES:])
    if not terminate_record:
        raise UnreadableError("truncated, or not IGES: the closing T record is missing")
    declared_count = sum(map(int, terminate_record.groups()))
    size_without_newlines = len(content.translate(None, b"\r\n"))
    actual_count = size_without_newlines // _IGES_RECORD_BYTES - 1  # excludes the T record
    if actual_count < declared_count:
        raise UnreadableError(f"damaged: {declared_count} records declared, {actual_count} present")


def _check_model(reader: Any, read_status: Any) -> None:
    """Raise `UnreadableError` if a STEP or IGES reader found bad syntax or a missing entity."""
    if read_status != IFSelect_RetDone:
        raise UnreadableError("damaged: its syntax is invalid")
    failure_text = " ".join(_collect_failure_messages(reader)).lower()
    for kernel_message, cause in _CAUSE_BY_KERNEL_MESSAGE.items():
        if kernel_message.lower() in failure_text:
            raise UnreadableError(f"damaged: {cause}")


def _iterate_entities(reader: Any) -> Iterator[Any]:
    model = reader.Model()
    return map(model.Value, range(1, model.NbEntities() + 1))


def _collect_failure_messages(reader: Any) -> list[str]:
    messages = []
    checks = reader.WS().ModelCheckList()
    checks.Start()
    while checks.More():
        check = checks.Value()
        messages += [check.CFail(number) for number in range(1, check.NbFails() + 1)]
        checks.Next()
    return messages
