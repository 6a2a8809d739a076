"""Constructive solid geometry: a part as an expression tree. Lengths are in millimetres.

Building a tree computes no geometry. `stl_export` evaluates it as a mesh, and `step_export` as a
B-rep, so that each design can be written in both formats.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from partsight.core.arrays import FloatArray
from partsight.datasets.samples.outlines import Outline, build_rectangle

type Axis = Literal["x", "y", "z"]
type Operation = Literal["union", "difference", "intersection"]


class Shape:
    """A node of the tree. Each method returns a new node."""

    def fuse(self, *shapes: Shape) -> Shape:
        return Boolean("union", self, shapes) if shapes else self

    def cut(self, *shapes: Shape) -> Shape:
        return Boolean("difference", self, shapes) if shapes else self

    def intersect(self, shape: Shape) -> Shape:
        return Boolean("intersection", self, (shape,))

    def translate(self, x: float = 0, y: float = 0, z: float = 0) -> Transformed:
        return self.transform(np.eye(3), np.array([x, y, z]))

    def rotate(self, axis: Axis, degrees: float) -> Transformed:
        matrix = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
        return self.transform(matrix.round(15))  # keeps coplanar faces exact at right angles

    def transform(
        self, linear_map: FloatArray, translation: FloatArray | None = None
    ) -> Transformed:
        """Apply a (3, 3) similarity `linear_map`, and then a (3,) `translation`."""
        matrix = np.eye(4)
        matrix[:3, :3] = linear_map
        if translation is not None:
            matrix[:3, 3] = translation
        if isinstance(self, Transformed):
            return Transformed(self.shape, matrix @ self.matrix)
        return Transformed(self, matrix)

    def repeat_about_z(self, count: int) -> list[Transformed]:
        """Return `count` copies, evenly spaced about the z axis."""
        return [self.rotate("z", 360 * index / count) for index in range(count)]


@dataclass(frozen=True)
class Prism(Shape):
    outline: Outline  # in (x, y)
    z_min: float
    z_max: float


@dataclass(frozen=True)
class Revolution(Shape):
    outline: Outline  # in (radius, z), revolved about the z axis


@dataclass(frozen=True)
class Boolean(Shape):
    operation: Operation
    shape: Shape
    tools: tuple[Shape, ...]


@dataclass(frozen=True)
class Transformed(Shape):
    shape: Shape
    matrix: FloatArray  # (4, 4)


# The instances of each component, by name. All instances of a component transform the same shape.
type Assembly = dict[str, list[Transformed]]


def build_cylinder(radius: float, z_min: float, z_max: float) -> Shape:
    return build_tube(0, radius, z_min, z_max)


def build_tube(
    inner_radius: float, outer_radius: float, z_min: float, z_max: float, chamfer: float = 0
) -> Shape:
    """Return a tube about the z axis. `chamfer` applies to both outer edges."""
    outside: Outline = [(outer_radius, z_min + chamfer), (outer_radius, z_max - chamfer)]
    if chamfer:
        outside = [(outer_radius - chamfer, z_min), *outside, (outer_radius - chamfer, z_max)]
    return Revolution([(inner_radius, z_min), *outside, (inner_radius, z_max)])


def build_block(length: float, width: float, z_min: float, z_max: float) -> Shape:
    """Return a box centred on the z axis, with `length` along x."""
    return Prism(build_rectangle(length, width), z_min, z_max)


def build_cross_hole(radius: float, z: float, x_min: float, x_max: float) -> Shape:
    """Return a cylinder parallel to the x axis, through (0, 0, `z`)."""
    return build_cylinder(radius, x_min, x_max).rotate("y", 90).translate(z=z)


def extrude_along_y(outline: Outline, y_min: float, y_max: float) -> Shape:
    """Return the prism over an `outline` in (x, z)."""
    return Prism(outline, -y_max, -y_min).rotate("x", 90)
