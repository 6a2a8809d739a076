"""Solid modelling and export with the CAD kernel. Lengths are in millimetres."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import trimesh
from OCP.BRepAlgoAPI import BRepAlgoAPI_Cut, BRepAlgoAPI_Fuse
from OCP.BRepBuilderAPI import (
    BRepBuilderAPI_MakeFace,
    BRepBuilderAPI_MakePolygon,
    BRepBuilderAPI_Transform,
)
from OCP.BRepPrimAPI import BRepPrimAPI_MakeCylinder, BRepPrimAPI_MakePrism, BRepPrimAPI_MakeRevol
from OCP.gp import gp, gp_Ax2, gp_Dir, gp_Pnt, gp_Quaternion, gp_Trsf, gp_Vec
from OCP.STEPControl import STEPControl_AsIs, STEPControl_Writer
from OCP.TopoDS import TopoDS_Shape

from partsight.readers.kernel import triangulate_shape

type Point = tuple[float, float]
type Vector = tuple[float, float, float]
type Interval = tuple[float, float]  # (minimum, maximum)

_CUTTER_HALF_LENGTH_MM = 1000  # exceeds the size of any sample part
_TRANSLATION_STD_MM = 50


def revolve_profile(profile: Iterable[Point]) -> TopoDS_Shape:
    """Return the solid of revolution of a polygon of (radius, z) points about the z axis."""
    face = _build_face((radius, 0, z) for radius, z in profile)
    return BRepPrimAPI_MakeRevol(face, gp.OZ_s()).Shape()


def extrude_polygon(polygon: Iterable[Point], z_min: float, z_max: float) -> TopoDS_Shape:
    """Return the prism between `z_min` and `z_max` over a polygon of (x, y) points."""
    face = _build_face((x, y, z_min) for x, y in polygon)
    return BRepPrimAPI_MakePrism(face, gp_Vec(0, 0, z_max - z_min)).Shape()


def build_box(x_range: Interval, y_range: Interval, z_range: Interval) -> TopoDS_Shape:
    x_min, x_max = x_range
    y_min, y_max = y_range
    rectangle = [(x_min, y_min), (x_max, y_min), (x_max, y_max), (x_min, y_max)]
    return extrude_polygon(rectangle, *z_range)


def build_cutting_cylinder(
    radius: float, center: Vector = (0, 0, 0), axis: Vector = (0, 0, 1)
) -> TopoDS_Shape:
    """Return a cylinder along the unit vector `axis`, long enough to cut a through hole."""
    base_center = np.array(center) - _CUTTER_HALF_LENGTH_MM * np.array(axis)
    frame = gp_Ax2(gp_Pnt(*base_center), gp_Dir(*axis))
    return BRepPrimAPI_MakeCylinder(frame, radius, 2 * _CUTTER_HALF_LENGTH_MM).Shape()


def build_regular_polygon(vertex_count: int, circumradius: float) -> list[Point]:
    """Return the (x, y) vertices, counterclockwise about the origin from the positive x axis."""
    angles = np.arange(vertex_count) * 2 * np.pi / vertex_count
    return list(zip(circumradius * np.cos(angles), circumradius * np.sin(angles), strict=True))


def fuse_solids(solid: TopoDS_Shape, *other_solids: TopoDS_Shape) -> TopoDS_Shape:
    """Return the Boolean union of the solids."""
    for other_solid in other_solids:
        solid = BRepAlgoAPI_Fuse(solid, other_solid).Shape()
    return solid


def subtract_solids(solid: TopoDS_Shape, *tools: TopoDS_Shape) -> TopoDS_Shape:
    """Return the Boolean difference of `solid` and all `tools`."""
    for tool in tools:
        solid = BRepAlgoAPI_Cut(solid, tool).Shape()
    return solid


def apply_random_pose(solid: TopoDS_Shape, rng: np.random.Generator) -> TopoDS_Shape:
    """Return a randomly rotated and translated copy, since supplier files have arbitrary poses."""
    rotation = gp_Quaternion(*rng.normal(size=4)).Normalized()
    translation = gp_Vec(*rng.normal(0, _TRANSLATION_STD_MM, 3))
    transform = gp_Trsf()
    transform.SetTransformation(rotation, translation)
    return BRepBuilderAPI_Transform(solid, transform, True).Shape()


def write_solid(solid: TopoDS_Shape, path: Path) -> None:
    """Write `solid` reproducibly: as STL if the suffix of `path` is .stl, otherwise as STEP."""
    if path.suffix == ".stl":
        trimesh.Trimesh(*triangulate_shape(solid)).export(path)
        return
    writer = STEPControl_Writer()
    writer.Transfer(solid, STEPControl_AsIs)
    writer.Write(str(path))
    normalize_step_file(path)


def normalize_step_file(path: Path) -> None:
    """Remove the timestamp and the kernel's process-wide counters from a STEP file.

    They would give the same part a different content key on every export.
    """
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}", "2000-01-01T00:00:00", path.read_text())
    text = re.sub(r"\n +", "", text)  # line wrapping depends on the length of the product name
    # An instance's ID becomes its entity number.
    text = re.sub(r"#(\d+)( = NEXT_ASSEMBLY_USAGE_OCCURRENCE\()'\d+'", r"#\1\2'\1'", text)
    path.write_text(re.sub(r"'Open CASCADE STEP translator[^']*'", "'sample'", text))


def _build_face(vertices: Iterable[Vector]) -> TopoDS_Shape:
    """Return the planar face bounded by the closed polygon through `vertices`."""
    polygon = BRepBuilderAPI_MakePolygon()
    for vertex in vertices:
        polygon.Add(gp_Pnt(*vertex))
    polygon.Close()
    return BRepBuilderAPI_MakeFace(polygon.Wire(), True).Face()
