"""The criteria for identical, mirrored, scaled and near matches."""

import numpy as np
import pytest
import trimesh
from trimesh.creation import annulus, box, cylinder

from partsight.datasets.samples import modelling
from partsight.geometry.matching import match_meshes
from partsight.readers.kernel import triangulate_shape
from tests.shapes import HARD_TO_ALIGN, build_part, transform_randomly, translate_mesh


def match_in_random_pose(first, second, scale=1, seed=0):
    """Match `first` against a copy of `second` that is randomly posed and scaled by `scale`."""
    second = transform_randomly(second, seed, scale)
    return match_meshes(build_part(first).scaled_mesh, build_part(second).scaled_mesh)


def tessellate_solid(solid):
    return trimesh.Trimesh(*triangulate_shape(solid))


def build_plate_solid(*holes):
    """Return a 200 x 120 x 5 mm CAD solid with a through hole for each (x, y, radius)."""
    plate = modelling.build_box((-100, 100), (-60, 60), (0, 5))
    cutters = [modelling.build_cutting_cylinder(radius, (x, y, 0)) for x, y, radius in holes]
    return modelling.subtract_solids(plate, *cutters)


def build_plate(*holes):
    return tessellate_solid(build_plate_solid(*holes))


def build_screw(length, section_count):
    profile = [(0, 0), (1.5, 0), (1.5, length), (2.75, length), (2.75, length + 3), (0, length + 3)]
    return trimesh.creation.revolve(profile, sections=section_count)


def build_left_bracket():
    return box([20, 10, 1]) + translate_mesh(box([1, 4, 8]), 9, 3, 4.6)


@pytest.mark.parametrize("name", HARD_TO_ALIGN)
def test_rigidly_transformed_copy_is_identical(name):
    match = match_in_random_pose(HARD_TO_ALIGN[name], HARD_TO_ALIGN[name], seed=len(name))
    assert (match.kind, match.scale) == ("identical", 1)
    assert match.deviation_mm < 0.06


@pytest.mark.parametrize("section_count", [25, 31, 48, 200])
def test_different_tessellation_is_identical_and_deviates_by_its_sagitta(section_count):
    match = match_in_random_pose(build_screw(10, 400), build_screw(10, section_count))
    sagitta_mm = 2.75 * (1 - np.cos(np.pi / section_count))
    assert match.kind == "identical"
    assert match.deviation_mm == pytest.approx(sagitta_mm, abs=0.02)


@pytest.mark.parametrize("section_count", [12, 17, 24])
def test_tessellation_that_could_be_a_polygon_is_near(section_count):
    match = match_in_random_pose(build_screw(10, 400), build_screw(10, section_count))
    assert match.kind == "near"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (build_screw(10, 24), build_screw(12, 24)),
        (build_screw(10, 24), build_screw(10.05, 40)),
        (cylinder(5, 50, 24), cylinder(5.02, 50, 31)),
        (cylinder(5, 50, 8), cylinder(5, 50, 64)),
        (annulus(47, 50, 6000), annulus(46.8, 50, 6000)),
        (box([100, 10, 3000]), box([100, 10.2, 3000])),
    ],
)
def test_different_dimensions_are_not_identical(first, second):
    assert match_in_random_pose(first, second).kind in ("near", "different")


@pytest.mark.parametrize("section_count", [25, 32])
def test_bore_that_differs_by_less_than_the_sagitta_is_not_identical(section_count):
    tube = annulus(47, 50, 40, section_count)
    narrower_bore = annulus(46.98, 50, 40, section_count)
    assert match_in_random_pose(tube, annulus(47, 50, 40, 50)).kind == "identical"
    assert match_in_random_pose(tube, narrower_bore).kind == "near"
    assert match_in_random_pose(tube, narrower_bore, scale=2).kind == "alike"


