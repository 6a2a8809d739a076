"""Designs with fixed dimensions: the planted duplicates, the assembly, and parts of no class."""

from partsight.datasets.samples.csg import (
    Assembly,
    Prism,
    Shape,
    build_block,
    build_cross_hole,
    build_cylinder,
    build_tube,
)
from partsight.datasets.samples.designs.brackets import build_angle_section
from partsight.datasets.samples.designs.standard import (
    build_iso_nut,
    build_iso_screw,
    build_iso_washer,
)
from partsight.datasets.samples.outlines import Outline, build_periodic_outline

_BOLT_CIRCLE_RADIUS_MM = 36
_BOLT_COUNT = 4


def build_coupling_flange() -> Shape:
    """Return one half of the flange coupling, with its mating face at z = 0."""
    body = build_cylinder(48, 0, 10).fuse(build_cylinder(22, 5, 36))
    hole = build_cylinder(4.5, -1, 11).translate(x=_BOLT_CIRCLE_RADIUS_MM)
    return body.cut(build_cylinder(12.5, -1, 37), *hole.repeat_about_z(_BOLT_COUNT))


def build_flange_coupling() -> Assembly:
    """Return two flanges, joined by four M8 screws with a nut and two washers each."""
    flange = build_coupling_flange()
    x = _BOLT_CIRCLE_RADIUS_MM
    screw = build_iso_screw(8, 35).translate(x, z=11.6)
    washer = build_iso_washer(8)
    nut = build_iso_nut(8).translate(x, z=-18.4)
    return {
        "coupling flange": [flange.translate(), flange.rotate("x", 180)],
        "screw ISO 4762 M8x35": screw.repeat_about_z(_BOLT_COUNT),
        "washer ISO 7089 M8": [
            *washer.translate(x, z=10).repeat_about_z(_BOLT_COUNT),
            *washer.translate(x, z=-11.6).repeat_about_z(_BOLT_COUNT),
        ],
        "nut ISO 4032 M8": nut.repeat_about_z(_BOLT_COUNT),
    }


def build_sensor_bracket() -> Shape:
    """Return an angle bracket that has no plane of symmetry."""
    base_holes = [build_cylinder(3.3, -1, 4).translate(x, y=-10) for x in (22, 48)]
    sensor_hole = build_cross_hole(9.25, 26, -1, 4).translate(y=8)
    corner = build_block(30, 30, -1, 4).rotate("z", 45).translate(60, 22)
    return build_angle_section(60, 42, 44, 3, is_bent=True).cut(*base_holes, sensor_hole, corner)


def build_guide_bushing(has_oil_hole: bool) -> Shape:
    bushing = build_tube(10, 13, 0, 34, chamfer=0.8).fuse(build_tube(10, 18, 0, 4))
    return bushing.cut(build_cross_hole(1.5, 20, 0, 20)) if has_oil_hole else bushing


def build_heat_sink() -> Shape:
    fins = [build_block(2, 70, 2, 30).translate(x=x) for x in range(-28, 29, 8)]
    return build_block(58, 70, 0, 5).fuse(*fins)


def build_connecting_rod() -> Shape:
    beam: Outline = [(0, -13), (120, -7), (120, 7), (0, 13)]
    ends = [build_cylinder(28, -11, 11), build_cylinder(14, -9, 9).translate(x=120)]
    bores = [build_cylinder(21, -12, 12), build_cylinder(9, -12, 12).translate(x=120)]
    return Prism(beam, -5, 5).fuse(*ends).cut(*bores)


def build_pipe_tee() -> Shape:
    body = build_cross_hole(17, 0, -45, 45).fuse(build_cylinder(14, 0, 42))
    return body.cut(build_cross_hole(14, 0, -46, 46), build_cylinder(11, 0, 43))


def build_impeller() -> Shape:
    blade = Prism([(14, 0, 60), (40, 42), (38, 43.5, -60), (12.5, 2)], 2, 18)
    body = build_cylinder(60, 0, 3).fuse(build_cylinder(10, 1, 22), *blade.repeat_about_z(7))
    return body.cut(build_cylinder(5, -1, 23))


def build_star_knob() -> Shape:
    grip = Prism(build_periodic_outline(5, [(0, 22, 130), (0.4, 22, -80)]), 16, 28)
    return grip.fuse(build_cylinder(9, 0, 20)).cut(build_cylinder(4, -1, 15))
