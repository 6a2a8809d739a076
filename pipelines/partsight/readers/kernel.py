"""Convert an OpenCASCADE shape to a `Part`: tessellation, exact volume and B-rep counts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from OCP.Bnd import Bnd_Box
from OCP.BRep import BRep_Tool
from OCP.BRepBndLib import BRepBndLib
from OCP.BRepGProp import BRepGProp
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.GProp import GProp_GProps
from OCP.Message import Message
from OCP.TopAbs import TopAbs_FACE, TopAbs_REVERSED, TopAbs_SOLID
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS, TopoDS_Shape

from partsight.core.arrays import FloatArray, IntArray
from partsight.core.errors import UnreadableError
from partsight.geometry.booleans import find_overlapping_boxes
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.overlaps import compute_overlap, estimate_chord_excess
from partsight.geometry.part import TOPOLOGY_COUNT_NAMES, Part
from partsight.geometry.shells import measure_shells
from partsight.readers.brep import apply_location
from partsight.readers.cleaning import (
    UNKNOWN_OVERLAP_WARNING,
    build_outward_mesh,
    build_part_from_triangles,
    clean_triangles,
)
from partsight.readers.compounds import iterate_children, list_subshapes
from partsight.readers.instances import concatenate_meshes
from partsight.readers.limits import MAX_CAD_FACES, compute_expanded_size
from partsight.readers.topology import count_features

# A fraction of the bounding box diagonal. Any absolute deflection would either hang the mesher on
# large parts or lose the detail of small ones.
_RELATIVE_DEFLECTION = 1e-3
_FINE_RELATIVE_DEFLECTION = _RELATIVE_DEFLECTION / 5
_ANGULAR_DEFLECTION = 0.35  # radians
_MAX_UNMESHED_AREA_FRACTION = 0.005
# Relative errors of the mesh volume against the exact volume.
_REMESH_VOLUME_ERROR = 0.02
_WARNING_VOLUME_ERROR = 0.05

# Disable the kernel's console output.
Message.DefaultMessenger_s().ChangePrinters().Clear()


class _Volumes(NamedTuple):
    summed_volume: float
    union_volume: float | None  # None if the solids may overlap, but the union was not computed


def build_part_from_shape(shape: TopoDS_Shape) -> Part:
    """Return the tessellated shape, in the shape's unit.

    If the shape consists of solids, the body count, volume and feature counts come from their
    exact geometry. Otherwise the body count and volume come from the mesh.
    """
    check_faces(shape)
    solids = list_subshapes(shape, TopAbs_SOLID)
    if not solids:
        # `select_bodies` has usually meshed it. Meshing it again could refine that mesh.
        is_meshed = all(map(_is_meshed, list_subshapes(shape, TopAbs_FACE)))
        vertices, faces = _extract_mesh(shape) if is_meshed else triangulate_shape(shape)
        return build_part_from_triangles(vertices, faces)
    if list_subshapes(shape, TopAbs_FACE, outside=TopAbs_SOLID):
        part = build_part_from_triangles(*triangulate_shape(shape))
    else:
        part = _build_part_from_solids(shape, solids)

    feature_counts = count_features(solids)
    counts = {}
    if feature_counts:
        counts = {name: feature_counts[name] for name in TOPOLOGY_COUNT_NAMES}
    return replace(part, counts=counts)


def _build_part_from_solids(shape: TopoDS_Shape, solids: list[TopoDS_Shape]) -> Part:
    exact_volumes = [_compute_volume(solid) for solid in solids]
    # The default deflection is too coarse for long, thin parts such as hoses.
    for relative_deflection in (_RELATIVE_DEFLECTION, _FINE_RELATIVE_DEFLECTION):
        mesh, warnings = clean_triangles(*triangulate_shape(shape, relative_deflection))
        mesh_volume = measure_shells(mesh).volume
        volumes = _measure_solids(solids, exact_volumes)
        if not _exceeds_volume_error(mesh_volume, volumes, _REMESH_VOLUME_ERROR):
            break

    if volumes.union_volume is None:
        warnings += (UNKNOWN_OVERLAP_WARNING,)
    elif _exceeds_volume_error(mesh_volume, volumes, _WARNING_VOLUME_ERROR):
        warnings += (
            f"its mesh encloses {mesh_volume:.4g} mm3, "
            f"but its exact geometry {volumes.union_volume:.4g} mm3",
        )
    return Part(mesh, len(solids), volumes.union_volume, warnings)


def check_faces(shape: TopoDS_Shape) -> None:
    """Raise `UnreadableError` if the shape has no faces, or too many."""
    if shape.IsNull() or not count_faces(shape):
        raise UnreadableError("no surfaces: the file contains only curves or points, or nothing")


def count_faces(shape: TopoDS_Shape) -> int:
    """Return the face count over all instances. Raises `UnreadableError` above `MAX_CAD_FACES`."""
    # A TShape is the definition that all instances of a shape have in common.
    shapes_by_tshape = {shape.TShape(): shape}

    def is_face(tshape: Any) -> bool:
        return bool(shapes_by_tshape[tshape].ShapeType() == TopAbs_FACE)

    def iterate_child_tshapes(tshape: Any) -> Iterator[Any]:
        if is_face(tshape):
            return
        for child in iterate_children(shapes_by_tshape[tshape]):
            child_tshape = child.TShape()
            shapes_by_tshape.setdefault(child_tshape, child)
            yield child_tshape

    return compute_expanded_size(
        shape.TShape(),
        get_children=iterate_child_tshapes,
        get_size=lambda tshape: int(is_face(tshape)),
        limit=MAX_CAD_FACES,
        unit_name="faces",
    )


def triangulate_shape(
    shape: TopoDS_Shape, relative_deflection: float = _RELATIVE_DEFLECTION
) -> tuple[FloatArray, IntArray]:
    """Return (V, 3) vertices and (F, 3) triangles. Vertices are not merged between B-rep faces.

    `relative_deflection` is the chord tolerance as a fraction of the bounding box diagonal.
    """
    deflection = relative_deflection * compute_diagonal(shape)
    # The flags disable the kernel's own per-edge relative deflection, and multithreading.
    BRepMesh_IncrementalMesh(shape, deflection, False, _ANGULAR_DEFLECTION, False)

    unmeshed_area = sum(
        _compute_area(face) for face in list_subshapes(shape, TopAbs_FACE) if not _is_meshed(face)
    )
    if unmeshed_area and unmeshed_area > _MAX_UNMESHED_AREA_FRACTION * _compute_area(shape):
        raise UnreadableError("damaged: the CAD kernel could not mesh some of its faces")
    return _extract_mesh(shape)


def compute_diagonal(shape: TopoDS_Shape) -> float:
    """Return the length of the diagonal of the shape's bounding box."""
    return float(_build_bounding_box(shape).SquareExtent() ** 0.5)


