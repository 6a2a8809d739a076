"""Ball bearings: deep groove, flanged, thrust and linear, as one body or as an assembly.

The boundary dimensions give the size and the variant. Detail between the bore and the outside
diameter, such as shields, grooves or balls, tells a bearing from a spacer of the same size.
"""

import numpy as np

from partsight.core.arrays import BoolArray
from partsight.geometry.cross_sections import cut_mesh
from partsight.standard_parts.base import Family, Identification, Measurements
from partsight.standard_parts.cylindrical_frames import CylindricalFrame
from partsight.standard_parts.shape import PartShape
from partsight.standard_parts.size_tables import Tolerance, find_row, find_rows, format_size

_TOLERANCE = Tolerance(relative=0.006)
_LOOSE_BORE_TOLERANCE = Tolerance(relative=0.13)
_BORE_RATIO_RANGE = (0.2, 0.85)  # of the bore to the outside diameter
_WIDTH_RATIO_RANGE = (0.08, 3.2)
_MIN_CYLINDER_COSINE = 0.9
_MIN_CYLINDER_COVERAGE = 0.3  # of the width; the two washers of a thrust bearing cover half
_MAX_FLANGE_RATIO = 1.3  # of its diameter to the outside diameter
_RADIUS_TOLERANCE = 0.004  # of the outside radius
_CORNER_FRACTION = 0.12  # of the radial thickness, which chamfers and fillets can take up
_MIN_DETAIL_AREA_FRACTION = 0.004
_MIN_BALL_AREA_FRACTION = 0.02
_MIN_OBLIQUE_SINE = 0.35
_MIN_BALL_COUNT = 5
_BALL_AREA_TOLERANCE = 0.1

_NAMES = {"deep groove": "ball bearing", "thrust": "thrust bearing", "linear": "linear bearing"}
_DETAIL_REVIEW_REASONS = {
    "none": "a plain ring of a bearing's size may be a spacer or a bush",
    "holes": "the ring has a bearing's size, but also holes or slots",
}


def measure_bearing(shape: PartShape) -> Measurements | None:
    frame = shape.cylindrical_frame
    if frame is None:
        return None
    width = float(shape.extents[frame.axis])
    bore_radius, max_radius = float(frame.radii.min()), float(frame.radii.max())
    if not (
        _BORE_RATIO_RANGE[0] < bore_radius / max_radius < _BORE_RATIO_RANGE[1]
        and _WIDTH_RATIO_RANGE[0] < width / (2 * max_radius) < _WIDTH_RATIO_RANGE[1]
    ):
        return None
    outer_radius = _find_outer_radius(frame, width)
    if outer_radius is None:
        return None

    detail = _classify_detail(frame, bore_radius, outer_radius)
    return Measurements(
        {"bore": 2 * bore_radius, "diameter": 2 * outer_radius, "width": width},
        {"detail": detail, "is_flanged": max_radius > (1 + 5 * _RADIUS_TOLERANCE) * outer_radius},
    )


def identify_bearing(measurements: Measurements) -> Identification | None:
    lengths, properties = measurements
    bore, diameter, width = lengths["bore"], lengths["diameter"], lengths["width"]
    detail = properties["detail"]
    review_reason = _DETAIL_REVIEW_REASONS.get(str(detail))
    row = find_row("bearings", _TOLERANCE, diameter_mm=diameter, bore_mm=bore, width_mm=width)
    if row is None and detail in ("rings", "balls"):
        rows = find_rows("bearings", _TOLERANCE, diameter_mm=diameter, width_mm=width)
        row = next(
            (row for row in rows if _LOOSE_BORE_TOLERANCE.accepts(bore, row["bore_mm"])), None
        )
        review_reason = "the bore differs from the standard size"
    if row is None:
        return _build_unlisted_bearing(bore, diameter, width) if detail == "balls" else None

    name, code, variant = _NAMES[row["variant"]], row["code"], row["variant"]
    if properties["is_flanged"]:
        name = f"flanged {name}"
        code = code.replace("LM", "LMF") if variant == "linear" else f"F{code}"
        variant = f"flanged {variant}"
    size = format_size([row["bore_mm"], row["diameter_mm"], row["width_mm"]], row["system"])
    unit = " in" if row["system"] == "inch" else ""
    return Identification(
        standard_type="bearing",
        designation=f"{name} {code} ({size}{unit})",
        size_system=row["system"],
        standard=row["standard"] or None,
        parameters={"nominal_diameter_mm": row["bore_mm"], "size_code": code, "variant": variant},
        review_reason=review_reason,
    )


