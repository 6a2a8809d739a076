import pytest

from tests.standard_parts import fastener_models as models
from tests.standard_parts.fastener_models import INCH, identify


@pytest.mark.parametrize(
    ("build_washer", "designation", "standard"),
    [
        (lambda: models.build_ring(5.3, 10, 1), "plain washer M5 (5.3x10x1)", "ISO 7089"),
        (lambda: models.build_ring(5.3, 15, 1, 13), "plain washer M5 (5.3x15x1)", "ISO 7093"),
        (
            lambda: models.build_ring(0.281 * INCH, 0.625 * INCH, 0.08 * INCH),
            "plain washer 1/4 (0.281x0.625x0.065 in)",
            "ASME B18.21.1",
        ),
        (
            lambda: models.build_spring_washer(8.1, 14.8, 2, 2),
            "spring washer M8 (8.1x14.8x2)",
            "DIN 127",
        ),
        (
            lambda: models.build_spring_washer(8.1, 14.8, 2, 0),
            "spring washer M8 (8.1x14.8x2)",
            "DIN 127",
        ),
        (
            lambda: models.build_tab_washer(8.4, 22, 0.75, 1),
            "tab washer M8 (8.4x22x0.75)",
            "DIN 93",
        ),
        (
            lambda: models.build_tab_washer(8.4, 17, 0.75, 2),
            "two-tab washer M8 (8.4x17x0.75)",
            "DIN 463",
        ),
        (
            lambda: models.build_toothed_washer(6.4, 11, 0.7, 9, is_internal=True),
            "toothed washer M6 (6.4x11x0.7)",
            "DIN 6797",
        ),
        (
            lambda: models.build_toothed_washer(6.4, 11, 0.7, 12, is_internal=False),
            "toothed washer M6 (6.4x11x0.7)",
            "DIN 6797",
        ),
    ],
)
def test_washers(build_washer, designation, standard):
    answer = identify(build_washer())

    assert (answer.standard_type, answer.designation) == ("washer", designation)
    assert (answer.standard, answer.review_reason) == (standard, None)


def test_teeth_may_be_twisted():
    washer = models.build_ring(6.4, 8.6, 0.7)
    tooth = models.build_box(1.6, 1.5, -0.35, 0.35).rotate((30, 0, 0)).translate((4.7, 0, 0.35))
    for index in range(10):
        washer += tooth.rotate((0, 0, 36 * index))

    assert identify(washer).designation == "toothed washer M6 (6.4x11x0.7)"


def test_ring_that_fits_no_standard_is_marked_for_review():
    answer = identify(models.build_ring(11.7, 47, 1.1))

    assert (answer.designation, answer.thread) == ("plain washer 11.7x47x1.1", None)
    assert answer.review_reason


def test_spacer_and_hub_are_not_washers():
    hub = models.build_ring(8.4, 24, 2) + models.build_ring(8.4, 13, 6)

    assert identify(models.build_ring(5.3, 10, 6)) is None
    assert identify(hub) is None
