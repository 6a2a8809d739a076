"""`partsight.render_views`."""

from partsight.core.arrays import UInt8Array
from partsight.geometry.part import Part
from partsight.rendering import views


def render_views(part: Part, size: int = 128, renderer: views.Renderer = "numba") -> UInt8Array:
    """Return the part's grayscale views, shape `(62, size, size)`, with 0 as the background."""
    return views.render_views(part.aligned, size, renderer).grayscale
