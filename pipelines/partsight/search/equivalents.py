"""Equivalents: files of one standard part that are modelled in different detail.

A wrong equivalence could put the wrong part into a machine, so any doubt excludes a part.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from partsight.core.arrays import FloatArray
from partsight.geometry.matching import MatchKind
from partsight.search.duplicates import compute_match_groups
from partsight.search.part_types import select_confident
from partsight.search.series import number_groups

# Equivalent parts agree in all of these, where an empty cell equals only another empty one.
_IDENTITY_COLUMNS = [
    "standard_type",
    "designation",
    "standard",
    "thread",
    "drive",
    "variant",
    "section",
    "size_code",
]
# Without one of these, a designation leaves too much open, such as a gear's hub and keyway.
_DEFINING_COLUMNS = ["standard", "thread", "section", "size_code"]

# The largest relative difference in each dimension. An empty cell agrees with any value.
_TOLERANCES = {
    "nominal_length_mm": 0.002,
    "nominal_diameter_mm": 0.01,
    "pitch_mm": 0.03,
    "across_flats_mm": 0.01,
    "bore_diameter_mm": 0.01,
    "length_mm": 0.01,
    "width_mm": 0.01,
    "height_mm": 0.01,
}
# A thread may be drawn at its major or minor diameter, and a chamfer shortens a hexagon's diagonal.
_THREADED_TOLERANCES = _TOLERANCES | {
    "bore_diameter_mm": np.inf,
    "length_mm": 0.04,
    "width_mm": 0.04,
    "height_mm": 0.04,
}
_ABSOLUTE_TOLERANCE_MM = 0.02


def find_equivalents(dimensions: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `dimensions` that have an equivalent, with two more columns.

    They are `equivalent_group`, and `geometry`, which a group's identical files share. `matches`
    is from `Matcher.find_matches`, and refers to the index of `dimensions`.
    """
    parts = dimensions.assign(
        geometry=compute_match_groups(dimensions, matches, [MatchKind.IDENTICAL])
    )
    # A part that has a mirror image is handed, and its designation may not say which way.
    handed_rows = matches.loc[matches["kind"] == MatchKind.MIRRORED, ["a", "b"]].to_numpy().ravel()
    is_handed = parts["geometry"].isin(parts["geometry"][parts.index.isin(handed_rows)])
    parts = select_confident(parts[~is_handed]).dropna(subset=_DEFINING_COLUMNS, how="all")

    parts = parts.sort_values([*_TOLERANCES, "path"])
    parts = _select_varied(parts, parts.groupby(_IDENTITY_COLUMNS, dropna=False).ngroup())
    sizes = parts[list(_TOLERANCES)].to_numpy(float)
    groups = np.zeros(len(parts), int)
    for rows in parts.groupby(_IDENTITY_COLUMNS, dropna=False).indices.values():
        tolerances = _select_tolerances(parts.iloc[rows[0]])
        groups[rows] = rows[list(_find_first_equal_rows(sizes[rows], tolerances))]
    parts = parts.assign(equivalent_group=groups)
    parts = _select_varied(parts, parts["equivalent_group"]).sort_values("path")

    parts["equivalent_group"] = number_groups(parts["equivalent_group"])
    parts["geometry"] = pd.factorize(parts["geometry"])[0]
    parts["geometry"] = parts.groupby("equivalent_group")["geometry"].rank(method="dense")
    return parts.sort_values(["equivalent_group", "geometry", "path"])


def _select_varied(parts: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Return the rows of the groups whose members are not all identical."""
    return parts[parts["geometry"].groupby(groups).transform("nunique") > 1]


def _select_tolerances(part: pd.Series) -> FloatArray:
    # A washer's `thread` is that of its screw.
    is_threaded = pd.notna(part["thread"]) and "washer" not in part["standard_type"]
    return np.array(list((_THREADED_TOLERANCES if is_threaded else _TOLERANCES).values()))


def _find_first_equal_rows(sizes: FloatArray, tolerances: FloatArray) -> Iterator[int]:
    """Yield, for each row of `sizes`, the first row of its group.

    Every two rows of a group are within `tolerances`, so that small differences cannot add up.
    """
    bounds: dict[int, tuple[FloatArray, FloatArray]] = {}
    for row, size in enumerate(sizes):
        for first_row, (low, high) in bounds.items():
            low, high = np.fmin(low, size), np.fmax(high, size)
            if not (high - low > np.maximum(tolerances * high, _ABSOLUTE_TOLERANCE_MM)).any():
                bounds[first_row] = low, high
                yield first_row
                break
        else:
            bounds[row] = size, size
            yield row
