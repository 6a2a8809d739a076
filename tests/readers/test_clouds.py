import laspy
import numpy as np
import pyproj
import pytest

import partsight
from tests.readers.helpers import get_rejection_reason, read_content


@pytest.mark.parametrize(
    "text",
    [
        "0,5 0 0\n40,5 0 0\n1 20 0\n1 0 10",
        "id,x,y,z\r\n7,0.5,0,0\r\n8,40.5,0,0\r\n\r\n9,1,20,0\r\n10,1,0,10\r\n",
        "4\n0.5\t0\t0\t9\n4.05e1\t0\t0\t9\n1\t20\t0\t9\n1\t0\t10\t9\n",
        "0.5, 0, 0\n40.5, 0, 0\n1, 20, 0\n1, 0, 10\n",
    ],
    ids=["decimal commas", "named columns", "point count and tabs", "comma and space"],
)
def test_xyz_delimiters_and_header_are_detected(text):
    assert read_content("a.xyz", text).extents == pytest.approx([40, 20, 10])


def test_xyz_with_comma_as_delimiter_and_decimal_separator_is_rejected():
    assert "ambiguous" in get_rejection_reason("a.xyz", "15,000,7,000,0,000\n" * 5)


def test_las_unit_is_read_from_coordinate_reference_system():
    cloud = laspy.create(point_format=6, file_version="1.4")
    cloud.header.add_crs(pyproj.CRS(2263))  # in US survey feet
    cloud.xyz = np.array([[0, 0, 0], [4, 0, 0], [0, 2, 0], [0, 0, 1]])
    cloud.write("feet.laz")
    assert partsight.read("feet.laz").extents == pytest.approx([1219.2, 609.6, 304.8], rel=1e-4)


POINTS = np.random.default_rng(0).uniform(0, [40, 20, 10], (30, 3)).round(3)
ROW_NUMBERS = np.arange(30)


@pytest.mark.parametrize(
    ("header", "row_format", "indices"),
    [
        (",x,y,z", "{i},{x},{y},{z}", ROW_NUMBERS),
        ("\tz\ty\tx", "{i}\t{z}\t{y}\t{x}", ROW_NUMBERS),
        ('"z" "y" "x"', '"{i}" {z} {y} {x}', ROW_NUMBERS + 1),
        ("Point No;Y [mm];X [mm];Z [mm]", "{i};{y};{x};{z}", ROW_NUMBERS),
        ("//Intensity X Y Z", "0.5 {x} {y} {z}", ROW_NUMBERS),
        ("id,east,north,height", "{i},{x},{y},{z}", ROW_NUMBERS * 7 + 1000),
        ("", "{i} {x} {y} {z} 255 0 0", ROW_NUMBERS + 1),
        ("", "{i} {x} {y} {z}", np.random.default_rng(0).permutation(30)),
        ("", "{i} {i} {x} {y} {z}", ROW_NUMBERS),
        ("", "P{i},{x},{y},{z}", ROW_NUMBERS),
        ("", "{x} {y} {z} {i}", ROW_NUMBERS),
    ],
)
def test_index_column_is_not_read_as_coordinate(header, row_format, indices):
    rows = [
        row_format.format(i=index, x=x, y=y, z=z)
        for index, (x, y, z) in zip(indices, POINTS, strict=True)
    ]
    part = read_content("a.xyz", "\n".join([header, *rows, ""]))
    assert np.array_equal(part.mesh.vertices, POINTS)


def test_integer_grid_is_not_mistaken_for_index():
    grid = np.argwhere(np.ones((5, 4, 3)))
    text = "".join(f"{x} {y} {z} 0.5\n" for x, y, z in grid)
    assert np.array_equal(read_content("a.xyz", text).mesh.vertices, grid)


def test_pts_with_several_scans_is_read_whole_or_rejected():
    rows = [f"{x} {y} {z} -512" for x, y, z in POINTS]
    lines = ["20", *rows[:20], "10", *rows[20:]]
    assert np.array_equal(read_content("a.pts", "\r\n".join(lines)).mesh.vertices, POINTS)
    assert "30 points declared, 29" in get_rejection_reason("a.pts", "\n".join(lines[:-1]))


@pytest.mark.parametrize(
    "header",
    [
        "COLUMNS x y z\nPOINTS 30",
        "VERSION 0.6\nFIELDS x y z\nSIZE 8 8 8\nTYPE F F F\nWIDTH 15\nHEIGHT 2",
        "FIELDS x _ y z _\nSIZE 4 1 4 4 1\nTYPE F U F F U\nCOUNT 1 4 1 1 0\nPOINTS 30",
    ],
)
def test_old_or_padded_pcd_header_is_read(header):
    rows = "".join(f"{x}\t{y}  {z} \n" for x, y, z in POINTS)
    part = read_content("a.pcd", f"{header}\nDATA ascii\n{rows}")
    assert part.mesh.vertices == pytest.approx(POINTS)


@pytest.mark.parametrize(
    "wkt", ['PROJCS["unfinished', pyproj.CRS(6360).to_wkt()], ids=["invalid", "vertical only"]
)
def test_las_without_horizontal_unit_uses_unit_argument(wkt):
    cloud = laspy.create(point_format=6, file_version="1.4")
    cloud.header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(wkt))
    cloud.xyz = np.array([[0, 0, 0], [4, 0, 0], [0, 2, 0], [0, 0, 1]])
    cloud.write("a.las")
    assert partsight.read("a.las", "cm").extents == pytest.approx([40, 20, 10])
