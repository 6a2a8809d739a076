"""Recognize slots among the faces of a B-rep solid.

A slot has two planar walls that face each other, connected by a floor or an end face between them.
The walls are longer than the gap between them, unlike the ends of a pocket or the sides of a
socket.
"""

from itertools import combinations

import numpy as np

from partsight.readers.brep import Face

type WallPair = tuple[int, int]  # face indices

_MAX_WALL_NORMAL_COSINE = -0.9995  # antiparallel within about 1.8 degrees
_MAX_GAP_TO_LENGTH_RATIO = 0.85
# Between these absolute cosines, two walls are neither perpendicular nor parallel.
_MIN_OBLIQUE_COSINE = 0.1
_MAX_OBLIQUE_COSINE = 0.9


def count_slots(faces: list[Face], concave_indices: set[int], tolerance: float) -> int:
    """Return the number of slots. `tolerance` is a length in the solid's unit.

    `concave_indices` are the indices in `faces` of the concave cylinders and cones, which may be
    fillets between a floor and a wall.
    """
    neighbours = _build_face_adjacency(faces)
    connectors_by_pair = _find_wall_pairs(faces, neighbours, concave_indices, tolerance)

    duplicate_count = 0
    socket_pairs: set[WallPair] = set()
    for first_pair, second_pair in combinations(connectors_by_pair, 2):
        # A deep rectangular pocket has two wall pairs, each of which connects the other.
        if (
            set(second_pair) <= connectors_by_pair[first_pair]
            and set(first_pair) <= connectors_by_pair[second_pair]
        ):
            duplicate_count += 1
        # A deep polygonal socket has wall pairs that are adjacent at an oblique angle.
        cosine = abs(faces[first_pair[0]].normal @ faces[second_pair[0]].normal)
        is_oblique = _MIN_OBLIQUE_COSINE < cosine < _MAX_OBLIQUE_COSINE
        if is_oblique and all(neighbours[wall] & set(second_pair) for wall in first_pair):
            socket_pairs |= {first_pair, second_pair}
    return max(len(connectors_by_pair) - len(socket_pairs) - duplicate_count, 0)


def _build_face_adjacency(faces: list[Face]) -> list[set[int]]:
    """Return for each face the indices of all faces on its edges, including its own."""
    face_indices_by_edge: dict[int, set[int]] = {}
    for face_index, face in enumerate(faces):
        for edge_id in face.edge_ids:
            face_indices_by_edge.setdefault(edge_id, set()).add(face_index)

    neighbours: list[set[int]] = [set() for _ in faces]
    for face_indices in face_indices_by_edge.values():
        for face_index in face_indices:
            neighbours[face_index] |= face_indices
    return neighbours


def _find_wall_pairs(
    faces: list[Face], neighbours: list[set[int]], concave_indices: set[int], tolerance: float
) -> dict[WallPair, set[int]]:
    """Return each pair of opposite walls, mapped to the indices of the faces that connect them."""
    connectors_by_pair: dict[WallPair, set[int]] = {}
    for connector_index, connector in enumerate(faces):
        # A wall is adjacent to the connecting face, either directly or through a fillet.
        candidate_indices = set(neighbours[connector_index])
        for fillet_index in neighbours[connector_index] & concave_indices:
            candidate_indices |= neighbours[fillet_index]
        candidate_indices.discard(connector_index)

        wall_indices = [
            index
            for index in sorted(candidate_indices)
            if faces[index].surface_type == "plane"
            and _is_in_front_of(connector, faces[index], tolerance)
        ]
        for first, second in combinations(wall_indices, 2):
            if _are_slot_walls(faces[first], faces[second], tolerance):
                connectors_by_pair.setdefault((first, second), set()).add(connector_index)
    return connectors_by_pair


def _is_in_front_of(face: Face, wall: Face, tolerance: float) -> bool:
    """Return whether `face` is on the outer side of the plane of `wall`, and not coplanar."""
    signed_distances = (face.boundary_points - wall.midpoint) @ wall.normal
    return bool(signed_distances.min() > -tolerance and signed_distances.max() > tolerance)


def _are_slot_walls(first: Face, second: Face, tolerance: float) -> bool:
    """Return whether two planes face each other across a gap that is smaller than their lengths."""
    if first.normal @ second.normal > _MAX_WALL_NORMAL_COSINE:
        return False
    gap = (second.midpoint - first.midpoint) @ first.normal
    if not gap > tolerance:
        return False
    wall_length = min(_estimate_length(first), _estimate_length(second))
    return bool(gap < wall_length * _MAX_GAP_TO_LENGTH_RATIO)


def _estimate_length(face: Face) -> float:
    """Return the approximate diameter of the face's boundary, from two farthest-point passes."""
    points = face.boundary_points
    farthest_point = points[np.linalg.norm(points - points[0], axis=1).argmax()]
    return float(np.linalg.norm(points - farthest_point, axis=1).max())
