"""The baseline for the rendering benchmarks: what a user would script without Partsight."""

import os

os.environ.setdefault("PYOPENGL_PLATFORM", "egl")

import numpy as np
import pyrender
import trimesh

from partsight.rendering.viewpoints import VIEW_CAMERAS

np.infty = np.inf  # pyrender uses this alias, which NumPy 2 removed  # noqa: NPY201

CAMERA_DISTANCE = 3


class PyrenderLoop:
    """Renders shaded views with one `render` call each, reusing the context and the scene."""

    def __init__(self, size: int = 128, cameras: np.ndarray = VIEW_CAMERAS) -> None:
        self._renderer = pyrender.OffscreenRenderer(size, size)
        self._cameras = cameras

    def __call__(self, mesh: trimesh.Trimesh) -> np.ndarray:
        """Return (n_cameras, size, size) grayscale views of `mesh`, scaled into the unit sphere."""
        vertices = mesh.vertices - mesh.bounds.mean(axis=0)
        vertices /= np.linalg.norm(vertices, axis=1).max()
        unit_mesh = trimesh.Trimesh(vertices, mesh.faces, process=False)

        scene = pyrender.Scene(bg_color=(0, 0, 0))
        scene.add(pyrender.Mesh.from_trimesh(unit_mesh, smooth=False))
        camera_node = scene.add(pyrender.OrthographicCamera(1, 1))
        scene.add(pyrender.DirectionalLight(intensity=3), parent_node=camera_node)

        views = []
        pose = np.eye(4)
        for camera in self._cameras:
            pose[:3, :3] = camera.T
            pose[:3, 3] = CAMERA_DISTANCE * camera[2]
            scene.set_pose(camera_node, pose)
            colour_buffer, _ = self._renderer.render(scene)
            views.append(colour_buffer[..., 0])
        return np.stack(views)
