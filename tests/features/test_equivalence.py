import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from trimesh.creation import cylinder

import partsight
from partsight.features.equivalence import are_assemblies_equivalent, are_shapes_equivalent
from partsight.features.records import build_shape_record
from partsight.storage.records import encode_record

CHIRAL_VERTICES = np.random.default_rng(0).uniform(-0.5, 0.5, (66, 3))


@pytest.fixture
def shape():
    cylinder(1, 7).export("rod.stl")
    return build_shape_record(partsight.read("rod.stl"))


def test_rounding_pose_and_warnings_do_not_matter(shape):
    for vertices in (shape["vertices"], CHIRAL_VERTICES):
        for rotation in (Rotation.random(rng=0), Rotation.from_euler("x", np.pi)):
            other = {
                "vertices": vertices @ rotation.as_matrix(),
                "measures": shape["measures"] * (1 + 1e-7),
                "warnings": np.array(["reworded"]),
            }
            assert are_shapes_equivalent(shape | {"vertices": vertices}, shape | other)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("measures", lambda values: values * [2, 1, 1, 1, 1]),
        ("measures", lambda values: values * [1, 1.001, 1, 1, 1]),
        ("measures", lambda values: values * [1, np.nan, 1, 1, 1]),
        ("measures", lambda values: values * [1, 1, 1, 1, 1.001]),
        ("radius", lambda radius: radius * 1.001),
        ("faces", lambda faces: faces[1:]),
        ("exact_counts", np.nan_to_num),
        ("states_unit", np.logical_not),
        ("material", lambda _: np.array("steel")),
        ("vertices", lambda vertices: np.vstack([vertices[:-1], vertices[-1] / 2])),
    ],
)
def test_any_other_change_matters(shape, name, change):
    assert not are_shapes_equivalent(shape, shape | {name: change(shape[name])})


def test_mirroring_matters_only_for_a_chiral_part(shape):
    for vertices, expected in [(shape["vertices"], True), (CHIRAL_VERTICES, False)]:
        first, second = shape | {"vertices": vertices}, shape | {"vertices": -vertices[::-1]}
        assert are_shapes_equivalent(first, second) == expected


def test_assemblies_are_compared_by_structure_and_component_shapes(shape):
    def build_assembly(quantity, radius_factor):
        blob = encode_record(shape | {"radius": shape["radius"] * radius_factor})
        return {
            "names": np.array(["rod"]),
            "reasons": np.array([""]),
            "placements": np.array([[1, 0, quantity]]),
            "shape_0": np.frombuffer(blob, np.uint8),
        }

    assert are_assemblies_equivalent(build_assembly(2, 1), build_assembly(2, 1 + 1e-9))
    assert not are_assemblies_equivalent(build_assembly(2, 1), build_assembly(3, 1))
    assert not are_assemblies_equivalent(build_assembly(2, 1), build_assembly(2, 1.1))
