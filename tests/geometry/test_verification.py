"""A small edit is never `identical`, `mirrored` or `scaled`, and another export always is."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from OCP.BRepBuilderAPI import BRepBuilderAPI_NurbsConvert, BRepBuilderAPI_Transform
from OCP.gp import gp, gp_Trsf

from benchmarks.edits import compare_edit
from partsight.datasets.samples import modelling
from partsight.datasets.samples.edits import EDITS, generate_edited_pair, tessellate_as_stl
from partsight.geometry.matching import match_meshes
from partsight.geometry.mesh import ScaledMesh, TriangleMesh
from partsight.geometry.verification import Verifier
from partsight.readers.cad import read_shape
from partsight.readers.exact_geometry import build_exact_record, load_exact_geometry
from partsight.readers.kernel import build_part_from_shape

PAIR_PATHS = sorted(Path(__file__).with_name("pairs").glob("*_a.step"))
UNPROVEN_KINDS = ("near", "alike", "different")


def export_step(solid, seed=0):
    """Return the mesh and the exact geometry loader of a randomly posed copy."""
    solid = modelling.apply_random_pose(solid, np.random.default_rng(seed))
    part = build_part_from_shape(solid)
    return part.scaled_mesh, partial(load_exact_geometry, build_exact_record(solid, part.mesh))


def export_stl(solid, deflection_mm=0.1, max_angle=0.5, seed=0):
    solid = modelling.apply_random_pose(solid, np.random.default_rng(seed))
    return tessellate_as_stl(solid, deflection_mm, max_angle).scaled_mesh, None


def match_exports(first, second):
    return match_meshes(first[0], second[0], first[1], second[1]).kind


def match_in_all_formats(first_solid, second_solid):
    """Return the kinds of match as STEP and STEP, STEP and STL, STL and STEP, and STL and STL."""
    first_exports = [export_step(first_solid, 1), export_stl(first_solid, seed=2)]
    second_exports = [export_step(second_solid, 3), export_stl(second_solid, 0.02, 0.3, seed=4)]
    return [match_exports(first, second) for first in first_exports for second in second_exports]


def scale_solid(solid, scale):
    """A negative `scale` also mirrors the solid."""
    transform = gp_Trsf()
    transform.SetScale(gp.Origin_s(), scale)
    return BRepBuilderAPI_Transform(solid, transform, True).Shape()


def build_rod(radius=4, length=30):
    return modelling.revolve_profile([(0, 0), (radius, 0), (radius, length), (0, length)])


def build_prism(side_count, radius=4, length=30):
    return modelling.extrude_polygon(modelling.build_regular_polygon(side_count, radius), 0, length)


@pytest.mark.parametrize("first_path", PAIR_PATHS, ids=lambda path: path.stem)
def test_a_flat_or_a_polygon_is_not_taken_for_a_facet(first_path):
    second_path = first_path.with_name(first_path.name.replace("_a.", "_b."))
    assert match_in_all_formats(read_shape(first_path), read_shape(second_path)) == ["near"] * 4


@pytest.mark.parametrize("edit_name", EDITS)
def test_an_edit_is_never_identical_and_a_remeshed_copy_always_is(edit_name):
    rng = np.random.default_rng([1, len(edit_name)])
    original, edited = generate_edited_pair(edit_name, rng, cross_hole_probability=0)
    assert set(match_in_all_formats(original, edited)) <= set(UNPROVEN_KINDS)
    assert match_in_all_formats(edited, edited) == ["identical"] * 4


@pytest.mark.parametrize(
    "other_solid", [build_prism(100), build_rod(radius=4.001), build_rod(length=30.002)]
)
def test_breps_that_differ_by_less_than_mesh_rounding_are_near(other_solid):
    assert match_exports(export_step(build_rod()), export_step(other_solid, 1)) == "near"


def test_a_brep_is_identical_to_its_conversion_to_splines():
    converted = BRepBuilderAPI_NurbsConvert(build_rod(), True).Shape()
    assert match_exports(export_step(build_rod()), export_step(converted, 1)) == "identical"


def test_a_mesh_too_coarse_to_tell_from_a_polygon_is_near():
    coarse_rod = export_stl(build_rod(), deflection_mm=1, max_angle=1)
    assert match_exports(export_step(build_rod()), coarse_rod) == "near"
    assert match_exports(export_stl(build_rod(), 1, 1, seed=1), coarse_rod) == "identical"


def test_a_scaled_match_is_verified_too():
    assert match_in_all_formats(build_rod(), scale_solid(build_rod(), 2)) == ["scaled"] * 4
    assert match_in_all_formats(build_rod(), scale_solid(build_prism(12), 2)) == ["alike"] * 4


def test_features_within_the_facet_error_determine_handedness():
    def cut_flats(*boxes):
        return modelling.subtract_solids(
            build_rod(20), *(modelling.build_box(*box) for box in boxes)
        )

    first_flat = ((19.5, 21), (-9, 9), (-1, 10))
    solid = cut_flats(first_flat, ((-9, 9), (19.5, 21), (-1, 5)))
    longer_flat = cut_flats(first_flat, ((-9, 9), (19.5, 21), (-1, 6)))
    assert match_in_all_formats(solid, scale_solid(solid, -1)) == ["mirrored"] * 4
    assert match_exports(export_stl(solid), export_stl(scale_solid(longer_flat, -1))) == "near"


def test_exact_geometry_is_not_applied_to_another_tessellation():
    _, load_exact = export_step(build_rod())
    assert load_exact(export_step(build_rod(length=31))[0]) is None


@pytest.mark.parametrize(("shift", "expected"), [(0.0004, "identical"), (0.004, "near")])
def test_clouds_are_identical_only_within_their_storage_precision(shift, expected):
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (100, 3))
    first, second = (
        ScaledMesh(TriangleMesh(points + offset, np.empty((0, 3), np.int32)), 10)
        for offset in (0, shift)
    )
    assert match_meshes(first, second).kind == expected


def build_drilled_rod(*hole_directions, radius=12):
    """Return a rod with a cross hole along each direction, at heights 10 mm apart."""
    drills = [
        modelling.build_cutting_cylinder(2, (0, 0, 6 + 10 * index), direction)
        for index, direction in enumerate(hole_directions)
    ]
    return modelling.subtract_solids(build_rod(radius, length=40), *drills)


@pytest.mark.parametrize("hole_directions", [[], [(0.8, -0.6, 0)]])
@pytest.mark.parametrize("width_ratio", [0.99, 1.01])
def test_a_flat_about_as_wide_as_a_facet_is_near(width_ratio, hole_directions):
    rod = build_drilled_rod(*hole_directions)
    height = 12 * np.cos(width_ratio * np.pi / 26)  # the STL has 26 facets per circle
    flat = modelling.subtract_solids(rod, modelling.build_box((-9, 9), (height, 13), (-1, 41)))
    assert match_exports(export_step(rod), export_stl(flat, deflection_mm=1)) == "near"


@pytest.mark.parametrize(
    ("seed", "edit_name"),
    [
        pytest.param(1960, "flat", id="flat of one facet's width in a drilled bore"),
        pytest.param(1090, "flat", id="best fit is not the nearest"),
        pytest.param(1173, "moved step", id="mirror plane between two roll angles"),
    ],
)
def test_a_cross_drilled_shaft_matches_its_copy_and_not_its_edit(seed, edit_name):
    kinds = [row["kind"] for row in compare_edit(seed, edit_name)]
    assert kinds == ["near", "near", "identical"]


@pytest.mark.parametrize("seed", range(3))
def test_a_remeshed_cross_drilled_rod_is_identical(seed):
    rod = build_drilled_rod((np.cos(seed), np.sin(seed), 0))
    assert match_exports(export_stl(rod, 0.01, 0.2, seed), export_stl(rod, seed=9)) == "identical"


def test_a_symmetric_part_is_not_mirrored_when_only_a_reflection_is_verified(monkeypatch):
    verify_pose = Verifier._verify_pose
    monkeypatch.setattr(
        Verifier,
        "_verify_pose",
        lambda verifier, pose: verify_pose(verifier, pose) if pose.is_mirrored else None,
    )
    rod = build_drilled_rod((0.6, 0.8, 0))
    assert match_exports(export_step(rod), export_step(rod, 1)) == "near"


def test_cross_holes_at_an_oblique_angle_determine_handedness():
    rod = build_drilled_rod((1, 0, 0), (0.6, 0.8, 0))
    assert match_in_all_formats(rod, scale_solid(rod, -1)) == ["mirrored"] * 4
