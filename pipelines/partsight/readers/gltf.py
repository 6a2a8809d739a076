"""glTF, binary (GLB) or text, parsed by trimesh.

trimesh silently omits geometry that it cannot read. This reader therefore counts the triangles
that the file declares, and rejects the file if the loaded scene has fewer.
"""

import io
import json
from pathlib import Path
from typing import Any

import trimesh

from partsight.core.errors import UnreadableError
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.part import Part
from partsight.readers.cleaning import build_part_from_triangles
from partsight.readers.gltf_buffers import load_buffers
from partsight.readers.instances import concatenate_meshes, transform_mesh
from partsight.readers.limits import MAX_TRIANGLES, compute_expanded_size
from partsight.readers.parsing import reject_parse_errors

type Json = dict[str, Any]

_MILLIMETRES_PER_UNIT = 1000
_GLB_HEADER_BYTES = 12
_CHUNK_HEADER_BYTES = 8
_MODE_TRIANGLES = 4  # lower modes are points and lines; higher modes are strips and fans
_DEFAULT_ALPHA_CUTOFF = 0.5
_INSTANCING_EXTENSION = "EXT_mesh_gpu_instancing"
_VISIBILITY_EXTENSION = "KHR_node_visibility"
# trimesh decodes Draco, visibility is applied here, and the others do not affect geometry.
_SUPPORTED_EXTENSION_PREFIXES = (
    "KHR_draco_",
    _VISIBILITY_EXTENSION,
    "KHR_materials_",
    "KHR_texture_",
    "KHR_lights_",
    "EXT_texture_",
)


def read_glb(path: Path) -> Part:
    """Return the visible meshes of a binary glTF file's default scene, in millimetres."""
    with reject_parse_errors("GLB"):
        json_chunk, binary_chunk = _split_glb(path.read_bytes())
        gltf = json.loads(json_chunk)
        _validate_version_and_extensions(gltf)
        buffers = []
        for uri in (buffer.get("uri") for buffer in gltf.get("buffers", [])):
            if uri and not uri.startswith("data:"):
                raise UnreadableError(f"incomplete: its buffer is in the external file {uri}")
            buffers += load_buffers([uri], path) if uri else [binary_chunk]
        meshes = _load_visible_meshes(gltf, buffers)
    return _build_part(meshes)


def read_gltf(path: Path) -> Part:
    """Return the visible meshes of a text glTF file's default scene, in millimetres."""
    content = path.read_bytes()
    if content.startswith(b"glTF"):
        return read_glb(path)
    with reject_parse_errors("glTF"):
        gltf = json.loads(content)
        _validate_version_and_extensions(gltf)
        buffers = load_buffers([buffer["uri"] for buffer in gltf.get("buffers", [])], path)
        meshes = _load_visible_meshes(gltf, buffers)
    return _build_part(meshes)


def _build_part(meshes: list[TriangleMesh]) -> Part:
    part = build_part_from_triangles(*concatenate_meshes(meshes))
    return part.convert_to_millimetres(_MILLIMETRES_PER_UNIT)


def _split_glb(content: bytes) -> tuple[bytes, bytes]:
    """Return the JSON chunk, and the binary chunk, which is empty if there is none."""
    if not content.startswith(b"glTF"):
        raise UnreadableError("not a GLB file: it does not begin with 'glTF'")
    json_start = _GLB_HEADER_BYTES + _CHUNK_HEADER_BYTES
    declared_size = int.from_bytes(content[8:12], "little")
    if len(content) < max(declared_size, json_start):
        raise UnreadableError(f"truncated: {declared_size} bytes declared, {len(content)} present")
    json_end = json_start + int.from_bytes(content[12:16], "little")
    return content[json_start:json_end], content[json_end + _CHUNK_HEADER_BYTES :]


def _validate_version_and_extensions(gltf: Json) -> None:
    """Raise `UnreadableError` for an extension whose geometry trimesh would read incorrectly."""
    if str(gltf.get("asset", {}).get("version")).startswith("1"):
        raise UnreadableError("unsupported: it is glTF 1; export it as glTF 2")
    required_extensions = list(gltf.get("extensionsRequired", []))
    if _INSTANCING_EXTENSION in gltf.get("extensionsUsed", []):
        required_extensions.append(_INSTANCING_EXTENSION)
    for extension in required_extensions:
        if not extension.startswith(_SUPPORTED_EXTENSION_PREFIXES):
            raise UnreadableError(f"unsupported: it requires the glTF extension {extension}")


