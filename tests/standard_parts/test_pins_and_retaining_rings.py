import pytest

from tests.standard_parts import fastener_models as models
from tests.standard_parts.fastener_models import INCH, identify


@pytest.mark.parametrize(
    ("build_part", "designation", "standard"),
    [
        (lambda: models.build_dowel_pin(8, 30, 1.2), "dowel pin 8x30", "ISO 8734"),
        (
            lambda: models.build_dowel_pin(5 / 16 * INCH, INCH, 1),
            "dowel pin 5/16 x 1",
            "ASME B18.8.2",
        ),
        (lambda: models.build_spring_pin(5, 24, 1), "spring pin 5x24", "ISO 8752"),
        (lambda: models.build_spring_pin(5.5, 24, 1), "spring pin 5x24", "ISO 8752"),
        (lambda: models.build_clevis_pin(10, 40, 18, 4), "clevis pin 10x40", "ISO 2341"),
        (lambda: models.build_circlip(18.5, 1.2, False), "external retaining ring 20", "DIN 471"),
        (lambda: models.build_circlip(34.4, 1.2, True), "internal retaining ring 32", "DIN 472"),
        (
            lambda: models.build_circlip(11.71, 0.89, False),
            "external retaining ring 1/2",
            "ASME B18.27",
        ),
        (lambda: models.build_e_ring(6, 12, 0.7), "E-type retaining ring 6", "DIN 6799"),
    ],
)
def test_designation(build_part, designation, standard):
    answer = identify(build_part())

    assert (answer.designation, answer.standard) == (designation, standard)
    assert answer.review_reason is None


def test_grooved_shaft_is_not_a_pin():
    groove = models.build_ring(7, 9, 1).translate((0, 0, 10))

    assert identify(models.build_dowel_pin(8, 30, 1.2) - groove) is None


def test_cylinder_without_a_chamfer_is_marked_for_review():
    assert identify(models.build_cylinder(8, 0, 30)).review_reason
