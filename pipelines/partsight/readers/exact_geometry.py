"""Store the surfaces of a B-rep in a record, and project points onto them with the CAD kernel."""

import io
from functools import partial
from typing import Any

import numpy as np
from OCP.BinTools import BinTools, BinTools_FormatVersion_CURRENT
from OCP.BRep import BRep_Tool
from OCP.BRepAdaptor import BRepAdaptor_Surface
from OCP.gp import gp_Pnt, gp_Vec
from OCP.ShapeAnalysis import ShapeAnalysis_Surface
from OCP.TopAbs import TopAbs_FACE
from OCP.TopoDS import TopoDS, TopoDS_Shape
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from partsight.core.arrays import FloatArray, IntArray, Record
from partsight.geometry.exact import ExactGeometry, SurfacePoints
from partsight.geometry.mesh import ScaledMesh, TriangleMesh
from partsight.geometry.transforms import SimilarityTransform
from partsight.readers.brep import has_exact_geometry, list_distinct_subshapes
from partsight.readers.kernel import extract_face_mesh

_MAX_ANCHOR_COUNT = 128
_MAX_ANCHOR_ERROR = 1e-5  # of the radius
_PROJECTION_PRECISION_MM = 1e-7


def build_exact_record(shape: TopoDS_Shape, mesh: TriangleMesh) -> Record:
    """Return the exact geometry of a tessellated `shape`; an empty record if it has none.

    `mesh` is the part that `build_part_from_shape` returned for `shape`, in millimetres.

    Arrays:
        brep: The bytes of the shape in OpenCASCADE's binary format, without triangles.
        triangle_surfaces: (n_faces,): for each triangle of `mesh`, the index of its B-rep face.
        anchors: (n_anchors, 3): some vertices of `mesh`, which locate its aligned copy.
    """
    if not has_exact_geometry(shape):
        return {}
    centre_blocks, surface_blocks = [], []
    for surface_index, face in enumerate(list_distinct_subshapes(shape, TopAbs_FACE)):
        if face_mesh := extract_face_mesh(face):
            vertices, triangles = face_mesh
            centre_blocks.append(vertices[triangles].mean(axis=1))
            surface_blocks.append(np.full(len(triangles), surface_index, np.int32))
    _, nearest_indices = KDTree(np.concatenate(centre_blocks)).query(mesh.face_centres)

    stream = io.BytesIO()
    BinTools.Write_s(shape, stream, False, False, BinTools_FormatVersion_CURRENT)
    return {
        "brep": np.frombuffer(stream.getvalue(), np.uint8),
        "triangle_surfaces": np.concatenate(surface_blocks)[nearest_indices],
        "anchors": _select_anchors(mesh),
    }


def load_exact_geometry(record: Record, mesh: ScaledMesh) -> ExactGeometry | None:
    """Return the surfaces in a record from `build_exact_record`, in the coordinates of `mesh`.

    Returns None if the record is empty, or if `mesh` is another tessellation than the record's.
    """
    if not record or len(record["triangle_surfaces"]) != len(mesh.aligned.faces):
        return None
    to_file = _fit_anchors(mesh, record["anchors"])
    if to_file is None:
        return None
    shape = TopoDS_Shape()
    BinTools.Read_s(shape, io.BytesIO(record["brep"].tobytes()))
    faces = [TopoDS.Face(face) for face in list_distinct_subshapes(shape, TopAbs_FACE)]
    surfaces = [ShapeAnalysis_Surface(BRep_Tool.Surface_s(face)) for face in faces]
    return ExactGeometry(
        triangle_surfaces=record["triangle_surfaces"],
        surface_types=[_get_surface_type(face) for face in faces],
        project_points=partial(_project_points, surfaces, to_file),
    )


def _get_surface_type(face: TopoDS_Shape) -> str:
    return str(BRepAdaptor_Surface(face, False).GetType().name).removeprefix("GeomAbs_").lower()


def _select_anchors(mesh: TriangleMesh) -> FloatArray:
    return mesh.vertices[:: 1 + len(mesh.vertices) // _MAX_ANCHOR_COUNT]


def _fit_anchors(mesh: ScaledMesh, file_anchors: FloatArray) -> SimilarityTransform | None:
    """Return the transform from the aligned mesh to the file's coordinates, if there is one."""
    anchors = _select_anchors(mesh.aligned) * mesh.radius_mm
    if anchors.shape != file_anchors.shape:
        return None
    centre, file_centre = anchors.mean(axis=0), file_anchors.mean(axis=0)
    rotation, *_ = Rotation.align_vectors(file_anchors - file_centre, anchors - centre)
    translation = file_centre - rotation.apply(centre)
    errors_mm = rotation.apply(anchors) + translation - file_anchors
    if abs(errors_mm).max() > _MAX_ANCHOR_ERROR * mesh.radius_mm:
        return None
    return SimilarityTransform(rotation.as_matrix(), mesh.radius_mm, translation)


def _project_points(
    surfaces: list[Any], to_file: SimilarityTransform, points: FloatArray, surface_indices: IntArray
) -> SurfacePoints:
    """Implement `ExactGeometry.project_points` for a list of `ShapeAnalysis_Surface`."""
    nearest, u_tangent, v_tangent = gp_Pnt(), gp_Vec(), gp_Vec()
    rows = []
    for point, index in zip(to_file.apply(points).tolist(), surface_indices.tolist(), strict=True):
        surface = surfaces[index]
        u, v = surface.ValueOfUV(gp_Pnt(*point), _PROJECTION_PRECISION_MM).Coord()
        surface.Surface().D1(u, v, nearest, u_tangent, v_tangent)  # writes the last three
        rows.append((nearest.Coord(), u_tangent.Coord(), v_tangent.Coord()))
    nearest_points, u_tangents, v_tangents = np.reshape(rows, (-1, 3, 3)).swapaxes(0, 1)
    normals = np.cross(u_tangents, v_tangents) @ to_file.rotation
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    return SurfacePoints(to_file.invert().apply(nearest_points), normals)
