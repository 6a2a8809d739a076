"""The `dimensions` and `holes` tables, from the stored fits and each file's unit."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from partsight.core.units import MILLIMETRES_PER_UNIT, UnitSource
from partsight.execution.stages import StageRunner
from partsight.features.dimension_stage import (
    FittedDimensions,
    build_dimension_stage,
    decode_dimensions,
)
from partsight.geometry.holes import Hole
from partsight.schemas import TABLES
from partsight.standard_parts.recognition import identify_part

_SIGNIFICANT_DIGITS = 6  # the stored vertices are float32
# Holes whose diameters and depths agree within either tolerance share a row.
_HOLE_TOLERANCE_MM = 0.005
_HOLE_RELATIVE_TOLERANCE = 5e-4


def build_dimensions_table(runner: StageRunner, shapes: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each row of `shapes`, a table from `build_shape_table`.

    It has the columns of the `dimensions` table, and `fits_only_in_inches`. A part that could not
    be measured has only its length and volume, and the cause as its `review_reason`.
    """
    rows = []
    for part, fit in zip(shapes.itertuples(), _load_fits(runner, shapes), strict=True):
        if fit is None:
            cause = runner.failures[part.key].reason
            cells = {"length_mm": part.size_mm, "review_reason": f"not measured: {cause}"}
        else:
            scale = MILLIMETRES_PER_UNIT[part.unit]
            is_unit_assumed = part.unit_source == UnitSource.DEFAULT and part.unit == "mm"
            cells = _scale_lengths(fit, scale) | _identify_part(fit, scale, is_unit_assumed)
        rows.append(cells)

    schema = TABLES["dimensions"]
    table = pd.DataFrame(rows, shapes.index, [*schema.columns, "fits_only_in_inches"])
    table = table.assign(
        **{name: shapes[name] for name in ("path", "volume_mm3", "unit", "unit_source")},
        needs_review=table["review_reason"].notna(),
    )
    fits_only_in_inches = table["fits_only_in_inches"].eq(True).to_numpy()
    return schema.conform(table).assign(fits_only_in_inches=fits_only_in_inches)


def build_holes_table(runner: StageRunner, shapes: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the `holes` table for `shapes`, a table from `build_shape_table`."""
    rows = []
    for part, fit in zip(shapes.itertuples(), _load_fits(runner, shapes), strict=True):
        if fit and fit.holes:
            counted_holes = count_equal_holes(fit.holes, MILLIMETRES_PER_UNIT[part.unit])
            rows += [(part.path, *hole, count) for hole, count in counted_holes.items()]
    schema = TABLES["holes"]
    return schema.conform(pd.DataFrame(rows, columns=list(schema.columns)))


def count_equal_holes(holes: Sequence[Hole], millimetres_per_unit: float) -> dict[Hole, int]:
    """Return one hole of each size and kind, in mm and by ascending diameter, with their number."""
    counts: dict[Hole, int] = {}
    for hole in sorted(holes):
        scaled = hole._replace(
            diameter=_round_length(hole.diameter * millimetres_per_unit),
            depth=_round_length(hole.depth * millimetres_per_unit),
        )
        first = next((other for other in reversed(counts) if _are_equal(other, scaled)), scaled)
        counts[first] = counts.get(first, 0) + 1
    return counts


def _load_fits(runner: StageRunner, shapes: pd.DataFrame) -> list[FittedDimensions | None]:
    """Return the fit of each row of `shapes`; None where the stage failed."""
    stage = build_dimension_stage()
    keys = sorted(runner.run(stage))
    fits = dict(zip(keys, map(decode_dimensions, runner.load_records([stage], keys)), strict=True))
    return [fits.get(key) for key in shapes["key"]]


def _scale_lengths(fit: FittedDimensions, scale: float) -> dict[str, Any]:
    lengths = {f"{name}_mm": _round_length(value * scale) for name, value in fit.lengths.items()}
    return lengths | {"hole_count": None if fit.holes is None else len(fit.holes)}


def _identify_part(fit: FittedDimensions, scale: float, is_unit_assumed: bool) -> dict[str, Any]:
    """Return the columns that describe a standard part; none for a custom part."""
    try:
        identification, fits_only_in_inches = identify_part(fit.families, scale, is_unit_assumed)
    except Exception as error:  # no worker isolates this call, and one part must not end the run
        return {"review_reason": f"not identified: {type(error).__name__}: {error}"}
    if identification is None:
        return {}
    cells = vars(identification) | dict(identification.parameters)
    return cells | {"fits_only_in_inches": fits_only_in_inches}


def _are_equal(first: Hole, second: Hole) -> bool:
    length_pairs = [(first.diameter, second.diameter), (first.depth, second.depth)]
    return (first.kind, first.through) == (second.kind, second.through) and all(
        math.isclose(*pair, rel_tol=_HOLE_RELATIVE_TOLERANCE, abs_tol=_HOLE_TOLERANCE_MM)
        for pair in length_pairs
    )


def _round_length(length: float) -> float:
    return float(f"{length:.{_SIGNIFICANT_DIGITS}g}")
