"""Parametric designs of the generated benchmark libraries, and of the pose benchmark's part.

Each builder samples a style and dimensions, in millimetres, and returns a solid. Rotational parts
are built about the z axis. Changing the order of the `rng` calls changes those libraries.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from OCP.TopoDS import TopoDS_Shape

from partsight.datasets.samples.modelling import (
    Point,
    build_box,
    build_cutting_cylinder,
    build_regular_polygon,
    extrude_polygon,
    fuse_solids,
    revolve_profile,
    subtract_solids,
)

_X_AXIS = (1, 0, 0)
_Y_AXIS = (0, 1, 0)


def build_bolt(rng: Generator) -> TopoDS_Shape:
    """Return an unthreaded bolt with a hexagon, square, socket or countersunk head."""
    radius = rng.uniform(1.5, 10)
    length = radius * rng.uniform(2.5, 14)
    head_height = radius * rng.uniform(1, 2)
    head_radius = radius * rng.uniform(1.5, 2.1)
    shank = [(0, -length), (0.8 * radius, -length), (radius, 0.2 * radius - length), (radius, 0)]
    head_top = [(head_radius, head_height), (0, head_height)]

    match rng.choice(["hexagon", "square", "socket", "countersunk"]):
        case "socket":
            body = revolve_profile([*shank, (head_radius, 0), *head_top])
            hexagon = build_regular_polygon(6, radius)
            socket = extrude_polygon(hexagon, 0.3 * head_height, 2 * head_height)
            return subtract_solids(body, socket)
        case "countersunk":
            slot = build_box(
                (-2 * head_radius, 2 * head_radius),
                (-radius / 4, radius / 4),
                (head_height / 2, 2 * head_height),
            )
            return subtract_solids(revolve_profile([*shank, *head_top]), slot)
        case style:
            side_count = 6 if style == "hexagon" else 4
            head_outline = build_regular_polygon(side_count, 1.1 * head_radius)
            head = extrude_polygon(head_outline, 0, head_height)
            return fuse_solids(revolve_profile([*shank, (0, 0)]), head)


def build_nut(rng: Generator) -> TopoDS_Shape:
    """Return a hexagon or square nut that is plain, flanged, collared or castellated."""
    bore_radius = rng.uniform(1.5, 12)
    circumradius = bore_radius * rng.uniform(1.7, 2.4)
    height = bore_radius * rng.uniform(0.7, 2.6)
    side_count = int(rng.choice([6, 6, 6, 4]))
    body = extrude_polygon(build_regular_polygon(side_count, circumradius), 0, height)

    match rng.choice(["plain", "flanged", "collared", "castellated"]):
        case "flanged":
            flange_radius = circumradius * rng.uniform(1.1, 1.35)
            body = fuse_solids(body, _build_disc(flange_radius, -0.25 * bore_radius, 0))
        case "collared":
            collar_top = height * rng.uniform(1.2, 1.5)
            body = fuse_solids(body, _build_disc(0.69 * circumradius, height, collar_top))
        case "castellated":
            length_range = (-2 * circumradius, 2 * circumradius)
            width_range = (-bore_radius / 4, bore_radius / 4)
            z_range = (0.65 * height, 2 * height)
            x_slot = build_box(length_range, width_range, z_range)
            y_slot = build_box(width_range, length_range, z_range)
            body = subtract_solids(body, x_slot, y_slot)
    return subtract_solids(body, build_cutting_cylinder(bore_radius))


def build_flange(rng: Generator) -> TopoDS_Shape:
    """Return a pipe flange with a straight or tapered hub, and a bolt circle."""
    radius = rng.uniform(30, 120)
    bore_radius = radius * rng.uniform(0.15, 0.42)
    thickness = radius * rng.uniform(0.08, 0.25)
    hub_radius = bore_radius + radius * rng.uniform(0.06, 0.16)
    hub_top = thickness + radius * rng.uniform(0.02, 0.6)
    neck_radius = hub_radius if rng.random() < 0.5 else (hub_radius + bore_radius) / 2
    plate = [(bore_radius, 0), (radius, 0), (radius, thickness)]
    hub = [(hub_radius, thickness), (neck_radius, hub_top), (bore_radius, hub_top)]
    body = revolve_profile([*plate, *hub])

    hole_count = int(rng.choice([3, 4, 6, 8, 12]))
    hole_radius = radius * rng.uniform(0.04, 0.1)
    holes = _build_hole_circle(hole_count, (radius + hub_radius) / 2, hole_radius)
    return subtract_solids(body, *holes)


def build_gear(rng: Generator) -> TopoDS_Shape:
    """Return a spur gear with trapezoidal teeth, and optionally a hub and lightening holes."""
    tooth_count = int(rng.integers(10, 44))
    module = rng.uniform(1, 4)
    pitch_radius = tooth_count * module / 2
    root_radius = pitch_radius - 1.25 * module
    tip_radius = pitch_radius + module
    width = pitch_radius * rng.uniform(0.12, 0.8)

    corner_offsets = [0, 0.2, 0.45, 0.65]  # of one tooth, as fractions of the angular pitch
    angles = (np.arange(tooth_count)[:, None] + corner_offsets).ravel() * 2 * np.pi / tooth_count
    radii = np.tile([root_radius, tip_radius, tip_radius, root_radius], tooth_count)
    outline = zip(radii * np.cos(angles), radii * np.sin(angles), strict=True)
    body = extrude_polygon(outline, 0, width)

    bore_radius = root_radius * rng.uniform(0.15, 0.3)
    if rng.random() < 0.5:
        hub_top = width + pitch_radius * rng.uniform(0.15, 0.6)
        body = fuse_solids(body, _build_disc(1.5 * bore_radius, width, hub_top))
    holes = []
    if rng.random() < 0.4:
        hole_count = int(rng.integers(4, 7))
        holes = _build_hole_circle(hole_count, 0.68 * root_radius, 0.17 * root_radius)
    return subtract_solids(body, build_cutting_cylinder(bore_radius), *holes)


def build_pulley(rng: Generator) -> TopoDS_Shape:
    """Return a V-belt pulley with one to three grooves, a recessed web and a hub."""
    radius = rng.uniform(15, 80)
    groove_count = int(rng.integers(1, 4))
    groove_pitch = radius * rng.uniform(0.18, 0.45)
    bore_radius = radius * rng.uniform(0.1, 0.25)
    root_radius = radius * rng.uniform(0.72, 0.88)
    root_offset = rng.uniform(0.15, 0.4)
    # The z coordinates of one groove are fractions of `groove_pitch`.
    groove = [
        (radius, 0.12),
        (root_radius, root_offset),
        (root_radius, 1 - root_offset),
        (radius, 0.88),
    ]
    rim: list[Point] = []
    for groove_index in range(groove_count):
        rim.extend((point_radius, (groove_index + z) * groove_pitch) for point_radius, z in groove)

    width = groove_count * groove_pitch
    hub_radius = 1.7 * bore_radius
    web_thickness = width * rng.uniform(0.4, 0.95)
    hub_top = width + radius * rng.uniform(0, 0.4)
    top_face = [
        (radius, width),
        (0.9 * root_radius, width),
        (0.85 * root_radius, web_thickness),
        (hub_radius, web_thickness),
        (hub_radius, hub_top),
        (bore_radius, hub_top),
    ]
    return revolve_profile([(bore_radius, 0), (radius, 0), *rim, *top_face])


def build_shaft(rng: Generator) -> TopoDS_Shape:
    """Return a stepped shaft of two to five segments, optionally with a keyway in one."""
    max_radius = rng.uniform(4, 25)
    segment_count = int(rng.integers(2, 6))
    radii = max_radius * rng.uniform(0.55, 1, segment_count)
    length_fractions = rng.dirichlet(np.full(segment_count, 4))
    z_boundaries = np.cumsum([0, *length_fractions]) * max_radius * rng.uniform(6, 20)
    profile: list[Point] = []
    for index, radius in enumerate(radii):
        profile.extend([(radius, z_boundaries[index]), (radius, z_boundaries[index + 1])])
    body = revolve_profile([(0, 0), *profile, (0, z_boundaries[-1])])
    if rng.random() < 0.4:
        return body

    keyway_index = int(rng.integers(segment_count))
    z_min, z_max = np.interp([0.2, 0.8], [0, 1], z_boundaries[keyway_index : keyway_index + 2])
    keyway = build_box(
        (0.65 * radii[keyway_index], 2 * max_radius),
        (-max_radius / 5, max_radius / 5),
        (z_min, z_max),
    )
    return subtract_solids(body, keyway)


def build_bracket(rng: Generator) -> TopoDS_Shape:
    """Return an angle, gusseted or channel bracket with mounting holes, extruded along z."""
    length = rng.uniform(20, 100)
    height, width, thickness = length * rng.uniform([0.4, 0.3, 0.04], [1.2, 1.3, 0.15])
    style = rng.choice(["angle", "gusseted", "channel"])
    if style == "channel":
        base_end = [(length, height), (length - thickness, height), (length - thickness, thickness)]
    else:
        base_end = [(length, thickness)]
    upright = [(thickness, thickness), (thickness, height), (0, height)]
    body = extrude_polygon([(0, 0), (length, 0), *base_end, *upright], 0, width)
    if style == "gusseted":
        triangle = [(thickness, thickness), (0.7 * length, thickness), (thickness, 0.7 * height)]
        gusset = extrude_polygon(triangle, (width - thickness) / 2, (width + thickness) / 2)
        body = fuse_solids(body, gusset)

    hole_radius = min(height, width) * rng.uniform(0.06, 0.11)
    has_two_hole_rows = style == "gusseted" or rng.random() < 0.5
    width_fractions = [0.2, 0.8] if has_two_hole_rows else [0.5]
    for z in width * np.array(width_fractions):
        base_hole = build_cutting_cylinder(hole_radius, (0.6 * length, 0, z), _Y_AXIS)
        upright_hole = build_cutting_cylinder(hole_radius, (0, 0.7 * height, z), _X_AXIS)
        body = subtract_solids(body, base_hole, upright_hole)
    return body


def build_bearing_cap(rng: Generator) -> TopoDS_Shape:
    """Return an engine's main bearing cap: a part for pose recognition, not a library class."""
    bore_radius = rng.uniform(24, 30)
    wall_thickness = rng.uniform(14, 18)
    width = rng.uniform(26, 32)
    half_length = bore_radius + 26
    shoulder_y = 1.25 * bore_radius

    outer_circle = build_regular_polygon(48, bore_radius + wall_thickness)
    arch = [(x, y) for x, y in outer_circle if y > shoulder_y]
    base = [(-half_length, 0), (half_length, 0)]
    right_shoulder = [(half_length, shoulder_y), (arch[0][0] + 4, shoulder_y)]
    left_shoulder = [(arch[-1][0] - 4, shoulder_y), (-half_length, shoulder_y)]
    body = extrude_polygon([*base, *right_shoulder, *arch, *left_shoulder], 0, width)

    bolt_holes = [
        build_cutting_cylinder(5.5, (x, 0, width / 2), _Y_AXIS)
        for x in (12 - half_length, half_length - 12)
    ]
    thrust_seat = _build_disc(bore_radius + 8, width - 3, width + 1)
    return subtract_solids(body, build_cutting_cylinder(bore_radius), thrust_seat, *bolt_holes)


# The builder of each class of a generated library.
BUILDERS: dict[str, Callable[[Generator], TopoDS_Shape]] = {
    "bolt": build_bolt,
    "bracket": build_bracket,
    "flange": build_flange,
    "gear": build_gear,
    "nut": build_nut,
    "pulley": build_pulley,
    "shaft": build_shaft,
}


def _build_disc(radius: float, z_min: float, z_max: float) -> TopoDS_Shape:
    return revolve_profile([(0, z_min), (radius, z_min), (radius, z_max), (0, z_max)])


def _build_hole_circle(
    hole_count: int, circle_radius: float, hole_radius: float
) -> list[TopoDS_Shape]:
    """Return cutting cylinders parallel to the z axis, evenly spaced on a circle about it."""
    centers = build_regular_polygon(hole_count, circle_radius)
    return [build_cutting_cylinder(hole_radius, (x, y, 0)) for x, y in centers]
