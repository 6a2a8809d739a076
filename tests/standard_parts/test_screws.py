import pytest
from manifold3d import Manifold

from tests.standard_parts import fastener_models as models
from tests.standard_parts.fastener_models import INCH, ThreadModel, identify

M5, M6, M8 = ThreadModel(5, 0.8), ThreadModel(6, 1), ThreadModel(8, 1.25)
NUMBER_10 = ThreadModel(0.19 * INCH, INCH / 24)
QUARTER_INCH = ThreadModel(INCH / 4, INCH / 20)
FIVE_SIXTEENTHS = ThreadModel(5 / 16 * INCH, INCH / 18)


def build_socket_screw(
    thread: ThreadModel, length: float, head_diameter: float, socket: float
) -> Manifold:
    height = thread.diameter
    head = models.build_cylinder_head(head_diameter, height, thread.segment_count, is_knurled=True)
    recess = models.build_recess("hex_socket", socket, height, 0.55 * height)
    return head - recess + models.build_shank(thread, length)


@pytest.mark.parametrize("segment_count", [13, 36])
@pytest.mark.parametrize("style", ["helix", "rings", "major", "pitch", "minor"])
def test_answer_is_independent_of_thread_model_and_tessellation(style, segment_count):
    thread = M5._replace(style=style, segment_count=segment_count)

    answer = identify(build_socket_screw(thread, 12, 8.5, 4), seed=segment_count)

    assert (answer.standard_type, answer.standard) == ("socket_head_screw", "ISO 4762")
    assert (answer.thread, answer.nominal_length_mm) == ("M5", 12)
    assert answer.designation == "socket head screw M5x12"
    assert answer.parameters.get("pitch_mm") == (0.8 if style in ("helix", "rings") else None)
    assert answer.parameters["drive"] == "hex_socket"
    assert answer.review_reason is None


@pytest.mark.parametrize(
    ("thread", "length", "head_diameter", "socket", "size"),
    [
        (NUMBER_10, INCH / 2, 0.312 * INCH, 5 / 32 * INCH, "#10 x 1/2"),
        (QUARTER_INCH, INCH, 3 / 8 * INCH, 3 / 16 * INCH, "1/4 x 1"),
        (FIVE_SIXTEENTHS, 1.25 * INCH, 15 / 32 * INCH, INCH / 4, "5/16 x 1-1/4"),
        (M8, 32, 13, 6, "M8x32"),
        (ThreadModel(8, 1, "helix"), 10, 13, 6, "M8x1x10"),
        (ThreadModel(INCH / 4, INCH / 28, "rings"), INCH / 2, 9.525, 4.76, "1/4-28 x 1/2"),
    ],
)
def test_neighbouring_sizes_are_distinguished(thread, length, head_diameter, socket, size):
    answer = identify(build_socket_screw(thread, length, head_diameter, socket), unit_mm=INCH)

    assert (answer.designation, answer.review_reason) == (f"socket head screw {size}", None)


@pytest.mark.parametrize(("thread_length", "standard"), [(None, "ISO 4017"), (18, "ISO 4014")])
def test_hex_screw_is_measured_from_its_washer_face(thread_length, standard):
    shank = models.build_shank(M6._replace(style="helix", segment_count=16), 30, thread_length)

    answer = identify(models.build_hex_head(10, 4, 24) + shank)

    assert (answer.designation, answer.standard) == ("hex head screw M6x30", standard)


def test_head_and_shank_may_be_separate_bodies():
    bodies = [models.build_hex_head(7 / 16 * INCH, 5 / 32 * INCH, 24)]
    bodies.append(models.build_shank(QUARTER_INCH._replace(style="rings"), INCH))

    answer = identify(bodies, unit_mm=INCH)

    assert (answer.designation, answer.standard) == ("hex head screw 1/4 x 1", "ASME B18.2.1")


def test_hex_flange_screw():
    head = models.build_prism(13, 0.5, 8.1) + models.build_flange(18, 24)

    answer = identify(head + models.build_shank(M8, 20))

    assert (answer.designation, answer.standard) == ("hex flange screw M8x20", "DIN 6921")


