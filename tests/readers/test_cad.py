import gzip
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from OCP.BRepPrimAPI import BRepPrimAPI_MakeCylinder, BRepPrimAPI_MakeSphere
from OCP.gp import gp_Ax2, gp_Dir, gp_Pnt
from OCP.TopAbs import TopAbs_FACE, TopAbs_SHELL

import partsight
from partsight.datasets.samples.modelling import build_box, subtract_solids, write_solid
from partsight.readers.assemblies import read_assembly
from partsight.readers.compounds import build_compound, list_subshapes
from tests.readers.helpers import INPUTS_DIRECTORY, get_rejection_reason, read_content

STEP_PATH = INPUTS_DIRECTORY / "step_mm.step"


def test_gzipped_step_is_read():
    compressed = gzip.compress(STEP_PATH.read_bytes())
    assert read_content("a.stp.gz", compressed).volume == pytest.approx(7717.257)


def test_step_with_external_part_reference_is_rejected():
    trailer = "ENDSEC;\nEND-ISO"
    reference = "#9001=DOCUMENT_FILE('pin.stp','',$,#1,'',$);\n"
    text = STEP_PATH.read_text().replace(trailer, reference + trailer)
    assert "external files, such as pin.stp" in get_rejection_reason("a.step", text)


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"(CLOSED_SHELL\('',\()#\d+,", r"\1"),
        (r"= CYLINDRICAL_SURFACE", "= UNHEARD_OF_SURFACE"),
        (r"= PLANE\(", "= PLANE(@!"),
    ],
    ids=["face removed from shell", "unknown surface type", "syntax error"],
)
def test_step_solid_with_missing_or_invalid_face_is_rejected(pattern, replacement):
    text, replacement_count = re.subn(pattern, replacement, STEP_PATH.read_text(), count=1)
    assert replacement_count == 1
    assert get_rejection_reason("a.step", text).startswith("damaged")


def test_xml_parser_works_after_cad_kernel_is_imported():
    script = (
        "import partsight.readers.kernel, xml.dom.minidom as dom\n"
        "print(dom.parseString('<a/>').firstChild.tagName)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "a\n"


@pytest.mark.parametrize(
    ("file_name", "expected_cause"),
    [("step_missing_entity.step", "missing from the file"), ("mirrored_a.step", "mirrored")],
)
def test_assembly_reader_applies_the_same_checks(file_name, expected_cause):
    with pytest.raises(partsight.UnreadableError, match=expected_cause):
        read_assembly(INPUTS_DIRECTORY / file_name)


def test_transformation_operator_is_accepted_only_if_rigid():
    text = (
        (INPUTS_DIRECTORY / "mirrored_a.step")
        .read_text()
        .replace("(0.,-1.,0.));\n#9003", "(0.,1.,0.));\n#9003")
    )
    assert read_content("a.step", text).extents == pytest.approx([95, 30, 18])
    assert "scaled" in get_rejection_reason("a.step", text.replace("#9004,1.,", "#9004,2.,"))


def read_shapes(*shapes):
    write_solid(build_compound(shapes), Path("a.step"))
    return partsight.read("a.step")


def build_block():
    return build_box((0, 10), (0, 10), (0, 10))


def build_pin(radius, seam_direction=(1, 0, 0)):
    """Return a cylinder along z, as high as the block and through its centre."""
    frame = gp_Ax2(gp_Pnt(5, 5, 0), gp_Dir(0, 0, 1), gp_Dir(*seam_direction))
    return BRepPrimAPI_MakeCylinder(frame, radius, 10).Shape()


def build_datum_plane():
    return list_subshapes(build_box((-50, 50), (-50, 50), (-50, 50)), TopAbs_FACE)[0]


@pytest.mark.parametrize("subshape_type", [None, TopAbs_SHELL, TopAbs_FACE])
def test_construction_faces_do_not_change_the_part(subshape_type):
    body = subtract_solids(build_block(), build_pin(2))
    shapes = list_subshapes(body, subshape_type) if subshape_type else [body]
    thread_surface = list_subshapes(build_pin(20), TopAbs_FACE)[0]
    part = read_shapes(*shapes, build_datum_plane(), thread_surface)
    assert (part.bodies, part.counts["faces"]) == (1, 7)
    assert part.volume == pytest.approx(1000 - 40 * np.pi)
    assert part.extents == pytest.approx([10, 10, 10])


def test_a_damaged_solid_is_not_dropped_as_construction_geometry():
    read_shapes(build_box((20, 30), (0, 10), (0, 10)), build_block(), build_datum_plane())
    text = re.sub(r"(CLOSED_SHELL\('',\()#\d+,", r"\1", Path("a.step").read_text(), count=1)
    assert "faces of that solid are missing" in get_rejection_reason("b.step", text)


def test_closed_surfaces_beside_a_solid_are_bodies():
    loose_faces = list_subshapes(build_box((20, 22), (0, 2), (0, 2)), TopAbs_FACE)
    sphere = BRepPrimAPI_MakeSphere(gp_Pnt(30, 5, 5), 3).Face()
    part = read_shapes(build_block(), *loose_faces, sphere, build_datum_plane())
    assert part.bodies == 3
    assert part.volume == pytest.approx(1008 + 36 * np.pi)


def test_large_open_surface_model_beside_a_small_solid_is_retained():
    housing = subtract_solids(build_block(), build_box((2, 8), (2, 8), (2, 20)))
    open_faces = list_subshapes(housing, TopAbs_FACE)[1:]
    part = read_shapes(*open_faces, build_box((20, 21), (0, 1), (0, 1)))
    assert part.extents == pytest.approx([21, 10, 10])
    assert part.volume is None


def test_pin_that_fits_its_bore_keeps_the_exact_volume():
    bushing = subtract_solids(build_block(), build_pin(4))
    part = read_shapes(bushing, build_pin(4, seam_direction=(1, 0.09, 0)))
    assert part.volume == pytest.approx(1000, rel=1e-9)


def test_overlapping_solids_have_the_volume_of_their_union():
    bushing = subtract_solids(build_block(), build_pin(3))
    assert read_shapes(bushing, build_pin(4)).volume == pytest.approx(1000, rel=2e-3)
    part = read_shapes(build_pin(4), build_pin(4))
    assert (part.bodies, part.warnings) == (2, ())
    assert part.volume == pytest.approx(160 * np.pi)
