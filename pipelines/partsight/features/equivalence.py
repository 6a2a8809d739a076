"""Whether two readings of one file agree, so that what was derived from the first stays valid.

The last bits of a result differ between processors, and they can decide the canonical pose of a
symmetric part. So values are compared within a tolerance, and independently of the pose.
"""

from itertools import permutations, product

import numpy as np
from scipy.spatial import KDTree

from partsight.core.arrays import FloatArray, Record
from partsight.storage.records import decode_records

_RELATIVE_TOLERANCE = 1e-5
_VERTEX_TOLERANCE = 2e-3  # as a fraction of the radius; above float16's rounding error
_MAX_SAMPLE_VERTICES = 500
# The 48 symmetries of the coordinate axes, starting with the identity.
_AXIS_SYMMETRIES = np.array(
    [
        np.diag(signs)[list(order)]
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ]
)


def are_shapes_equivalent(first: Record, second: Record) -> bool:
    """Return whether two `shapes` records have the same geometry and metadata, warnings aside."""
    return (
        all(first[name].shape == second[name].shape for name in ("vertices", "faces"))
        and all(np.array_equal(first[name], second[name]) for name in ("states_unit", "material"))
        and np.array_equal(first["exact_counts"], second["exact_counts"], equal_nan=True)
        and _have_equal_measures(first, second)
        and _have_congruent_vertices(first["vertices"], second["vertices"])
    )


def are_assemblies_equivalent(first: Record, second: Record) -> bool:
    """Return whether two `assemblies` records have the same structure and component shapes."""
    if first.keys() != second.keys():
        return False
    structure_names = ("names", "reasons", "placements")
    shape_names = [name for name in first if name.startswith("shape_")]
    return all(np.array_equal(first[name], second[name]) for name in structure_names) and all(
        are_shapes_equivalent(
            decode_records([first[name].tobytes()]), decode_records([second[name].tobytes()])
        )
        for name in shape_names
    )


def _have_equal_measures(first: Record, second: Record) -> bool:
    """Compare the body count, volume, extents and radius."""
    first_values = np.append(first["measures"], first["radius"])
    second_values = np.append(second["measures"], second["radius"])
    # The extents need an absolute tolerance too: a planar part's last one is rounding noise.
    length_tolerance = _RELATIVE_TOLERANCE * float(first["radius"])
    tolerances = np.array([0, 0, *[length_tolerance] * 3, 0])
    return np.allclose(first_values, second_values, _RELATIVE_TOLERANCE, tolerances, equal_nan=True)


def _have_congruent_vertices(first: FloatArray, second: FloatArray) -> bool:
    """Compare two aligned (n_vertices, 3) arrays, whose measures may agree though they differ.

    That happens if a body was misplaced or mirrored.
    """
    first, second = first.astype(float), second.astype(float)
    if np.allclose(first, second, 0, _VERTEX_TOLERANCE):
        return True
    first_radii, second_radii = _compute_sorted_radii(first), _compute_sorted_radii(second)
    if not np.allclose(first_radii, second_radii, 0, _VERTEX_TOLERANCE):
        return False
    return not _is_mirror_image(first, second)


def _compute_sorted_radii(vertices: FloatArray) -> FloatArray:
    """Return the sorted distances of the vertices from their mean, as fractions of the last."""
    radii = np.sort(np.linalg.norm(vertices - vertices.mean(axis=0), axis=1))
    return np.asarray(radii / radii[-1])


def _is_mirror_image(first: FloatArray, second: FloatArray) -> bool:
    """Return whether a reflection maps one aligned vertex set onto the other, but no rotation."""
    tree = KDTree(first)
    sample = second[:: len(second) // _MAX_SAMPLE_VERTICES + 1]
    distances, _ = tree.query(sample @ _AXIS_SYMMETRIES, distance_upper_bound=_VERTEX_TOLERANCE)
    determinants = np.linalg.det(_AXIS_SYMMETRIES[np.isfinite(distances).all(axis=1)])
    return len(determinants) > 0 and bool((determinants < 0).all())
