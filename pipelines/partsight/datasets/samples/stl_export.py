"""Evaluate a CSG tree with mesh Booleans, which are far faster than the CAD kernel's."""

import math
from pathlib import Path

import numpy as np
import trimesh
from manifold3d import CrossSection, Manifold, OpType

from partsight.datasets.samples.csg import Boolean, Prism, Revolution, Shape, Transformed
from partsight.datasets.samples.outlines import Outline, iterate_edges

_SEGMENTS_PER_CIRCLE = 36
_MIN_FEATURE_MM = 1e-4  # a shorter edge could collapse in the float32 coordinates of an STL file
_OPERATIONS = {"union": OpType.Add, "difference": OpType.Subtract, "intersection": OpType.Intersect}


def write_stl(shape: Shape, path: Path) -> None:
    mesh = build_manifold(shape).as_original().simplify(_MIN_FEATURE_MM).to_mesh64()
    trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts, process=False).export(path)


def build_manifold(shape: Shape) -> Manifold:
    """Return the closed triangle mesh of `shape`."""
    match shape:
        case Prism(outline, z_min, z_max):
            return _build_cross_section(outline).extrude(z_max - z_min).translate((0, 0, z_min))
        case Revolution(outline):
            return _build_cross_section(outline).revolve(_SEGMENTS_PER_CIRCLE)
        case Boolean(operation, operand, tools):
            operands = [build_manifold(child) for child in (operand, *tools)]
            return Manifold.batch_boolean(operands, _OPERATIONS[operation])
        case Transformed(operand, matrix):
            return build_manifold(operand).transform(matrix[:3])
    raise TypeError(f"Unsupported CSG node: {type(shape).__name__}")


def _build_cross_section(outline: Outline) -> CrossSection:
    points = []
    for edge in iterate_edges(outline):
        points.append((edge.start.real, edge.start.imag))
        if edge.arc_degrees:
            segment_count = math.ceil(_SEGMENTS_PER_CIRCLE * abs(edge.arc_degrees) / 360)
            points.extend(edge.sample_points(segment_count)[1:-1].tolist())
    return CrossSection.even_odd(np.array(points))
