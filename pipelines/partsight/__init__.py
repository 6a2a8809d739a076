"""Partsight sorts 3D CAD parts into classes, and shows how well each method does it."""

# Import first: the CAD kernel and Mesa load the system's Expat, which may be too old for Python.
import pyexpat  # noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

from partsight.core.errors import PartsightError, UnreadableError

if TYPE_CHECKING:
    from partsight.api.measurement import measure
    from partsight.api.open_home import open
    from partsight.api.views import render_views
    from partsight.geometry.part import Part
    from partsight.readers.files import read

__all__ = ["Part", "PartsightError", "UnreadableError", "measure", "open", "read", "render_views"]

# Imported on first access, so that `partsight --help` does not pay for importing Numba.
_MODULE_BY_LAZY_NAME = {
    "Part": "partsight.geometry.part",
    "measure": "partsight.api.measurement",
    "open": "partsight.api.open_home",
    "read": "partsight.readers.files",
    "render_views": "partsight.api.views",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_LAZY_NAME:
        raise AttributeError(f"module 'partsight' has no attribute '{name}'")
    return getattr(import_module(_MODULE_BY_LAZY_NAME[name]), name)
