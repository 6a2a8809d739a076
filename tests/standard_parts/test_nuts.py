import pytest

from tests.standard_parts import fastener_models as models
from tests.standard_parts.fastener_models import INCH, ThreadModel, identify


@pytest.mark.parametrize("segment_count", [13, 36])
@pytest.mark.parametrize("style", ["helix", "rings", "major", "pitch", "minor"])
def test_answer_is_independent_of_thread_model_and_tessellation(style, segment_count):
    nut = models.build_nut(ThreadModel(8, 1.25, style, segment_count), "hex", 13, 6.8)

    answer = identify(nut, seed=segment_count)

    assert (answer.standard_type, answer.thread, answer.standard) == ("nut", "M8", "ISO 4032")
    assert (answer.designation, answer.review_reason) == ("hex nut M8", None)


@pytest.mark.parametrize(
    ("form", "height", "variant", "standard"),
    [
        ("hex", 3.2, "thin hex", "ISO 4035"),
        ("nylon-insert", 6, "nylon-insert", "DIN 985"),
        ("flange", 6, "flange", "DIN 6923"),
        ("cap", 12, "cap", "DIN 1587"),
        ("square", 5, "square", "DIN 557"),
    ],
)
def test_variants(form, height, variant, standard):
    answer = identify(models.build_nut(ThreadModel(6, 1, "helix"), form, 10, height))

    assert (answer.designation, answer.standard) == (f"{variant} nut M6", standard)
    assert (answer.parameters["variant"], answer.review_reason) == (variant, None)


def test_inch_nut_is_distinguished_from_m8():
    nut = models.build_nut(ThreadModel(5 / 16 * INCH, INCH / 18), "hex", INCH / 2, 17 / 64 * INCH)

    answer = identify(nut, unit_mm=INCH)

    assert (answer.thread, answer.standard, answer.review_reason) == ("5/16", "ASME B18.2.2", None)


def test_standoff_and_drilled_block_are_not_nuts():
    bore = models.build_cylinder(3, -1, 20)

    assert identify(models.build_prism(5.5, 0, 6) - bore) is None
    assert identify(models.build_box(8, 8, 0, 4) - bore) is None
