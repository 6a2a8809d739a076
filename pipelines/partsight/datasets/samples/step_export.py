"""Evaluate a CSG tree with the CAD kernel, and write it as a STEP part or assembly."""

from collections.abc import Sequence
from pathlib import Path

from OCP.BRepAlgoAPI import BRepAlgoAPI_Common, BRepAlgoAPI_Cut, BRepAlgoAPI_Fuse
from OCP.BRepBuilderAPI import (
    BRepBuilderAPI_MakeEdge,
    BRepBuilderAPI_MakeFace,
    BRepBuilderAPI_MakeWire,
    BRepBuilderAPI_Transform,
)
from OCP.BRepPrimAPI import BRepPrimAPI_MakePrism, BRepPrimAPI_MakeRevol
from OCP.collections import List_TopoDS_Shape
from OCP.GC import GC_MakeArcOfCircle
from OCP.gp import gp, gp_Pnt, gp_Trsf, gp_Vec
from OCP.STEPCAFControl import STEPCAFControl_Writer
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDF import TDF_Label
from OCP.TDocStd import TDocStd_Document
from OCP.TopAbs import TopAbs_SOLID
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS_Shape
from OCP.XCAFDoc import XCAFDoc_DocumentTool

from partsight.core.arrays import FloatArray
from partsight.datasets.samples.csg import (
    Assembly,
    Boolean,
    Operation,
    Prism,
    Revolution,
    Shape,
    Transformed,
)
from partsight.datasets.samples.modelling import normalize_step_file, write_solid
from partsight.datasets.samples.outlines import Outline, iterate_edges
from partsight.readers.compounds import list_subshapes

_OPERATIONS = {
    "union": BRepAlgoAPI_Fuse,
    "difference": BRepAlgoAPI_Cut,
    "intersection": BRepAlgoAPI_Common,
}


def write_step(shape: Shape, path: Path) -> None:
    write_solid(build_solid(shape), path)


def write_assembly(assembly: Assembly, path: Path) -> None:
    """Write a STEP assembly with one named product for each component."""
    document = TDocStd_Document(TCollection_ExtendedString("XmlXCAF"))
    shape_tool = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())
    root = shape_tool.NewShape()
    _set_name(root, path.stem)
    for name, instances in assembly.items():
        product = shape_tool.AddShape(build_solid(instances[0].shape), False)
        _set_name(product, name)
        for instance in instances:
            location = TopLoc_Location(_convert_matrix(instance.matrix))
            _set_name(shape_tool.AddComponent(root, product, location), name)
    shape_tool.UpdateAssemblies()
    writer = STEPCAFControl_Writer()
    writer.Transfer(document)
    writer.Write(str(path))
    normalize_step_file(path)


def build_solid(shape: Shape) -> TopoDS_Shape:
    """Return the B-rep of `shape`. The result of each Boolean must be one solid."""
    match shape:
        case Prism(outline, z_min, z_max):
            face = _build_face(outline, gp_Pnt(0, 0, z_min), second_axis=gp_Vec(0, 1, 0))
            return BRepPrimAPI_MakePrism(face, gp_Vec(0, 0, z_max - z_min)).Shape()
        case Revolution(outline):
            face = _build_face(outline, gp_Pnt(0, 0, 0), second_axis=gp_Vec(0, 0, 1))
            return BRepPrimAPI_MakeRevol(face, gp.OZ_s()).Shape()
        case Boolean(operation, operand, tools):
            return _apply_boolean(operation, operand, tools)
        case Transformed(operand, matrix):
            transform = _convert_matrix(matrix)
            return BRepBuilderAPI_Transform(build_solid(operand), transform, True).Shape()
    raise TypeError(f"Unsupported CSG node: {type(shape).__name__}")


def _apply_boolean(operation: Operation, operand: Shape, tools: Sequence[Shape]) -> TopoDS_Shape:
    algorithm = _OPERATIONS[operation]()
    algorithm.SetArguments(_build_solid_list([operand]))
    algorithm.SetTools(_build_solid_list(tools))
    algorithm.SetCheckInverted(False)
    algorithm.Build()
    if operation == "union":
        algorithm.SimplifyResult()  # merges coplanar faces
    (solid,) = list_subshapes(algorithm.Shape(), TopAbs_SOLID)
    return solid


def _build_solid_list(shapes: Sequence[Shape]) -> List_TopoDS_Shape:
    solids = List_TopoDS_Shape()
    for shape in shapes:
        solids.Append(build_solid(shape))
    return solids


def _build_face(outline: Outline, origin: gp_Pnt, second_axis: gp_Vec) -> TopoDS_Shape:
    """Return the face inside `outline`, in the plane of the x axis and `second_axis`."""
    wire = BRepBuilderAPI_MakeWire()
    for edge in iterate_edges(outline):
        start, middle, end = (
            origin.Translated(gp_Vec(x, 0, 0) + second_axis * y) for x, y in edge.sample_points(2)
        )
        if edge.arc_degrees:
            wire.Add(BRepBuilderAPI_MakeEdge(GC_MakeArcOfCircle(start, middle, end).Value()).Edge())
        else:
            wire.Add(BRepBuilderAPI_MakeEdge(start, end).Edge())
    return BRepBuilderAPI_MakeFace(wire.Wire(), True).Face()


def _convert_matrix(matrix: FloatArray) -> gp_Trsf:
    transform = gp_Trsf()
    transform.SetValues(*matrix[:3].ravel())
    return transform


def _set_name(label: TDF_Label, name: str) -> None:
    TDataStd_Name.Set_s(label, TCollection_ExtendedString(name))
