"""Dimensions and holes of solids and meshes whose values are known by construction."""

from math import nan

import numpy as np
import pytest
import trimesh
from OCP.BRepFilletAPI import BRepFilletAPI_MakeFillet
from OCP.BRepPrimAPI import BRepPrimAPI_MakeSphere, BRepPrimAPI_MakeTorus
from OCP.TopAbs import TopAbs_EDGE
from OCP.TopoDS import TopoDS
from trimesh.creation import annulus, box, cylinder

from partsight.datasets.samples.modelling import (
    build_box,
    build_cutting_cylinder,
    build_regular_polygon,
    extrude_polygon,
    fuse_solids,
    revolve_profile,
    subtract_solids,
)
from partsight.features.records import build_shape_record, load_scaled_mesh
from partsight.geometry.dimensions import measure_dimensions
from partsight.geometry.mesh import TriangleMesh
from partsight.readers.brep import list_distinct_subshapes
from partsight.readers.cleaning import build_part_from_points
from partsight.readers.kernel import triangulate_shape
from tests.shapes import build_part, transform_randomly


def measure_stored_mesh(mesh, seed=0):
    """Return the seven lengths and the holes of `mesh`, from its record in a random pose."""
    shape = build_shape_record(build_part(transform_randomly(mesh, seed, scale=1)))
    aligned, scale = load_scaled_mesh(shape, "mm")
    *lengths, holes = measure_dimensions(aligned)
    return np.multiply(lengths, scale), sorted(
        (round(scale * hole.diameter, 2), round(scale * hole.depth, 2), hole.through, hole.kind)
        for hole in holes
    )


def tessellate_solid(solid):
    return trimesh.Trimesh(*triangulate_shape(solid), process=False)


def approximate(lengths):
    return pytest.approx(lengths, abs=0.003, nan_ok=True)


def revolve_steps(*points):
    """Return the solid between the z axis and a polyline of (radius, z) points."""
    return revolve_profile([(0, points[0][1]), *points, (0, points[-1][1])])


def build_hexagonal_prism(across_flats, z_min, z_max):
    return extrude_polygon(build_regular_polygon(6, across_flats / np.sqrt(3)), z_min, z_max)


def fillet_edges(solid, radius):
    builder = BRepFilletAPI_MakeFillet(solid)
    for edge in list_distinct_subshapes(solid, TopAbs_EDGE):
        builder.Add(radius, TopoDS.Edge(edge))
    return builder.Shape()


def cut_plate(*tools):
    return subtract_solids(build_box((-30, 30), (-20, 20), (0, 10)), *tools)


def build_socket_screw():
    screw = revolve_steps((5, 0), (5, 30), (8, 30), (8, 39), (7, 40))
    return subtract_solids(screw, build_hexagonal_prism(8, 34, 41))


def build_nut():
    bore = revolve_steps((6, -1), (4, 1), (4, 7), (6, 9))
    return subtract_solids(build_hexagonal_prism(16, 0, 8), bore)


def build_bent_sheet():
    ring = revolve_profile([(3, 0), (5, 0), (5, 30), (3, 30)])
    bend = subtract_solids(
        ring, build_box((0, 9), (-9, 9), (-1, 31)), build_box((-9, 9), (0, 9), (-1, 31))
    )
    legs = build_box((0, 35), (-5, -3), (0, 30)), build_box((-5, -3), (0, 20), (0, 30))
    return fuse_solids(bend, *legs)


def build_gear(tooth_count=13):
    angles = (np.arange(tooth_count)[:, None] + [0, 0.2, 0.4, 0.6]) * 2 * np.pi / tooth_count
    points = ([12, 15, 15, 12] * np.exp(1j * angles)).ravel()
    gear = extrude_polygon(zip(points.real, points.imag, strict=True), 0, 20)
    return subtract_solids(gear, build_cutting_cylinder(3))


