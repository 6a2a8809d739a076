"""Hex bolts, socket screws, nuts and washers. A screw's head is above z = 0."""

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
    build_hexagon,
    build_periodic_outline,
    build_rectangle,
)

_THREAD_DIAMETERS_MM = (4, 5, 6, 8, 10, 12, 16, 20)


def build_hex_bolt(rng: Generator, style: str) -> Shape:
    diameter = sample_option(rng, _THREAD_DIAMETERS_MM)
    length = diameter * rng.uniform(1.8, 8)
    across_flats = diameter * rng.uniform(1.45, 1.75)
    head_height = diameter * rng.uniform(0.55, 0.8)
    shank = _build_shank_profile(rng, style, diameter, length)
    collar_radius, collar_height = 0.45 * across_flats, 0.05 * diameter
    if style in ("flanged", "slotted"):
        collar_radius, collar_height = across_flats * rng.uniform(0.66, 0.8), 0.2 * diameter
    collar: Outline = [(collar_radius, 0), (collar_radius, collar_height), (0, collar_height)]
    head_top = collar_height + head_height
    head = build_hex_prism(across_flats, collar_height, head_top)
    bolt = Revolution([*shank, *collar]).fuse(head)

    if style == "slotted":
        slot_bottom = head_top - head_height / 2
        return bolt.cut(build_block(3 * diameter, 0.22 * diameter, slot_bottom, head_top + 1))
    if style == "drilled":
        z = sample_option(rng, [0.6 * diameter - length, head_top - head_height / 2])
        return bolt.cut(build_cross_hole(0.12 * diameter, z, -2 * diameter, 2 * diameter))
    return bolt


def build_socket_screw(rng: Generator, style: str) -> Shape:
    diameter = sample_option(rng, _THREAD_DIAMETERS_MM)
    length = diameter * rng.uniform(1.5, 8)
    head: Outline
    match style:
        case "button":
            radius, height = diameter * rng.uniform([0.88, 0.5], [1.1, 0.6])
            rim: Outline = [(radius, 0), (radius, 0.2 * height, 40)]
            head = [*rim, (0.45 * diameter, height), (0, height)]
        case "countersunk":
            radius = diameter * rng.uniform(0.95, 1.12)
            height = radius - 0.42 * diameter
            head = [(radius, radius - diameter / 2), (radius, height), (0, height)]
        case _:
            radius = diameter * rng.uniform(0.75, 0.9)
            height = diameter * (rng.uniform(0.9, 1) if style == "cap" else rng.uniform(0.45, 0.7))
            head = build_cap_head_profile(radius, height)
    screw = Revolution([*_build_shank_profile(rng, style, diameter, length), *head])
    socket = build_hexagon(diameter * (rng.uniform(0.72, 0.83) if style == "cap" else 0.6))
    return screw.cut(Prism(socket, height * rng.uniform(0.35, 0.5), height + 1))


def build_nut(rng: Generator, style: str) -> Shape:
    diameter = sample_option(rng, _THREAD_DIAMETERS_MM)
    across_flats, height = diameter * rng.uniform([1.45, 0.5], [1.8, 1.05])
    bore = build_cylinder(diameter / 2, -diameter, 3 * diameter)
    body = build_hex_prism(across_flats, 0, height)
    crown_radius = 0.46 * across_flats
    crown_top = height + diameter * rng.uniform(0.3, 0.5)
    match style:
        case "flanged":
            radius = across_flats * rng.uniform(0.68, 0.88)
            rim: Outline = [(radius, -0.25 * diameter), (radius, -0.12 * diameter)]
            cone: Outline = [(crown_radius, 0.15 * diameter), (0, 0.15 * diameter)]
            body = body.fuse(Revolution([(0, -0.25 * diameter), *rim, *cone]))
        case "castle":
            slot = build_block(3 * diameter, 0.25 * diameter, height + 0.1, crown_top + 1)
            slots = [slot.rotate("z", degrees) for degrees in (30, 90, 150)]
            return body.fuse(build_cylinder(crown_radius, height / 2, crown_top)).cut(bore, *slots)
        case "locking":
            chamfer = 0.1 * diameter
            body = body.fuse(build_tube(0, crown_radius, height / 2, crown_top, chamfer))
        case "domed":
            wall: Outline = [(0, height / 2), (crown_radius, height / 2)]
            dome: Outline = [(crown_radius, crown_top, 90), (0, crown_top + crown_radius)]
            body = body.fuse(Revolution([*wall, *dome]))
            bore = build_cylinder(diameter / 2, -1, crown_top)
        case "square":
            body = build_block(1.1 * across_flats, 1.1 * across_flats, 0, 0.9 * height)
        case "wing":
            span, wing_top = diameter * rng.uniform([2, 1.8], [2.7, 2.4])
            wing: Outline = [(0.6 * diameter, 0.1 * height), (span, 0.55 * wing_top, 150)]
            wing = [*wing, (0.6 * span, wing_top), (0.6 * diameter, 0.9 * height)]
            wings = extrude_along_y(wing, -0.15 * diameter, 0.15 * diameter).repeat_about_z(2)
            body = build_cylinder(0.9 * diameter, 0, height).fuse(*wings)
    return body.cut(bore)