def _build_unlisted_bearing(bore: float, diameter: float, width: float) -> Identification:
    return Identification(
        standard_type="bearing",
        designation=f"ball bearing {format_size([bore, diameter, width], None)}",
        size_system=None,
        parameters={"nominal_diameter_mm": bore},
        review_reason="the boundary dimensions fit no standard size",
    )


def _find_outer_radius(frame: CylindricalFrame, width: float) -> float | None:
    """Return the radius of the largest outward cylinder that is longer than a flange, or None."""
    min_radii, max_radii = frame.face_radii.min(axis=0), frame.face_radii.max(axis=0)
    max_radius = frame.radii.max()
    tolerance = _RADIUS_TOLERANCE * max_radius
    is_cylinder = (
        (frame.normals[0] > _MIN_CYLINDER_COSINE)
        & (max_radii - min_radii < tolerance)
        & (max_radii > max_radius / _MAX_FLANGE_RATIO)
    )
    radii, areas = max_radii[is_cylinder], frame.mesh.areas[is_cylinder]
    while len(radii):
        radius = radii.max()
        is_on_cylinder = radii > radius - tolerance
        if areas[is_on_cylinder].sum() > _MIN_CYLINDER_COVERAGE * 2 * np.pi * radius * width:
            return float(np.median(radii[is_on_cylinder]))
        radii, areas = radii[~is_on_cylinder], areas[~is_on_cylinder]
    return None


def _classify_detail(frame: CylindricalFrame, bore_radius: float, outer_radius: float) -> str:
    """Return what lies between the bore and the outside: balls, holes, rings or none."""
    area_fractions = frame.mesh.areas / frame.mesh.areas.sum()
    _, is_tangential, is_axial = abs(frame.normals) > _MIN_OBLIQUE_SINE
    if area_fractions @ is_tangential > _MIN_DETAIL_AREA_FRACTION:
        # The walls of holes and slots are never both tangential and axial, but a ball's surface is.
        if area_fractions @ (is_tangential & is_axial) < _MIN_BALL_AREA_FRACTION:
            return "holes"
        if _has_ring_of_balls(frame):
            return "balls"
    is_detail = _find_detail_faces(frame, bore_radius, outer_radius)
    return "rings" if area_fractions @ is_detail > _MIN_DETAIL_AREA_FRACTION else "none"


def _find_detail_faces(
    frame: CylindricalFrame, bore_radius: float, outer_radius: float
) -> BoolArray:
    """Return the (F,) mask of the walls between the bore and the outside, other than chamfers."""
    tolerance = _RADIUS_TOLERANCE * outer_radius
    radii = frame.face_radii.mean(axis=0)
    radial_depths = np.minimum(radii - bore_radius, outer_radius - radii)
    heights = frame.heights.take(frame.mesh.faces.T).mean(axis=0)
    axial_depths = np.minimum(heights - frame.heights.min(), frame.heights.max() - heights)
    corner_size = _CORNER_FRACTION * (outer_radius - bore_radius)
    is_in_corner = np.maximum(radial_depths, axial_depths) < corner_size
    spans = np.ptp(frame.face_radii, axis=0)
    is_chamfer = (spans > tolerance) & (radial_depths < spans)  # it adjoins the bore or the outside
    is_wall = abs(frame.normals[0]) > _MIN_OBLIQUE_SINE
    return np.asarray(is_wall & (radial_depths > tolerance) & ~is_in_corner & ~is_chamfer)


def _has_ring_of_balls(frame: CylindricalFrame) -> bool:
    """Return whether the middle cross-section has several separate bodies of equal area."""
    middle = float(frame.heights.min() + frame.heights.max()) / 2
    loops = cut_mesh(frame.mesh, frame.axis, middle)
    areas = np.array([loop.area for loop in loops if not loop.is_hole])
    is_equal = abs(areas[:, None] - areas) < _BALL_AREA_TOLERANCE * areas
    return bool((is_equal.sum(axis=0) >= _MIN_BALL_COUNT).any())


FAMILY = Family("bearings", ("bearing",), measure_bearing, identify_bearing)
