"""Formatting of paths and untrusted text for output."""

import os
from pathlib import Path


def replace_control_characters(text: str) -> str:
    """Return `text` with a space for each non-printable character.

    Control characters would inject terminal escape sequences or make an SVG file invalid.
    """
    return "".join(character if character.isprintable() else " " for character in text)


def format_path(path: Path) -> str:
    """Return `path` with forward slashes, and backslash escapes for bytes that are not UTF-8."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")
