import base64
import json
import struct
from pathlib import Path

import numpy as np
import pytest
import trimesh
from trimesh.creation import box

import partsight
from partsight.readers.formats import list_external_files
from tests.readers.helpers import INPUTS_DIRECTORY, get_rejection_reason, read_content

GLB_JSON_OFFSET = 20
GLTF_MODE_TRIANGLE_FAN = 6


def export_modified_glb(mesh, modify_gltf):
    """Return `mesh` as GLB bytes, after `modify_gltf` has changed its JSON in place."""
    content = mesh.export(file_type="glb")
    json_end = GLB_JSON_OFFSET + int.from_bytes(content[12:16], "little")
    gltf = json.loads(content[GLB_JSON_OFFSET:json_end])
    binary_chunk = content[json_end:]

    modify_gltf(gltf)
    json_chunk = json.dumps(gltf).encode()
    json_chunk += b" " * (-len(json_chunk) % 4)  # chunks are aligned to 4 bytes
    file_size = GLB_JSON_OFFSET + len(json_chunk) + len(binary_chunk)
    header = struct.pack("<4sIII4s", b"glTF", 2, file_size, len(json_chunk), b"JSON")
    return header + json_chunk + binary_chunk


def require_unsupported_extension(gltf):
    gltf["extensionsRequired"] = ["EXT_meshopt_compression"]


def set_invalid_primitive_mode(gltf):
    gltf["meshes"][0]["primitives"][0]["mode"] = 7


def set_triangle_fan_mode(gltf):
    gltf["meshes"][0]["primitives"][0]["mode"] = GLTF_MODE_TRIANGLE_FAN


def create_node_cycle(gltf):
    gltf["nodes"] = [{"children": [0]}]


def create_billion_instances(gltf):
    parent_nodes = [{"children": [index + 1] * 10} for index in range(9)]
    gltf["nodes"] = [*parent_nodes, {"mesh": 0}]


@pytest.mark.parametrize(
    ("modify_gltf", "expected_cause"),
    [
        (require_unsupported_extension, "EXT_meshopt"),
        (set_invalid_primitive_mode, "0 of its 34 triangles"),
        (create_node_cycle, "levels of nesting"),
        (create_billion_instances, "12,000,000,000 triangles"),
    ],
)
def test_unsupported_or_oversized_glb_is_rejected(modify_gltf, expected_cause):
    content = export_modified_glb(box(), modify_gltf)
    assert expected_cause in get_rejection_reason("a.glb", content)


def test_glb_triangle_fan_is_read_completely():
    outline_mm = [[0, 0, 0], [2, 0, 0], [2, 1, 0], [1, 2, 0], [0, 1, 0], [0, 0.5, 0]]
    mesh = trimesh.Trimesh(np.array(outline_mm) / 1000, [[0, 1, 2], [3, 4, 5]])
    part = read_content("a.glb", export_modified_glb(mesh, set_triangle_fan_mode))
    assert part.mesh.areas.sum() == pytest.approx(3)


def load_text_gltf():
    """Return the JSON of a text glTF file of 9216 mm3, and the bytes of its one buffer."""
    gltf = json.loads((INPUTS_DIRECTORY / "skipped_gltf_a.gltf").read_text())
    return gltf, base64.b64decode(gltf["buffers"][0]["uri"].partition(",")[2])


def test_external_buffer_is_read_and_listed_as_dependency():
    gltf, buffer = load_text_gltf()
    gltf["buffers"][0]["uri"] = "data/my%20part.bin"
    buffer_path = Path("data/my part.bin")
    assert "data/my part.bin is missing" in get_rejection_reason("a.gltf", json.dumps(gltf))
    assert list_external_files(Path("a.gltf")) == [buffer_path]

    buffer_path.parent.mkdir()
    buffer_path.write_bytes(buffer[:-4])
    assert "truncated" in get_rejection_reason("a.gltf", json.dumps(gltf))
    buffer_path.write_bytes(buffer)
    assert partsight.read("a.gltf").volume == pytest.approx(9216)


@pytest.mark.parametrize("uri", ["{url}", "{path}", "../a.bin", "..%5Ca.bin"])
def test_buffer_outside_the_directory_is_rejected(uri):
    gltf, buffer = load_text_gltf()
    buffer_path = Path("a.bin").absolute()
    buffer_path.write_bytes(buffer)
    gltf["buffers"][0]["uri"] = uri.format(url=buffer_path.as_uri(), path=buffer_path)
    Path("parts").mkdir()
    assert "outside its directory" in get_rejection_reason("parts/a.gltf", json.dumps(gltf))
    assert list_external_files(Path("parts/a.gltf")) == []


HIDDEN = {"extensions": {"KHR_node_visibility": {"visible": False}}}


@pytest.mark.parametrize(
    ("node_properties", "material", "expected_body_count"),
    [
        (HIDDEN, {}, 1),
        ({}, {"alphaMode": "BLEND"}, 1),
        ({}, {"alphaMode": "MASK"}, 1),
        ({}, {"alphaMode": "OPAQUE"}, 2),
        ({"camera": 0}, {}, 2),
    ],
)
def test_only_visible_meshes_are_read(node_properties, material, expected_body_count):
    gltf, _ = load_text_gltf()
    gltf["extensionsRequired"] = ["KHR_node_visibility"]
    gltf["materials"] = [{"pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0]}} | material]
    gltf["meshes"].append({"primitives": [gltf["meshes"][0]["primitives"][0] | {"material": 0}]})
    gltf["nodes"].append({"mesh": 1, "translation": [1, 0, 0]} | node_properties)
    gltf["scenes"][0]["nodes"].append(1)
    assert read_content("a.gltf", json.dumps(gltf)).bodies == expected_body_count