def _is_meshed(face: TopoDS_Shape) -> bool:
    mesh = BRep_Tool.Triangulation_s(TopoDS.Face(face), TopLoc_Location())
    return mesh is not None and mesh.NbTriangles() > 0


def _extract_mesh(shape: TopoDS_Shape) -> tuple[FloatArray, IntArray]:
    """Return the (V, 3) vertices and (F, 3) triangles that the faces of `shape` already store."""
    face_meshes = map(extract_face_mesh, list_subshapes(shape, TopAbs_FACE))
    return concatenate_meshes(TriangleMesh(*arrays) for arrays in face_meshes if arrays)


def extract_face_mesh(face: TopoDS_Shape) -> tuple[FloatArray, IntArray] | None:
    """Return (V, 3) world coordinates and (F, 3) 0-based triangles, or None if meshing failed."""
    if not _is_meshed(face):
        return None
    location = TopLoc_Location()
    mesh = BRep_Tool.Triangulation_s(TopoDS.Face(face), location)
    # OpenCASCADE numbers nodes and triangles from 1.
    vertices = np.array([mesh.Node(i + 1).Coord() for i in range(mesh.NbNodes())])
    triangles = np.array([mesh.Triangle(i + 1).Get() for i in range(mesh.NbTriangles())]) - 1
    if face.Orientation() == TopAbs_REVERSED:
        triangles = triangles[:, ::-1]
    return apply_location(vertices, location), triangles


def _exceeds_volume_error(mesh_volume: float | None, volumes: _Volumes, max_error: float) -> bool:
    """Return whether `mesh_volume` differs from the exact volume by over the relative `max_error`.

    Coincident solids merge in the mesh, so any volume between their union and their sum is correct.
    """
    if not mesh_volume:  # an open mesh has no volume to compare
        return False
    min_volume = (1 - max_error) * (volumes.union_volume or 0)
    return not min_volume <= mesh_volume <= (1 + max_error) * volumes.summed_volume


def _measure_solids(solids: list[TopoDS_Shape], exact_volumes: list[float]) -> _Volumes:
    """Return the volumes of tessellated solids. Only their overlap is measured on the mesh."""
    summed_volume = sum(exact_volumes)
    lower_corners, upper_corners = np.stack([_compute_bounds(solid) for solid in solids], axis=1)
    candidates = np.flatnonzero(find_overlapping_boxes(lower_corners, upper_corners))

    bodies = []
    candidate_volume = 0.0
    chord_excess = 0.0
    for index in candidates:
        vertices, faces = _extract_mesh(solids[index])
        if len(faces) and (body := build_outward_mesh(vertices, faces)):
            bodies.append(body)
            candidate_volume += exact_volumes[index]
            chord_excess += estimate_chord_excess(TriangleMesh(vertices, faces))
    overlap = compute_overlap(bodies) if bodies else 0.0
    if overlap is None:
        return _Volumes(summed_volume, None)
    if overlap <= chord_excess:
        return _Volumes(summed_volume, summed_volume)
    overlap_fraction = overlap / sum(body.signed_volumes.sum() for body in bodies)
    return _Volumes(summed_volume, float(summed_volume - overlap_fraction * candidate_volume))


def _compute_bounds(shape: TopoDS_Shape) -> FloatArray:
    """Return the (2, 3) lower and upper corners of the bounding box; zeros for an empty shape."""
    box = _build_bounding_box(shape)
    if box.IsVoid():
        return np.zeros((2, 3))
    return np.array([box.CornerMin().Coord(), box.CornerMax().Coord()])


def _build_bounding_box(shape: TopoDS_Shape) -> Any:
    box = Bnd_Box()
    BRepBndLib.Add_s(shape, box)
    return box


def _compute_volume(solid: TopoDS_Shape) -> float:
    properties = GProp_GProps()
    BRepGProp.VolumeProperties_s(solid, properties)
    return abs(float(properties.Mass()))


def _compute_area(shape: TopoDS_Shape) -> float:
    properties = GProp_GProps()
    BRepGProp.SurfaceProperties_s(shape, properties)
    return abs(float(properties.Mass()))
