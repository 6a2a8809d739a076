"""Counts that need exact B-rep geometry: faces by surface type, edges, vertices, holes, slots."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from OCP.TopAbs import TopAbs_VERTEX
from OCP.TopoDS import TopoDS_Shape

from partsight.core.arrays import FloatArray
from partsight.readers.brep import apply_location, has_exact_geometry, map_subshapes, sample_faces
from partsight.readers.holes import count_holes, find_hole_ends, measure_revolved_face
from partsight.readers.slots import count_slots

_RELATIVE_TOLERANCE = 1e-4  # a fraction of the solid's longest extent
_ABSOLUTE_TOLERANCE = 1e-9


class _SolidFeatures(NamedTuple):
    counts: Counter[str]  # without the holes, which several solids may share
    hole_ends: FloatArray  # (n_holes, 2, 3)
    tolerance: float


def count_features(solids: list[TopoDS_Shape]) -> Counter[str]:
    """Return totals over `solids`, keyed by the names in `TOPOLOGY_COUNT_NAMES`.

    A solid that is only a tessellation contributes nothing, so the result may be empty.
    """
    total_counts: Counter[str] = Counter()
    hole_ends: list[FloatArray] = [np.empty((0, 2, 3))]
    tolerance = _ABSOLUTE_TOLERANCE
    # All instances of a solid, such as one screw used throughout an assembly, have the same TShape.
    first_instances: dict[Any, tuple[TopoDS_Shape, _SolidFeatures]] = {}
    for solid in solids:
        tshape = solid.TShape()
        if tshape not in first_instances:
            first_instances[tshape] = solid, _measure_solid_features(solid)
        first_solid, features = first_instances[tshape]
        total_counts += features.counts
        relative_location = solid.Location().Divided(first_solid.Location())
        hole_ends.append(apply_location(features.hole_ends, relative_location))
        tolerance = max(tolerance, features.tolerance)
    return total_counts + Counter(holes=count_holes(np.concatenate(hole_ends), tolerance))


def _measure_solid_features(solid: TopoDS_Shape) -> _SolidFeatures:
    if not has_exact_geometry(solid):
        return _SolidFeatures(Counter(), np.empty((0, 2, 3)), 0)
    faces, edge_count = sample_faces(solid)
    boundary_points = np.vstack([face.boundary_points for face in faces])
    longest_extent = float(np.ptp(boundary_points, axis=0).max())
    tolerance = _RELATIVE_TOLERANCE * longest_extent + _ABSOLUTE_TOLERANCE

    revolved_faces = {
        index: measure_revolved_face(face, tolerance)
        for index, face in enumerate(faces)
        if face.surface_type in ("cylinder", "cone")
    }
    concave_indices = {index for index, face in revolved_faces.items() if face.is_concave}
    surface_type_counts = Counter(f"{face.surface_type}_faces" for face in faces)
    counts = surface_type_counts + Counter(
        faces=len(faces),
        edges=edge_count,
        vertices=map_subshapes(solid, TopAbs_VERTEX).Extent(),
        slots=count_slots(faces, concave_indices, tolerance),
    )
    hole_ends = find_hole_ends(list(revolved_faces.values()), tolerance)
    return _SolidFeatures(counts, hole_ends, tolerance)
