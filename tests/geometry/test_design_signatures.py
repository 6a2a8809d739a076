import numpy as np
import pytest
import trimesh
from trimesh.creation import annulus, box, cylinder, revolve

from partsight.datasets.samples.csg import Prism, build_block, build_cylinder
from partsight.datasets.samples.outlines import build_periodic_outline
from partsight.datasets.samples.stl_export import build_manifold
from partsight.geometry.design_signatures import compute_design_signature
from partsight.geometry.mesh import TriangleMesh
from tests.shapes import build_part, transform_randomly


def compute_signature(mesh, seed=0):
    return compute_design_signature(build_part(transform_randomly(mesh, seed)).scaled_mesh.aligned)


def convert_shape(shape):
    mesh = build_manifold(shape).to_mesh()
    return trimesh.Trimesh(mesh.vert_properties[:, :3], mesh.tri_verts)


def build_flange(radius, hole_count):
    holes = build_cylinder(1, -1, 9).translate(x=0.8 * radius).repeat_about_z(hole_count)
    return convert_shape(build_cylinder(radius, 0, 4).cut(build_cylinder(5, -1, 9), *holes))


def build_gear(tooth_count):
    radius = tooth_count / 2
    tooth = [(0, radius - 1, 0), (0.2, radius + 1, 0), (0.45, radius + 1, 0), (0.65, radius - 1, 0)]
    return convert_shape(Prism(build_periodic_outline(tooth_count, tooth), 0, 5))


def build_drilled_block(length, hole_bottom):
    return convert_shape(build_block(length, 10, 0, 5).cut(build_cylinder(2, hole_bottom, 9)))


def build_revolution(profile, sections):
    return revolve(np.array([*profile, profile[0]], float), sections=sections)


DESIGNS = {
    "block": [box([1, 2, 3]), box([50, 50, 1]).subdivide()],
    "hexagon": [cylinder(5, 3, sections=6), cylinder(1, 30, sections=6)],
    "octagon": [cylinder(5, 3, sections=8), cylinder(1, 30, sections=8)],
    "rod": [cylinder(1, 5, sections=12), cylinder(3, 80, sections=90)],
    "tube": [annulus(4, 9, 1, sections=16), annulus(5, 6, 40, sections=64)],
    "flange": [build_flange(20, 4), build_flange(40, 12)],
    "two-hole flange": [build_flange(20, 2), build_flange(30, 2)],
    "gear": [build_gear(14), build_gear(41)],
    "through hole": [build_drilled_block(20, -1), build_drilled_block(50, -1)],
    "blind hole": [build_drilled_block(20, 1), build_drilled_block(50, 3)],
    "collared bush": [
        build_revolution([(2, 0), (5, 0), (5, 1), (3, 1), (3, 8), (2, 8)], 20),
        build_revolution([(4, 0), (6, 0), (6, 2), (5, 2), (5, 4), (4, 4)], 50),
    ],
    "counterbored bush": [
        build_revolution([(2, 0), (5, 0), (5, 8), (3, 8), (3, 1), (2, 1)], 20),
        build_revolution([(4, 0), (6, 0), (6, 4), (5, 4), (5, 2), (4, 2)], 50),
    ],
}


@pytest.mark.parametrize("name", DESIGNS)
def test_sizes_poses_and_tessellations_of_a_design_share_a_signature(name):
    assert len({compute_signature(mesh, seed) for mesh in DESIGNS[name] for seed in range(2)}) == 1


def test_designs_have_distinct_signatures():
    assert len({compute_signature(meshes[0]) for meshes in DESIGNS.values()}) == len(DESIGNS)


def test_inverted_winding_does_not_change_the_signature():
    mesh = build_part(DESIGNS["blind hole"][0]).scaled_mesh.aligned
    inverted = TriangleMesh(mesh.vertices, np.ascontiguousarray(mesh.faces[:, ::-1]))
    assert compute_design_signature(inverted) == compute_design_signature(mesh)


def test_a_mesh_without_creases_has_a_signature_and_a_point_cloud_has_none():
    assert compute_signature(trimesh.creation.icosphere(2)) > 0
    assert compute_design_signature(TriangleMesh(np.eye(3), np.empty((0, 3), np.int32))) == 0
