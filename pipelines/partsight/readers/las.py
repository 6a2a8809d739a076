"""LAS and LAZ point clouds, parsed by laspy."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import laspy
from pyproj.exceptions import CRSError

from partsight.core.errors import UnreadableError
from partsight.geometry.part import Part
from partsight.readers.cleaning import build_part_from_points, check_point_count
from partsight.readers.limits import MAX_POINTS, check_limit
from partsight.readers.parsing import reject_parse_errors

# GeoTIFF keys that hold an EPSG unit code.
_HORIZONTAL_UNIT_KEY = 3076
_VERTICAL_UNIT_KEY = 4099
_MILLIMETRES_PER_EPSG_UNIT = {
    1025: 1,  # millimetre
    1033: 10,  # centimetre
    9001: 1000,  # metre
    9002: 304.8,  # international foot
    9003: 1_200_000 / 3937,  # US survey foot
}


def read_las(path: Path) -> Part:
    """Return the point cloud in a LAS or LAZ file, in millimetres if it declares a horizontal unit.

    Without a vertical unit, the horizontal one applies to heights too.
    """
    with reject_parse_errors("LAS"), laspy.open(path) as file:
        declared_count = file.header.point_count
        check_limit(declared_count, MAX_POINTS, "points")
        cloud = file.read()
    check_point_count(declared_count, len(cloud.points))

    horizontal_scale, vertical_scale = _get_scales(cloud.header)
    if not horizontal_scale:
        part = build_part_from_points(cloud.xyz)
        warning = "it declares only a vertical unit, so the `unit` setting applies to all axes"
        return replace(part, warnings=(warning,)) if vertical_scale else part
    scales = [horizontal_scale, horizontal_scale, vertical_scale or horizontal_scale]
    return build_part_from_points(cloud.xyz * scales).convert_to_millimetres(1)


def _get_scales(header: laspy.LasHeader) -> tuple[float | None, float | None]:
    """Return millimetres per horizontal unit and per vertical unit, or None where undeclared."""
    geo_keys = {
        key.id: key.value_offset
        for record in header.vlrs.get("GeoKeyDirectoryVlr")
        for key in record.geo_keys
    }
    horizontal_scale = _MILLIMETRES_PER_EPSG_UNIT.get(geo_keys.get(_HORIZONTAL_UNIT_KEY, 0))
    vertical_scale = _MILLIMETRES_PER_EPSG_UNIT.get(geo_keys.get(_VERTICAL_UNIT_KEY, 0))
    if not horizontal_scale and (crs := _parse_crs(header)):
        if crs.is_geographic:
            raise UnreadableError("unsupported: its coordinates are degrees, not lengths")
        for axis in crs.axis_info:
            if axis.direction in ("up", "down"):
                vertical_scale = 1000 * axis.unit_conversion_factor
            else:
                horizontal_scale = 1000 * axis.unit_conversion_factor
    return horizontal_scale, vertical_scale


def _parse_crs(header: laspy.LasHeader) -> Any:
    """Return the first valid coordinate reference system, WKT before GeoTIFF keys, or None."""
    for record_type in ("WktCoordinateSystemVlr", "GeoKeyDirectoryVlr"):
        for records in filter(None, [header.vlrs, header.evlrs]):
            for record in records.get(record_type):
                with suppress(CRSError):
                    if crs := record.parse_crs():
                        return crs
    return None
