"""Random parts, each with one small edit, on which duplicate detection is tested."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from OCP.BRepBuilderAPI import BRepBuilderAPI_Copy
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.TopoDS import TopoDS_Shape

from partsight.datasets.samples import modelling
from partsight.geometry.part import Part
from partsight.readers.cleaning import build_part_from_triangles
from partsight.readers.kernel import triangulate_shape

_MIN_EDIT_MM = 0.05
_POLYGON_SIDE_COUNTS = (8, 10, 12, 16, 18, 20)


class _Shaft(NamedTuple):
    """A shaft along z from 0 to `length`, in millimetres. It is a tube if it has a bore."""

    radius: float
    length: float
    bore_radius: float
    has_cross_hole: bool

    def build_solid(self, outline: list[modelling.Point] | None = None) -> TopoDS_Shape:
        """Return the solid, with `outline` as its outer (radius, z) profile if that is given."""
        outline = outline or [(self.radius, 0), (self.radius, self.length)]
        profile = [(self.bore_radius, 0), *outline, (self.bore_radius, self.length)]
        return self.drill_cross_hole(modelling.revolve_profile(profile))

    def drill_cross_hole(self, solid: TopoDS_Shape) -> TopoDS_Shape:
        if not self.has_cross_hole:
            return solid
        radius = min(self.radius / 5, self.length / 12)
        drill = modelling.build_cutting_cylinder(radius, (0, 0, self.length / 6), (0.6, 0.8, 0))
        return modelling.subtract_solids(solid, drill)

    def build_slab(self, y_range: modelling.Interval, z_min: float = -1) -> TopoDS_Shape:
        """Return a box that spans the shaft in x, from `z_min` to beyond its end."""
        x_range = (-2 * self.radius, 2 * self.radius)
        return modelling.build_box(x_range, y_range, (z_min, self.length + 1))


type SolidPair = tuple[TopoDS_Shape, TopoDS_Shape]


def generate_edited_pair(
    edit_name: str, rng: np.random.Generator, cross_hole_probability: float = 0.25
) -> SolidPair:
    """Return a random shaft or tube, and the same with one of the `EDITS`.

    A cross hole makes the mesher triangulate the cylinder irregularly.
    """
    radius = _sample_log_uniform(rng, 3, 25)
    shaft = _Shaft(
        radius=radius,
        length=radius * _sample_log_uniform(rng, 1.5, 12),
        bore_radius=radius * rng.uniform(0.3, 0.6) * (rng.random() < 0.5),
        has_cross_hole=rng.random() < cross_hole_probability,
    )
    return EDITS[edit_name](shaft, rng)


def tessellate_as_stl(solid: TopoDS_Shape, deflection_mm: float, max_angle: float) -> Part:
    """Return the mesh that an STL export with these linear and angular deflections would hold."""
    copy = BRepBuilderAPI_Copy(solid).Shape()  # has no triangles yet
    BRepMesh_IncrementalMesh(copy, deflection_mm, False, max_angle, False)
    # With a deflection of the part's size, the mesher keeps the triangles that it finds.
    vertices, faces = triangulate_shape(copy, relative_deflection=1)
    return build_part_from_triangles(vertices.astype(np.float32), faces)


def _cut_flat(shaft: _Shaft, rng: np.random.Generator) -> SolidPair:
    """A flat along all or half of the outside, or along the bore."""
    solid = shaft.build_solid()
    if shaft.bore_radius and rng.random() < 0.5:
        height = shaft.bore_radius - _sample_depth(rng, shaft.bore_radius)
        bore = modelling.subtract_solids(
            modelling.build_cutting_cylinder(shaft.bore_radius),
            shaft.build_slab((height, shaft.radius)),
        )
        return solid, modelling.subtract_solids(shaft._replace(bore_radius=0).build_solid(), bore)
    height = shaft.radius - _sample_depth(rng, shaft.radius)
    slab = shaft.build_slab((height, 2 * shaft.radius), float(rng.choice([-1, shaft.length / 2])))
    return solid, modelling.subtract_solids(solid, slab)


def _cut_keyway(shaft: _Shaft, rng: np.random.Generator) -> SolidPair:
    half_width = shaft.radius * rng.uniform(0.05, 0.25)
    floor_height = np.sqrt(shaft.radius**2 - half_width**2) - _sample_depth(rng, shaft.radius)
    z_range = (shaft.length / 2, shaft.length * rng.choice([0.9, 2]))
    key = modelling.build_box((-half_width, half_width), (floor_height, 2 * shaft.radius), z_range)
    solid = shaft.build_solid()
    return solid, modelling.subtract_solids(solid, key)


def _replace_circle(shaft: _Shaft, rng: np.random.Generator) -> SolidPair:
    """An inscribed polygon instead of the bore, or else of the outside."""
    side_count = int(rng.choice(_POLYGON_SIDE_COUNTS))
    polygon = modelling.build_regular_polygon(side_count, shaft.bore_radius or shaft.radius)
    if not shaft.bore_radius:
        prism = modelling.extrude_polygon(polygon, 0, shaft.length)
        return shaft.build_solid(), shaft.drill_cross_hole(prism)
    bore = modelling.extrude_polygon(polygon, -1, shaft.length + 1)
    rod = shaft._replace(bore_radius=0).build_solid()
    return shaft.build_solid(), modelling.subtract_solids(rod, bore)


def _move_step(shaft: _Shaft, rng: np.random.Generator) -> SolidPair:
    """A square or conical step, at two positions along the shaft."""
    height = _sample_depth(rng, shaft.radius)
    taper_length = min(height * rng.choice([0, 1, 4]), shaft.length / 10)
    step_z = shaft.length * rng.uniform(0.52, 0.65)

    def build_stepped_solid(z: float) -> TopoDS_Shape:
        radius, small_radius = shaft.radius, shaft.radius - height
        step = [(radius, z), (small_radius, z + taper_length)]
        return shaft.build_solid([(radius, 0), *step, (small_radius, shaft.length)])

    shift = _sample_log_uniform(rng, _MIN_EDIT_MM, shaft.length / 5)
    return build_stepped_solid(step_z), build_stepped_solid(step_z + shift)


def _cut_chamfer(shaft: _Shaft, rng: np.random.Generator) -> SolidPair:
    """A chamfer of 45, 30 or 15 degrees, instead of a sharp edge or a chamfer of half its size."""
    depth = _sample_depth(rng, shaft.radius)
    cotangent = 1 / np.tan(np.radians(rng.choice([45, 30, 15])))

    def build_chamfered_solid(depth: float) -> TopoDS_Shape:
        start = (shaft.radius, shaft.length - min(depth * cotangent, shaft.length / 2))
        return shaft.build_solid([(shaft.radius, 0), start, (shaft.radius - depth, shaft.length)])

    original = shaft.build_solid() if rng.random() < 0.5 else build_chamfered_solid(depth / 2)
    return original, build_chamfered_solid(depth)


def _sample_depth(rng: np.random.Generator, radius: float) -> float:
    return _sample_log_uniform(rng, _MIN_EDIT_MM, max(radius / 10, 2 * _MIN_EDIT_MM))


def _sample_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


EDITS: dict[str, Callable[[_Shaft, np.random.Generator], SolidPair]] = {
    "flat": _cut_flat,
    "keyway": _cut_keyway,
    "polygon": _replace_circle,
    "moved step": _move_step,
    "chamfer": _cut_chamfer,
}
