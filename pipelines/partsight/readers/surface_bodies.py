"""Separate surface bodies from construction faces, such as datum planes and parting surfaces."""

from OCP.BRep import BRep_Builder, BRep_Tool
from OCP.BRepBuilderAPI import BRepBuilderAPI_Copy, BRepBuilderAPI_Sewing
from OCP.ShapeFix import ShapeFix_Solid
from OCP.TopAbs import TopAbs_FACE, TopAbs_SHELL, TopAbs_SOLID
from OCP.TopoDS import TopoDS, TopoDS_Shape, TopoDS_Shell, TopoDS_Solid

from partsight.core.errors import UnreadableError
from partsight.geometry.shells import is_closed
from partsight.readers.brep import has_exact_geometry
from partsight.readers.cleaning import clean_triangles
from partsight.readers.compounds import build_compound, list_subshapes
from partsight.readers.kernel import compute_diagonal, count_faces, triangulate_shape

_RELATIVE_SEWING_TOLERANCE = 1e-5  # a fraction of the bounding box diagonal
_MAX_SEWN_FACES = 2000  # a larger model without solids is read whole, as sewing it is slow
_MIN_OPEN_BODY_FACES = 7


def select_bodies(shape: TopoDS_Shape, has_construction_faces: bool = True) -> TopoDS_Shape:
    """Return the bodies of `shape`: its solids, and its closed surfaces converted to solids.

    Beside a closed body, an open surface is construction geometry and is removed, unless it has
    more faces than all closed bodies together, or `has_construction_faces` is false. `shape` itself
    is returned if there is nothing to remove or convert.
    """
    surfaces = _list_surfaces(shape)
    if not surfaces:
        return shape
    solids = list_subshapes(shape, TopAbs_SOLID)
    if not solids and (count_faces(shape) > _MAX_SEWN_FACES or is_closed_as_mesh(shape)):
        return shape

    closed_surfaces, open_surfaces = _partition_surfaces(surfaces)
    bodies = [*solids, *map(_build_solid, closed_surfaces)]
    open_bodies = open_surfaces
    if bodies and has_construction_faces:
        max_face_count = max(sum(map(count_faces, bodies)), _MIN_OPEN_BODY_FACES - 1)
        open_bodies = [
            surface for surface in open_surfaces if count_faces(surface) > max_face_count
        ]
    if len(open_bodies) == len(open_surfaces) and not (solids and closed_surfaces):
        return shape
    return build_compound([*bodies, *open_bodies])


def _partition_surfaces(
    surfaces: list[TopoDS_Shape],
) -> tuple[list[TopoDS_Shape], list[TopoDS_Shape]]:
    """Return the closed surfaces and the open ones, after sewing those that are open."""
    sewn_surfaces: list[TopoDS_Shape] = []
    unsewn_surfaces: list[TopoDS_Shape] = []
    for surface in surfaces:
        needs_sewing = has_exact_geometry(surface) and not _is_closed_shell(surface)
        (unsewn_surfaces if needs_sewing else sewn_surfaces).append(surface)
    if unsewn_surfaces:
        compound = build_compound(unsewn_surfaces)
        sewing = BRepBuilderAPI_Sewing(_RELATIVE_SEWING_TOLERANCE * compute_diagonal(compound))
        sewing.Add(compound)
        sewing.Perform()
        sewn_surfaces += _list_surfaces(sewing.SewedShape())

    closed_surfaces: list[TopoDS_Shape] = []
    open_surfaces: list[TopoDS_Shape] = []
    for surface in sewn_surfaces:
        # A copy is meshed, so that its deflection does not carry over to the whole part.
        copy = BRepBuilderAPI_Copy(surface, False, True).Shape()
        is_body = _is_closed_shell(surface) or is_closed_as_mesh(copy)
        (closed_surfaces if is_body else open_surfaces).append(surface)
    return closed_surfaces, open_surfaces


def _list_surfaces(shape: TopoDS_Shape) -> list[TopoDS_Shape]:
    """Return the shells that are in no solid, and the faces that are in no shell."""
    shells = list_subshapes(shape, TopAbs_SHELL, outside=TopAbs_SOLID)
    return shells + list_subshapes(shape, TopAbs_FACE, outside=TopAbs_SHELL)


def _is_closed_shell(surface: TopoDS_Shape) -> bool:
    return bool(surface.ShapeType() == TopAbs_SHELL and BRep_Tool.IsClosed_s(surface))


def is_closed_as_mesh(shape: TopoDS_Shape) -> bool:
    """Return whether the tessellation is closed, which tolerates cracks between the faces."""
    try:
        mesh, _ = clean_triangles(*triangulate_shape(shape))
    except UnreadableError:
        return False
    return is_closed(mesh)


def _build_solid(surface: TopoDS_Shape) -> TopoDS_Shape:
    """Return the solid that a closed shell, or a single closed face, encloses."""
    builder = BRep_Builder()
    if surface.ShapeType() == TopAbs_SHELL:
        shell = TopoDS.Shell(surface)
    else:
        shell = TopoDS_Shell()
        builder.MakeShell(shell)
        builder.Add(shell, surface)
    if has_exact_geometry(shell):
        return ShapeFix_Solid().SolidFromShell(shell)  # also orients the shell outwards
    solid = TopoDS_Solid()
    builder.MakeSolid(solid)
    builder.Add(solid, shell)
    return solid
