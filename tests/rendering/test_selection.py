import numpy as np
import trimesh

from partsight.geometry.mesh import TriangleMesh
from partsight.rendering.selection import CANDIDATE_ORDER, build_transactions, select_views
from partsight.rendering.viewpoints import VIEW_ANGLES
from partsight.rendering.views import render_views


def select_angles(mesh):
    views = render_views(TriangleMesh(np.array(mesh.vertices), np.array(mesh.faces, np.int32)), 128)
    view_indices, _ = select_views(build_transactions(views.grayscale))
    return [tuple(angles) for angles in VIEW_ANGLES[view_indices].tolist()]


def test_distinct_views_are_selected_in_candidate_order():
    view_indices, support = select_views(np.eye(62, dtype=bool))
    assert view_indices.tolist() == CANDIDATE_ORDER[:12]
    assert support.tolist() == [1 / 62] * 12


def test_a_look_alike_view_is_replaced_by_the_next_candidate():
    transactions = np.eye(62, dtype=bool).repeat(20, axis=0)
    first, second, third = CANDIDATE_ORDER[:3]
    transactions[:, second] = transactions[:, first]
    transactions[20 * first, second] = False  # confidences of 0.95 and 1
    transactions[:, third] |= transactions[:, first]  # confidences of 1 and 0.5
    view_indices, _ = select_views(transactions)
    assert view_indices.tolist() == [first, *CANDIDATE_ORDER[2:13]]


def test_a_view_that_is_not_preferred_must_be_clearly_different():
    transactions = np.zeros((20, 62), bool)
    transactions[:10] = True
    slightly_different, clearly_different = CANDIDATE_ORDER[-2:]
    transactions[10:12, slightly_different] = True  # confidence 10/12
    transactions[10:, clearly_different] = True  # confidence 10/20
    view_indices, _ = select_views(transactions)
    assert view_indices.tolist() == [CANDIDATE_ORDER[0], clearly_different, *CANDIDATE_ORDER[1:11]]


def test_transactions_are_invariant_to_rotation_and_mirroring():
    image = np.zeros((128, 128), np.uint8)
    image[20:70, 30:60] = 200
    transactions = build_transactions(np.array([image, np.rot90(image), image[::-1], image // 2]))
    is_like_first = (transactions == transactions[:, :1]).all(axis=0)
    assert is_like_first.tolist() == [True, True, True, False]


def test_symmetric_sides_of_a_cone_count_once():
    cone = trimesh.creation.cone(0.7, 0.9, sections=96).apply_translation([0, 0, -0.45])
    latitudes = [latitude for latitude, _ in select_angles(cone)]
    assert latitudes[:7] == [90, -90, 0, 60, 30, -60, -30]


def test_blank_views_still_give_twelve_different_indices():
    view_indices, _ = select_views(build_transactions(np.zeros((62, 128, 128), np.uint8)))
    assert view_indices.tolist() == CANDIDATE_ORDER[:12]
