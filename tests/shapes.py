"""Meshes with known measures."""

import numpy as np
import trimesh
from OCP.BRepPrimAPI import BRepPrimAPI_MakeBox, BRepPrimAPI_MakeCylinder
from OCP.gp import gp_Trsf, gp_Vec
from OCP.STEPCAFControl import STEPCAFControl_Writer
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDocStd import TDocStd_Document
from OCP.TopLoc import TopLoc_Location
from OCP.XCAFDoc import XCAFDoc_DocumentTool
from scipy.spatial.transform import Rotation
from trimesh.creation import annulus, box, cylinder

from partsight.readers.cleaning import build_part_from_triangles


def build_part(mesh):
    return build_part_from_triangles(np.array(mesh.vertices), np.array(mesh.faces))


def transform_randomly(mesh, seed, scale=None):
    """Return the mesh rotated, translated, scaled and reordered, and rounded to float32."""
    rng = np.random.default_rng(seed)
    vertices = (
        Rotation.random(rng=rng).apply(np.array(mesh.vertices)) + rng.normal(size=3) * mesh.scale
    )
    vertices *= scale or 10 ** rng.uniform(-2, 2)
    return trimesh.Trimesh(vertices.astype(np.float32), rng.permutation(mesh.faces), process=False)


def translate_mesh(mesh, *offset):
    return mesh.apply_translation(offset)


def build_studded_disc(stud_count):
    angles = np.arange(stud_count) * 2 * np.pi / stud_count
    pins = [
        translate_mesh(cylinder(1, 3, sections=16), 7 * np.cos(angle), 7 * np.sin(angle), 2.6)
        for angle in angles
    ]
    return trimesh.util.concatenate([cylinder(10, 2, sections=48), *pins])


def build_bracket():
    return translate_mesh(box([10, 6, 1]), 5.5, 0, 0) + translate_mesh(box([1, 6, 10]), 0, 0, 5.6)


HARD_TO_ALIGN = {
    "cube": box([1, 1, 1]),
    "square bar": box([1, 1, 6]),
    "square plate with a stud": box([9, 9, 1]) + translate_mesh(box([1, 1, 1]), 3, 1, 1.1),
    "cylinder": cylinder(1, 5),
    "cylinder with equal moments": cylinder(1, 1.9),
    "washer": annulus(4, 9, 1),
    "hexagon": cylinder(5, 3, sections=6),
    "bolt": cylinder(2, 12) + translate_mesh(cylinder(4, 2, sections=6), 0, 0, 7.1),
    "cone": trimesh.creation.cone(2, 3),
    "torus": trimesh.creation.torus(5, 1),
    "five studs": build_studded_disc(5),
    "six studs": build_studded_disc(6),
    "equal angle": build_bracket(),
}


def write_library(parts_directory, parts_per_class=8):
    mesh_builders = {
        "plate": lambda index: box([10, 5 + 0.6 * index, 0.6 + 0.1 * index]),
        "ring": lambda index: annulus(3 + 0.3 * index, 8, 1.5 + 0.2 * index),
        "rod": lambda index: cylinder(1, 7 + 1.5 * index),
    }
    for label, build_mesh in mesh_builders.items():
        (parts_directory / label).mkdir(parents=True)
        for index in range(parts_per_class):
            transform_randomly(build_mesh(index), index, scale=1).export(
                parts_directory / label / f"{index}.stl"
            )
    return parts_directory


def write_assembly(path):
    """Two axles and a shim. Each axle, and each of its four pins, is a product of its own."""
    document = TDocStd_Document(TCollection_ExtendedString("XmlXCAF"))
    tool = XCAFDoc_DocumentTool.ShapeTool_s(document.Main())

    def set_name(label, name):
        TDataStd_Name.Set_s(label, TCollection_ExtendedString(name))
        return label

    def add_assembly(name, members, spacing):
        label = set_name(tool.NewShape(), name)
        for index, member in enumerate(members):
            translation = gp_Trsf()
            translation.SetTranslation(gp_Vec(*np.multiply(spacing, index)))
            tool.AddComponent(label, member, TopLoc_Location(translation))
        return label

    def add_axle():
        pins = [BRepPrimAPI_MakeCylinder(1, length).Shape() for length in (7, 7, 10, 7)]
        return add_assembly(
            "axle", [set_name(tool.AddShape(pin), "pin") for pin in pins], (5, 0, 0)
        )

    shim = set_name(tool.AddShape(BRepPrimAPI_MakeBox(10, 5, 0.6).Shape()), "=shim")
    add_assembly("machine", [add_axle(), add_axle(), shim], (0, 20, 0))
    tool.UpdateAssemblies()
    writer = STEPCAFControl_Writer()
    writer.Transfer(document)
    writer.Write(str(path))
