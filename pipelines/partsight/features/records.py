"""Conversions between the stages' stored records and meshes, images and millimetres.

Stored lengths are in the file's own unit, so that changing the `unit` setting recomputes nothing.
"""

import numpy as np

from partsight.core.arrays import IntArray, Record, UInt8Array
from partsight.core.units import MILLIMETRES_PER_UNIT, Unit
from partsight.geometry.alignment import compute_extents
from partsight.geometry.clouds import ensure_faces
from partsight.geometry.mesh import ScaledMesh, TriangleMesh
from partsight.geometry.part import TOPOLOGY_COUNT_NAMES, Part


def build_shape_record(part: Part) -> Record:
    """Return the result of the `shapes` stage for `part`.

    Arrays:
        vertices: (n_vertices, 3), aligned and scaled to unit radius.
        faces: (n_faces, 3); empty for a point cloud.
        radius: The scale factor that restores the part's size.
        measures: (5,): body count, volume (NaN if unknown) and the three extents.
        states_unit: Whether the file declares its unit, in which case lengths are in millimetres.
        warnings: (n_warnings,) messages from the reader.
        exact_counts: The values of `TOPOLOGY_COUNT_NAMES`; NaN if the format has no topology.
        material: The material named in the file, or "".
    """
    aligned = part.scaled_mesh.aligned
    # For a cloud, float16's rounding error (at most 1/4000 of the radius) averages out over points.
    vertex_dtype = np.float16 if part.is_cloud else np.float32
    topology_counts = [part.counts.get(name, np.nan) for name in TOPOLOGY_COUNT_NAMES]
    return {
        "vertices": aligned.vertices.astype(vertex_dtype),
        "faces": aligned.faces,
        "radius": np.array(part.scaled_mesh.radius_mm),
        "measures": np.array([part.bodies, part.volume or np.nan, *part.extents]),
        "states_unit": np.array(part.states_unit),
        "warnings": np.array(part.warnings, str),
        "exact_counts": np.array(topology_counts, float),
        "material": np.array(part.material or ""),
    }


def load_stored_mesh(shape: Record) -> TriangleMesh:
    """Return the aligned unit-radius mesh of a `shapes` record. A point cloud has no faces."""
    return TriangleMesh(shape["vertices"].astype(np.float64), shape["faces"])


def load_aligned_mesh(shape: Record) -> TriangleMesh:
    """Like `load_stored_mesh`, but with faces generated for a point cloud."""
    return ensure_faces(load_stored_mesh(shape))


def load_scaled_mesh(shape: Record, unit: Unit) -> ScaledMesh:
    """Return the stored mesh of a `shapes` record, with its radius in millimetres."""
    radius_mm = float(shape["radius"]) * get_millimetres_per_unit(shape, unit)
    return ScaledMesh(load_stored_mesh(shape), radius_mm)


def encode_views(views: UInt8Array) -> Record:
    """Return the arrays that hold (n_views, size, size) grayscale images in a `views` record."""
    # Delta encoding along each row compresses about 20% better.
    return {"view_steps": np.diff(views, prepend=np.uint8(0))}


def load_views(record: Record, view_indices: IntArray | slice = slice(None)) -> UInt8Array:
    """Return the grayscale images of a `views` record, with shape (n_views, size, size)."""
    # Reverses the delta encoding of the rows; uint8 overflow is intended.
    return np.asarray(record["view_steps"][view_indices].cumsum(axis=-1, dtype=np.uint8))


def compute_size(shape: Record, aligned: TriangleMesh) -> float:
    """Return the longest extent, in file units, of a `shapes` record and its aligned mesh."""
    return float(compute_extents(aligned).max() * shape["radius"])


def get_size_mm(summary: Record, unit: Unit) -> float:
    """Return the longest extent of the aligned part, from its `summaries` record."""
    return float(summary["size"]) * get_millimetres_per_unit(summary, unit)


def get_millimetres_per_unit(record: Record, unit: Unit) -> float:
    """Return the factor that converts the record's lengths to millimetres.

    `unit` applies only if the file does not declare its own.
    """
    return 1 if record["states_unit"] else MILLIMETRES_PER_UNIT[unit]
