"""Traverse and build the tree of an OpenCASCADE shape."""

from collections.abc import Iterable, Iterator

from OCP.BRep import BRep_Builder
from OCP.TopAbs import TopAbs_SHAPE, TopAbs_ShapeEnum
from OCP.TopExp import TopExp_Explorer
from OCP.TopoDS import TopoDS_Compound, TopoDS_Iterator, TopoDS_Shape


def list_subshapes(
    shape: TopoDS_Shape, shape_type: TopAbs_ShapeEnum, outside: TopAbs_ShapeEnum = TopAbs_SHAPE
) -> list[TopoDS_Shape]:
    """Return each occurrence of `shape_type` that is not within a shape of type `outside`."""
    subshapes = []
    explorer = TopExp_Explorer(shape, shape_type, outside)
    while explorer.More():
        subshapes.append(explorer.Current())
        explorer.Next()
    return subshapes


def iterate_children(shape: TopoDS_Shape) -> Iterator[TopoDS_Shape]:
    """Yield the direct children, with their locations and orientations relative to `shape`."""
    children = TopoDS_Iterator(shape, False, False)
    while children.More():
        yield children.Value()
        children.Next()


def build_compound(shapes: Iterable[TopoDS_Shape]) -> TopoDS_Shape:
    builder = BRep_Builder()
    compound = TopoDS_Compound()
    builder.MakeCompound(compound)
    for shape in shapes:
        builder.Add(compound, shape)
    return compound
