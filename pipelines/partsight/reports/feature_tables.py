"""Per-part stage results as tables."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from partsight.core.arrays import Record
from partsight.core.units import Unit
from partsight.features.named_features import FEATURE_NAMES, compute_named_features
from partsight.rendering.selection import CHARACTERISTIC_VIEW_COUNT
from partsight.rendering.viewpoints import VIEW_ANGLES
from partsight.schemas import TABLES


def build_measures_table(
    paths: pd.Series, records: Sequence[Record], units: Iterable[Unit]
) -> pd.DataFrame:
    """Return a row of named features for each path, from its record of the `measures` stage."""
    values = np.empty((len(paths), len(FEATURE_NAMES)))
    materials = []
    for index, (record, unit) in enumerate(zip(records, units, strict=True)):
        values[index] = compute_named_features(record, unit)
        materials.append(str(record["material"]) or None)
    table = pd.DataFrame(values, columns=FEATURE_NAMES, copy=False)
    return TABLES["measures"].conform(table.assign(path=paths.array, material=materials))


def build_characteristic_views_table(paths: pd.Series, records: Sequence[Record]) -> pd.DataFrame:
    """Return 12 rows for each path, from its record of the `characteristic_views` stage."""
    view_indices = np.array([record["chosen"] for record in records], int).ravel()
    table = pd.DataFrame(
        {
            "path": paths.repeat(CHARACTERISTIC_VIEW_COUNT),
            "rank": np.arange(len(view_indices)) % CHARACTERISTIC_VIEW_COUNT + 1,
            "view": view_indices,
            "latitude": VIEW_ANGLES[view_indices, 0],
            "longitude": VIEW_ANGLES[view_indices, 1],
            "support": np.ravel([record["support"] for record in records]),
        }
    )
    return TABLES["characteristic_views"].conform(table)
