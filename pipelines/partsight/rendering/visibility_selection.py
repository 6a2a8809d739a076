"""Selection of 12 views by patch visibility, as AlexNet models stored with version 1 expect.

The items are the 62 views. A transaction is one group of surface patches at one viewing angle
(in profile, oblique or face-on), and contains the views that see the group at that angle. A view's
support therefore measures how much of the part it shows, and a frequent pair is two views that
show the same patches.

Patches are grouped by their distance from the centre and by the dominant axis of their normal.
Without grouping, the 12 sides of a rotationally symmetric part would count as 12 distinct features.
"""

import numpy as np

from partsight.core.arrays import BoolArray, FloatArray, IntArray, UInt8Array, jit_compile
from partsight.geometry.mesh import TriangleMesh
from partsight.geometry.sampling import sample_patch_centres
from partsight.rendering.selection import CHARACTERISTIC_VIEW_COUNT, mine_frequent_pairs
from partsight.rendering.viewpoints import (
    VIEW_CAMERAS,
    VIEW_DIRECTIONS,
    build_projections,
    project_points,
)

_PATCH_COUNT = 256
_RADIAL_BIN_COUNT = 5
# Unequal, so that floating-point error does not decide the dominant axis of a 45-degree patch.
_AXIS_WEIGHTS = (1.02, 1.01, 1)

# Limits on the absolute cosine between a patch's normal and the view direction.
_MAX_PROFILE_COSINE = 0.05
_MIN_OBLIQUE_COSINE = 0.4
_MIN_FACE_ON_COSINE = 0.95

_DEPTH_TOLERANCE = 3  # in 8-bit depth levels: the change across a pixel on the steepest patch
_MIN_RELATIVE_SUPPORT = 0.5  # Apriori's minimum support, as a fraction of the best view's
_REDUNDANCY_PENALTY = 0.5  # the fraction of its score that a view loses at confidence 1


def build_transactions(aligned: TriangleMesh, depth: UInt8Array) -> BoolArray:
    """Return (n_transactions, 62): which views see each patch group at each viewing angle.

    `depth` holds the (62, size, size) depth images of `aligned`. Empty transactions are dropped.
    """
    points, face_indices = sample_patch_centres(aligned, _PATCH_COUNT)
    normals = aligned.normals[face_indices]
    radial_bins = (np.linalg.norm(points, axis=1) * _RADIAL_BIN_COUNT).astype(int)
    dominant_axes = np.argmax(abs(normals) * _AXIS_WEIGHTS, axis=1)
    patch_groups = 3 * radial_bins + dominant_axes

    cosines = abs(normals @ VIEW_DIRECTIONS.T)
    projections = build_projections(VIEW_CAMERAS, depth.shape[-1])
    is_visible = _compute_visibility(points, projections, depth)
    is_in_profile = cosines < _MAX_PROFILE_COSINE
    is_oblique = is_visible & (cosines >= _MIN_OBLIQUE_COSINE) & (cosines < _MIN_FACE_ON_COSINE)
    is_face_on = is_visible & (cosines >= _MIN_FACE_ON_COSINE)

    angle_masks = np.array([is_in_profile, is_oblique, is_face_on], np.float32)
    group_masks = (np.unique(patch_groups)[:, None] == patch_groups).astype(np.float32)
    patch_counts = group_masks @ angle_masks  # (3, n_groups, 62)
    transactions = (patch_counts > 0).reshape(-1, len(VIEW_CAMERAS))
    return np.asarray(transactions[transactions.any(axis=1)])


@jit_compile
def _compute_visibility(
    points: FloatArray, projections: FloatArray, depth: UInt8Array
) -> BoolArray:
    """Return (n_points, n_views): whether each point passes the depth test of each view."""
    is_visible = np.empty((len(points), len(projections)), np.bool_)
    for view in range(len(projections)):
        projected = project_points(points, projections[view])
        for i in range(len(points)):
            surface_depth = depth[view, round(projected[i, 1]), round(projected[i, 0])]
            is_visible[i, view] = 256 * projected[i, 2] >= surface_depth - _DEPTH_TOLERANCE
    return is_visible


def select_views(transactions: BoolArray) -> tuple[IntArray, FloatArray]:
    """Return the 12 selected view indices in order of selection, and the support of each.

    Selection is greedy. A view's score starts at its support, and is reduced according to the
    confidence of the rule "this view implies a view that is already selected".
    """
    support = transactions.mean(axis=0)
    pair_support = mine_frequent_pairs(transactions, _MIN_RELATIVE_SUPPORT * support.max())
    confidence = pair_support / np.maximum(support, 1e-9)[:, None]
    scores = support + 1e-3
    view_indices: list[int] = []
    for _ in range(CHARACTERISTIC_VIEW_COUNT):
        best_index = int(np.argmax(scores))
        view_indices.append(best_index)
        scores *= 1 - _REDUNDANCY_PENALTY * confidence[:, best_index] ** 2
        scores[view_indices] = -1
    return np.array(view_indices), support[view_indices]