def build_threaded_ring(crest_width):
    """Return a ring 8 long and 16 wide, with a helical thread whose minor diameter is 8."""
    profile_heights = np.unique([0, crest_width, 0.6])
    heights = (np.arange(8)[:, None] + profile_heights).ravel()
    radii = np.tile(np.where(profile_heights == 0.6, 4.6, 4), 8)
    angles = np.arange(25) * 2 * np.pi / 24
    helices = [
        np.column_stack([radius * np.cos(angles), radius * np.sin(angles), z + angles / angles[-1]])
        for radius, z in zip(radii, heights, strict=True)
    ]
    corners = (np.arange(len(helices) - 1)[:, None] * 25 + np.arange(24)).reshape(-1, 1)
    faces = np.vstack([corners + np.array([0, 25, 1]), corners + np.array([1, 25, 26])])
    return trimesh.Trimesh(np.vstack(helices), faces) + cylinder(8, 8.6, sections=24).submesh(
        [np.flatnonzero(abs(cylinder(8, 8.6, sections=24).face_normals[:, 2]) < 0.5)]
    )[0].apply_translation((0, 0, 4.3))


# Length, width, height, outer diameter, bore, across flats, thickness.
SOLID_CASES = {
    "socket screw": (build_socket_screw, [40, 16, 16, 16, nan, 8, nan]),
    "nut": (build_nut, [32 / np.sqrt(3), 16, 8, nan, 8, 16, nan]),
    "chamfered hexagon": (
        lambda: subtract_solids(
            build_hexagonal_prism(16, 0, 30), revolve_profile([(7, 30), (11, 28), (11, 30)])
        ),
        [30, 32 / np.sqrt(3), 16, nan, nan, 16, nan],
    ),
    "I-beam": (
        lambda: subtract_solids(
            build_box((-40, 40), (-40, 40), (0, 300)),
            *(build_box((x, x + 50), (-32, 32), (-1, 301)) for x in (-52, 2)),
        ),
        [300, 80, 80, nan, nan, nan, nan],
    ),
    "washer": (
        lambda: revolve_profile([(3.2, 0), (6, 0), (6, 1.6), (3.2, 1.6)]),
        [12, 12, 1.6, 12, 6.4, nan, 1.6],
    ),
    "tab washer": (
        lambda: subtract_solids(
            fuse_solids(revolve_steps((12, 0), (12, 1)), build_box((0, 28), (-11.8, 11.8), (0, 1))),
            build_cutting_cylinder(6.5),
        ),
        [40, 24, 1, 24, 13, nan, 1],
    ),
    "tube": (
        lambda: revolve_profile([(8, 0), (10, 0), (10, 90), (8, 90)]),
        [90, 20, 20, 20, 16, nan, 2],
    ),
    "D-shaft": (
        lambda: subtract_solids(
            revolve_steps((4, 0), (4, 50)), build_box((3.5, 9), (-9, 9), (-1, 51))
        ),
        [50, 8, 7.5, 8, nan, nan, nan],
    ),
    "filleted disc": (
        lambda: fillet_edges(revolve_steps((11, 0), (11, 3)), 1),
        [22, 22, 3, 22, nan, nan, 3],
    ),
    "square bar": (lambda: build_box((0, 7), (0, 7), (0, 60)), [60, 7, 7, nan, nan, 7, nan]),
    "bent sheet": (build_bent_sheet, [40, 30, 25, nan, nan, nan, 2]),
    "link with round ends": (
        lambda: fuse_solids(
            build_box((-20, 20), (-5, 5), (0, 2)),
            *(
                subtract_solids(
                    build_cutting_cylinder(7, (x, 0, 0)),
                    build_box((-99, 99), (-99, 99), (2, 9999)),
                    build_box((-99, 99), (-99, 99), (-9999, 0)),
                )
                for x in (-20, 20)
            ),
        ),
        [54, 14, 2, nan, nan, nan, 2],
    ),
    "gear": (build_gear, [30, 30, 20, 30, 6, nan, nan]),
    "ball": (lambda: BRepPrimAPI_MakeSphere(10).Shape(), [20, 20, 20, 20, nan, nan, nan]),
}


