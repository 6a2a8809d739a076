"""Flanges, bushings, spacers and shafts."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from partsight.datasets.samples.csg import (
    Prism,
    Revolution,
    Shape,
    build_block,
    build_cross_hole,
    build_cylinder,
    build_tube,
    extrude_along_y,
)
from partsight.datasets.samples.designs.part_class import PartClass
from partsight.datasets.samples.designs.sampling import sample_option
from partsight.datasets.samples.outlines import (
    Outline,
    Vertex,
    build_hexagon,
    build_periodic_outline,
    build_rectangle,
    build_slot,
)


def build_flange(rng: Generator, style: str) -> Shape:
    radius = rng.uniform(40, 140)
    bore_radius, thickness, hole_radius = radius * rng.uniform([0.2, 0.1, 0.05], [0.45, 0.24, 0.09])
    hub_radius = bore_radius + radius * rng.uniform(0.08, 0.16)
    hub_top = thickness + radius * rng.uniform(0.12, 0.3)
    hole_count = sample_option(rng, [4, 6, 8, 12])
    hole = build_cylinder(hole_radius, -radius, radius).translate(x=0.82 * radius)
    plate = build_cylinder(radius, 0, thickness)
    bosses = [build_cylinder(hub_radius, thickness / 2, hub_top)]
    match style:
        case "weld-neck":
            neck_top = thickness + radius * rng.uniform(0.35, 0.65)
            neck_radius = bore_radius + 0.05 * radius
            neck: Outline = [(neck_radius, 0.85 * neck_top), (neck_radius, neck_top), (0, neck_top)]
            bosses = [Revolution([(0, thickness), (hub_radius, thickness), *neck])]
        case "plate" | "blind":
            bosses = []
        case "square":
            outline = build_rectangle(1.55 * radius, 1.55 * radius, radius * rng.uniform(0.1, 0.25))
            plate, hole_count = Prism(outline, 0, thickness).rotate("z", 45), 4
        case "oval":
            half_width = hub_radius + 0.08 * radius
            end = [(0.92 * radius, -0.16 * radius, 120), (0.92 * radius, 0.16 * radius, 0)]
            side_y = 0.87 * half_width
            half = [*end, (half_width / 2, side_y, 60), (-half_width / 2, side_y, 0)]
            outline = [*half, *((-x, -y, arc_degrees) for x, y, arc_degrees in half)]
            plate, hole_count = Prism(outline, 0, thickness), 2
    if style in ("weld-neck", "slip-on", "blind") and rng.random() < 0.7:  # a raised face
        bosses.append(build_cylinder(0.68 * radius, -0.03 * radius, thickness / 2))
    bores = [] if style == "blind" else [build_cylinder(bore_radius, -radius, 2 * radius)]
    return plate.fuse(*bosses).cut(*bores, *hole.repeat_about_z(hole_count))


def build_bushing(rng: Generator, style: str) -> Shape:
    """Return a bearing, drill or clamping bushing: a thin wall around a large bore."""
    bore_radius = rng.uniform(4, 25)
    radius, length = bore_radius * rng.uniform([1.12, 1.4], [1.4, 4])
    wall = radius - bore_radius
    sleeve = build_tube(bore_radius, radius, 0, length, wall * rng.uniform(0.2, 0.4))
    oil_hole = build_cross_hole(bore_radius * rng.uniform(0.12, 0.2), length / 2, 0, 2 * radius)
    slit = build_block(radius, 0.1 * bore_radius, -1, length + 1).translate(x=-radius)
    match style:
        case "flanged":
            flange_radius = radius * rng.uniform(1.2, 1.55)
            flange = build_tube(bore_radius, flange_radius, 0, wall * rng.uniform(0.8, 1.3))
            bushing = sleeve.fuse(flange)
            return bushing.cut(oil_hole) if rng.integers(2) else bushing
        case "split":
            return build_tube(bore_radius, bore_radius + wall / 2, 0, length).cut(slit)
        case "grooved":
            groove = build_tube(radius - wall / 3, 2 * radius, 0.38 * length, 0.62 * length)
            small_hole = build_cross_hole(0.07 * length, length / 2, 0, 2 * radius)
            return sleeve.cut(groove, *small_hole.repeat_about_z(int(rng.integers(1, 5))))
        case "headed":
            head_radius, head_bottom = (radius + wall) * 1.25, length * rng.uniform(0.7, 0.82)
            body: Outline = [(bore_radius, 0), (radius + wall, 0), (radius + wall, head_bottom)]
            head: Outline = [(head_radius, head_bottom), (head_radius, length)]
            return Revolution([*body, *head, (radius, length, 90), (bore_radius, length - wall)])
        case "taper-lock":
            cone: Outline = [(radius + wall, 0), (radius + wall + 0.07 * length, length)]
            keyway = build_block(wall, 0.5 * bore_radius, -1, length + 1).translate(x=bore_radius)
            return Revolution([(bore_radius, 0), *cone, (bore_radius, length)]).cut(slit, keyway)
    return sleeve.cut(oil_hole)


def build_spacer(rng: Generator, style: str) -> Shape:
    """Return a spacer or standoff: a thick wall around a screw's hole."""
    bore_radius = sample_option(rng, [1.6, 2.15, 2.65, 3.2, 4.2, 5.25])
    radius = bore_radius * rng.uniform(1.7, 2.8)
    is_standoff = style in ("hex", "male-female", "square")
    length = radius * (rng.uniform(3, 8) if is_standoff else rng.uniform(1.2, 5))
    bore = build_cylinder(bore_radius, -length, 2 * length)
    tube = build_tube(bore_radius, radius, 0, length, sample_option(rng, [0, 0.1 * radius]))
    hex_bar = Prism(build_hexagon(1.8 * radius), 0, length)
    match style:
        case "hex":
            return hex_bar.cut(bore)
        case "male-female":
            bar = hex_bar if rng.random() < 0.7 else build_cylinder(radius, 0, length)
            stud = build_cylinder(bore_radius, -bore_radius * rng.uniform(3, 5), length / 4)
            return bar.fuse(stud).cut(build_cylinder(bore_radius, 0.45 * length, length + 1))
        case "square":
            outline = build_rectangle(
                2 * radius, 2 * radius, sample_option(rng, [0, 0.25 * radius])
            )
            return Prism(outline, 0, length).cut(bore)
        case "stepped":
            spigot_radius = (bore_radius + radius) / 2
            spigot_top = length + radius * rng.uniform(0.3, 0.7)
            return tube.fuse(build_tube(bore_radius, spigot_radius, length, spigot_top))
        case "wrench-flats":
            flat = build_block(radius, 2 * radius, 0.3 * length, 0.7 * length)
            return tube.cut(*flat.translate(x=1.32 * radius).repeat_about_z(2))
    return tube


