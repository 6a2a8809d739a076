"""Every family of standard parts."""

from partsight.standard_parts.base import Family
from partsight.standard_parts.families import (
    bars,
    bearings,
    keys,
    nuts,
    pins,
    retaining_rings,
    screws,
    set_screws,
    shoulder_screws,
    spur_gears,
    steel_sections,
    tubes,
    washers,
)

# Where two families fit a part equally well, the earlier one is reported, and marked for review.
_FAMILIES: list[Family] = [
    bearings.FAMILY,
    spur_gears.FAMILY,
    steel_sections.FAMILY,
    keys.FAMILY,
    bars.FAMILY,
    tubes.FAMILY,
    screws.FAMILY,
    shoulder_screws.FAMILY,
    set_screws.FAMILY,
    nuts.FAMILY,
    washers.FAMILY,
    pins.FAMILY,
    retaining_rings.FAMILY,
]

FAMILIES = {family.name: family for family in _FAMILIES}
STANDARD_TYPES = tuple(
    dict.fromkeys(name for family in _FAMILIES for name in family.standard_types)
)
