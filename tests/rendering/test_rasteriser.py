import numpy as np
import pytest
from trimesh.creation import box

from partsight.geometry.mesh import TriangleMesh
from partsight.rendering.rasteriser import render_depth, render_depth_layers, render_shaded_views
from partsight.rendering.viewpoints import FRAME_HALF_WIDTH, VIEW_CAMERAS
from tests.rendering.meshes import build_hollow_cube


def test_depth_layers_measure_wall_thickness_and_cavity():
    cube = build_hollow_cube()
    mesh = TriangleMesh(np.array(cube.vertices), np.array(cube.faces, np.int32))
    layers = render_depth_layers(mesh, 102)
    frame_depth = 2 * FRAME_HALF_WIDTH
    row = 51
    columns = [5, 32, 51]  # on the background, through a wall, and through the cavity

    assert frame_depth * layers.thickness[row, columns] == pytest.approx([0, 1, 0.5], abs=1e-3)
    assert layers.is_solid_at_cut[row, columns].tolist() == [False, True, False]
    cavity_floor_z = frame_depth * (layers.nearest_behind_cut[row, columns[-1]] - 0.5)
    assert cavity_floor_z == pytest.approx(-0.25, abs=1e-3)


def build_triangle_soup(face_count):
    """Return random triangles within the unit sphere."""
    vertices = np.random.default_rng(0).uniform(-0.57, 0.57, (3 * face_count, 3))
    return TriangleMesh(vertices, np.arange(3 * face_count, dtype=np.int32).reshape(-1, 3))


def cast_rays(mesh, camera, size):
    """Return the (size, size) depth of the nearest face at each pixel centre, or 0."""
    offsets = (np.arange(size) - (size - 1) / 2) * 2 * FRAME_HALF_WIDTH / size
    pixels = np.stack(np.broadcast_arrays(offsets, -offsets[:, None], 1), axis=2)
    depth = np.zeros((size, size))
    for corners in (mesh.vertices @ camera.T)[mesh.faces]:
        barycentric = pixels @ np.linalg.inv(np.column_stack([corners[:, :2], np.ones(3)]))
        face_depth = 0.5 + barycentric @ corners[:, 2] / (2 * FRAME_HALF_WIDTH)
        depth = np.maximum(depth, face_depth * (barycentric.min(axis=2) > 0))
    return depth


@pytest.mark.parametrize(("size", "face_count"), [(16, 1), (21, 8), (43, 13)])
def test_views_match_ray_casting_for_partly_filled_vectors(size, face_count):
    mesh = build_triangle_soup(face_count)
    views = render_shaded_views(mesh, size)
    expected_depth = np.array([cast_rays(mesh, camera, size) for camera in VIEW_CAMERAS])
    assert np.mean(views.depth != np.floor(256 * expected_depth)) < 1e-3
    assert np.array_equal(views.grayscale > 0, views.depth > 0)


def test_spans_of_several_batches_are_all_rendered():
    plate = box([1, 1, 0.001])
    heights = np.linspace(-0.5, 0.5, 100)
    vertices = np.concatenate([plate.vertices + np.array([0, 0, z]) for z in heights])
    faces = np.concatenate([plate.faces + 8 * index for index in range(len(heights))])
    mesh = TriangleMesh(vertices, faces.astype(np.int32))

    layers = render_depth_layers(mesh, 255)  # 50,000 spans
    thickness = 2 * FRAME_HALF_WIDTH * layers.thickness[layers.nearest > 0]
    assert len(thickness) == 125**2
    assert thickness == pytest.approx(0.1, abs=1e-4)
    assert np.array_equal(render_depth(mesh, 255), layers.nearest)