def build_shaft(rng: Generator, style: str) -> Shape:
    max_radius = rng.uniform(5, 25)
    segment_count = int(rng.integers(3, 7) if style in ("stepped", "keyed") else rng.integers(2, 5))
    # The radius falls from the largest segment towards both ends.
    distances = abs(np.arange(segment_count) - rng.integers(1, segment_count))
    radii = max_radius * rng.uniform(0.76, 0.9) ** distances
    lengths = rng.dirichlet(np.full(segment_count, 5)) * max_radius * rng.uniform(8, 22)
    boundaries = np.cumsum([0, *lengths])
    end_radius, end_length = radii[0], lengths[0]

    profile: list[Vertex] = []
    for radius, (z_min, z_max) in zip(radii, pairwise(boundaries), strict=True):
        profile += [(radius, z_min), (radius, z_max)]
    if style == "tapered":
        profile[0] = (0.7 * end_radius, 0)
    bore_radius = 0.6 * radii.min() if style == "hollow" else 0
    shaft = Revolution([(bore_radius, 0), *profile, (bore_radius, boundaries[-1])])
    match style:
        case "keyed":
            indices = rng.choice(segment_count, rng.integers(1, 3), replace=False)
            return shaft.cut(*(_build_keyway(radii[i], *boundaries[i : i + 2]) for i in indices))
        case "splined":
            tip_radius, root_radius = 0.95 * end_radius, 0.75 * end_radius
            tooth = [(0, root_radius, 0), (0.05, tip_radius, 0), (0.5, tip_radius, 0)]
            spline = build_periodic_outline(
                sample_option(rng, [6, 8, 10]), [*tooth, (0.55, root_radius, 0)]
            )
            return shaft.fuse(Prism(spline, -end_radius * rng.uniform(2, 4), 0))
        case "flatted":
            flat = build_block(end_radius, 2 * end_radius, -1, 0.8 * end_length)
            return shaft.cut(
                *flat.translate(x=1.2 * end_radius).repeat_about_z(int(rng.integers(1, 3)))
            )
        case "cross-drilled":
            hole_radius = min(0.35 * end_radius, 0.2 * end_length)
            return shaft.cut(build_cross_hole(hole_radius, end_length / 2, -50, 50))
    return shaft


def _build_keyway(radius: float, z_min: float, z_max: float) -> Shape:
    """Return the tool that cuts a closed keyway in a shaft's segment."""
    length = z_max - z_min
    slot = build_slot(0.5 * length, min(0.28 * radius, 0.2 * length))
    tool = extrude_along_y(slot, 0.68 * radius, 2 * radius)
    return tool.rotate("y", 90).translate(z=(z_min + z_max) / 2)


TURNED_CLASSES = (
    PartClass("flange", build_flange, ("weld-neck", "slip-on", "square", "oval", "plate", "blind")),
    PartClass(
        "bushing", build_bushing, ("flanged", "split", "headed", "sleeve", "grooved", "taper-lock")
    ),
    PartClass(
        "spacer", build_spacer, ("round", "hex", "male-female", "stepped", "square", "wrench-flats")
    ),
    PartClass(
        "shaft",
        build_shaft,
        ("keyed", "stepped", "flatted", "hollow", "splined", "cross-drilled", "tapered"),
    ),
)
