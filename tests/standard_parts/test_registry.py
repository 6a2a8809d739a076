"""The contract of every family in the registry."""

import json
from functools import cache

import numpy as np
import pytest
import trimesh

from partsight.geometry.mesh import TriangleMesh
from partsight.standard_parts.base import PARAMETERS, Measurements
from partsight.standard_parts.recognition import identify_part, measure_families
from partsight.standard_parts.registry import FAMILIES, STANDARD_TYPES
from partsight.standard_parts.shape import PartShape
from tests.standard_parts import fastener_models as fasteners
from tests.standard_parts import stock_models as stock

M6 = fasteners.ThreadModel(6, 1)
# A part of a standard size for each family, in millimetres.
EXAMPLE_BUILDERS = {
    "bars": lambda: stock.build_box(300, 40, 10),
    "tubes": lambda: stock.build_round_tube(33.7, 2.6, 500),
    "steel_sections": lambda: stock.build_section("i_beam", 100, 55, 4.1, 5.7, 500, 7),
    "keys": lambda: stock.build_round_ended_key(8, 7, 40),
    "bearings": lambda: stock.build_shielded_bearing(8, 22, 7),
    "spur_gears": lambda: stock.build_gear(stock.build_gear_outline(2, 20), 16),
    "screws": lambda: fasteners.build_hex_head(10, 4, 24) + fasteners.build_shank(M6, 20),
    "shoulder_screws": lambda: (
        fasteners.build_cylinder_head(13, 5.5, 24)
        - fasteners.build_recess("hex_socket", 4, 5.5, 3)
        + fasteners.build_cylinder(8, -20, 1)
        + fasteners.build_shank(M6, 11).translate((0, 0, -20))
    ),
    "set_screws": lambda: fasteners.build_set_screw(M6, 10, 3, "hex_socket"),
    "nuts": lambda: fasteners.build_nut(M6, "hex", 10, 5.2),
    "washers": lambda: fasteners.build_ring(6.4, 12, 1.6),
    "pins": lambda: fasteners.build_dowel_pin(6, 30, 1.2),
    "retaining_rings": lambda: fasteners.build_circlip(18.5, 1.2, is_internal=False),
}
PARAMETER_TYPES = {"float64": (float, int), "Int64": int, "str": str}


@cache
def load_example(name, scale=1.0, seed=0):
    return stock.load_in_random_pose(EXAMPLE_BUILDERS[name](), scale, seed)


def test_each_standard_type_belongs_to_one_family():
    names = [name for family in FAMILIES.values() for name in family.standard_types]
    assert sorted(names) == sorted(STANDARD_TYPES)


@pytest.mark.parametrize("name", FAMILIES)
def test_example_is_identified_by_its_own_family(name):
    measurements = measure_families(load_example(name))
    result = identify_part(measurements, 1.0, is_unit_assumed=False).identification
    assert result.standard_type in FAMILIES[name].standard_types
    assert result.size_system == "metric"
    for parameter, value in result.parameters.items():
        assert isinstance(value, PARAMETER_TYPES[PARAMETERS[parameter][0]])


@pytest.mark.parametrize("name", FAMILIES)
def test_answer_is_independent_of_pose_unit_and_serialization(name):
    family = FAMILIES[name]
    expected = family.identify(family.measure(PartShape(load_example(name))))
    in_metres = family.measure(PartShape(load_example(name, scale=0.001, seed=1)))
    restored = Measurements(*json.loads(json.dumps(in_metres, default=np.generic.item)))
    assert family.identify(restored.scale(1000)).designation == expected.designation


@pytest.mark.parametrize("name", FAMILIES)
def test_any_scale_can_be_identified(name):
    measurements = FAMILIES[name].measure(PartShape(load_example(name)))
    for scale in np.geomspace(1e-4, 1e4, 40):
        result = FAMILIES[name].identify(measurements.scale(float(scale)))
        assert result is None or result.designation


@pytest.mark.parametrize("face_count", [1, 2, 5, 11, 40, 100])
@pytest.mark.parametrize("shape", ["box", "icosphere", "capsule"])
@pytest.mark.filterwarnings("error")
def test_mesh_fragment_gets_no_certain_type(shape, face_count):
    source = getattr(trimesh.creation, shape)()
    faces = np.array(source.faces[: min(face_count, len(source.faces) - 1)], np.int32)
    measurements = measure_families(TriangleMesh(np.array(source.vertices), faces))
    result = identify_part(measurements, 1.0, is_unit_assumed=True).identification
    assert result is None or result.review_reason
