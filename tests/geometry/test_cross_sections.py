import numpy as np
import pytest
from trimesh.creation import annulus, box, cylinder

from partsight.geometry.cross_sections import (
    Loop,
    cut_mesh,
    fit_circle,
    fit_regular_polygon,
    fit_rounded_rectangle,
    intersect_line,
)
from partsight.geometry.mesh import TriangleMesh


def convert_mesh(mesh):
    return TriangleMesh(np.array(mesh.vertices), np.array(mesh.faces, np.int32))


def cut_prism(side_count):
    prism = cylinder(radius=5, height=4, sections=side_count).apply_translation([1, 2, 0])
    (loop,) = cut_mesh(convert_mesh(prism), 2, 0.3)
    return loop


@pytest.mark.parametrize(("axis", "extents"), [(0, [3, 5]), (1, [5, 2]), (2, [2, 3])])
def test_box_gives_a_counter_clockwise_rectangle(axis, extents):
    (loop,) = cut_mesh(convert_mesh(box([2, 3, 5])), axis, 0.2)
    assert loop.extents == pytest.approx(extents)
    assert loop.signed_area == pytest.approx(np.prod(extents))
    assert len(loop.corners) == 4
    assert fit_rounded_rectangle(loop) == pytest.approx(0, abs=1e-6)


def test_plane_outside_the_mesh_gives_no_loop():
    assert cut_mesh(convert_mesh(box([2, 3, 5])), 0, 1.5) == []


def test_tube_gives_an_outline_and_a_hole():
    outer, inner = cut_mesh(convert_mesh(annulus(2, 5, 4)), 2, 0.0)
    assert (outer.is_hole, inner.is_hole) == (False, True)
    assert [fit_circle(outer).radius, fit_circle(inner).radius] == pytest.approx([5, 2])


def test_cracks_are_bridged_but_open_outlines_are_dropped():
    triangles = box([2, 3, 5]).triangles
    faces = np.arange(triangles.size // 3, dtype=np.int32).reshape(-1, 3)
    unwelded = TriangleMesh(np.array(triangles).reshape(-1, 3), faces)
    assert [loop.area for loop in cut_mesh(unwelded, 2, 0.2)] == pytest.approx([6])
    is_kept = unwelded.normals[:, 0] < 0.5
    assert cut_mesh(TriangleMesh(unwelded.vertices, faces[is_kept]), 2, 0.2) == []


@pytest.mark.parametrize("side_count", [9, 25, 2000])
def test_circle_fit_is_independent_of_tessellation(side_count):
    circle = fit_circle(cut_prism(side_count))
    assert [*circle.centre, circle.radius] == pytest.approx([1, 2, 5], abs=1e-4)


def test_hexagon_is_only_a_hexagon():
    loop = cut_prism(6)
    hexagon = fit_regular_polygon(loop, 6)
    assert [*hexagon.centre, hexagon.across_flats] == pytest.approx([1, 2, 5 * np.sqrt(3)])
    assert fit_circle(loop) is None
    assert fit_regular_polygon(loop, 4) is None
    assert fit_regular_polygon(cut_prism(36), 6) is None


def test_rhombus_is_not_a_rounded_rectangle():
    assert fit_rounded_rectangle(Loop(np.array([(1.0, 0), (0, 1), (-1, 0), (0, -1)]))) is None


def test_line_crossings_are_sorted():
    channel = np.array([(0.0, 0), (4, 0), (4, 1), (1, 1), (1, 5), (4, 5), (4, 6), (0, 6)])
    assert intersect_line(channel, 0, 2).tolist() == [0, 1, 5, 6]
