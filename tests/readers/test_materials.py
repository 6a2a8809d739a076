import partsight
from tests.readers.helpers import INPUTS_DIRECTORY, read_content

MATERIAL_STEP_PATH = INPUTS_DIRECTORY / "step_material.step"


def test_material_name_is_read():
    assert partsight.read(MATERIAL_STEP_PATH).material == "Aluminium 6061"


def test_escape_sequences_in_material_name_are_decoded():
    text = MATERIAL_STEP_PATH.read_text().replace("Aluminium 6061", r"\X2\94A2\X0\ gl\X\FChen''s")
    assert read_content("steel.step", text).material == "钢 glühen's"


def test_material_is_none_if_file_declares_none():
    assert partsight.read(INPUTS_DIRECTORY / "step_mm.step").material is None
