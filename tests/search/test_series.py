import numpy as np
import pytest

from partsight.schemas import TABLES
from partsight.search import series
from partsight.search.varying_dimensions import list_varying_columns
from tests.search.group_tables import SCREW, build_dimensions, build_matches, list_groups


def find_series(rows, *matches, order=None):
    """Each row may have a `signature` and a `position` in descriptor space. Lengths differ."""
    rows = [row | {"length_mm": row.get("size", 10 * 1.02**i)} for i, row in enumerate(rows)]
    parts = build_dimensions(rows)
    parts["equivalent_group"] = [row.get("equivalent_group", np.nan) for row in rows]
    records = {
        key: {
            "design_signature": row.get("signature", 1),
            "stretched_point_pairs": np.array([row.get("position", 0) * series.MAX_DISTANCE]),
            "proportions": np.zeros(3),
        }
        for key, row in zip(parts["key"], rows, strict=True)
    }
    parts = parts if order is None else parts.iloc[order]
    table = series.find_series(parts, build_matches(*matches), lambda keys: map(records.get, keys))
    TABLES["series"].conform(table)
    return table


def find_groups(rows, *matches):
    return list_groups(find_series(rows, *matches), "series")


@pytest.mark.parametrize("change", [{"drive": "torx"}, {"variant": "low"}, {"standard": "ASME"}])
def test_standard_parts_are_divided_by_drive_variant_and_standard(change):
    rows = [SCREW, SCREW | {"signature": 2, "position": 9}, SCREW | change, SCREW | change]
    assert find_groups(rows) == [[0, 1], [2, 3]]


def test_a_size_outside_the_tables_joins_the_most_similar_standard():
    other = SCREW | {"standard": "ASME", "position": 5}
    table = find_series([SCREW, other, other | {"standard": None}, {"needs_review": True}])
    assert table["name"].dropna().to_dict() == dict.fromkeys([1, 2], "socket head screw, ASME")
    assert list_groups(table, "series") == [[0, 3], [1, 2]]


def test_custom_parts_need_the_same_signature_and_similar_descriptors():
    rows = [{}, {"position": 0.5}, {"position": 3}, {"signature": 2}, {"signature": 2}]
    assert find_groups([*rows, {"signature": 0}, {"signature": 0}]) == [[0, 1], [3, 4]]


@pytest.mark.parametrize("block_size", [16, 500])
def test_intermediate_shapes_do_not_chain_unlike_ones(monkeypatch, block_size):
    monkeypatch.setattr(series, "_MAX_BLOCK_SIZE", block_size)
    groups = find_groups([{"position": index / 10} for index in range(100)])
    assert max(group[-1] - group[0] for group in groups) <= 30
    assert len(find_groups([{"position": index / 1000} for index in range(100)])) == 1


def test_a_mesh_is_in_the_series_of_its_identical_b_rep():
    rows = [{"path": "a.step"}, {"path": "b.step"}, {"signature": 2, "size": 10}]
    assert find_groups(rows, (0, 2, "identical")) == [[0, 1, 2]]


def test_a_coarse_export_is_in_the_series_of_its_b_rep():
    block = {"width_mm": 5, "height_mm": 2, "volume_mm3": 100, "hole_count": 1}
    mesh = block | {"signature": 2, "size": 10}
    rows = [block | {"path": "a.step"}, block, mesh, mesh | {"hole_count": 2}]
    assert find_groups(rows, (0, 2, "near"), (0, 3, "near")) == [[0, 1, 2]]


def test_sections_are_divided_by_their_prefix_and_not_by_their_standard():
    sections = {"20": "EN 10060", "6": "EN 10278", "IPE 80": "A", "IPE 100": "A", "HEB 100": "A"}
    rows = [SCREW | {"section": name, "standard": standard} for name, standard in sections.items()]
    assert find_groups(rows) == [[0, 1], [2, 3]]


def test_gears_are_divided_by_signature_and_attract_no_custom_part():
    gear = {"standard_type": "spur_gear", "standard": "ISO 54", "teeth": 20}
    rows = [gear, gear, gear | {"signature": 2}, {}, {}]
    assert find_groups(rows) == [[0, 1], [3, 4]]


def test_copies_of_one_size_are_no_series():
    assert find_groups([{"size": 10}, {"size": 10.03}]) == []
    assert find_groups([SCREW | {"equivalent_group": 1}] * 2) == []
    assert find_groups([{"size": 1}, {"size": 25.4}], (0, 1, "scaled", 25.4)) == []
    assert find_groups([{"size": 1}, {"size": 2}], (0, 1, "scaled", 2)) == [[0, 1]]


def test_the_order_of_the_rows_does_not_matter():
    rng = np.random.default_rng(0)
    rows = [{"signature": rng.integers(1, 4), "position": rng.integers(9) / 2} for _ in range(60)]
    assert find_series(rows).equals(find_series(rows, order=rng.permutation(60)))


def test_constant_and_repeated_dimensions_are_not_listed():
    discs = [{"outer_diameter_mm": size, "length_mm": size, "height_mm": 2} for size in (10, 20)]
    assert list_varying_columns(build_dimensions(discs)) == ["outer_diameter_mm"]
    volumes = [{"volume_mm3": 10}, {"volume_mm3": 20}]
    assert list_varying_columns(build_dimensions(volumes)) == ["volume_mm3"]
