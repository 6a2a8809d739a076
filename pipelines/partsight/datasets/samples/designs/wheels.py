"""Gears, sprockets and pulleys. They have the same bodies, and differ in their rims."""

import math

from numpy.random import Generator

from partsight.datasets.samples.csg import (
    Prism,
    Revolution,
    Shape,
    build_cross_hole,
    build_cylinder,
    build_tube,
)
from partsight.datasets.samples.designs.part_class import PartClass
from partsight.datasets.samples.designs.sampling import sample_option
from partsight.datasets.samples.outlines import (
    Outline,
    Vertex,
    build_hexagon,
    build_periodic_outline,
    convert_polar,
)

_LARGE_STYLES = ("webbed", "spoked", "bolt-on")  # these need space between the hub and the rim


def build_spur_gear(rng: Generator, style: str) -> Shape:
    module = sample_option(rng, [1, 1.5, 2, 2.5, 3, 4])
    tooth_count = _sample_tooth_count(rng, style, 14, 28, 52)
    width = module * rng.uniform(4, 11)
    rim = Prism(_build_gear_outline(module, tooth_count), 0, width)
    if style == "cluster":
        pinion_width = module * rng.uniform(5, 10)
        large_outline = _build_gear_outline(module, tooth_count + int(rng.integers(8, 20)))
        pinion = Prism(_build_gear_outline(module, tooth_count), width, width + pinion_width)
        cluster = pinion.fuse(Prism(large_outline, 0, width))
        return _build_wheel(rng, "plain", cluster, module * tooth_count / 2.5, width + pinion_width)
    return _build_wheel(rng, style, rim, module * (tooth_count / 2 - 2.5), width)


def build_sprocket(rng: Generator, style: str) -> Shape:
    pitch = sample_option(rng, [8, 9.525, 12.7, 15.875])
    tooth_count = _sample_tooth_count(rng, style, 10, 20, 34)
    radius = pitch / (2 * math.sin(math.pi / tooth_count))
    flank_radius, tip_radius = radius - 0.12 * pitch, radius + pitch * rng.uniform(0.2, 0.28)
    # A roller seat, and the tooth that follows it.
    tooth = [(0.2, flank_radius, -130), (0.8, flank_radius, 0), (0.96, tip_radius, 0)]
    outline = build_periodic_outline(tooth_count, [(0.04, tip_radius, 0), *tooth])
    width = pitch * rng.uniform(0.3, 0.58)
    rim: Shape = Prism(outline, 0, width)
    inner_radius = radius - 0.65 * pitch
    if style == "duplex":
        offset = 1.1 * pitch
        rim = rim.fuse(
            build_cylinder(inner_radius, width, offset), Prism(outline, offset, offset + width)
        )
        return _build_wheel(
            rng, sample_option(rng, ["plain", "hub"]), rim, inner_radius, offset + width
        )
    return _build_wheel(rng, style, rim, inner_radius, width)


def build_timing_pulley(rng: Generator, style: str) -> Shape:
    pitch = sample_option(rng, [3, 5, 8, 10])
    tooth_count = _sample_tooth_count(rng, style, 15, 30, 46)
    radius = pitch * tooth_count / (2 * math.pi)
    if rng.random() < 0.5:  # round grooves, else trapezoidal
        tooth = [(0, radius, -170), (0.62, radius, 0)]
    else:
        root_radius = radius - 0.25 * pitch
        tooth = [(0, radius, 0), (0.1, root_radius, 0), (0.5, root_radius, 0), (0.6, radius, 0)]
    width = pitch * rng.uniform(2, 5)
    flange_thickness = pitch * rng.uniform(0.18, 0.3)
    flange = build_cylinder(radius + pitch * rng.uniform(0.4, 0.8), 0, flange_thickness)
    flange_count = sample_option(rng, [0, 1, 2], [0.25, 0.1, 0.65])
    flanges = [flange, flange.translate(z=width - flange_thickness)][:flange_count]
    z_min = flange_thickness if flange_count else 0
    z_max = width - flange_thickness if flange_count == 2 else width
    rim = Prism(build_periodic_outline(tooth_count, tooth), z_min, z_max).fuse(*flanges)
    return _build_wheel(rng, style, rim, radius - 0.8 * pitch, width)


def build_v_belt_pulley(rng: Generator, style: str) -> Shape:
    groove_pitch = sample_option(rng, [12, 15, 19])
    radius = groove_pitch * (rng.uniform(3.5, 7) if style in _LARGE_STYLES else rng.uniform(2, 4))
    groove_count = sample_option(rng, [2, 3, 4] if style == "stepped" else [1, 1, 2, 2, 3, 4])
    radius_step = groove_pitch * rng.uniform(0.5, 0.9) if style == "stepped" else 0
    depth = groove_pitch * rng.uniform(0.7, 0.9)
    width = groove_pitch * (groove_count + 0.1)

    profile: list[Vertex] = [(0, 0)]
    for index in range(groove_count):
        outer_radius = radius + radius_step * (groove_count - 1 - index)
        root_radius = outer_radius - depth
        groove = [(outer_radius, 0.17), (root_radius, 0.43), (root_radius, 0.67)]
        groove.append((outer_radius, 0.93))
        if radius_step or index == 0:
            groove.insert(0, (outer_radius, 0.05 if index else 0))
        if radius_step and index < groove_count - 1:
            groove.append((outer_radius, 1.05))
        profile.extend((x, groove_pitch * (index + z)) for x, z in groove)
    rim = Revolution([*profile, (radius, width), (0, width)])
    body_style = "plain" if style == "stepped" else style
    return _build_wheel(rng, body_style, rim, radius - 1.25 * depth, width)


