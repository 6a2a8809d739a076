"""Angle brackets and clevises."""

import numpy as np
from numpy.random import Generator

from partsight.datasets.samples.csg import (
    Prism,
    Shape,
    build_block,
    build_cross_hole,
    build_cylinder,
    extrude_along_y,
)
from partsight.datasets.samples.designs.part_class import PartClass
from partsight.datasets.samples.designs.sampling import sample_option
from partsight.datasets.samples.outlines import Outline, build_lug, build_rectangle, build_slot


def build_angle_bracket(rng: Generator, style: str) -> Shape:
    """Return a bracket with its base along x, its upright along z, and its width along y."""
    length = rng.uniform(25, 120)
    height, width = length * rng.uniform([0.6, 0.35], [1.4, 1.3])
    thickness_range = (0.12, 0.22) if style == "machined" else (0.04, 0.1)
    thickness = min(length, height) * rng.uniform(*thickness_range)
    hole_radius = min(length, height, width) * rng.uniform(0.06, 0.09)
    is_bent = style in ("bent", "slotted", "motor")
    bracket = build_angle_section(length, height, width, thickness, is_bent)

    has_two_rows = style == "ribbed" or (style != "gusseted" and width > 0.6 * length)
    row_positions = [-0.3 * width, 0.3 * width] if has_two_rows else [0]
    leg_fractions = [0.7] if style == "slotted" or rng.random() < 0.5 else [0.45, 0.8]
    base_hole = build_cylinder(hole_radius, -1, thickness + 1)
    if style == "slotted":
        base_hole = Prism(build_slot(0.3 * length, hole_radius), -1, thickness + 1)
    positions = [(fraction, y) for fraction in leg_fractions for y in row_positions]
    base_holes = [base_hole.translate(fraction * length, y) for fraction, y in positions]
    upright_holes: list[Shape] = [
        build_cross_hole(hole_radius, fraction * height, -1, thickness + 1).translate(y=y)
        for fraction, y in positions
    ]

    rib_fraction = rng.uniform(0.6, 0.95)
    corner = thickness / 2
    rib = [(corner, corner), (rib_fraction * length, corner), (corner, rib_fraction * height)]
    match style:
        case "ribbed":
            bracket = bracket.fuse(extrude_along_y(rib, -thickness / 2, thickness / 2))
        case "gusseted":
            gusset = extrude_along_y(rib, -width / 2, thickness - width / 2)
            other_gusset = extrude_along_y(rib, width / 2 - thickness, width / 2)
            bracket = bracket.fuse(gusset, other_gusset)
        case "motor":
            size = min(width, 0.75 * height)
            pilot = build_cylinder(0.27 * size, -1, thickness + 1)
            screw_hole = build_cylinder(0.05 * size, -1, thickness + 1)
            pattern = [pilot, *screw_hole.translate(0.35 * size, 0.35 * size).repeat_about_z(4)]
            z = height - size / 2
            upright_holes = [hole.rotate("y", 90).translate(z=z) for hole in pattern]
    return bracket.cut(*base_holes, *upright_holes)


def build_angle_section(
    length: float, height: float, width: float, thickness: float, is_bent: bool
) -> Shape:
    """Return an L section centred on y = 0, with a bend radius or a sharp corner."""
    outer_corner: Outline = [(0, 0)]
    inner_corner: Outline = [(thickness, thickness)]
    if is_bent:
        outer_corner = [(0, 2 * thickness, 90), (2 * thickness, 0)]
        inner_corner = [(2 * thickness, thickness, -90), (thickness, 2 * thickness)]
    base_end: Outline = [(length, 0), (length, thickness)]
    upright_end: Outline = [(thickness, height), (0, height)]
    outline = [*outer_corner, *base_end, *inner_corner, *upright_end]
    return extrude_along_y(outline, -width / 2, width / 2)


def build_clevis(rng: Generator, style: str) -> Shape:
    """Return a fork whose two ears point along z, with the pin's hole along y."""
    pin_radius = rng.uniform(3, 12)
    ear_radius, pin_height = pin_radius * rng.uniform([1.8, 4], [2.4, 8.5])
    gap, ear_thickness = pin_radius * rng.uniform([1.8, 0.9], [3, 1.3])
    floor_thickness = pin_radius * rng.uniform(1.2, 1.8)
    if style == "sheet":
        gap, ear_thickness = pin_radius * rng.uniform([3, 0.4], [6, 0.7])
        floor_thickness = ear_thickness
    half_width = gap / 2 + ear_thickness
    base_width = 2 * ear_radius * (rng.uniform(1, 1.8) if style in ("sheet", "foot-mounted") else 1)
    fork = extrude_along_y(build_lug(base_width, pin_height, ear_radius), -half_width, half_width)
    top = pin_height + ear_radius
    pin_hole = build_cross_hole(pin_radius, pin_height, -4 * half_width, 4 * half_width)
    tools = [
        pin_hole.rotate("z", 90),
        build_block(4 * base_width, gap, floor_thickness, top + 1),
    ]
    shank_length = pin_radius * rng.uniform(2.5, 5)
    rod_hole = build_cylinder(0.85 * pin_radius, -shank_length - 1, floor_thickness + 1)

    match style:
        case "female":
            fork = fork.fuse(build_cylinder(1.6 * pin_radius, -shank_length, floor_thickness / 2))
            tools.append(rod_hole)
        case "male":
            fork = fork.fuse(build_cylinder(pin_radius, -2 * shank_length, floor_thickness / 2))
        case "round":
            fork = build_cylinder(1.2 * half_width, -shank_length, top)
            tools.append(rod_hole)
        case "foot-mounted":
            length = base_width + pin_radius * rng.uniform(0.5, 2)
            width = 2 * half_width + pin_radius * rng.uniform(4.5, 6)
            outline = build_rectangle(length, width, sample_option(rng, [0, pin_radius]))
            fork = fork.fuse(Prism(outline, -floor_thickness, 0))
            hole = build_cylinder(0.55 * pin_radius, -floor_thickness - 1, 1)
            corner = np.array([length, width]) / 2 - 1.2 * pin_radius
            tools += [hole.translate(*(corner * (x, y))) for x in (-1, 1) for y in (-1, 1)]
        case "sheet":
            tools.append(rod_hole)
    return fork.cut(*tools)


BRACKET_CLASSES = (
    PartClass(
        "angle bracket",
        build_angle_bracket,
        ("bent", "ribbed", "machined", "slotted", "gusseted", "motor"),
    ),
    PartClass("clevis", build_clevis, ("female", "sheet", "foot-mounted", "male", "round")),
)
