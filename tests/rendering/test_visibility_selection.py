import numpy as np
import trimesh

from partsight.geometry.mesh import TriangleMesh
from partsight.rendering.viewpoints import VIEW_DIRECTIONS
from partsight.rendering.views import render_views
from partsight.rendering.visibility_selection import build_transactions, select_views


def test_redundant_view_ranks_below_a_view_with_new_transactions():
    transactions = np.zeros((10, 62), bool)
    transactions[:6, [3, 7]] = True
    transactions[6:, 20] = True
    view_indices, support = select_views(transactions)
    assert view_indices[:3].tolist() == [3, 20, 7]
    assert support[:4].tolist() == [0.6, 0.4, 0.6, 0]
    assert len(set(view_indices)) == 12


def test_washer_gets_both_face_on_and_profile_views():
    washer = trimesh.creation.annulus(0.4, 0.95, 0.1)
    mesh = TriangleMesh(np.array(washer.vertices), np.array(washer.faces, np.int32))
    transactions = build_transactions(mesh, render_views(mesh, 128).depth)
    view_indices, _ = select_views(transactions)
    axis_cosines = abs(VIEW_DIRECTIONS[view_indices, 2]).round(3)
    assert {0, 1} < set(axis_cosines)
