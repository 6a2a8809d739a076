import numpy as np
import pytest
from trimesh import Trimesh
from trimesh.creation import annulus, box

import partsight
from tests.readers.helpers import INPUTS_DIRECTORY
from tests.shapes import build_part, transform_randomly, translate_mesh


def build_cube_with_reversed_faces(reversed_count):
    """Return a unit cube whose first `reversed_count` of 12 triangles have reversed winding."""
    cube = box()
    faces = [*cube.faces[:reversed_count, ::-1], *cube.faces[reversed_count:]]
    return Trimesh(cube.vertices, faces)


def test_triangle_with_nan_vertex_is_dropped_with_warning():
    assert "1 of 145" in partsight.read(INPUTS_DIRECTORY / "stl_nan_facet.stl").warnings[0]


@pytest.mark.parametrize(
    ("mesh", "expected_body_count", "expected_volume"),
    [
        (box([2, 2, 2]) + translate_mesh(build_cube_with_reversed_faces(12), 5, 0, 0), 2, 9),
        (build_cube_with_reversed_faces(3), 1, 1),
        (Trimesh(box().vertices, box().faces[2:]), 1, None),
    ],
    ids=["one inverted body", "three reversed triangles", "open"],
)
def test_volume_is_independent_of_winding_and_none_for_open_mesh(
    mesh, expected_body_count, expected_volume
):
    part = build_part(mesh)
    assert part.bodies == expected_body_count
    assert part.volume == pytest.approx(expected_volume)


def build_box(lower_corner, upper_corner):
    return box(bounds=[lower_corner, upper_corner])


def reverse_mesh(mesh):
    return Trimesh(mesh.vertices, mesh.faces[:, ::-1], process=False)


def build_cracked_box():
    """Return a 4 x 4 x 4 box in which one subdivided triangle leaves T-junctions."""
    return build_box((0, 0, 0), (4, 4, 4)).subdivide(face_index=[0])


BLOCK = build_box((0, 0, 0), (4, 4, 4))
CAVITY = reverse_mesh(build_box((1, 1, 1), (2, 2, 2)))
CLEAN_MESHES = {
    "ring": annulus(2, 4, 1),
    "hollow": BLOCK + CAVITY,
    "open": Trimesh(BLOCK.vertices, BLOCK.faces[2:]),
    "one triangle": Trimesh(BLOCK.vertices, BLOCK.faces[:1]),
    "overlapping": BLOCK + build_box((3, 3, 3), (6, 6, 6)),
}
REPETITIONS = {
    "twice": lambda faces: [faces, faces],
    "three times": lambda faces: [faces, faces[:, [1, 2, 0]], faces],
    "two-sided": lambda faces: [faces, faces[:, ::-1]],
    "some twice": lambda faces: [faces, faces[::3]],
    "some two-sided": lambda faces: [faces, faces[::5, ::-1]],
}


@pytest.mark.parametrize("repetition", REPETITIONS)
@pytest.mark.parametrize("mesh_name", CLEAN_MESHES)
def test_repeated_triangles_give_the_clean_part(mesh_name, repetition):
    mesh = CLEAN_MESHES[mesh_name]
    expected = build_part(mesh)
    faces = np.vstack(REPETITIONS[repetition](mesh.faces))
    for ordered_faces in (faces, np.random.default_rng(0).permutation(faces)):
        part = build_part(Trimesh(mesh.vertices, ordered_faces, process=False))
        assert len(part.mesh.faces) == len(expected.mesh.faces)
        assert part.bodies == expected.bodies
        assert part.volume == pytest.approx(expected.volume)


@pytest.mark.parametrize("repetition", ["twice", "two-sided"])
def test_repeated_touching_bodies_keep_their_shared_wall(repetition):
    expected = partsight.read(INPUTS_DIRECTORY / "guard_touching_cubes.stl")
    faces = np.vstack(REPETITIONS[repetition](expected.mesh.faces))
    part = build_part(Trimesh(expected.mesh.vertices, faces, process=False))
    assert len(part.mesh.faces) == len(expected.mesh.faces) == 24
    assert part.volume == pytest.approx(6750)


@pytest.mark.parametrize(
    ("mesh", "expected_volume"),
    [
        (BLOCK + build_box((1, 1, 1), (2, 2, 2)), 64),
        (BLOCK + reverse_mesh(build_box((3, 3, 3), (5, 5, 5))), 71),
        (BLOCK + CAVITY + build_box((3, 3, 3), (5, 5, 5)), 70),
        (BLOCK + CAVITY + reverse_mesh(CAVITY), 64),
        (BLOCK + build_box((0, 0, 0), (1, 2, 6)), 68),
        (BLOCK + build_box((0, 0, 0), (4, 1, 6)), 72),
        (BLOCK + build_box((0, 0, 0), (4, 4, 6)), 96),
        (BLOCK + build_box((4, 1, 1), (5, 2, 2)), 65),
        (build_cracked_box() + build_box((3, 3, 3), (5, 5, 5)), 71),
    ],
    ids=[
        "enclosed",
        "inverted",
        "hollow",
        "filled cavity",
        "shared vertex",
        "shared edge",
        "shared face",
        "touching",
        "cracked",
    ],
)
def test_volume_is_that_of_the_union(mesh, expected_volume):
    for posed_mesh in (mesh, transform_randomly(mesh, 0, scale=1)):
        part = build_part(posed_mesh)
        assert part.volume == pytest.approx(expected_volume, rel=1e-4)
        assert len(part.mesh.faces) == len(mesh.faces)


@pytest.mark.parametrize("seed", range(20))
def test_union_of_random_boxes_matches_voxel_count(seed):
    rng = np.random.default_rng(seed)
    voxels = np.zeros((8, 8, 8), bool)
    boxes = []
    for lower, size in zip(rng.integers(4, size=(4, 3)), rng.integers(1, 5, (4, 3)), strict=True):
        voxels[*map(slice, lower, lower + size, strict=True)] = True
        boxes.append(build_box(lower, lower + size))
    assert build_part(sum(boxes)).volume == pytest.approx(voxels.sum())


def test_volume_is_none_where_the_union_is_too_costly(monkeypatch):
    monkeypatch.setattr("partsight.geometry.booleans.MAX_UNION_TRIANGLES", 10)
    part = build_part(CLEAN_MESHES["overlapping"])
    assert part.volume is None
    assert "may overlap" in part.warnings[0]
    assert build_part(CLEAN_MESHES["hollow"]).volume == pytest.approx(63)
