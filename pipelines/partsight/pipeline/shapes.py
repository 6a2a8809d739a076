"""The table of the files that were read, and its split into training and test parts."""

import numpy as np
import pandas as pd

from partsight.config.settings import Settings
from partsight.core.units import MILLIMETRES_PER_UNIT
from partsight.datasets.file_units import apply_declared_units
from partsight.datasets.split import assign_split
from partsight.execution.stages import StageRunner
from partsight.features.stages import build_summary_stage
from partsight.search.duplicates import NEAR_DUPLICATE_KINDS, Matcher, compute_match_groups

# A summary record's `measures` array, then its `size`, and the power of a length in each entry.
_LENGTH_EXPONENTS = {
    "bodies": 0,
    "volume_mm3": 3,
    "extent_a_mm": 1,
    "extent_b_mm": 1,
    "extent_c_mm": 1,
    "triangles": 0,
    "size_mm": 1,
}


def build_shape_table(runner: StageRunner, units: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each readable file: `path`, `key`, its unit, sizes in mm and `signature`.

    `units` is indexed by path. Its `unit` and `unit_source` apply to the files that declare none.
    """
    stage = build_summary_stage()
    keys = sorted(runner.run(stage))
    records = list(runner.load_records([stage], keys))
    measures = [[*record["measures"], record["size"]] for record in records]
    shapes = pd.DataFrame(measures, columns=list(_LENGTH_EXPONENTS), dtype=float).assign(
        key=pd.Series(keys, dtype="str"),
        signature=[record["signature"] for record in records],
        warning=["; ".join(record["warnings"]) for record in records],
        states_unit=np.array([record["states_unit"] for record in records], bool),
    )
    shapes = runner.files[["path", "key"]].merge(shapes).join(units, on="path")
    shapes = apply_declared_units(shapes, shapes.pop("states_unit"))
    scales = shapes["unit"].map(MILLIMETRES_PER_UNIT).to_numpy(float)
    shapes[list(_LENGTH_EXPONENTS)] *= scales[:, None] ** list(_LENGTH_EXPONENTS.values())
    shapes["scan"] = shapes["triangles"] == 0
    return shapes.astype({"bodies": int, "triangles": int})


def build_refused_table(runner: StageRunner, shapes: pd.DataFrame) -> pd.DataFrame:
    """Return `path` and `reason` for each of the runner's files that is not among `shapes`."""
    files = runner.files[["path"]].assign(reason=runner.get_rejection_reasons())
    return files[~files["path"].isin(shapes["path"])].reset_index(drop=True)


def split_parts(parts: pd.DataFrame, matcher: Matcher, settings: Settings) -> pd.DataFrame:
    """Return `parts` with the near-duplicate `group` and `split` of each labelled row, else NA.

    `parts` has the shape columns, `label`, and any `split` that the user assigned.
    """
    labelled = parts.dropna(subset="label")
    if labelled.empty:
        return parts.assign(group=pd.Series(dtype="Int64"), split=pd.Series(dtype="str"))
    # Unlabelled parts stay out, so that adding one cannot join two groups and move the split.
    distinct = labelled.drop_duplicates("key")
    groups = compute_match_groups(distinct, matcher.find_matches(distinct), NEAR_DUPLICATE_KINDS)
    group_by_key = groups.set_axis(distinct["key"])
    labelled = labelled.assign(group=labelled["key"].map(group_by_key))
    split = assign_split(labelled, settings.test_share, settings.seed)
    return parts.assign(group=labelled["group"].astype("Int64"), split=split.astype("str"))
