"""The view sheet, and the selection of an example part."""

import numpy as np
import pandas as pd

from partsight.visualization.images import render_view_sheet, select_example_part

FRAME_COLOUR = (255, 150, 30)


def build_view_record():
    """Return a record of the views stage in which view `i` has the uniform gray level `i + 1`."""
    views = np.broadcast_to(np.arange(1, 63, dtype=np.uint8)[:, None, None], (62, 8, 8))
    return {"view_steps": np.diff(views, prepend=np.uint8(0))}


def test_the_view_sheet_has_a_row_per_latitude_and_a_column_for_the_poles():
    pixels = np.asarray(render_view_sheet(build_view_record()))
    grid = pixels[42 + 40 :: 80, 40::80, 0]  # the centre of each 80-pixel cell
    assert grid[:, 1:13].ravel().tolist() == list(range(2, 62))
    assert (grid[0, 0], grid[-1, 0]) == (1, 62)
    assert not (pixels == FRAME_COLOUR).all(axis=2).any()


def test_only_the_characteristic_views_are_framed():
    record = build_view_record() | {"chosen": np.array([14, 0])}
    pixels = np.asarray(render_view_sheet(record))
    left_edges = pixels[42 + 40 :: 80, 1::80]
    assert np.argwhere((left_edges == FRAME_COLOUR).all(axis=2)).tolist() == [[0, 0], [1, 2]]


def test_the_example_part_has_more_triangles_than_most():
    shapes = pd.DataFrame(
        {"path": list("abcde"), "key": list("vwxyz"), "triangles": [40, 50, 10, 30, 20]}
    )
    assert select_example_part(shapes) == ("a", "v")
