"""The product structure of a STEP file: its sub-assemblies and parts, with their quantities.

In OpenCASCADE's document model (XCAF), a label is a handle to one product or one instance of it.
"""

import io
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from OCP.collections import Sequence_TDF_Label
from OCP.STEPCAFControl import STEPCAFControl_Reader
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDF import TDF_Label
from OCP.TDocStd import TDocStd_Document
from OCP.TopoDS import TopoDS_Shape
from OCP.XCAFDoc import XCAFDoc_DocumentTool, XCAFDoc_ShapeTool

from partsight.core.arrays import Record
from partsight.core.errors import UnreadableError
from partsight.geometry.matching import MatchKind, match_meshes
from partsight.geometry.part import Part
from partsight.readers.cad import check_step_model, declares_surfaces
from partsight.readers.exact_geometry import build_exact_record, load_exact_geometry
from partsight.readers.formats import STEP, get_file_format
from partsight.readers.kernel import build_part_from_shape, count_faces
from partsight.readers.step_content import read_step_content
from partsight.readers.step_visibility import has_removed_items
from partsight.readers.surface_bodies import select_bodies


class Component(NamedTuple):
    """A distinct part or sub-assembly."""

    name: str
    part: Part | str  # the geometry in millimetres, or the reason why it is unusable
    children: Counter[int]  # quantities, keyed by index in the component list
    exact_record: Record  # from `build_exact_record`; empty if there is no exact geometry


def read_assembly(path: Path) -> tuple[list[Component], Counter[int]]:
    """Return the distinct components, and the top-level quantities keyed by component index.

    Children precede their parents in the list. If the file has a single root assembly, its children
    are the top level. Hidden components are left out.
    """
    if get_file_format(path) != STEP:
        raise UnreadableError("a parts list requires a STEP file")
    document = TDocStd_Document(TCollection_ExtendedString("XmlXCAF"))
    reader = STEPCAFControl_Reader()
    reader.SetColorMode(False)
    content = read_step_content(path)
    read_status = reader.ReadStream("assembly", io.BytesIO(content))
    check_step_model(reader.Reader(), read_status, content)
    if not reader.Transfer(document):
        raise UnreadableError("its product structure cannot be read")
    shape_tool = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())
    count_faces(shape_tool.GetOneShape())  # raises if the expanded assembly exceeds the limits

    root_labels = Sequence_TDF_Label()
    shape_tool.GetFreeShapes(root_labels)
    registry = _ComponentRegistry(content)
    top_level_labels = registry.select_visible(root_labels)
    if len(top_level_labels) == 1:
        child_labels = registry.select_visible(_get_child_products(top_level_labels[0]))
        top_level_labels = child_labels or top_level_labels

    top_level_quantities = Counter(map(registry.register_product, top_level_labels))
    return registry.components, top_level_quantities


class _ComponentRegistry:
    """Deduplicates products, because exporters often write one part as several of them."""

    def __init__(self, content: bytes) -> None:
        self.components: list[Component] = []
        self._has_construction_faces = declares_surfaces(content)
        self._has_hidden_items = has_removed_items(content)
        self._index_by_tag: dict[int, int] = {}

    def select_visible(self, labels: Iterable[TDF_Label]) -> list[TDF_Label]:
        """Return the products in `labels`, but for those left empty by hiding their bodies."""
        return [
            label
            for label in labels
            if not self._has_hidden_items or count_faces(XCAFDoc_ShapeTool.GetShape_s(label))
        ]

    def register_product(self, label: TDF_Label) -> int:
        """Register a product and its descendants, and return its index in `components`."""
        tag = label.Tag()
        if tag not in self._index_by_tag:
            child_labels = self.select_visible(_get_child_products(label))
            children = Counter(map(self.register_product, child_labels))
            shape = select_bodies(XCAFDoc_ShapeTool.GetShape_s(label), self._has_construction_faces)
            part = _build_product_part(shape)
            exact_record = {} if isinstance(part, str) else build_exact_record(shape, part.mesh)
            component = Component(_get_product_name(label), part, children, exact_record)
            self._index_by_tag[tag] = self._find_or_append(component)
        return self._index_by_tag[tag]

    def _find_or_append(self, component: Component) -> int:
        for index, existing_component in enumerate(self.components):
            if _are_equivalent(existing_component, component):
                return index
        self.components.append(component)
        return len(self.components) - 1


def _get_child_products(label: TDF_Label) -> list[TDF_Label]:
    """Return the product of each instance in an assembly, with repeats; empty for a part."""
    instance_labels = Sequence_TDF_Label()
    XCAFDoc_ShapeTool.GetComponents_s(label, instance_labels)
    product_labels = []
    for instance_label in instance_labels:
        product_label = TDF_Label()
        XCAFDoc_ShapeTool.GetReferredShape_s(instance_label, product_label)
        product_labels.append(product_label)
    return product_labels


def _get_product_name(label: TDF_Label) -> str:
    attribute = TDataStd_Name()
    if label.IsAttribute(attribute.GetID_s()):  # FindAttribute crashes if the attribute is absent
        label.FindAttribute(attribute.GetID_s(), attribute)
    return str(attribute.Get().ToExtString())


def _build_product_part(shape: TopoDS_Shape) -> Part | str:
    """Return the product's geometry in millimetres, or the error message if it is unusable."""
    try:
        return build_part_from_shape(shape).convert_to_millimetres(1)
    except UnreadableError as error:
        return str(error)


def _are_equivalent(first: Component, second: Component) -> bool:
    """Return whether two components have the same name, and the same children or geometry.

    Sub-assemblies are compared by their children only, so that the position of a moving part, such
    as the rotor of a fan, does not distinguish them.
    """
    if first.name != second.name or first.children != second.children:
        return False
    if first.children:
        return True
    if isinstance(first.part, str) or isinstance(second.part, str):
        return first.part == second.part
    match = match_meshes(
        first.part.scaled_mesh,
        second.part.scaled_mesh,
        partial(load_exact_geometry, first.exact_record),
        partial(load_exact_geometry, second.exact_record),
    )
    return match.kind == MatchKind.IDENTICAL