def _load_visible_meshes(gltf: Json, buffers: list[bytes]) -> list[TriangleMesh]:
    """Return the visible mesh instances in scene coordinates, or all of them if none is visible."""
    visible_gltf = _remove_hidden_geometry(gltf)
    if _count_triangles(visible_gltf):
        gltf = visible_gltf
    expected_count = _count_triangles(gltf)

    scene = _load_scene(gltf, buffers)
    meshes = []
    for node in scene.graph.nodes_geometry:
        transform, geometry_name = scene.graph[node]
        mesh = scene.geometry[geometry_name]
        if isinstance(mesh, trimesh.Trimesh):
            meshes.append(transform_mesh(TriangleMesh(mesh.vertices, mesh.faces), transform))

    triangle_count = sum(len(mesh.faces) for mesh in meshes)
    if triangle_count < expected_count:
        raise UnreadableError(
            f"damaged or unsupported: {triangle_count} of its {expected_count} "
            "triangles could be read"
        )
    return meshes


def _load_scene(gltf: Json, buffers: list[bytes]) -> trimesh.Scene:
    """Load from memory alone, so that the file cannot make trimesh open other files."""
    declarations = gltf.get("buffers", [])
    for declaration, buffer in zip(declarations, buffers, strict=True):
        if len(buffer) < declaration.get("byteLength", 0):
            raise UnreadableError(
                f"truncated: a buffer of {declaration['byteLength']} bytes is declared, "
                f"{len(buffer)} present"
            )
    buffer_by_uri = {str(index): buffer for index, buffer in enumerate(buffers)}
    # trimesh skips the mesh and the children of a node that has a camera.
    nodes = [_omit_keys(node, "camera") for node in gltf.get("nodes", [])]
    document = gltf | {"buffers": [{"uri": uri} for uri in buffer_by_uri], "nodes": nodes}
    file = io.BytesIO(json.dumps(document).encode())
    return trimesh.load_scene(file, "gltf", buffer_by_uri, process=False, skip_materials=True)


def _remove_hidden_geometry(gltf: Json) -> Json:
    """Return a copy without the subtrees of hidden nodes, or fully transparent primitives."""
    nodes = [
        _omit_keys(node, "mesh", "children") if _is_hidden(node) else node
        for node in gltf.get("nodes", [])
    ]
    transparent_materials = {
        index
        for index, material in enumerate(gltf.get("materials", []))
        if _is_transparent(material)
    }
    meshes = []
    for mesh in gltf.get("meshes", []):
        primitives = [
            primitive
            for primitive in mesh["primitives"]
            if primitive.get("material") not in transparent_materials
        ]
        meshes.append(mesh | {"primitives": primitives})
    return gltf | {"nodes": nodes, "meshes": meshes}


def _is_hidden(node: Json) -> bool:
    return not node.get("extensions", {}).get(_VISIBILITY_EXTENSION, {}).get("visible", True)


def _is_transparent(material: Json) -> bool:
    """Return whether a renderer draws nothing at all for `material`."""
    *_, alpha = material.get("pbrMetallicRoughness", {}).get("baseColorFactor", [1])
    if material.get("alphaMode") == "MASK":
        return bool(alpha < material.get("alphaCutoff", _DEFAULT_ALPHA_CUTOFF))
    return bool(material.get("alphaMode") == "BLEND" and alpha == 0)


def _omit_keys(json_object: Json, *keys: str) -> Json:
    return {key: value for key, value in json_object.items() if key not in keys}


def _count_triangles(gltf: Json) -> int:
    """Return the triangle count over all mesh instances in the default scene."""
    if not gltf.get("scenes"):
        raise UnreadableError("no surfaces: the file contains no scene")
    mesh_triangle_counts = [
        sum(_count_primitive_triangles(gltf, primitive) for primitive in mesh["primitives"])
        for mesh in gltf.get("meshes", [])
    ]
    scene = gltf["scenes"][gltf.get("scene", 0)]
    root_node = {"children": scene.get("nodes", [])}
    nodes = [*gltf.get("nodes", []), root_node]

    def get_children(node_index: int) -> list[int]:
        return list(nodes[node_index].get("children", []))

    def get_triangle_count(node_index: int) -> int:
        node = nodes[node_index]
        return int(mesh_triangle_counts[node["mesh"]]) if "mesh" in node else 0

    root_index = len(nodes) - 1
    return compute_expanded_size(
        root_index, get_children, get_triangle_count, MAX_TRIANGLES, "triangles"
    )


def _count_primitive_triangles(gltf: Json, primitive: Json) -> int:
    """Return one primitive's triangle count. Rejects sparse positions, which trimesh misreads."""
    position_accessor_index = primitive["attributes"]["POSITION"]
    if "sparse" in gltf["accessors"][position_accessor_index]:
        raise UnreadableError("unsupported: its vertices are in a sparse accessor")
    accessor = gltf["accessors"][primitive.get("indices", position_accessor_index)]
    index_count = int(accessor["count"])
    mode = primitive.get("mode", _MODE_TRIANGLES)
    if mode == _MODE_TRIANGLES:
        return index_count // 3
    if mode > _MODE_TRIANGLES:
        return index_count - 2
    return 0
