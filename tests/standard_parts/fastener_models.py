"""Fasteners modelled as suppliers do: helical threads, knurls, fillets and washer faces.

Each stands on the z axis, with the underside of its head at z = 0. Lengths are in millimetres.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from manifold3d import CrossSection, Manifold, Mesh64, OpType
from scipy.spatial.transform import Rotation

from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.part import Part
from partsight.standard_parts.base import Identification
from partsight.standard_parts.recognition import identify_part, measure_families

INCH = 25.4

type ThreadStyle = Literal["helix", "rings", "major", "pitch", "minor"]

# One pitch of the basic profile: axial positions and radial depths, both in pitches.
_THREAD_POSITIONS = (0, 1 / 8, 7 / 16, 11 / 16, 1)
_THREAD_DEPTHS = (0, 0, 0.541, 0.541, 0)
_PLAIN_DEPTHS = {"major": 0, "pitch": 0.325, "minor": 0.541}


class ThreadModel(NamedTuple):
    diameter: float
    pitch: float
    style: ThreadStyle = "major"
    segment_count: int = 24  # of every circle of the part

    def build_rod(self, z_min: float, z_max: float) -> Manifold:
        """Return a threaded rod with square ends."""
        radius, count = self.diameter / 2, self.segment_count
        if self.style in _PLAIN_DEPTHS:
            radius -= _PLAIN_DEPTHS[self.style] * self.pitch
            return build_cylinder(2 * radius, z_min, z_max, count)
        turn_count = math.ceil((z_max - z_min) / self.pitch) + 1
        if self.style == "helix":
            rod = self._build_helix(turn_count)
        else:
            outline = [
                (radius - depth * self.pitch, (turn + position) * self.pitch)
                for turn in range(turn_count)
                for position, depth in zip(_THREAD_POSITIONS[:-1], _THREAD_DEPTHS[:-1], strict=True)
            ]
            rod = revolve(outline, count)
        rod = rod.translate((0, 0, z_min - 0.3 * self.pitch))
        return rod ^ build_cylinder(2 * self.diameter, z_min, z_max, 4)

    def _build_helix(self, turn_count: int) -> Manifold:
        count = self.segment_count
        levels, columns = np.mgrid[: turn_count * count + 1, :count]
        depths = np.interp((levels - columns) % count / count, _THREAD_POSITIONS, _THREAD_DEPTHS)
        points = (self.diameter / 2 - self.pitch * depths) * np.exp(2j * np.pi * columns / count)
        vertices = np.dstack([points.real, points.imag, levels * self.pitch / count]).reshape(-1, 3)
        indices = levels * count + columns
        next_indices = np.roll(indices, -1, axis=1)
        a, b, c, d = indices[:-1], next_indices[:-1], next_indices[1:], indices[1:]
        centres = np.full(count, len(vertices))
        face_groups = [(a, b, c), (a, c, d), (centres, b[0], a[0]), (centres + 1, d[-1], c[-1])]
        faces = np.concatenate([np.stack(group, -1).reshape(-1, 3) for group in face_groups])
        vertices = np.vstack([vertices, (0, 0, 0), (0, 0, turn_count * self.pitch)])
        return Manifold(Mesh64(vertices, faces.astype(np.uint64)))


def identify(
    model: Manifold | list[Manifold], unit_mm: float = 1.0, seed: int = 0
) -> Identification | None:
    """Return the answer for a model, or its separate bodies, in a random pose and a stated unit."""
    bodies = [body.to_mesh64() for body in (model if isinstance(model, list) else [model])]
    offsets = np.cumsum([0, *(len(body.vert_properties) for body in bodies[:-1])])
    vertices = np.concatenate([body.vert_properties for body in bodies])
    faces = np.concatenate(
        [
            body.tri_verts.astype(np.int32) + offset
            for body, offset in zip(bodies, offsets, strict=True)
        ]
    )
    vertices = (Rotation.random(rng=seed).apply(vertices) + 7) / unit_mm
    mesh = TriangleMesh(vertices.astype(np.float32).astype(np.float64), faces.astype(np.int32))
    aligned, radius = Part(mesh).scaled_mesh
    measurements = measure_families(TriangleMesh(aligned.vertices * radius, aligned.faces))
    return identify_part(measurements, unit_mm, is_unit_assumed=False).identification


def revolve(outline: list[tuple[float, float]], segment_count: int) -> Manifold:
    """Return the solid between the z axis and an outline in (radius, z) that runs upwards."""
    points = [(0, outline[0][1]), *outline, (0, outline[-1][1])]
    return CrossSection([points]).revolve(segment_count)


def build_cylinder(
    diameter: float, z_min: float, z_max: float, segment_count: int = 36
) -> Manifold:
    return revolve([(diameter / 2, z_min), (diameter / 2, z_max)], segment_count)


def build_prism(across_flats: float, z_min: float, z_max: float, side_count: int = 6) -> Manifold:
    return build_cylinder(across_flats / math.cos(math.pi / side_count), z_min, z_max, side_count)


def build_box(length: float, width: float, z_min: float, z_max: float) -> Manifold:
    return Manifold.cube((length, width, z_max - z_min)).translate((-length / 2, -width / 2, z_min))


def extrude_polar(radii: np.ndarray, z_min: float, z_max: float) -> Manifold:
    """Return the prism whose outline has `radii` at evenly spaced angles."""
    points = radii * np.exp(2j * np.pi * np.arange(len(radii)) / len(radii))
    outline = CrossSection([np.column_stack([points.real, points.imag])])
    return outline.extrude(z_max - z_min).translate((0, 0, z_min))


def build_chamfered_prism(
    across_flats: float, height: float, segment_count: int, side_count: int = 6
) -> Manifold:
    """Return a prism above z = 0, with its corners chamfered at 30 degrees on both faces."""
    face_radius, radius = 0.475 * across_flats, 0.73 * across_flats
    depth = min(0.577 * (radius - face_radius), 0.49 * height)
    outline = [(face_radius, 0), (radius, depth), (radius, height - depth), (face_radius, height)]
    return build_prism(across_flats, -1, height + 1, side_count) ^ revolve(outline, segment_count)


def build_shank(thread: ThreadModel, length: float, thread_length: float | None = None) -> Manifold:
    """Return a shank with a chamfered tip and a fillet, which reaches a little into the head."""
    radius, count = thread.diameter / 2, thread.segment_count
    fillet, overlap = 0.08 * radius, 0.05 * radius
    tip = [
        (radius - 0.7 * thread.pitch, -length),
        (1.1 * radius, 0.1 * radius + 0.7 * thread.pitch - length),
    ]
    rod = thread.build_rod(-length, overlap) ^ revolve([*tip, (1.1 * radius, radius)], count)
    neck_radius = radius - _PLAIN_DEPTHS.get(thread.style, 0) * thread.pitch
    neck_bottom = -1.5 * fillet
    if thread_length is not None:
        neck_radius, neck_bottom = radius, thread_length - length
    neck = [(neck_radius, neck_bottom), (neck_radius, -fillet), (neck_radius + fillet, overlap)]
    return rod + revolve(neck, count)


def build_recess(drive: str, width: float, top: float, depth: float) -> Manifold:
    """Return the tool that cuts a drive of `width` into a face at z = `top`."""
    floor = top - depth
    match drive:
        case "hex_socket":
            drill_point = revolve([(0.01, floor - 0.3 * width), (0.49 * width, floor + 0.01)], 18)
            entry = revolve(
                [(0.45 * width, top - 0.1 * width), (0.7 * width, top + 0.05 * width)], 18
            )
            return build_prism(width, floor, top + 1) + drill_point + entry
        case "torx":
            lobes = 0.86 + 0.14 * np.cos(np.arange(72) * np.pi / 6)
            return extrude_polar(0.58 * width * lobes, floor, top + 1)
        case "slot":
            return build_box(9 * width, 0.3 * width, floor, top + 1)
    wing = build_box(9 * width, 0.22 * width, floor, top + 1)
    cross = wing + wing.rotate((0, 0, 90)) + build_prism(0.45 * width, floor, top + 1, 4)
    return cross ^ revolve([(0.15 * width, floor), (0.7 * width, top + 0.01)], 24)


def build_hex_head(across_flats: float, height: float, segment_count: int) -> Manifold:
    """Return a head with a washer face and three raised grade marks."""
    face_height = 0.06 * height
    head = build_chamfered_prism(across_flats, height - face_height, segment_count)
    washer_face = build_cylinder(0.9 * across_flats, 0, 2 * face_height, segment_count)
    mark = build_box(0.2 * across_flats, 0.04 * across_flats, height / 2, 1.025 * height)
    marks = [mark.translate((0.3 * across_flats, 0, 0)).rotate((0, 0, 120 * k)) for k in range(3)]
    bodies = [head.translate((0, 0, face_height)), washer_face, *marks]
    return Manifold.batch_boolean(bodies, OpType.Add)


def build_flange(diameter: float, segment_count: int) -> Manifold:
    radius = diameter / 2
    return revolve(
        [(radius, 0), (radius, 0.13 * radius), (0.5 * radius, 0.33 * radius)], segment_count
    )


def build_cylinder_head(
    diameter: float, height: float, segment_count: int, is_knurled: bool = False
) -> Manifold:
    radius, chamfer = diameter / 2, 0.1 * height
    outline = [(radius - chamfer / 3, 0), (radius, chamfer / 3), (radius, height - chamfer)]
    head = revolve([*outline, (radius - chamfer, height)], segment_count)
    if is_knurled:
        return head ^ extrude_polar(radius * np.tile([1.02, 0.95], 40), -1, height + 1)
    return head


def build_dome_head(diameter: float, height: float, segment_count: int) -> Manifold:
    angles = np.linspace(0, 1.1, 7)
    heights = height * (0.15 + 0.85 * angles / angles[-1])
    dome = zip(diameter / 2 * np.cos(angles), heights, strict=True)
    return revolve([(diameter / 2, 0), *dome], segment_count)


def build_countersunk_screw(
    thread: ThreadModel, length: float, head_diameter: float, degrees: float
) -> Manifold:
    """Return a screw of overall `length` with no drive, whose top is at z = 0."""
    radius, rim_height = head_diameter / 2, 0.02 * head_diameter
    root_radius = 0.3 * thread.diameter
    height = rim_height + (radius - root_radius) / math.tan(math.radians(degrees / 2))
    outline = [(root_radius, -height), (radius, -rim_height), (radius, 0)]
    shank = build_shank(thread, length - rim_height * 3).translate((0, 0, -rim_height * 3))
    return revolve(outline, thread.segment_count) + shank


def build_set_screw(thread: ThreadModel, length: float, socket: float, drive: str) -> Manifold:
    """Return a cup point set screw above z = 0."""
    radius, count = thread.diameter / 2, thread.segment_count
    outline = [(0.55 * radius, 0), (1.05 * radius, 0.5 * radius)]
    outline += [(1.05 * radius, length - 0.3 * radius), (0.75 * radius, length)]
    cup = revolve([(0.5 * radius, -0.01), (0.01, 0.25 * radius)], count)
    recess = build_recess(drive, socket, length, min(0.4 * length, socket))
    return (thread.build_rod(0, length) ^ revolve(outline, count)) - cup - recess


def build_nut(thread: ThreadModel, form: str, across_flats: float, height: float) -> Manifold:
    """Return a nut above z = 0, with a countersunk bore."""
    count, radius = thread.segment_count, 0.48 * across_flats
    wall_height = {"nylon-insert": 0.7, "cap": 0.55}.get(form, 1) * height
    body = build_chamfered_prism(across_flats, wall_height, count, 4 if form == "square" else 6)
    bore_top = 0.7 * height if form == "cap" else height + 1
    if form == "flange":
        body += build_flange(1.4 * across_flats, count)
    elif form == "nylon-insert":
        collar = [(radius, height / 2), (radius, 0.92 * height), (0.85 * radius, height)]
        body += revolve(collar, count)
        body -= build_cylinder(1.5 * radius, 0.93 * height, height + 1, count)
    elif form == "cap":
        dome = build_dome_head(2 * radius, height / 2, count)
        body += dome.translate((0, 0, height / 2))
    countersink = [(0.53 * thread.diameter, -0.01), (0.3 * thread.diameter, 0.16 * thread.diameter)]
    return body - thread.build_rod(-1, bore_top) - revolve(countersink, count)


def build_ring(inner: float, outer: float, thickness: float, segment_count: int = 36) -> Manifold:
    bore = build_cylinder(inner, -1, thickness + 1, segment_count)
    return build_cylinder(outer, 0, thickness, segment_count) - bore


def build_spring_washer(
    inner: float, outer: float, thickness: float, rise: float, segment_count: int = 36
) -> Manifold:
    """Return a split ring whose ends are `rise` apart along the axis."""
    section = CrossSection.square(((outer - inner) / 2, thickness)).translate((inner / 2, 0))

    def raise_vertices(vertices: np.ndarray) -> np.ndarray:
        turns = (np.arctan2(vertices[:, 1], vertices[:, 0]) + 0.01) / (2 * np.pi) % 1
        return vertices + np.outer(turns, (0, 0, rise))

    return section.revolve(segment_count, 354).warp_batch(raise_vertices)


def build_toothed_washer(
    inner: float, outer: float, thickness: float, tooth_count: int, is_internal: bool
) -> Manifold:
    depth = (outer - inner) / 4
    notch = build_box(2 * depth, inner / tooth_count * 1.3, -1, thickness + 1)
    notch = notch.translate(((inner if is_internal else outer) / 2, 0, 0))
    notches = [notch.rotate((0, 0, 360 * index / tooth_count)) for index in range(tooth_count)]
    return Manifold.batch_boolean([build_ring(inner, outer, thickness), *notches], OpType.Subtract)


def build_tab_washer(inner: float, outer: float, thickness: float, tab_count: int) -> Manifold:
    washer = build_cylinder(outer, 0, thickness)
    for index, length in enumerate([2.2 * inner, 1.3 * inner][:tab_count]):
        tab = build_box(length, 0.95 * inner, 0, thickness).translate((length / 2, 0, 0))
        washer += tab.rotate((0, 0, 90 * index))
    return washer - build_cylinder(inner, -1, thickness + 1)


def build_circlip(diameter: float, thickness: float, is_internal: bool) -> Manifold:
    """Return a tapered ring with two pierced lugs. The edge in the groove has `diameter`."""
    width, sign = 0.1 * diameter + 0.5, -1 if is_internal else 1
    other_edge = build_cylinder(diameter + sign * 1.5 * width, 0, thickness)
    other_edge = other_edge.translate((-sign * width / 4, 0, 0))
    seat = build_cylinder(diameter, 0, thickness)
    lug_x = diameter / 2 + sign * 0.6 * width
    lugs = build_box(1.8 * width, 4.4 * width, 0, thickness).translate((lug_x, 0, 0))
    ring = (seat - other_edge) + (lugs ^ seat) if is_internal else other_edge + lugs - seat
    for side in (-1, 1):
        hole = build_cylinder(0.6 * width, -1, thickness + 1, 12)
        ring -= hole.translate((lug_x, side * 1.3 * width, 0))
    return ring - build_box(diameter, width, -1, thickness + 1).translate((diameter / 2, 0, 0))


def build_e_ring(groove: float, outer: float, thickness: float) -> Manifold:
    degrees = abs(np.arange(180) * 2 - 180)  # from the middle prong
    relief_radii = np.where((degrees > 20) & (degrees < 95), 0.37 * outer, groove / 2)
    opening = build_box(outer, 0.85 * groove, -1, thickness + 1).translate((outer / 2, 0, 0))
    return build_cylinder(outer, 0, thickness) - extrude_polar(relief_radii, -1, 9) - opening


def build_dowel_pin(diameter: float, length: float, chamfer: float) -> Manifold:
    radius = diameter / 2
    bottom = [(radius - chamfer / 4, 0), (radius, chamfer)]
    return revolve([*bottom, (radius, length - chamfer), (radius - chamfer / 4, length)], 36)


def build_spring_pin(diameter: float, length: float, wall: float) -> Manifold:
    slit = build_box(diameter, diameter / 5, -1, length + 1).translate((diameter / 2, 0, 0))
    bore = build_cylinder(diameter - 2 * wall, -1, length + 1)
    return build_dowel_pin(diameter, length, diameter / 6) - bore - slit


def build_clevis_pin(
    diameter: float, length: float, head_diameter: float, head_height: float
) -> Manifold:
    shank = build_dowel_pin(diameter, length + head_height / 2, head_height / 3)
    hole = build_cylinder(diameter / 4, -diameter, diameter, 18).rotate((90, 0, 0))
    shank -= hole.translate((0, 0, 0.45 * diameter))
    return build_cylinder_head(head_diameter, head_height, 36) + shank.translate((0, 0, -length))