@pytest.mark.parametrize(("build_solid", "expected"), SOLID_CASES.values(), ids=SOLID_CASES)
def test_dimensions_of_tessellated_solid_are_exact(build_solid, expected):
    lengths, _ = measure_stored_mesh(tessellate_solid(build_solid()))
    assert lengths == approximate(expected)


def test_torus_has_exact_size_and_approximate_bore():
    lengths, _ = measure_stored_mesh(tessellate_solid(BRepPrimAPI_MakeTorus(10, 2).Shape()))
    assert lengths[:4] == approximate([24, 24, 4, 24])
    assert lengths[4] == pytest.approx(16, rel=0.005)


THROUGH_HOLE = (6, 10, True, "through")
HOLE_CASES = {
    "through": ([build_cutting_cylinder(3)], [THROUGH_HOLE]),
    "chamfered": ([revolve_steps((4.5, -1), (3, 0.5), (3, 9.5), (4.5, 11))], [THROUGH_HOLE]),
    "counterbored": (
        [revolve_steps((3, -1), (3, 4), (5.5, 4), (5.5, 11))],
        [(6, 10, True, "counterbored")],
    ),
    "countersunk": ([revolve_steps((3, -1), (3, 7), (7, 11))], [(6, 10, True, "countersunk")]),
    "countersunk below the surface": (
        [revolve_steps((3, -1), (3, 5), (6, 8), (6, 11))],
        [(6, 10, True, "countersunk")],
    ),
    "drill point": (
        [revolve_profile([(0, 2), (3, 4), (3, 11), (0, 11)])],
        [(6, 6, False, "blind")],
    ),
    "blind and counterbored": (
        [revolve_steps((2, 3), (2, 8), (4, 8), (4, 11))],
        [(4, 7, False, "counterbored")],
    ),
    "blind from both sides": (
        [revolve_steps((2, -1), (2, 3)), revolve_steps((2, 6), (2, 11))],
        [(4, 3, False, "blind"), (4, 4, False, "blind")],
    ),
    "internal groove": (
        [revolve_steps((3, -1), (3, 4), (4, 4), (4, 6), (3, 6), (3, 11))],
        [THROUGH_HOLE],
    ),
    "draft angle": ([revolve_steps((2.97, -1), (3.33, 11))], [THROUGH_HOLE]),
    "keyway": ([build_cutting_cylinder(3), build_box((0, 4), (-1, 1), (-1, 11))], [THROUGH_HOLE]),
    "crossing": (
        [build_cutting_cylinder(3), build_cutting_cylinder(1, (0, 0, 5), (0, 1, 0))],
        [(2, 40, True, "through"), THROUGH_HOLE],
    ),
    "clevis": (
        [build_cutting_cylinder(3, (15, 0, 0)), build_box((0, 40), (-30, 30), (3, 7))],
        [(6, 3, True, "through")] * 2,
    ),
    "slot": (
        [
            build_box((-1, 1), (-3, 3), (-1, 11)),
            *(build_cutting_cylinder(3, (x, 0, 0)) for x in (-1, 1)),
        ],
        [],
    ),
    "hexagonal opening": ([build_hexagonal_prism(8, -1, 11)], []),
    "ring groove": ([revolve_profile([(6, 7), (9, 7), (9, 11), (6, 11)])], []),
    "closed cavity": ([revolve_steps((3, 2), (3, 8))], []),
}


@pytest.mark.parametrize(("tools", "expected"), HOLE_CASES.values(), ids=HOLE_CASES)
def test_each_hole_is_found_once(tools, expected):
    _, holes = measure_stored_mesh(tessellate_solid(cut_plate(*tools)))
    assert holes == expected


def test_depth_includes_filleted_mouths():
    ring = fillet_edges(revolve_profile([(4, 0), (11, 0), (11, 7), (4, 7)]), 0.5)
    assert measure_stored_mesh(tessellate_solid(ring))[1] == [(8, 7, True, "through")]


