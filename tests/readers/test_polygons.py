import numpy as np
import pytest

from tests.readers.helpers import get_rejection_reason, read_content

# A concave polygon of area 3. A triangle fan from its first vertex extends outside it.
L_SHAPE_VERTICES = ["2 0 0", "2 1 0", "1 1 0", "1 2 0", "0 2 0", "0 0 0"]
PLY_HEADER = (
    "ply\nformat ascii 1.0\nelement vertex 6\nproperty float x\nproperty float y\n"
    "property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header"
)


@pytest.mark.parametrize(
    ("file_name", "lines"),
    [
        ("l.obj", [*(f"v {vertex}" for vertex in L_SHAPE_VERTICES), "f\t1 2 3 \\", "4 5 6"]),
        ("l.off", ["OFF", "# an L", "6 1 0", *L_SHAPE_VERTICES, "6 0 1 2 3 4 5 255 0 0"]),
        ("l.ply", [PLY_HEADER, *L_SHAPE_VERTICES, "6 0 1 2 3 4 5"]),
    ],
)
def test_triangulation_preserves_area_of_concave_polygon(file_name, lines):
    part = read_content(file_name, "\n".join(lines) + "\n")
    assert part.mesh.areas.sum() == pytest.approx(3)


def test_out_of_range_vertex_index_is_rejected():
    text = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n"
    assert "not in the file" in get_rejection_reason("a.obj", text)


@pytest.mark.parametrize("line", ["# C:\\parts\\", "mtllib C:\\materials\\", "g body\\"])
def test_trailing_backslash_does_not_swallow_next_statement(line):
    part = read_content("a.obj", f"{line}\r\nv 0 0 0\nv 2 0 0\nv 0 1 0\nv 9 9 9\nf 1 2 3\n")
    assert part.extents == pytest.approx([2, 1, 0])


@pytest.mark.parametrize("type_name", ["float", "double"])
@pytest.mark.parametrize("faces", [["6 0 1 2 3 4 5"], ["3 0 1 2", "5 0 2 3 4 5"]])
def test_ply_polygons_at_map_coordinates_keep_their_precision(type_name, faces):
    vertices = np.loadtxt(L_SHAPE_VERTICES) / 10 + [512345, 5412345, 100]
    header = PLY_HEADER.replace("float", type_name).replace("face 1", f"face {len(faces)}")
    lines = [header, *(" ".join(map(str, vertex)) for vertex in vertices), *faces, ""]
    assert read_content("a.ply", "\n".join(lines)).mesh.areas.sum() == pytest.approx(0.03)


@pytest.mark.parametrize("warp", [0, 0.1])
def test_two_sided_open_sheet_has_one_side_and_no_volume(warp):
    vertices = f"v 0 0 0\nv 1 0 {warp}\nv 2 0 0\nv 0 1 0\nv 1 1 0\nv 2 1 0\n"
    faces = "f 1 2 5 4\nf 2 3 6 5\nf 4 5 2 1\nf 5 6 3 2\n"  # the back has the other diagonals
    part = read_content("a.obj", vertices + faces)
    assert (len(part.mesh.faces), part.volume) == (4, None)
