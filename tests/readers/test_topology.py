"""B-rep counts, on solids whose counts are known by construction."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from OCP.gp import gp_Trsf, gp_Vec
from OCP.TopLoc import TopLoc_Location

import partsight
from partsight.datasets.samples.modelling import (
    apply_random_pose,
    build_box,
    build_cutting_cylinder,
    build_regular_polygon,
    extrude_polygon,
    fuse_solids,
    revolve_profile,
    subtract_solids,
    write_solid,
)
from partsight.features.named_features import FEATURE_NAMES, compute_named_features
from partsight.features.records import build_shape_record
from partsight.features.stages import build_measure_stage
from partsight.readers.compounds import build_compound
from partsight.readers.topology import count_features


class Case(NamedTuple):
    build_solid: Callable
    hole_count: int = 0
    slot_count: int = 0


def build_plate():
    return build_box((-30, 30), (-20, 20), (0, 10))


def cut_plate(*tools):
    return subtract_solids(build_plate(), *tools)


def build_obround_tool(y):
    """Return a cutting tool for a through slot with round ends, parallel to the x axis."""
    ends = (build_cutting_cylinder(3, (x, y, 0)) for x in (-10, 10))
    return fuse_solids(build_box((-10, 10), (y - 3, y + 3), (-1000, 1000)), *ends)


def build_bolt_circle_plate():
    centres = build_regular_polygon(5, 12)
    return cut_plate(*(build_cutting_cylinder(2, (x, y, 0)) for x, y in centres))


def build_counterbored_plate():
    """Return a plate whose one hole is counterbored on one side and countersunk on the other."""
    return cut_plate(revolve_profile([(0, -1), (5, -1), (5, 3), (2, 3), (2, 8), (5, 11), (0, 11)]))


def build_blind_hole_plate():
    tools = (revolve_profile([(0, z), (2, z), (2, z + 4), (0, z + 4)]) for z in (-1, 7))
    return cut_plate(*tools)


def build_ribbed_plate():
    ribs = (build_box((x, x + 2), (-9, 9), (9, 15)) for x in (0, 6))
    return fuse_solids(build_plate(), *ribs)


def build_ring(inner_radius, outer_radius, z_min, z_max):
    corners = [(inner_radius, z_min), (outer_radius, z_min), (outer_radius, z_max)]
    return revolve_profile([*corners, (inner_radius, z_max)])


def build_shielded_bearing():
    shields = (build_ring(6, 9, z, z + 0.5) for z in (0.5, 6))
    return build_compound([build_ring(4, 6, 0, 7), build_ring(9, 11, 0, 7), *shields])


CASES = {
    "bearing of four solids": Case(build_shielded_bearing, hole_count=1),
    "plain plate": Case(build_plate),
    "bolt circle": Case(build_bolt_circle_plate, hole_count=5),
    "counterbore and countersink": Case(build_counterbored_plate, hole_count=1),
    "blind holes from both sides": Case(build_blind_hole_plate, hole_count=2),
    "crossing holes": Case(
        lambda: cut_plate(
            build_cutting_cylinder(4), build_cutting_cylinder(1, (0, 0, 5), (0, 1, 0))
        ),
        hole_count=3,
    ),
    "stepped shaft": Case(
        lambda: revolve_profile([(0, 0), (5, 0), (5, 9), (3, 9), (3, 20), (0, 20)])
    ),
    "ring groove": Case(lambda: cut_plate(revolve_profile([(6, 7), (9, 7), (9, 11), (6, 11)]))),
    "two obround slots": Case(
        lambda: cut_plate(build_obround_tool(-8), build_obround_tool(8)), slot_count=2
    ),
    "groove": Case(lambda: cut_plate(build_box((-2, 2), (-30, 30), (6, 11))), slot_count=1),
    "long pocket": Case(lambda: cut_plate(build_box((-2, 2), (-12, 12), (6, 11))), slot_count=1),
    "hole with draft angle": Case(
        lambda: cut_plate(revolve_profile([(0, -1), (4, -1), (4.3, 11), (0, 11)])), hole_count=1
    ),
    "deep socket": Case(lambda: cut_plate(extrude_polygon(build_regular_polygon(6, 2), 2, 11))),
    "hexagon socket": Case(lambda: cut_plate(extrude_polygon(build_regular_polygon(6, 5), 6, 11))),
    "two ribs": Case(build_ribbed_plate),
    "bore with a keyway": Case(
        lambda: cut_plate(build_cutting_cylinder(8), build_box((0, 10), (-2, 2), (-1, 11))),
        hole_count=1,
        slot_count=1,
    ),
    "clevis": Case(
        lambda: cut_plate(
            build_box((0, 40), (-30, 30), (3, 7)), build_cutting_cylinder(3, (15, 0, 0))
        ),
        hole_count=2,
        slot_count=1,
    ),
}


def round_trip_solid(solid, file_name="part.step"):
    """Write `solid` in a random pose, and return the part read from that file."""
    write_solid(apply_random_pose(solid, np.random.default_rng(0)), Path(file_name))
    return partsight.read(file_name)


def compute_features_by_name(part):
    measures = build_measure_stage().compute(build_shape_record(part))
    return dict(zip(FEATURE_NAMES, compute_named_features(measures, "mm"), strict=True))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES.keys())
def test_hole_and_slot_counts(case):
    counts = round_trip_solid(case.build_solid()).counts
    assert (counts["holes"], counts["slots"]) == (case.hole_count, case.slot_count)


@pytest.mark.parametrize(("step", "hole_count"), [((0, 0, 2), 1), ((0, 0, 3), 3), ((20, 0, 0), 3)])
def test_instances_share_a_hole_only_if_coaxial_and_touching(step, hole_count):
    washer, instances = build_ring(3, 6, 0, 2), []
    for index in (1, 2, 3):
        translation = gp_Trsf()
        translation.SetTranslation(gp_Vec(*np.multiply(step, float(index))))
        instances.append(washer.Moved(TopLoc_Location(translation)))
    assert count_features(instances)["holes"] == hole_count


def test_named_features_of_plate_with_one_hole():
    part = round_trip_solid(cut_plate(build_cutting_cylinder(4, (15, 0, 0))))
    features = compute_features_by_name(part)
    expected = {
        "faces": 7,
        "plane_faces": 6,
        "cylinder_faces": 1,
        "torus_faces": 0,
        "edges": 15,
        "vertices": 10,
        "volume_mm3": 24000 - 160 * np.pi,
        "area_mm2": 6800 + 48 * np.pi,
        "length_mm": 60,
        "width_mm": 40,
        "height_mm": 10,
        "mirror_symmetry_y": 1,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=0.01)
    assert features["mirror_symmetry_x"] < 0.99
    assert features["quarter_turn_symmetry_x"] < 0.5


def test_topology_counts_are_nan_for_mesh_file():
    features = compute_features_by_name(round_trip_solid(build_plate(), "part.stl"))
    assert np.isnan([features["holes"], features["faces"]]).all()
    assert features["box_fill"] == pytest.approx(1, abs=1e-3)