@pytest.mark.parametrize(
    ("build_head", "diameter", "height", "drive", "name", "standard"),
    [
        (models.build_dome_head, 9.5, 2.75, "hex_socket", "button head screw", "ISO 7380"),
        (models.build_dome_head, 9.5, 2.75, "torx", "button head screw", None),
        (models.build_dome_head, 9.5, 3.7, "cross", "pan head screw", "ISO 7045"),
        (models.build_cylinder_head, 9.5, 3, "slot", "pan head screw", "ISO 1580"),
        (models.build_cylinder_head, 8.5, 3.3, "slot", "cheese head screw", "ISO 1207"),
    ],
)
def test_round_heads_and_drives(build_head, diameter, height, drive, name, standard):
    head = build_head(diameter, height, 24) - models.build_recess(drive, 3, height, 0.55 * height)

    answer = identify(head + models.build_shank(M5, 16))

    assert (answer.designation, answer.standard) == (f"{name} M5x16", standard)
    assert (answer.parameters["drive"], answer.review_reason) == (drive, None)


@pytest.mark.parametrize(
    ("thread", "length", "head_diameter", "degrees", "drive", "size"),
    [
        (M5, 8, 10, 90, "hex_socket", "M5x8"),
        (M5._replace(style="helix"), 16, 9.3, 90, "cross", "M5x16"),
        (NUMBER_10._replace(style="rings"), 0.75 * INCH, 9.5, 82, "slot", "#10 x 3/4"),
        (QUARTER_INCH._replace(style="helix"), INCH / 4, 12.2, 82, "cross", "1/4 x 1/4"),
    ],
)
def test_countersunk_length_is_overall(thread, length, head_diameter, degrees, drive, size):
    screw = models.build_countersunk_screw(thread, length, head_diameter, degrees)

    answer = identify(screw - models.build_recess(drive, 3, 0, 1.6))

    assert (answer.designation, answer.review_reason) == (f"countersunk screw {size}", None)
    assert answer.nominal_length_mm == pytest.approx(length)


def test_shoulder_screw_length_is_that_of_its_shoulder():
    head = models.build_cylinder_head(13, 5.5, 24) - models.build_recess("hex_socket", 4, 5.5, 3)
    tip = models.build_shank(M6._replace(style="rings"), 11).translate((0, 0, -20))

    answer = identify(head + models.build_cylinder(8, -20, 1) + tip)

    assert (answer.designation, answer.standard) == ("shoulder screw 8x20, thread M6", "ISO 7379")
    assert answer.review_reason is None


@pytest.mark.parametrize(
    ("thread", "length", "socket", "drive", "size"),
    [
        (M8, 8, 4, "hex_socket", "M8x8"),
        (M5._replace(style="helix"), 5, 2.5, "hex_socket", "M5x5"),
        (M6._replace(style="rings"), 20, 3, "slot", "M6x20"),
        (FIVE_SIXTEENTHS, INCH / 2, 5 / 32 * INCH, "hex_socket", "5/16 x 1/2"),
    ],
)
def test_set_screws(thread, length, socket, drive, size):
    answer = identify(models.build_set_screw(thread, length, socket, drive))

    assert (answer.designation, answer.review_reason) == (f"set screw {size}", None)


def test_size_between_metric_and_inch_is_marked_for_review():
    screw = models.build_set_screw(ThreadModel(7.97, 1.3), 10.4, 3.985, "hex_socket")

    answer = identify(screw)

    assert "also fit" in answer.review_reason


def test_set_screw_with_the_socket_of_another_size_is_marked_for_review():
    answer = identify(models.build_set_screw(ThreadModel(3, 0.5), 12, 2, "hex_socket"))

    assert answer.review_reason


def test_unknown_head_keeps_the_modelled_thread():
    head = models.build_dome_head(14.5, 3.8, 24) - models.build_recess("cross", 4, 3.8, 2.5)

    answer = identify(head + models.build_shank(QUARTER_INCH._replace(style="rings"), INCH / 2))

    assert (answer.thread, answer.review_reason) == ("1/4", "the head fits no standard")


def test_screw_of_no_standard_size_has_no_thread():
    answer = identify(build_socket_screw(ThreadModel(90, 6), 300, 140, 70))

    assert (answer.standard_type, answer.thread) == ("socket_head_screw", None)
    assert answer.review_reason


def test_stepped_shaft_knob_and_standoff_are_not_screws():
    shank = models.build_shank(M5, 20)
    stepped_shaft = models.build_cylinder(9, 0, 7) + shank
    knob = models.build_cylinder_head(20, 8, 36, is_knurled=True) + shank
    standoff = models.build_prism(8, 0, 6) + shank - models.build_cylinder(4.2, -1, 7)

    assert [identify(part) for part in (stepped_shaft, knob, standoff)] == [None] * 3
