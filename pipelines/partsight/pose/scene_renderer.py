"""Render a part in one stable pose with pyrender, as cutouts to composite on any background.

Training and testing have no light type or material in common. Training uses white directional
lights and plain grey materials; testing uses coloured point and spot lights, and stained, coloured
materials. Importing this module loads OpenGL, so only worker processes import it.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import trimesh
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, shift
from scipy.spatial.transform import Rotation

from partsight.core.arrays import FloatArray, UInt8Array
from partsight.core.errors import explain_missing_system_libraries
from partsight.geometry.mesh import TriangleMesh
from partsight.pose.cropping import FILL_FRACTION
from partsight.pose.stable_poses import StablePose, compute_rotation_to_z
from partsight.rendering.opengl import UnitScene, pyrender


class _Material(NamedTuple):
    colour: tuple[float, float, float]
    metallic: float
    roughness: float


_MAX_TILT = np.radians(12)
_LUMA_WEIGHTS = [0.299, 0.587, 0.114]  # of red, green and blue (ITU-R BT.601)
_TEST_MATERIALS = {
    "brass": _Material((0.88, 0.72, 0.3), 0.9, 0.4),
    "copper": _Material((0.85, 0.45, 0.3), 0.85, 0.35),
    "blued steel": _Material((0.2, 0.25, 0.36), 0.8, 0.5),
    "rust": _Material((0.4, 0.17, 0.08), 0.1, 0.95),
    "red paint": _Material((0.7, 0.06, 0.05), 0.0, 0.3),
    "green plastic": _Material((0.1, 0.5, 0.2), 0.0, 0.55),
    "ivory nylon": _Material((0.93, 0.9, 0.76), 0.0, 0.65),
}


def render_cutouts(
    mesh: TriangleMesh, pose: StablePose, count: int, size: int, is_test: bool, seed: list[int]
) -> UInt8Array:
    """Return (count, 2, size, size): the part's intensity on black, and alpha with its shadow.

    Each image has a random tilt, roll, camera distance, material and lighting.
    """
    rng = np.random.default_rng(seed)
    pyrender_mesh = _build_pyrender_mesh(mesh, rng, add_stains=is_test)
    material = pyrender_mesh.primitives[0].material
    camera = pyrender.PerspectiveCamera(yfov=1, znear=0.5, zfar=20)
    scene = UnitScene(bg_color=[0.0, 0.0, 0.0, 0.0])
    part_node = scene.add(pyrender_mesh)
    camera_node = scene.add(camera)
    randomise_appearance = _randomise_test_appearance if is_test else _randomise_training_appearance

    cutouts = np.empty((count, 2, size, size), np.uint8)
    up_vectors = rng.choice(pose.up_vectors, count, p=pose.probabilities / pose.probabilities.sum())
    for cutout, up_vector in zip(cutouts, up_vectors, strict=True):
        rotation = _sample_rotation(up_vector, rng)
        vertices = mesh.vertices @ rotation.T
        centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        vertices -= centre
        distance = rng.uniform(3, 9)
        # The tangent of the largest angle between the optical axis and a vertex.
        max_tangent = (np.hypot(vertices[:, 0], vertices[:, 1]) / (distance - vertices[:, 2])).max()
        camera.yfov = 2 * np.arctan(max_tangent / FILL_FRACTION)
        scene.set_pose(part_node, _build_transform(rotation, -centre))
        scene.set_pose(camera_node, _build_transform(np.eye(3), np.array([0, 0, distance])))

        light_nodes = randomise_appearance(scene, material, rng)
        with explain_missing_system_libraries("The pyrender renderer"):
            rgba, depth = _get_renderer(size).render(scene, pyrender.RenderFlags.RGBA)
        for light_node in light_nodes:
            scene.remove_node(light_node)

        heights = np.where(depth > 0, distance - depth - vertices[:, 2].min(), 0)
        illumination = 1 - _sample_shadow(heights / (max_tangent * distance), rng)
        cutout[0] = rgba[..., :3] @ _LUMA_WEIGHTS * illumination
        cutout[1] = 255 - (255 - rgba[..., 3]) * illumination
    return cutouts


def _build_pyrender_mesh(mesh: TriangleMesh, rng: Generator, add_stains: bool) -> Any:
    """Return a `pyrender.Mesh` with outward normals, smoothed across edges below 30 degrees."""
    faces = mesh.faces if mesh.signed_volumes.sum() >= 0 else mesh.faces[:, ::-1]
    faceted = trimesh.Trimesh(mesh.vertices, faces, process=False)
    smoothed = trimesh.graph.smooth_shade(faceted, np.radians(30), None)
    vertex_colours = None
    if add_stains:
        stains = 0.85 + 0.15 * np.sin(smoothed.vertices @ rng.normal(0, 4, (3, 3)))
        vertex_colours = np.column_stack([stains, np.ones(len(stains))])
    primitive = pyrender.Primitive(
        smoothed.vertices,
        smoothed.vertex_normals,
        color_0=vertex_colours,
        indices=smoothed.faces,
        material=pyrender.MetallicRoughnessMaterial(doubleSided=True, alphaMode="OPAQUE"),
    )
    return pyrender.Mesh([primitive])


def _sample_rotation(up_vector: FloatArray, rng: Generator) -> FloatArray:
    """Return a (3, 3) rotation: `up_vector` to z, any roll about z, and a tilt up to _MAX_TILT."""
    tilt_vector = rng.normal(size=2)
    tilt_vector *= rng.uniform(0, _MAX_TILT) / np.linalg.norm(tilt_vector)
    tilt = Rotation.from_rotvec([*tilt_vector, 0])
    roll = Rotation.from_rotvec([0, 0, rng.uniform(0, 2 * np.pi)])
    return np.asarray((tilt * roll).as_matrix() @ compute_rotation_to_z(up_vector))


def _randomise_training_appearance(scene: Any, material: Any, rng: Generator) -> list[Any]:
    """Make `material` a random grey, add one to three directional lights; return their nodes."""
    albedo = rng.uniform(0.3, 1) ** 2
    material.baseColorFactor = [albedo, albedo, albedo, 1.0]
    material.metallicFactor = rng.random()
    material.roughnessFactor = rng.uniform(0.25, 1)
    scene.ambient_light = np.full(3, rng.uniform(0.02, 0.4))
    light_nodes = []
    for _ in range(rng.integers(1, 4)):
        light = pyrender.DirectionalLight(color=np.ones(3), intensity=rng.uniform(0.5, 3.5))
        light_nodes.append(scene.add(light, pose=_sample_light_transform(rng, distance=1)))
    return light_nodes


def _randomise_test_appearance(scene: Any, material: Any, rng: Generator) -> list[Any]:
    """Make `material` one of _TEST_MATERIALS, add a point and a spot light; return their nodes."""
    test_material = _TEST_MATERIALS[str(rng.choice(list(_TEST_MATERIALS)))]
    material.baseColorFactor = [*test_material.colour, 1.0]
    material.metallicFactor = test_material.metallic
    material.roughnessFactor = test_material.roughness
    scene.ambient_light = rng.uniform(0.08, 0.3, 3)
    light_nodes = []
    for light_class in (pyrender.PointLight, pyrender.SpotLight):
        distance = rng.uniform(2.5, 5)
        light = light_class(color=rng.uniform(0.7, 1, 3), intensity=rng.uniform(1, 3) * distance**2)
        light_nodes.append(scene.add(light, pose=_sample_light_transform(rng, distance)))
    return light_nodes


def _sample_light_transform(rng: Generator, distance: float) -> FloatArray:
    """Return the (4, 4) transform of a light above the table, aimed at the part from `distance`."""
    direction = np.append(rng.normal(0, 0.8, 2), 1)
    direction /= np.linalg.norm(direction)
    return _build_transform(compute_rotation_to_z(direction).T, distance * direction)


def _build_transform(rotation: FloatArray, translation: FloatArray) -> FloatArray:
    return np.vstack([np.column_stack([rotation, translation]), [0, 0, 0, 1]])


def _sample_shadow(heights: FloatArray, rng: Generator) -> FloatArray:
    """Return a soft shadow's (size, size) opacity, from heights in units of the part's radius.

    A pixel is in shadow where a blurred, shifted copy of the height map lies above it.
    """
    size = len(heights)
    blurred = gaussian_filter(heights, rng.uniform(0.01, 0.03) * size)
    occluder_heights = shift(blurred, rng.normal(0, 0.015 * size, 2), order=0)
    max_opacity = max(rng.uniform(-0.08, 0.6), 0)  # some images have no shadow
    return np.asarray(np.clip(8 * (occluder_heights - heights), 0, 1) * max_opacity)


@cache
def _get_renderer(size: int) -> Any:
    return pyrender.OffscreenRenderer(size, size)
