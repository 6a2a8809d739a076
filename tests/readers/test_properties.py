"""Seeded property tests that apply across the readers."""

import gzip
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import pypcd4
import pytest
import trimesh

import partsight
from partsight.datasets.samples import modelling
from partsight.datasets.samples.contents import PART_CLASSES
from partsight.datasets.samples.step_export import build_solid
from partsight.geometry.signatures import MAX_NEAR_SIGNATURE_DISTANCE, compute_signature
from partsight.readers.kernel import triangulate_shape
from tests.readers.helpers import INPUTS_DIRECTORY
from tests.shapes import transform_randomly

BLOCK = trimesh.load(INPUTS_DIRECTORY / "stl_binary.stl")
BLOCK_EXTENTS = [40, 20, 10]
BLOCK_VOLUME = 7719.07


def build_pcd(encoding):
    path = Path("complete.pcd")
    pypcd4.PointCloud.from_xyz_points(BLOCK.vertices + 0.123).save(path, encoding)
    return path.read_bytes()


def build_quad_ply():
    """Return a big-endian PLY strip of ten quads, with a scalar after each face's index list."""
    header = (
        "ply\nformat binary_big_endian 1.0\nelement vertex 22\n"
        "property float x\nproperty float y\nproperty float z\nelement face 10\n"
        "property list ushort int vertex_indices\nproperty uint8 red\nend_header\n"
    )
    vertices = np.array([(x, y, x % 2) for x in range(11) for y in (0, 1)], ">f4")
    faces = [struct.pack(">H4iB", 4, i, i + 2, i + 3, i + 1, 255) for i in range(0, 20, 2)]
    return b"".join([header.encode(), vertices.tobytes(), *faces])


# Formats with element counts or an end marker, which make truncation detectable.
FIXTURE_FILE_NAMES = [
    "stl_binary_solid_header.stl",
    "stl_ascii_upper_bom_crlf.STL",
    "off_glued_header.off",
    "ply_binary_tris_and_quads.ply",
    "cloud_no_faces.ply",
    "3mf_inch_instances.3mf",
    "glb_metres_instances.glb",
    "cloud_binary.pcd",
    "cloud_georeferenced.las",
    "step_mm.step",
    "step_zip.stpZ",
    "iges_faces_mm.igs",
]
CONTENT_FACTORIES = {
    **{file_name: (INPUTS_DIRECTORY / file_name).read_bytes for file_name in FIXTURE_FILE_NAMES},
    "binary.ply": lambda: BLOCK.export(file_type="ply"),
    "quads.ply": build_quad_ply,
    "ascii.ply": lambda: BLOCK.export(file_type="ply", encoding="ascii"),
    "ascii.pcd": lambda: build_pcd(pypcd4.Encoding.ASCII),
    "compressed.pcd": lambda: build_pcd(pypcd4.Encoding.BINARY_COMPRESSED),
    "compressed.stpz": lambda: gzip.compress((INPUTS_DIRECTORY / "step_mm.step").read_bytes()),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("file_name", CONTENT_FACTORIES)
def test_truncated_file_is_rejected_or_gives_complete_mesh(file_name):
    content = CONTENT_FACTORIES[file_name]()
    path = Path(file_name)
    path.write_bytes(content)
    expected_mesh = partsight.read(path).mesh

    random_lengths = np.random.default_rng(0).integers(len(content), size=150)
    nearly_complete_lengths = range(len(content) - 60, len(content))
    for length in [*random_lengths, *nearly_complete_lengths]:
        path.write_bytes(content[:length])
        with suppress(partsight.UnreadableError):
            mesh = partsight.read(path).mesh
            assert np.array_equal(mesh.vertices, expected_mesh.vertices), length
            assert np.array_equal(mesh.faces, expected_mesh.faces), length


@pytest.mark.parametrize("suffix", ["stl", "obj", "ply", "off", "3mf", "glb"])
@pytest.mark.parametrize("seed", range(3))
def test_mesh_measures_are_invariant_to_pose_and_format(suffix, seed):
    scale = 0.001 if suffix == "glb" else 1  # glTF is in metres
    transform_randomly(BLOCK, seed, scale=scale).export(f"block.{suffix}")
    part = partsight.read(f"block.{suffix}")
    assert part.bodies == 1
    assert part.volume == pytest.approx(BLOCK_VOLUME, rel=1e-4)
    assert part.mesh.areas.sum() == pytest.approx(BLOCK.area, rel=1e-4)
    # Alignment scales the block to a radius of 1.
    radius_mm = np.linalg.norm(BLOCK_EXTENTS) / 2
    aligned_extents_mm = np.ptp(part.aligned.vertices, axis=0) * radius_mm
    assert aligned_extents_mm == pytest.approx(BLOCK_EXTENTS, rel=1e-3)


@pytest.mark.parametrize("part_class", PART_CLASSES[::2], ids=lambda part_class: part_class.label)
def test_solid_volume_and_signature_are_invariant_to_pose_and_format(part_class):
    rng = np.random.default_rng(7)
    solid = build_solid(part_class.build_shape(rng, part_class.styles[0]))
    expected_volume = trimesh.Trimesh(*triangulate_shape(solid)).volume
    parts = []
    for path in map(Path, ["a.step", "b.step", "c.stl"]):
        modelling.write_solid(modelling.apply_random_pose(solid, rng), path)
        parts.append(partsight.read(path))
    assert [part.volume for part in parts] == pytest.approx([expected_volume] * 3, rel=0.01)
    signatures = [compute_signature(part.mesh) for part in parts]
    assert np.ptp(signatures, axis=0).max() < MAX_NEAR_SIGNATURE_DISTANCE