def test_cross_hole_in_shaft_is_exact():
    shaft = subtract_solids(
        revolve_steps((5, 0), (5, 40)), build_cutting_cylinder(1.5, (0, 0, 9), (0.6, 0.8, 0))
    )
    lengths, holes = measure_stored_mesh(tessellate_solid(shaft))
    assert lengths == approximate([40, 10, 10, 10, nan, nan, nan])
    assert holes == [(3, 10, True, "through")]


@pytest.mark.parametrize("facet_count", [12, 13, 25, 720])
def test_diameters_are_independent_of_facet_count(facet_count):
    lengths, holes = measure_stored_mesh(annulus(4, 8, 2, sections=facet_count), seed=facet_count)
    assert lengths == approximate([16, 16, 2, 16, 8, nan, 2])
    assert holes == [(8, 2, True, "through")]


@pytest.mark.parametrize("offset", [0, 100, 1000])
def test_six_digit_coordinates_are_precise_enough(offset):
    washer = transform_randomly(annulus(4, 8, 2), seed=1, scale=1)
    vertices = np.char.mod("%.6g", washer.vertices + offset).astype(float)
    lengths, _ = measure_stored_mesh(trimesh.Trimesh(vertices, washer.faces))
    assert lengths[[3, 4, 6]] == pytest.approx([16, 8, 2], rel=0.005)


@pytest.mark.parametrize("side_count", [6, 8])
def test_prism_is_not_a_coarse_cylinder(side_count):
    lengths, holes = measure_stored_mesh(annulus(4, 8, 30, sections=side_count))
    assert np.isnan(lengths[3:5]).all()
    assert not holes


@pytest.mark.parametrize("crest_width", [0, 0.2])
def test_modelled_thread_is_one_hole_of_its_minor_diameter(crest_width):
    _, holes = measure_stored_mesh(build_threaded_ring(crest_width))
    assert [(diameter, kind) for diameter, _, _, kind in holes] == [(8, "through")]


def test_bearing_of_several_bodies_has_one_hole():
    shields = [annulus(6.1, 9.4, 0.3).apply_translation((0, 0, z)) for z in (-3, 3)]
    bearing = trimesh.util.concatenate([annulus(4, 6, 7), annulus(9.5, 11, 7), *shields])
    lengths, holes = measure_stored_mesh(bearing)
    assert lengths[:5] == approximate([22, 22, 7, 22, 8])
    assert holes == [(8, 7, True, "through")]


def test_hole_that_another_body_fills_is_not_counted():
    assert not measure_stored_mesh(annulus(4, 9, 7) + cylinder(3.99, 20))[1]


@pytest.mark.parametrize("is_open", [False, True])
def test_inverted_normals_do_not_matter(is_open):
    washer = annulus(4, 8, 2)
    faces = washer.faces[10 * is_open :, ::-1]
    lengths, _ = measure_stored_mesh(trimesh.Trimesh(washer.vertices, faces))
    assert lengths == approximate([16, 16, 2, 16, 8, nan, 2])


def test_axes_are_refined_from_planes():
    bar = box([100, 10, 3]).apply_transform(trimesh.transformations.euler_matrix(0.3, 0.01, 0.7))
    dimensions = measure_dimensions(
        TriangleMesh(np.array(bar.vertices), bar.faces.astype(np.int32))
    )
    assert dimensions[:3] == approximate((100, 10, 3))


def test_single_triangle_has_only_a_size():
    lengths, holes = measure_stored_mesh(trimesh.Trimesh(np.eye(3), [[0, 1, 2]]))
    assert lengths[2:] == approximate([0, nan, nan, nan, nan])
    assert not holes


def test_point_cloud_has_only_a_size():
    points, _ = trimesh.sample.sample_surface(box([30, 20, 10]), 4000, seed=0)
    aligned, scale = build_part_from_points(points).scaled_mesh
    dimensions = measure_dimensions(aligned)
    assert np.multiply(dimensions[:3], scale) == pytest.approx([30, 20, 10], rel=0.03)
    assert np.isnan(dimensions[3:7]).all()
    assert not dimensions.holes
