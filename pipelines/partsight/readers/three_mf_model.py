"""Parse the object graph of a 3MF archive.

trimesh is not used, because it discards the object types and the triangle order that tell a part
from a support or a modifier.
"""

import zipfile
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
from lxml import etree

from partsight.core.arrays import FloatArray
from partsight.core.errors import UnreadableError
from partsight.geometry.mesh import TriangleMesh
from partsight.readers.slicer_settings import (
    Role,
    is_cura_aid,
    is_settings_file,
    list_component_roles,
    list_volumes,
)

type ObjectKey = tuple[str, str]  # the model file's name in lower case, and the object's id

BUILD_KEY = ("", "build")

_DEFAULT_ROOT_MODEL = "3d/3dmodel.model"
_MILLIMETRES_PER_UNIT = {
    "micron": 0.001,
    "millimeter": 1,
    "centimeter": 10,
    "inch": 25.4,
    "foot": 304.8,
    "meter": 1000,
}
# Fragments of namespace URIs. Production is implemented, and the others do not affect geometry.
_SUPPORTED_NAMESPACES = ("/core/", "/production/2", "/material/", "/trianglesets/")
_UNSUPPORTED_GEOMETRY = {
    "{*}mesh/{*}beamlattice": "beam lattice",
    "{*}booleanshape": "boolean operations",
    "{*}displacementmesh": "displacement",
    "{*}levelset": "volumetric",
}


class Reference(NamedTuple):
    """A build item or a component: one instance of an object."""

    key: ObjectKey
    transform: FloatArray  # (4, 4)
    role: Role | None  # from a slicer's settings; it overrides the type of the object
    is_printable: bool


class ModelObject(NamedTuple):
    object_type: str  # "model", "surface", "support", "solidsupport" or "other"
    meshes: list[tuple[TriangleMesh, Role]]
    references: list[Reference]


def parse_3mf(archive: zipfile.ZipFile) -> tuple[dict[ObjectKey, ModelObject], float]:
    """Return the objects, with the build under `BUILD_KEY`, and the millimetres per unit."""
    member_names = {unquote(name).lower(): name for name in archive.namelist()}

    def parse_member(name: str) -> Any:
        if name not in member_names:
            raise UnreadableError(f"damaged, or not 3MF: the archive has no {name}")
        parser = etree.XMLParser(resolve_entities=False)
        return etree.fromstring(archive.read(member_names[name]), parser)

    root_name = _DEFAULT_ROOT_MODEL
    if "_rels/.rels" in member_names:
        for relationship in parse_member("_rels/.rels").iterfind("{*}Relationship"):
            if relationship.get("Type", "").endswith("/3dmodel"):
                root_name = _normalize_name(relationship.get("Target"))
    settings_by_key = {
        (root_name, element.get("id")): element
        for name in filter(is_settings_file, member_names)
        for element in parse_member(name).iterfind("object")
    }

    root = parse_member(root_name)
    items = _parse_references(root.findall("{*}build/{*}item"), root_name, None)
    objects = {BUILD_KEY: ModelObject("model", [], items)}
    models = {root_name: _index_objects(root)}
    pending_keys = [item.key for item in items]
    while pending_keys:
        key = model_name, object_id = pending_keys.pop()
        if key in objects:
            continue
        if model_name not in models:
            models[model_name] = _index_objects(parse_member(model_name))
        if object_id not in models[model_name]:
            raise UnreadableError("damaged: it refers to an object that is not in the file")
        element = models[model_name][object_id]
        objects[key] = _parse_object(element, model_name, settings_by_key.get(key))
        pending_keys += [reference.key for reference in objects[key].references]
    return objects, _MILLIMETRES_PER_UNIT[root.get("unit", "millimeter").removesuffix("s")]


def _index_objects(model: Any) -> dict[str, Any]:
    """Return a model's object elements by id. Rejects a model that requires another extension."""
    elements = {element.get("id"): element for element in model.iterfind("{*}resources/{*}object")}
    for element in elements.values():
        for path, extension_name in _UNSUPPORTED_GEOMETRY.items():
            if element.find(path) is not None:
                raise UnreadableError(
                    f"unsupported: it requires the 3MF {extension_name} extension; "
                    "export it as a plain mesh"
                )
    for prefix in model.get("requiredextensions", "").split():
        namespace = model.nsmap.get(prefix, prefix)
        if not any(fragment in namespace for fragment in _SUPPORTED_NAMESPACES):
            raise UnreadableError(f"unsupported: it requires the 3MF extension {namespace}")
    return elements


def _parse_object(element: Any, model_name: str, settings_element: Any | None) -> ModelObject:
    components = element.findall("{*}components/{*}component")
    references = _parse_references(components, model_name, settings_element)
    meshes = []
    for mesh in map(_parse_mesh, element.iterfind("{*}mesh")):
        volumes = list_volumes(element, settings_element)
        if all(volume.role == Role.PART for volume in volumes):
            meshes.append((mesh, Role.PART))
            continue
        for triangles, role in volumes:
            if triangles.stop > len(mesh.faces):
                raise UnreadableError("damaged: its slicer settings refer to missing triangles")
            meshes.append((TriangleMesh(mesh.vertices, mesh.faces[triangles]), role))
    object_type = "support" if is_cura_aid(element) else element.get("type", "model")
    return ModelObject(object_type, meshes, references)


def _parse_mesh(element: Any) -> TriangleMesh:
    vertices = _parse_attributes(element.iter("{*}vertex"), ("x", "y", "z"), np.float64)
    faces = _parse_attributes(element.iter("{*}triangle"), ("v1", "v2", "v3"), np.int64)
    return TriangleMesh(vertices, faces)


def _parse_attributes(elements: Any, names: tuple[str, str, str], dtype: type) -> Any:
    """Return the (N, 3) numbers in the attributes `names` of N elements."""
    values = [element.get(name, "") for element in elements for name in names]
    return np.array(values, dtype).reshape(-1, 3)


def _parse_references(
    elements: list[Any], model_name: str, settings_element: Any | None
) -> list[Reference]:
    object_ids = [element.get("objectid") for element in elements]
    roles = list_component_roles(object_ids, settings_element)
    references = []
    for element, object_id, role in zip(elements, object_ids, roles, strict=True):
        # The production extension's `path` attribute selects another model file in the archive.
        paths = (value for name, value in element.items() if name.endswith("}path"))
        key = (_normalize_name(next(paths, model_name)), object_id)
        transform = np.eye(4)
        if values := element.get("transform"):
            transform[:3] = np.array(values.split(), np.float64).reshape(4, 3).T
        is_printable = element.get("printable") not in ("0", "false")
        references.append(Reference(key, transform, role, is_printable))
    return references


def _normalize_name(part_name: str) -> str:
    return unquote(part_name).strip("/").lower()
