"""The pyrender renderer: OpenGL through EGL, on a GPU if one is available.

It uses pyrender's segmentation pass, the only pass without multisampling, with custom shaders: the
built-in shaders have no depth cue, and pyrender linearises the depth buffer of an orthographic
camera incorrectly.
"""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from partsight.core.errors import explain_missing_system_libraries
from partsight.geometry.mesh import TriangleMesh
from partsight.rendering.shading import AMBIENT_LEVEL, DEPTH_WEIGHT, DIFFUSE_WEIGHT, Views
from partsight.rendering.viewpoints import FRAME_HALF_WIDTH, VIEW_CAMERAS

if sys.platform == "linux":
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")  # read when OpenGL is first imported

with explain_missing_system_libraries("The pyrender renderer"):
    import pyglet

    # Otherwise pyrender imports its X11 viewer, which needs libXrender.
    pyglet.options["headless"] = sys.platform == "linux"
    import pyrender
    from OpenGL import GL
    from pyrender.shader_program import ShaderProgramCache

# Other modules import pyrender from here, so that EGL is selected first.
__all__ = ["UnitScene", "pyrender", "render_shaded_views"]

_CAMERA_DISTANCE = 2.0
_SHADER_DIRECTORY = Path(__file__).parent / "shaders"


class UnitScene(pyrender.Scene):  # type: ignore[misc]
    """A scene with constant bounds, from -1 to 1 along each axis.

    pyrender computes a scene's bounds with `np.infty`, which NumPy 2 removed.
    """

    bounds = np.array([[-1.0] * 3, [1.0] * 3])


def render_shaded_views(mesh: TriangleMesh, size: int) -> Views:
    """Return the 62 views, without outlines, of a mesh within the unit sphere."""
    scene = UnitScene()
    mesh_node = scene.add(_build_two_sided_mesh(mesh))
    camera_node = scene.add(
        pyrender.OrthographicCamera(
            xmag=FRAME_HALF_WIDTH,
            ymag=FRAME_HALF_WIDTH,
            znear=_CAMERA_DISTANCE - FRAME_HALF_WIDTH,
            zfar=_CAMERA_DISTANCE + FRAME_HALF_WIDTH,
        )
    )
    # The fragment shader reads the node's segmentation colour as the shading weights.
    node_colours = {mesh_node: (AMBIENT_LEVEL, DIFFUSE_WEIGHT, DEPTH_WEIGHT)}

    renderer = _get_offscreen_renderer(size)
    grayscale, depth = np.empty((2, len(VIEW_CAMERAS), size, size), np.uint8)
    pose = np.eye(4)
    for view_index, camera in enumerate(VIEW_CAMERAS):
        pose[:3, :3] = camera.T
        pose[:3, 3] = _CAMERA_DISTANCE * camera[2]
        scene.set_pose(camera_node, pose)
        colour_buffer, _ = renderer.render(scene, pyrender.RenderFlags.SEG, node_colours)
        grayscale[view_index] = colour_buffer[..., 0]
        depth[view_index] = colour_buffer[..., 1]
    return Views(grayscale, depth)


def _build_two_sided_mesh(mesh: TriangleMesh) -> Any:
    """Return a pyrender mesh with each triangle in both windings: the pass culls back faces."""
    faces = np.concatenate([mesh.faces, mesh.faces[:, ::-1]])
    positions = mesh.vertices[faces].reshape(-1, 3)
    normals = np.tile(mesh.normals, (2, 1)).repeat(3, axis=0)
    return pyrender.Mesh([pyrender.Primitive(positions, normals)])


@cache
def _get_offscreen_renderer(size: int) -> Any:
    """Return this process's renderer for `size`, with the custom shaders installed."""
    with explain_missing_system_libraries("The pyrender renderer"):
        renderer = pyrender.OffscreenRenderer(size, size)
    renderer._renderer._program_cache = ShaderProgramCache(str(_SHADER_DIRECTORY))
    _disable_multisampling(renderer, size)
    return renderer


def _disable_multisampling(renderer: Any, size: int) -> None:
    """Reallocate the 4-sample renderbuffers of `renderer` with one sample per pixel.

    NVIDIA's driver blends triangles at edge pixels even with `GL_MULTISAMPLE` disabled.
    """
    renderer._platform.make_current()
    backend = renderer._renderer
    backend._configure_main_framebuffer()
    for renderbuffer, internal_format in (
        (backend._main_cb_ms, GL.GL_RGBA),
        (backend._main_db_ms, GL.GL_DEPTH_COMPONENT24),
    ):
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, renderbuffer)
        GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, internal_format, size, size)
