"""Which dimensions differ among a group of parts."""

import numpy as np
import pandas as pd

# In the order in which they are shown: those that name a size come first.
_EXACT_COLUMNS = ["thread", "section", "size_code", "teeth", "hole_count"]
_LENGTH_COLUMNS = [
    "nominal_length_mm",
    "module_mm",
    "outer_diameter_mm",
    "bore_diameter_mm",
    "across_flats_mm",
    "thickness_mm",
    "length_mm",
    "width_mm",
    "height_mm",
]
_VOLUME_COLUMN = "volume_mm3"

# Relative ranges that tessellation explains.
_LENGTH_TOLERANCE = 0.01
_VOLUME_TOLERANCE = 0.05


def mark_varying_groups(parts: pd.DataFrame, groups: pd.Series) -> pd.Series:
    """Return, for each group of rows of the `dimensions` table, whether it has several sizes."""
    tolerances = dict.fromkeys(_LENGTH_COLUMNS, _LENGTH_TOLERANCE)
    tolerances[_VOLUME_COLUMN] = _VOLUME_TOLERANCE
    sizes = parts[list(tolerances)].groupby(groups)
    return (sizes.min() < sizes.max() * (1 - pd.Series(tolerances))).any(axis=1)


def list_varying_columns(parts: pd.DataFrame) -> list[str]:
    """Return the columns in which these rows of the `dimensions` table differ.

    A length that repeats an earlier column, such as a disc's width, is left out. The volume is
    listed only if nothing else differs.
    """
    columns = [name for name in _EXACT_COLUMNS if parts[name].nunique() > 1]
    listed_lengths: list[pd.Series] = []
    for name in _LENGTH_COLUMNS:
        lengths = parts[name]
        is_repeated = any(np.allclose(lengths, other, rtol=0.002) for other in listed_lengths)
        if _is_varying(lengths, _LENGTH_TOLERANCE) and not is_repeated:
            columns.append(name)
            listed_lengths.append(lengths)
    if not columns and _is_varying(parts[_VOLUME_COLUMN], _VOLUME_TOLERANCE):
        return [_VOLUME_COLUMN]
    return columns


def _is_varying(values: pd.Series, tolerance: float) -> bool:
    return bool(values.min() < values.max() * (1 - tolerance))