def build_washer(rng: Generator, style: str) -> Shape:
    bore_radius = sample_option(rng, _THREAD_DIAMETERS_MM) * 0.53
    radius, thickness = bore_radius * rng.uniform([1.7, 0.15], [3.2, 0.45])
    bore = build_cylinder(bore_radius, -1, 2 * radius)
    match style:
        case "conical":
            rise = (radius - bore_radius) * rng.uniform(0.12, 0.3)
            underside: Outline = [(bore_radius, rise), (radius, 0)]
            return Revolution([*underside, (radius, thickness), (bore_radius, rise + thickness)])
        case "square":
            outline = build_rectangle(
                2 * radius, 2 * radius, sample_option(rng, [0, 0.15 * radius])
            )
            return Prism(outline, 0, thickness).cut(bore)
        case "toothed":
            root_radius = bore_radius * rng.uniform(1.35, 1.5)
            tip_radius = root_radius * rng.uniform(1.2, 1.35)
            tooth = [(0, root_radius, 0), (0.1, tip_radius, 0), (0.55, tip_radius, 0)]
            tooth_count = int(rng.integers(8, 13))
            outline = build_periodic_outline(tooth_count, [*tooth, (0.65, root_radius, 0)])
            return Prism(outline, 0, thickness / 2).cut(bore)
        case "tab":
            tab = build_block(radius, 1.2 * bore_radius, 0, thickness / 2)
            disc = build_cylinder(radius, 0, thickness / 2)
            return disc.fuse(tab.translate(x=radius * rng.uniform(1, 1.3))).cut(bore)
    return build_tube(bore_radius, radius, 0, thickness, sample_option(rng, [0, 0.3 * thickness]))


def build_hex_prism(across_flats: float, z_min: float, z_max: float) -> Shape:
    """Return a hexagonal prism whose corners are chamfered at 30 degrees on both faces."""
    face_radius, outer_radius = 0.475 * across_flats, 0.6 * across_flats
    depth = 0.577 * (outer_radius - face_radius)
    bottom: Outline = [(0, z_min), (face_radius, z_min), (outer_radius, z_min + depth)]
    top: Outline = [(outer_radius, z_max - depth), (face_radius, z_max), (0, z_max)]
    prism = Prism(build_hexagon(across_flats), z_min - 1, z_max + 1)
    return prism.intersect(Revolution([*bottom, *top]))


def build_cap_head_profile(radius: float, height: float) -> Outline:
    """Return the profile of a cylindrical head, from its underside to the axis."""
    chamfer = height / 10
    return [(radius, 0), (radius, height - chamfer), (radius - chamfer, height), (0, height)]


def build_tip_profile(radius: float, z: float) -> Outline:
    """Return the profile of a shank's chamfered lower end, from the axis to `radius`."""
    return [(0, z), (0.8 * radius, z), (radius, z + 0.2 * radius)]


def _build_shank_profile(rng: Generator, style: str, diameter: float, length: float) -> Outline:
    """Return the profile from the axis at z = -`length` to the shank's radius at z = 0."""
    radius = diameter / 2
    thread_top = -length * rng.uniform(0.55, 0.75)
    match style:
        case "shoulder":
            thread_radius = radius * rng.uniform(0.7, 0.82)
            step: Outline = [(thread_radius, thread_top), (radius, thread_top)]
            return [*build_tip_profile(thread_radius, -length), *step, (radius, 0)]
        case "waisted":
            waist: Outline = [(0.75 * radius, 0.9 * thread_top), (0.75 * radius, 0.2 * thread_top)]
            shank = [(radius, thread_top), *waist, (radius, 0.1 * thread_top), (radius, 0)]
            return [*build_tip_profile(radius, -length), *shank]
        case "dog-point":
            point: Outline = [(0.68 * radius, -length), (0.68 * radius, radius - length)]
            return [(0, -length), *point, (radius, 1.3 * radius - length), (radius, 0)]
    return [*build_tip_profile(radius, -length), (radius, 0)]


FASTENER_CLASSES = (
    PartClass(
        "hex bolt",
        build_hex_bolt,
        ("plain", "flanged", "shoulder", "waisted", "dog-point", "drilled", "slotted"),
    ),
    PartClass(
        "socket screw",
        build_socket_screw,
        ("button", "countersunk", "shoulder", "low-head", "dog-point", "cap"),
    ),
    PartClass(
        "nut", build_nut, ("flanged", "square", "domed", "locking", "castle", "wing", "plain")
    ),
    PartClass("washer", build_washer, ("conical", "square", "toothed", "tab", "flat")),
)
