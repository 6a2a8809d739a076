"""A part's named, interpretable features: one row of the `measures` table."""

from itertools import chain

import numpy as np

from partsight.core.arrays import FloatArray, Record
from partsight.core.units import Unit
from partsight.features.records import get_millimetres_per_unit
from partsight.geometry.measures import MEASURE_NAMES
from partsight.geometry.part import TOPOLOGY_COUNT_NAMES

# The exponent of length in each size feature, in the order of the stored array `sizes`.
SIZE_EXPONENTS = {"volume_mm3": 3, "area_mm2": 2, "length_mm": 1, "width_mm": 1, "height_mm": 1}
VOLUME_RATIO_NAMES = ["compactness", "box_fill"]
FEATURE_NAMES = [
    *SIZE_EXPONENTS,
    *VOLUME_RATIO_NAMES,
    *TOPOLOGY_COUNT_NAMES,
    *chain.from_iterable(MEASURE_NAMES.values()),
]


def compute_named_features(measures: Record, unit: Unit) -> FloatArray:
    """Return the values of `FEATURE_NAMES` from a `measures` record, with NaN where unknown."""
    exponents = np.array(list(SIZE_EXPONENTS.values()))
    sizes = measures["sizes"] * get_millimetres_per_unit(measures, unit) ** exponents
    volume, area, *extents = sizes
    compactness = (36 * np.pi * volume**2) ** (1 / 3) / area  # sphericity: 1 for a ball
    box_fill = volume / np.prod(extents)
    shape_measures = [measures[group_name] for group_name in MEASURE_NAMES]
    return np.concatenate(
        [sizes, [compactness, box_fill], measures["exact_counts"], *shape_measures]
    )
