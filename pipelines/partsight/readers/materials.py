"""Extract the material name from the text of a STEP file."""

import re

_STRING_REGEX = rb"'((?:[^']|'')*)'"  # a STEP string, in which a quote is doubled
_DESIGNATION_PATTERN = re.compile(rb"MATERIAL_DESIGNATION *\(\s*" + _STRING_REGEX)
_MATERIAL_REFERENCE_PATTERN = re.compile(rb"REPRESENTATION *\(\s*'material name'\s*,\s*\(\s*#(\d+)")
_MAX_MATERIAL_REFERENCES = 20  # resolving each one scans the entire file
# Groups: UTF-16 code units between \X2\ and \X0\, or one Latin-1 byte after \X\.
_ESCAPE_PATTERN = re.compile(r"\\X2\\((?:[0-9A-F]{4})+)\\X0\\|\\X\\([0-9A-F]{2})")


def extract_step_material(content: bytes) -> str | None:
    """Return the file's material name, or None unless it has exactly one.

    Exporters write either a MATERIAL_DESIGNATION entity, or a 'material name' REPRESENTATION that
    refers to a DESCRIPTIVE_REPRESENTATION_ITEM.
    """
    encoded_names = set(_DESIGNATION_PATTERN.findall(content))
    for entity_id in _MATERIAL_REFERENCE_PATTERN.findall(content)[:_MAX_MATERIAL_REFERENCES]:
        item_regex = rb"#%b *= *DESCRIPTIVE_REPRESENTATION_ITEM *\(\s*" % entity_id + _STRING_REGEX
        encoded_names.update(re.findall(item_regex, content))
    if len(encoded_names) != 1:
        return None
    return _decode_string(encoded_names.pop()).strip() or None


def _decode_string(encoded: bytes) -> str:
    """Return a STEP string with its line breaks removed and its escape sequences decoded."""
    text = re.sub(r"\r?\n", "", encoded.decode(errors="replace"))
    text = text.replace("''", "'")
    return _ESCAPE_PATTERN.sub(_decode_escape, text)


def _decode_escape(escape: re.Match[str]) -> str:
    utf16_hex = escape[1] or f"00{escape[2]}"
    return bytes.fromhex(utf16_hex).decode("utf-16-be", errors="replace")
