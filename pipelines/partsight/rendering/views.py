"""The common entry point to both renderers."""

from importlib import import_module
from typing import Literal

from partsight.core.errors import PartsightError
from partsight.geometry.mesh import TriangleMesh
from partsight.rendering.outlines import draw_view_outlines
from partsight.rendering.shading import Views

Renderer = Literal["numba", "pyrender"]

# Each module defines `render_shaded_views(mesh, size) -> Views`. They are imported lazily, because
# only one of them needs OpenGL.
_RENDERER_MODULES: dict[Renderer, str] = {
    "numba": "partsight.rendering.rasteriser",
    "pyrender": "partsight.rendering.opengl",
}
_VALID_SIZES = range(16, 2049)


def render_views(aligned: TriangleMesh, size: int, renderer: Renderer = "numba") -> Views:
    """Return the 62 outlined views, `size` pixels square, of a mesh within the unit sphere."""
    if size not in _VALID_SIZES:
        raise PartsightError(
            f"A view's size must be {_VALID_SIZES[0]} to {_VALID_SIZES[-1]} pixels, not {size}."
        )
    if renderer not in _RENDERER_MODULES:
        raise PartsightError(
            f"There is no renderer {renderer!r}; choose from {', '.join(_RENDERER_MODULES)}."
        )
    renderer_module = import_module(_RENDERER_MODULES[renderer])
    views: Views = renderer_module.render_shaded_views(aligned, size)
    draw_view_outlines(aligned, views.grayscale)
    return views
