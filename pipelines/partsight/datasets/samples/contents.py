"""The files of the sample catalogue, each with its design and its label."""

from collections.abc import Iterator
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from partsight.core.units import MILLIMETRES_PER_UNIT
from partsight.datasets.samples.csg import Assembly, Shape
from partsight.datasets.samples.designs import fixed, standard
from partsight.datasets.samples.designs.brackets import BRACKET_CLASSES
from partsight.datasets.samples.designs.fasteners import FASTENER_CLASSES
from partsight.datasets.samples.designs.part_class import PartClass
from partsight.datasets.samples.designs.sampling import sample_option
from partsight.datasets.samples.designs.turned import TURNED_CLASSES
from partsight.datasets.samples.designs.wheels import WHEEL_CLASSES

PART_CLASSES = (*WHEEL_CLASSES, *TURNED_CLASSES, *FASTENER_CLASSES, *BRACKET_CLASSES)

# With the planted parts, this leaves over 230 training groups after a 20% test split: the minimum
# with which a review threshold can be calibrated for a precision of 99%.
_PARTS_PER_CLASS = 21
# A STEP file costs many times as much to write and to read as an STL file.
_STEP_PARTS_PER_CLASS = 3
_INCOMING_KNOWN_COUNT = 20
_SCREW_LENGTHS_MM = {4: (10, 16), 5: (12, 20, 30), 6: (16, 25), 8: (20, 35, 50), 10: (30, 45)}
_TRANSLATION_STD_MM = 50


class SampleFile(NamedTuple):
    path: str  # relative to the catalogue; its suffix selects the format
    design: Shape | Assembly
    label: str | None = None
    note: str | None = None  # for the catalogue's README


def list_sample_files() -> list[SampleFile]:
    """Return every part file of the catalogue. Each part has a random pose, seeded by its path."""
    files = [
        *_generate_class_parts(),
        *_generate_size_series(),
        *_generate_duplicates(),
        *_generate_incoming_parts(),
    ]
    files = [_apply_random_pose(file) for file in files]
    original = next(file for file in files if file.label == "clevis")
    copy = original._replace(path="clevis/fork-head.step", note=f"A copy of `{original.path}`.")
    assembly = SampleFile(
        "assemblies/flange-coupling.step",
        fixed.build_flange_coupling(),
        note="An assembly: 2 flanges, 4 screws, 8 washers and 4 nuts. Each is also a file.",
    )
    return [assembly, copy, *files]


def _generate_class_parts() -> Iterator[SampleFile]:
    for part_class in PART_CLASSES:
        directory = _format_slug(part_class.label)
        for index, style in enumerate(islice(cycle(part_class.styles), _PARTS_PER_CLASS)):
            name = f"{directory}-{index + 1:02}-{style}"
            extension = "step" if index < _STEP_PARTS_PER_CLASS else "stl"
            shape = part_class.build_shape(_create_rng(name), style)
            yield SampleFile(f"{directory}/{name}.{extension}", shape, part_class.label)


def _generate_size_series() -> Iterator[SampleFile]:
    for diameter, lengths in _SCREW_LENGTHS_MM.items():
        for length in lengths:
            screw = standard.build_iso_screw(diameter, length)
            path = f"socket-screw/iso-4762-m{diameter}x{length}.step"
            yield SampleFile(path, screw, "socket screw")
        yield SampleFile(f"nut/iso-4032-m{diameter}.step", standard.build_iso_nut(diameter), "nut")
        washer = standard.build_iso_washer(diameter)
        yield SampleFile(f"washer/iso-7089-m{diameter}.step", washer, "washer")


def _generate_duplicates() -> Iterator[SampleFile]:
    flange = fixed.build_coupling_flange()
    yield SampleFile("flange/coupling-flange.step", flange, "flange")
    note = "`flange/coupling-flange.step` as a mesh, in another pose."
    yield SampleFile("flange/coupling-flange-export.stl", flange, "flange", note)
    in_inches = flange.transform(np.eye(3) / MILLIMETRES_PER_UNIT["inch"])
    note = "`flange/coupling-flange.step` in inches, which an STL file cannot declare."
    yield SampleFile("flange/coupling-flange-inches.stl", in_inches, "flange", note)

    bracket = fixed.build_sensor_bracket()
    yield SampleFile("angle-bracket/sensor-bracket-left.step", bracket, "angle bracket")
    mirrored = bracket.transform(np.diag([1.0, -1.0, 1.0]))
    note = "The mirror image of `angle-bracket/sensor-bracket-left.step`."
    yield SampleFile("angle-bracket/sensor-bracket-right.step", mirrored, "angle bracket", note)

    bushing = fixed.build_guide_bushing(has_oil_hole=False)
    yield SampleFile("bushing/guide-bushing-rev-a.step", bushing, "bushing")
    revised = fixed.build_guide_bushing(has_oil_hole=True)
    note = "`bushing/guide-bushing-rev-a.step` with an oil hole added."
    yield SampleFile("bushing/guide-bushing-rev-b.step", revised, "bushing", note)


def _generate_incoming_parts() -> Iterator[SampleFile]:
    """Yield unlabelled parts: new ones of the known classes, and then some of no known class."""
    for index, part_class in enumerate(islice(cycle(PART_CLASSES), _INCOMING_KNOWN_COUNT)):
        yield _build_incoming_part(f"incoming/part-{1001 + index}.stl", part_class)
    unknown_shapes = {
        "heat sink": fixed.build_heat_sink(),
        "connecting rod": fixed.build_connecting_rod(),
        "pipe tee": fixed.build_pipe_tee(),
        "impeller": fixed.build_impeller(),
        "star knob": fixed.build_star_knob(),
    }
    for index, (name, shape) in enumerate(unknown_shapes.items(), _INCOMING_KNOWN_COUNT):
        note = f"Of no known class: {name}."
        yield SampleFile(f"incoming/part-{1001 + index}.stl", shape, note=note)


def _build_incoming_part(path: str, part_class: PartClass) -> SampleFile:
    rng = _create_rng(path)
    shape = part_class.build_shape(rng, sample_option(rng, part_class.styles))
    return SampleFile(path, shape, note=f"True class: {part_class.label}.")


def _apply_random_pose(file: SampleFile) -> SampleFile:
    assert isinstance(file.design, Shape)
    rng = _create_rng(f"pose of {file.path}")
    rotation = Rotation.random(rng=rng).as_matrix()
    translation = rng.normal(0, _TRANSLATION_STD_MM, 3)
    return file._replace(design=file.design.transform(rotation, translation))


def _create_rng(seed_text: str) -> Generator:
    return np.random.default_rng(list(seed_text.encode()))


def _format_slug(label: str) -> str:
    return label.lower().replace(" ", "-")
