import numpy as np
import pytest

from tests.standard_parts.stock_models import (
    INCH,
    build_gear,
    build_gear_outline,
    build_sprocket_outline,
    build_toothed_outline,
    identify_model,
)


@pytest.mark.parametrize("seed", range(12))
def test_module_and_teeth_are_measured(seed):
    rng = np.random.default_rng(seed)
    module = rng.choice([0.5, 0.8, 1, 1.25, 2, 2.5, INCH / 32, INCH / 20, INCH / 10])
    tooth_count = int(rng.choice([9, 12, 17, 24, 41, 90]))
    outline = build_gear_outline(
        module, tooth_count, rng.choice([14.5, 20, 25]), rng.integers(4, 9)
    )
    result = identify_model(build_gear(outline, 8 * module, has_hub=seed % 2), seed)
    assert result.parameters == {"module_mm": pytest.approx(module), "teeth": tooth_count}
    assert result.review_reason is None


@pytest.mark.parametrize(
    ("module", "face_width", "designation"),
    [
        (1.5, 15, "spur gear module 1.5, 30 teeth, 15 wide"),
        (INCH / 20, INCH / 2, "spur gear 20 DP, 30 teeth, 1/2 in wide"),
    ],
)
def test_designation_follows_the_size_system(module, face_width, designation):
    gear = build_gear(build_gear_outline(module, 30), face_width, has_hub=True)
    assert identify_model(gear).designation == designation


@pytest.mark.parametrize(("module", "depth"), [(1.9, 2.25), (2, 1.8)])
def test_unusual_module_or_stub_teeth_are_marked_for_review(module, depth):
    result = identify_model(build_gear(build_gear_outline(module, 30, depth=depth), 15))
    assert "no standard module" in result.review_reason


OTHER_TOOTHED_PARTS = {
    "helical gear": lambda: build_gear(build_gear_outline(2, 20), 16, twist_degrees=10),
    "bevel gear": lambda: build_gear(build_gear_outline(2, 20), 8, scale_top=0.8),
    "involute spline": lambda: build_gear(build_gear_outline(2, 20, 30, depth=1.2), 30),
    "sprocket": lambda: build_gear(build_sprocket_outline(12.7, 18), 7, has_hub=True),
    "timing pulley": lambda: build_gear(build_toothed_outline(20, [5.36, 6.11], [0.11, 0.05]), 7),
    "knurl": lambda: build_gear(build_toothed_outline(60, [9.3, 10], [0.05, 0.002]), 8),
    "square teeth": lambda: build_gear(build_toothed_outline(20, [17.5, 22], [0.088, 0.07]), 8),
}


@pytest.mark.parametrize("name", OTHER_TOOTHED_PARTS)
def test_other_toothed_part_is_not_identified(name):
    assert identify_model(OTHER_TOOTHED_PARTS[name]()) is None
