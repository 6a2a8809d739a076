import zipfile

import pytest
from trimesh.creation import box

import partsight

NAMESPACES = (
    'xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02" '
    'xmlns:m="http://schemas.microsoft.com/3dmanufacturing/material/2015/02" '
    'xmlns:s="http://schemas.microsoft.com/3dmanufacturing/slice/2015/07"'
)
BLOCK = box(bounds=[(0, 0, 0), (4, 4, 4)])
CORNER = box(bounds=[(3, 3, 3), (5, 5, 5)])  # shares 1 mm3 with the block


def format_object(object_id, mesh, object_type="model", metadata=""):
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in mesh.vertices)
    triangles = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in mesh.faces)
    return (
        f'<object id="{object_id}" type="{object_type}">{metadata}<mesh>'
        f"<vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh></object>"
    )


def read_3mf(objects, items, settings=None, required_extensions=""):
    """Write and read a 3MF file. `settings` maps a name in Metadata to its object elements."""
    with zipfile.ZipFile("a.3mf", "w") as archive:
        archive.writestr(
            "3D/3dmodel.model",
            f'<model {NAMESPACES} requiredextensions="{required_extensions}">'
            f"<resources>{objects}</resources><build>{items}</build></model>",
        )
        for name, elements in (settings or {}).items():
            archive.writestr(f"Metadata/{name}", f"<config>{elements}</config>")
    return partsight.read("a.3mf")


def format_cura_setting(name, value):
    return f'<metadatagroup><metadata name="cura:{name}">{value}</metadata></metadatagroup>'


@pytest.mark.parametrize(
    ("object_type", "metadata", "printable", "expected_volume"),
    [
        ("model", "", 1, 71),
        ("model", "", 0, 64),
        ("solidsupport", "", 1, 64),
        ("other", "", 1, 64),
        ("model", format_cura_setting("anti_overhang_mesh", True), 1, 64),
        ("model", format_cura_setting("cutting_mesh", True), 1, 64),
        ("model", format_cura_setting("support_mesh", False), 1, 71),
    ],
)
def test_print_aids_are_left_out(object_type, metadata, printable, expected_volume):
    objects = format_object(1, BLOCK) + format_object(2, CORNER, object_type, metadata)
    items = f'<item objectid="1"/><item objectid="2" printable="{printable}"/>'
    assert read_3mf(objects, items).volume == pytest.approx(expected_volume)


@pytest.mark.parametrize(
    ("subtype", "expected_volume"),
    [("normal_part", 71), ("negative_part", 63), ("modifier_part", 64), ("support_enforcer", 64)],
)
def test_bambu_part_subtype_applies_to_every_instance(subtype, expected_volume):
    group = '<components><component objectid="1"/><component objectid="2"/></components>'
    objects = f'{format_object(1, BLOCK)}{format_object(2, CORNER)}<object id="3">{group}</object>'
    parts = f'<part id="1" subtype="normal_part"/><part id="2" subtype="{subtype}"/>'
    items = '<item objectid="3"/><item objectid="3" transform="-1 0 0 0 1 0 0 0 1 -9 0 0"/>'
    part = read_3mf(objects, items, {"model_settings.config": f'<object id="3">{parts}</object>'})
    assert part.volume == pytest.approx(2 * expected_volume)


def read_prusa_3mf(second_mesh, second_metadata, other_objects="", other_items=""):
    last_index = 11 + len(second_mesh.faces)
    volumes = (
        '<volume firstid="0" lastid="11"/>'
        f'<volume firstid="12" lastid="{last_index}"><metadata {second_metadata}/></volume>'
    )
    return read_3mf(
        format_object(1, BLOCK + second_mesh) + other_objects,
        '<item objectid="1"/>' + other_items,
        {"Slic3r_PE_model.config": f'<object id="1">{volumes}</object>'},
    )


NEGATIVE = 'key="volume_type" value="NegativeVolume"'


def test_prusa_negative_volume_cuts_only_its_own_object():
    part = read_prusa_3mf(CORNER, NEGATIVE, format_object(2, CORNER), '<item objectid="2"/>')
    assert part.volume == pytest.approx(71)


def test_enclosed_negative_volume_is_a_cavity():
    part = read_prusa_3mf(box(bounds=[(1, 1, 1), (2, 2, 2)]), NEGATIVE)
    assert (part.bodies, part.volume) == (1, pytest.approx(63))


def test_open_negative_volume_is_rejected():
    with pytest.raises(partsight.UnreadableError, match="negative part"):
        read_prusa_3mf(CORNER.submesh([range(8)])[0], NEGATIVE)


def test_modifier_without_volume_type_is_left_out():
    assert read_prusa_3mf(CORNER, 'key="modifier" value="1"').volume == pytest.approx(64)


def test_required_extension_is_accepted_only_if_geometry_does_not_depend_on_it():
    objects, items = format_object(1, BLOCK), '<item objectid="1"/>'
    assert read_3mf(objects, items, required_extensions="m").volume == pytest.approx(64)
    with pytest.raises(partsight.UnreadableError, match=r"requires .*slice"):
        read_3mf(objects, items, required_extensions="m s")


@pytest.mark.parametrize(
    ("objects", "expected_cause"),
    [
        (format_object(2, BLOCK), "object that is not in the file"),
        (format_object(1, BLOCK, "support"), "only supports"),
        ('<object id="1"><components><component objectid="1"/></components></object>', "nesting"),
    ],
    ids=["missing object", "only a support", "cycle"],
)
def test_file_without_a_usable_object_is_rejected(objects, expected_cause):
    with pytest.raises(partsight.UnreadableError, match=expected_cause):
        read_3mf(objects, '<item objectid="1"/>')