def _sample_tooth_count(
    rng: Generator, style: str, min_count: int, min_large_count: int, max_count: int
) -> int:
    if style in _LARGE_STYLES:
        return int(rng.integers(min_large_count, max_count))
    return int(rng.integers(min_count, min_large_count + 4))


def _build_gear_outline(module: float, tooth_count: int) -> Outline:
    """Return teeth whose flanks approximate an involute with one arc each."""
    root_radius = module * (tooth_count / 2 - 1.25)
    tip_radius = module * (tooth_count / 2 + 1)
    tooth = [(0, root_radius, 28), (0.25, tip_radius, 0), (0.46, tip_radius, 28)]
    return build_periodic_outline(tooth_count, [*tooth, (0.71, root_radius, 0)])


def _build_wheel(rng: Generator, style: str, rim: Shape, radius: float, width: float) -> Shape:
    """Return the solid `rim` with the body of `style`, which is built within `radius`.

    `rim` extends from z = 0 to `width`.
    """
    if style == "bolt-on":
        hole = build_cylinder(radius * rng.uniform(0.05, 0.08), -1, width + 1)
        holes = hole.translate(x=0.8 * radius).repeat_about_z(sample_option(rng, [4, 5, 6, 8]))
        return rim.cut(build_cylinder(radius * rng.uniform(0.45, 0.65), -1, width + 1), *holes)

    is_large = style in _LARGE_STYLES
    bore_radius = radius * (rng.uniform(0.14, 0.22) if is_large else rng.uniform(0.25, 0.45))
    hub_radius = bore_radius * rng.uniform(1.7, 2.1)
    hub_length = bore_radius * rng.uniform(1, 2.4)
    tools = [_build_bore(rng, bore_radius, -hub_length - 1, width + hub_length + 1)]
    if style == "webbed":
        depth = width * rng.uniform(0.25, 0.38)
        recess = build_tube(1.1 * hub_radius, 0.95 * radius, -1, depth)
        tools += [recess, recess.translate(z=width - depth + 1)]
        if rng.random() < 0.6:
            hole = build_cylinder(0.3 * (radius - hub_radius), -1, width + 1)
            circle_radius = (1.1 * hub_radius + 0.95 * radius) / 2
            tools += hole.translate(x=circle_radius).repeat_about_z(int(rng.integers(3, 7)))
    elif style == "spoked":
        tools += _build_spoke_windows(rng, 1.15 * hub_radius, 0.95 * radius, width)

    if style == "plain" or (is_large and rng.random() < 0.3):
        return rim.cut(*tools)
    hub_bottom = -hub_length if rng.random() < 0.25 else width / 2
    if rng.random() < 0.5:  # a hole for a set screw
        tools.append(build_cross_hole(0.25 * bore_radius, width + hub_length / 2, -radius, 0))
    return rim.fuse(build_cylinder(hub_radius, hub_bottom, width + hub_length)).cut(*tools)


def _build_bore(rng: Generator, radius: float, z_min: float, z_max: float) -> Shape:
    """Return the tool that cuts a round, keyed, D-shaped or hexagonal bore."""
    match sample_option(rng, ["round", "keyed", "flat", "hexagon"], [0.35, 0.45, 0.1, 0.1]):
        case "keyed":
            start, end = convert_polar(radius, 17, 326), convert_polar(radius, -17)
            keyway: Outline = [(1.25 * radius, end[1]), (1.25 * radius, start[1])]
            return Prism([start, end, *keyway], z_min, z_max)
        case "flat":
            return Prism([convert_polar(radius, 40, 280), convert_polar(radius, -40)], z_min, z_max)
        case "hexagon":
            return Prism(build_hexagon(2 * radius), z_min, z_max)
    return build_cylinder(radius, z_min, z_max)


def _build_spoke_windows(
    rng: Generator, inner_radius: float, outer_radius: float, width: float
) -> list[Shape]:
    """Return the tools that leave three to six straight spokes."""
    spoke_count = int(rng.integers(3, 7))
    half_width = inner_radius * rng.uniform(0.2, 0.35)
    inner_degrees, outer_degrees = (
        180 / spoke_count - math.degrees(math.asin(half_width / radius))
        for radius in (inner_radius, outer_radius)
    )
    window = [
        convert_polar(outer_radius, -outer_degrees, 2 * outer_degrees),
        convert_polar(outer_radius, outer_degrees),
        convert_polar(inner_radius, inner_degrees, -2 * inner_degrees),
        convert_polar(inner_radius, -inner_degrees),
    ]
    return [*Prism(window, -1, width + 1).repeat_about_z(spoke_count)]


WHEEL_CLASSES = (
    PartClass("spur gear", build_spur_gear, ("hub", "plain", *_LARGE_STYLES, "cluster")),
    PartClass("sprocket", build_sprocket, ("hub", "plain", "bolt-on", "spoked", "duplex")),
    PartClass("timing pulley", build_timing_pulley, ("hub", "plain", *_LARGE_STYLES)),
    PartClass("V-belt pulley", build_v_belt_pulley, ("hub", "plain", "stepped", *_LARGE_STYLES)),
)