def test_pins_with_filleted_ends_are_distinguished_by_cylinder_radius():
    def build_pin(radius, section_count):
        angles = np.linspace(0, np.pi / 2, 8)
        fillet = np.stack([radius - 1 + np.sin(angles), -24 - np.cos(angles)], axis=1)
        profile = [(0, -25), *fillet, *fillet[::-1] * [1, -1], (0, 25)]
        return trimesh.creation.revolve(profile, sections=section_count)

    assert match_in_random_pose(build_pin(5, 25), build_pin(5, 32)).kind == "identical"
    assert match_in_random_pose(build_pin(5, 25), build_pin(5.01, 25)).kind == "near"


def test_left_and_right_brackets_are_mirrored():
    right_bracket = build_left_bracket().apply_scale([1, -1, 1])
    assert match_in_random_pose(build_left_bracket(), right_bracket).kind == "mirrored"
    assert match_in_random_pose(build_left_bracket(), build_left_bracket()).kind == "identical"


@pytest.mark.parametrize("scale", [1.002, 1.02, 25.4, 0.001])
def test_scaled_copy_reports_its_scale(scale):
    match = match_in_random_pose(build_screw(10, 32), build_screw(10, 32), scale)
    assert (match.kind, match.scale) == ("scaled", pytest.approx(scale, rel=1e-3))


@pytest.mark.parametrize("section_count", [25, 31, 48])
def test_scaled_copy_may_have_a_different_tessellation(section_count):
    match = match_in_random_pose(build_screw(10, 200), build_screw(10, section_count), scale=25.4)
    assert match.kind == "scaled"


@pytest.mark.parametrize(("x", "y", "radius"), [(30, 20, 4), (30, 20, 0.1), (0, 0, 0.5)])
def test_additional_hole_is_near_and_deviates_by_its_depth_or_radius(x, y, radius):
    common_hole = (-80, 40, 3)
    match = match_in_random_pose(build_plate(common_hole), build_plate(common_hole, (x, y, radius)))
    assert match.kind == "near"
    assert match.deviation_mm > min(radius, 5 / 3) / 2


@pytest.mark.parametrize("modified_hole", [(30.1, 20, 1), (30, 20, 1.05)])
def test_translated_or_widened_small_hole_is_near(modified_hole):
    assert match_in_random_pose(build_plate((30, 20, 1)), build_plate(modified_hole)).kind == "near"


def test_shallow_blind_hole_is_near():
    cutter = modelling.revolve_profile([(0, 4.9), (1, 4.9), (1, 6), (0, 6)])
    drilled_plate = tessellate_solid(modelling.subtract_solids(build_plate_solid(), cutter))
    assert match_in_random_pose(build_plate(), drilled_plate).kind == "near"


@pytest.mark.parametrize(("x", "y"), [(-30, 20), (30, -20), (-30, -20)])
def test_one_small_hole_determines_the_pose(x, y):
    match = match_in_random_pose(build_plate((30, 20, 0.2)), build_plate((x, y, 0.2)))
    assert match.kind == "identical"


def test_pinhole_in_a_hexagon_matches_at_multiples_of_60_degrees():
    def build_drilled_hexagon(angle):
        hexagon = modelling.extrude_polygon(modelling.build_regular_polygon(6, 50), 0, 10)
        cutter = modelling.build_cutting_cylinder(0.1, (30 * np.cos(angle), 30 * np.sin(angle), 0))
        return tessellate_solid(modelling.subtract_solids(hexagon, cutter))

    reference = build_drilled_hexagon(0.2)
    kinds = []
    for step in range(5):
        rotated = build_drilled_hexagon(0.2 + step * np.pi / 6)
        kinds.append(match_in_random_pose(reference, rotated, seed=step).kind)
    assert kinds == ["identical", "near", "identical", "near", "identical"]


def test_shallow_pocket_beside_a_fillet_is_not_attributed_to_facet_error():
    arc = [(50 + 10 * np.cos(angle), 10 * np.sin(angle)) for angle in np.radians([0, 30, 60, 90])]
    disc = modelling.revolve_profile([(0, 0), *arc, (0, 10)])
    pocket = modelling.build_box((-5, 5), (-5, 5), (9.9, 11))
    pocketed_disc = modelling.subtract_solids(disc, pocket)
    match = match_in_random_pose(tessellate_solid(disc), tessellate_solid(pocketed_disc))
    assert match.kind == "near"
