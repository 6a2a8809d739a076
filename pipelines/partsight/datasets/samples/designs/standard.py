"""Fasteners with the nominal dimensions of their ISO standards."""

from typing import NamedTuple

from partsight.datasets.samples.csg import Prism, Revolution, Shape, build_cylinder, build_tube
from partsight.datasets.samples.designs.fasteners import (
    build_cap_head_profile,
    build_hex_prism,
    build_tip_profile,
)
from partsight.datasets.samples.outlines import build_hexagon


class _ScrewHead(NamedTuple):
    diameter: float  # dk; the height k equals the thread's diameter
    socket_across_flats: float  # s
    socket_depth: float  # t


# Each table is keyed by the thread's diameter.
_ISO_4762 = {
    4: _ScrewHead(7, 3, 2),
    5: _ScrewHead(8.5, 4, 2.5),
    6: _ScrewHead(10, 5, 3.3),
    8: _ScrewHead(13, 6, 4),
    10: _ScrewHead(16, 8, 5),
}
# Width across flats, and height.
_ISO_4032 = {4: (7, 3.2), 5: (8, 4.7), 6: (10, 5.2), 8: (13, 6.8), 10: (16, 8.4)}
# Inner diameter, outer diameter and thickness.
_ISO_7089 = {
    4: (4.3, 9, 0.8),
    5: (5.3, 10, 1),
    6: (6.4, 12, 1.6),
    8: (8.4, 16, 1.6),
    10: (10.5, 20, 2),
}


def build_iso_screw(diameter: int, length: float) -> Shape:
    """Return an ISO 4762 socket head cap screw, with its head above z = 0."""
    head = _ISO_4762[diameter]
    shank = [*build_tip_profile(diameter / 2, -length), (diameter / 2, 0)]
    screw = Revolution([*shank, *build_cap_head_profile(head.diameter / 2, diameter)])
    socket = build_hexagon(head.socket_across_flats)
    return screw.cut(Prism(socket, diameter - head.socket_depth, diameter + 1))


def build_iso_nut(diameter: int) -> Shape:
    """Return an ISO 4032 hexagon nut above z = 0, bored to the thread's nominal diameter."""
    across_flats, height = _ISO_4032[diameter]
    bore = build_cylinder(diameter / 2, -1, height + 1)
    return build_hex_prism(across_flats, 0, height).cut(bore)


def build_iso_washer(diameter: int) -> Shape:
    """Return an ISO 7089 plain washer above z = 0."""
    inner_diameter, outer_diameter, thickness = _ISO_7089[diameter]
    return build_tube(inner_diameter / 2, outer_diameter / 2, 0, thickness)
