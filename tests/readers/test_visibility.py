"""Hidden bodies, layers and component instances in STEP and IGES."""

import re
from pathlib import Path

import pytest
from OCP.gp import gp_Trsf, gp_Vec
from OCP.Quantity import Quantity_Color, Quantity_NOC_RED
from OCP.STEPCAFControl import STEPCAFControl_Writer
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDocStd import TDocStd_Document
from OCP.TopLoc import TopLoc_Location
from OCP.XCAFDoc import XCAFDoc_ColorSurf, XCAFDoc_DocumentTool

import partsight
from partsight.datasets.samples.modelling import build_box
from partsight.readers.assemblies import read_assembly
from tests.readers.helpers import INPUTS_DIRECTORY, read_content

# In hidden_step_a.step, the plate is #15. The pin is #204, its style #9008, and it has these faces.
PIN_FACES = "#206,#239,#248"
IGES_BLANK_STATUS_COLUMN = 64


def add_entities(text, entities):
    return text.replace("ENDSEC;\nEND-ISO", f"{entities}\nENDSEC;\nEND-ISO")


def hide_layer(members):
    return (
        f"#9020=PRESENTATION_LAYER_ASSIGNMENT('a;#15','',({members}));#9021=INVISIBILITY((#9020));"
    )


@pytest.mark.parametrize(
    ("entities", "expected_body_count"),
    [
        (hide_layer("#204"), 1),
        (hide_layer("#9008"), 1),
        (hide_layer("#205"), 1),
        (hide_layer(PIN_FACES), 1),
        (hide_layer("#206"), 2),
        (hide_layer("#15,#204"), 2),
        ("#9020=CONTEXT_DEPENDENT_INVISIBILITY((#9008),#9009);", 2),
        ("/* #9020=INVISIBILITY((#9008)); */", 2),
    ],
    ids=["solid", "style", "shell", "all faces", "one face", "everything", "one view", "comment"],
)
def test_step_body_is_left_out_if_hidden(entities, expected_body_count):
    text = (INPUTS_DIRECTORY / "hidden_step_a.step").read_text()
    text = add_entities(re.sub(r"#9010 = .*\n", "", text), entities)
    assert read_content("a.step", text).bodies == expected_body_count


def test_hidden_surface_body_is_left_out():
    text = (INPUTS_DIRECTORY / "surface_body_a.step").read_text()
    assert read_content("a.step", add_entities(text, hide_layer("#204"))).bodies == 1


def write_assembly(path, hidden_name=None):
    """Write a 1000 mm3 block, two 6 mm3 pins, and a sub-assembly of two more such pins."""
    document = TDocStd_Document(TCollection_ExtendedString("XmlXCAF"))
    shape_tool = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())
    color_tool = XCAFDoc_DocumentTool.ColorTool_s(document.Main())

    def add_instance(assembly, product, x):
        translation = gp_Trsf()
        translation.SetTranslation(gp_Vec(x, 0, 0))
        return shape_tool.AddComponent(assembly, product, TopLoc_Location(translation))

    root, pair = shape_tool.NewShape(), shape_tool.NewShape()
    pin = shape_tool.AddShape(build_box((0, 1), (0, 2), (0, 3)))
    add_instance(root, shape_tool.AddShape(build_box((0, 10), (0, 10), (0, 10))), 0)
    add_instance(root, pin, 20)
    add_instance(pair, pin, 0)
    labels = {
        "product": pin,
        "instance": add_instance(root, pin, 30),
        "nested instance": add_instance(pair, pin, 5),
        "sub-assembly": add_instance(root, pair, 40),
    }
    shape_tool.UpdateAssemblies()
    # The writer can hide an instance only by overriding the style of its product.
    color_tool.SetColor(pin, Quantity_Color(Quantity_NOC_RED), XCAFDoc_ColorSurf)
    if hidden_name:
        color_tool.SetColor(
            labels[hidden_name], Quantity_Color(Quantity_NOC_RED), XCAFDoc_ColorSurf
        )
        color_tool.SetVisibility(labels[hidden_name], False)
    writer = STEPCAFControl_Writer()
    writer.Transfer(document)
    writer.Write(str(path))


def check_pin_count(path, pin_count):
    expected_volume = pytest.approx(1000 + 6 * pin_count)
    assert partsight.read(path).volume == expected_volume
    components, quantities = read_assembly(path)
    volumes = [components[index].part.volume for index in quantities.elements()]
    assert sum(volumes) == expected_volume


@pytest.mark.parametrize(
    ("hidden_name", "pin_count"),
    [(None, 4), ("product", 0), ("instance", 3), ("nested instance", 3), ("sub-assembly", 2)],
)
def test_hidden_component_is_left_out_of_part_and_parts_list(hidden_name, pin_count):
    write_assembly("a.step", hidden_name)
    check_pin_count(Path("a.step"), pin_count)


def test_context_dependent_style_hides_one_instance():
    path = Path("a.step")
    write_assembly(path)
    text = path.read_text()
    style, pin = re.search(r"#(\d+) = STYLED_ITEM\('color',\(#\d+\),\s*#(\d+)", text).groups()
    placement = re.findall(r"#(\d+) = \( REPRESENTATION_RELATIONSHIP", text)[1]
    entities = (
        f"#9001=CONTEXT_DEPENDENT_OVER_RIDING_STYLED_ITEM('',(),#{pin},#{style},(#{placement}));"
        "#9002=INVISIBILITY((#9001));"
    )
    path.write_text(add_entities(text, entities))
    check_pin_count(path, 3)


@pytest.mark.parametrize(
    ("blanked_types", "expected_body_count"),
    [({402}, 1), ({144}, 1), ({108, 110}, 2)],
    ids=["group", "members of a visible group", "base surfaces and edges"],
)
def test_iges_body_is_left_out_if_blanked(blanked_types, expected_body_count):
    lines = (INPUTS_DIRECTORY / "hidden_iges_a.igs").read_text().splitlines(keepends=True)
    for index, line in enumerate(lines):
        # Each entity has two directory records. Those of the second body start at number 99.
        if line[72] == "D" and int(line[73:]) % 2 and int(line[73:]) >= 99:
            status = "01" if int(line[:8]) in blanked_types else "00"
            start = IGES_BLANK_STATUS_COLUMN
            lines[index] = line[:start] + status + line[start + 2 :]
    assert read_content("a.igs", "".join(lines)).bodies == expected_body_count


def test_hidden_representation_hides_every_instance_of_its_product():
    path = Path("a.step")
    write_assembly(path)
    text = path.read_text()
    _, sub_assembly = re.findall(r"#(\d+) = SHAPE_REPRESENTATION\(", text)
    path.write_text(add_entities(text, f"#9001=INVISIBILITY((#{sub_assembly}));"))
    check_pin_count(path, 2)


def test_hidden_mapped_item_is_left_out():
    text = (INPUTS_DIRECTORY / "hidden_step_a.step").read_text()
    text = text.replace("(#11,#15,#204),#257", "(#11,#15,#9030),#257")
    entities = (
        "#9030=MAPPED_ITEM('',#9031,#11);#9031=REPRESENTATION_MAP(#11,#9032);"
        "#9032=ADVANCED_BREP_SHAPE_REPRESENTATION('',(#11,#204),#257);"
    )
    text = add_entities(text, entities)
    assert read_content("a.step", text.replace("INVISIBILITY((#9008))", "COLOUR()")).bodies == 2
    assert read_content("a.step", text.replace("(#9007),#204", "(#9007),#9030")).bodies == 1
