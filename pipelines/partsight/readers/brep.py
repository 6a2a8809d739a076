"""Sample the faces and edges of a boundary representation (B-rep) into NumPy arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from OCP.BRep import BRep_Tool
from OCP.BRepAdaptor import BRepAdaptor_Curve, BRepAdaptor_Surface
from OCP.BRepGProp import BRepGProp_Face
from OCP.collections import IndexedMap_TopoDS_Shape_TopTools_ShapeMapHasher as ShapeMap
from OCP.gp import gp_Pnt, gp_Vec
from OCP.TopAbs import TopAbs_EDGE, TopAbs_FACE, TopAbs_ShapeEnum
from OCP.TopExp import TopExp
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS, TopoDS_Shape

from partsight.core.arrays import FloatArray

type Point = tuple[float, float, float]

_SURFACE_TYPE_BY_KERNEL_NAME = {
    "GeomAbs_Plane": "plane",
    "GeomAbs_Cylinder": "cylinder",
    "GeomAbs_Cone": "cone",
    "GeomAbs_Sphere": "sphere",
    "GeomAbs_Torus": "torus",
}
_SEGMENTS_PER_CURVED_EDGE = 4


@dataclass
class Face:
    """One B-rep face, in the coordinates and unit of its solid."""

    surface_type: str  # "plane", "cylinder", "cone", "sphere", "torus" or "freeform"
    edge_ids: set[int]  # adjacent faces have an id in common
    boundary_points: FloatArray  # (N, 3) samples of the edges; the midpoint if there are none
    midpoint: FloatArray  # (3,) the surface point at the centre of the UV range
    normal: FloatArray  # (3,) the unit normal at the midpoint, pointing out of the material
    surface: Any  # BRepAdaptor_Surface


def sample_faces(solid: TopoDS_Shape) -> tuple[list[Face], int]:
    """Return the solid's faces, and the number of its edges that are not degenerate."""
    edge_map = map_subshapes(solid, TopAbs_EDGE)
    points_by_edge_id = {}
    for edge_id in range(1, edge_map.Extent() + 1):
        points = _sample_edge(edge_map.FindKey(edge_id))
        if points:
            points_by_edge_id[edge_id] = points
    faces = [
        _sample_face(face, edge_map, points_by_edge_id)
        for face in list_distinct_subshapes(solid, TopAbs_FACE)
    ]
    return faces, len(points_by_edge_id)


def has_exact_geometry(solid: TopoDS_Shape) -> bool:
    """Return whether every face has a parametric surface, and not only a tessellation."""
    faces = [TopoDS.Face(face) for face in list_distinct_subshapes(solid, TopAbs_FACE)]
    return bool(faces) and all(map(BRep_Tool.IsGeometric_s, faces))


def map_subshapes(shape: TopoDS_Shape, shape_type: TopAbs_ShapeEnum) -> Any:
    """Return the distinct subshapes of `shape_type`, as a map indexed from 1."""
    shape_map = ShapeMap()
    TopExp.MapShapes_s(shape, shape_type, shape_map)
    return shape_map


def list_distinct_subshapes(
    shape: TopoDS_Shape, shape_type: TopAbs_ShapeEnum
) -> list[TopoDS_Shape]:
    """Return the keys of `map_subshapes`. Its iterator ends in a C++ exception, which is slow."""
    shape_map = map_subshapes(shape, shape_type)
    return [shape_map.FindKey(index) for index in range(1, shape_map.Extent() + 1)]


def apply_location(points: FloatArray, location: TopLoc_Location) -> FloatArray:
    """Return the (..., 3) `points`, moved by `location`."""
    if location.IsIdentity():
        return points
    transform = location.Transformation()
    # OpenCASCADE numbers matrix rows and columns from 1.
    matrix = np.array([[transform.Value(i, j) for j in (1, 2, 3, 4)] for i in (1, 2, 3)])
    return np.asarray(points @ matrix[:, :3].T + matrix[:, 3])


def _sample_edge(shape: TopoDS_Shape) -> list[Point]:
    """Return points at equal parameter steps along an edge, including both ends.

    The list is empty if the edge has no curve, or is degenerate as at a cone's apex or a sphere's
    pole.
    """
    edge = TopoDS.Edge(shape)
    if BRep_Tool.Degenerated_s(edge) or not BRep_Tool.IsGeometric_s(edge):
        return []
    curve = BRepAdaptor_Curve(edge)
    start = curve.FirstParameter()
    end = curve.LastParameter()
    segment_count = 1 if curve.GetType().name == "GeomAbs_Line" else _SEGMENTS_PER_CURVED_EDGE
    return [
        curve.Value(start + (end - start) * i / segment_count).Coord()
        for i in range(segment_count + 1)
    ]


def _sample_face(
    shape: TopoDS_Shape, edge_map: Any, points_by_edge_id: dict[int, list[Point]]
) -> Face:
    face = TopoDS.Face(shape)
    surface = BRepAdaptor_Surface(face)
    u = (surface.FirstUParameter() + surface.LastUParameter()) / 2
    v = (surface.FirstVParameter() + surface.LastVParameter()) / 2
    midpoint = gp_Pnt()
    normal = gp_Vec()
    BRepGProp_Face(face).Normal(u, v, midpoint, normal)  # writes `midpoint` and `normal`

    all_edge_ids = {edge_map.FindIndex(edge) for edge in list_distinct_subshapes(face, TopAbs_EDGE)}
    edge_ids = all_edge_ids & points_by_edge_id.keys()
    boundary_points = [point for edge_id in edge_ids for point in points_by_edge_id[edge_id]]
    return Face(
        surface_type=_SURFACE_TYPE_BY_KERNEL_NAME.get(surface.GetType().name, "freeform"),
        edge_ids=edge_ids,
        boundary_points=np.array(boundary_points or [midpoint.Coord()]),
        midpoint=np.array(midpoint.Coord()),
        normal=np.array(normal.Coord()) / (normal.Magnitude() or 1),
        surface=surface,
    )
