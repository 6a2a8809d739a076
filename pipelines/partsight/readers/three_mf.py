"""3MF: the build items of a file, without print aids and less any negative parts."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from trimesh.transformations import fix_rigid

from partsight.core.arrays import FloatArray
from partsight.core.errors import UnreadableError
from partsight.geometry.booleans import subtract_meshes
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.part import Part
from partsight.readers.cleaning import build_outward_mesh, build_part_from_triangles
from partsight.readers.instances import concatenate_meshes, transform_mesh
from partsight.readers.limits import MAX_BYTES, MAX_TRIANGLES, check_limit, compute_expanded_size
from partsight.readers.parsing import reject_parse_errors
from partsight.readers.slicer_settings import Role
from partsight.readers.three_mf_model import BUILD_KEY, ModelObject, ObjectKey, Reference, parse_3mf

type _Objects = dict[ObjectKey, ModelObject]

_SUPPORT_TYPES = ("support", "solidsupport")


def read_3mf(path: Path) -> Part:
    """Return the build items of a 3MF file as one part, in millimetres."""
    with reject_parse_errors("3MF"), zipfile.ZipFile(path) as archive:
        decompressed_size = sum(entry.file_size for entry in archive.infolist())
        check_limit(decompressed_size, MAX_BYTES, "bytes unpacked")
        objects, millimetres_per_unit = parse_3mf(archive)
    compute_expanded_size(
        BUILD_KEY,
        get_children=lambda key: (reference.key for reference in objects[key].references),
        # An object without triangles counts as one, so that its instances are bounded too.
        get_size=lambda key: max(sum(len(mesh.faces) for mesh, _ in objects[key].meshes), 1),
        limit=MAX_TRIANGLES,
        unit_name="triangles",
    )

    meshes = _collect_meshes(objects, BUILD_KEY, np.eye(4), include_inactive=False)
    if not meshes:
        meshes = _collect_meshes(objects, BUILD_KEY, np.eye(4), include_inactive=True)
    if not meshes and len(objects) > 1:
        raise UnreadableError("no surfaces: it has only supports, modifiers or negative parts")
    part = build_part_from_triangles(*concatenate_meshes(meshes))
    return part.convert_to_millimetres(millimetres_per_unit)


def _collect_meshes(
    objects: _Objects, key: ObjectKey, transform: FloatArray, include_inactive: bool
) -> list[TriangleMesh]:
    """Return the part meshes of one instance of an object, less its negative parts.

    `transform` is (4, 4), from the object to the build. `include_inactive` admits items that are
    marked as not printable, and objects of type "other".
    """
    meshes: dict[Role, list[TriangleMesh]] = {Role.PART: [], Role.NEGATIVE: []}
    for mesh, role in objects[key].meshes:
        if role != Role.AID and len(mesh.faces):
            # `fix_rigid` removes the shear that rounding adds to a rotation.
            meshes[role].append(transform_mesh(mesh, fix_rigid(transform)))
    for reference in _order_references(objects[key].references):
        role = _get_role(reference, objects[reference.key].object_type, include_inactive)
        if role != Role.AID:
            child_transform = transform @ reference.transform
            meshes[role] += _collect_meshes(
                objects, reference.key, child_transform, include_inactive
            )
    if not meshes[Role.NEGATIVE]:
        return meshes[Role.PART]

    cutters = [_require_closed(mesh) for mesh in meshes[Role.NEGATIVE]]
    differences = [subtract_meshes(_require_closed(mesh), cutters) for mesh in meshes[Role.PART]]
    return [mesh for mesh in differences if len(mesh.faces)]


def _get_role(reference: Reference, object_type: str, include_inactive: bool) -> Role:
    if reference.role:
        return reference.role
    is_inactive = object_type == "other" or not reference.is_printable
    if object_type in _SUPPORT_TYPES or (is_inactive and not include_inactive):
        return Role.AID
    return Role.PART


def _order_references(references: list[Reference]) -> Iterator[Reference]:
    """Yield the references in trimesh's order, which the faces in existing caches follow."""
    references_by_key: dict[ObjectKey, list[Reference]] = {}
    for reference in references:
        references_by_key.setdefault(reference.key, []).append(reference)
    grouped = [reference for group in references_by_key.values() for reference in group]
    yield from grouped[:1]
    yield from reversed(grouped[1:])


def _require_closed(mesh: TriangleMesh) -> TriangleMesh:
    """Return the cleaned mesh with outward normals, as a subtraction requires."""
    outward_mesh = build_outward_mesh(mesh.vertices, mesh.faces)
    if outward_mesh is None:
        raise UnreadableError(
            "unsupported: a negative part cannot be subtracted, because a mesh is not closed"
        )
    return outward_mesh
