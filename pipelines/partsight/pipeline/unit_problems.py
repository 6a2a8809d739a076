"""The rows of the `problems` table about files whose unit, and so whose size, may be wrong."""

import pandas as pd

from partsight.core.units import UnitSource
from partsight.datasets.file_units import FileUnits
from partsight.pipeline.problems import Problem

FITS_ONLY_IN_INCHES = "no unit, and a standard size only in inches"
UNIT_NOT_APPLIED = "unit not applied"
COPIES_WITH_TWO_UNITS = "copies with different units"
UNIT_COLUMN_IGNORED = "unit column not applied"
UNIT_PROBLEMS = [FITS_ONLY_IN_INCHES, UNIT_NOT_APPLIED, COPIES_WITH_TWO_UNITS, UNIT_COLUMN_IGNORED]


def find_unit_problems(
    shapes: pd.DataFrame, units: FileUnits, dimensions: pd.DataFrame
) -> list[Problem]:
    """Return every problem of `UNIT_PROBLEMS`. `dimensions` is from `build_dimensions_table`."""
    return [
        *_describe_inch_parts(dimensions),
        *_find_conflicts(shapes, units.candidates),
        *_find_differing_copies(shapes),
        *(
            Problem(UNIT_COLUMN_IGNORED, source.value, column.note)
            for source, column in units.columns.items()
            if column.units.empty
        ),
    ]


def _describe_inch_parts(dimensions: pd.DataFrame) -> list[Problem]:
    detail = (
        "In inches, it is: {}. Its dimensions take it as mm until a `unit` column or the "
        "`unit_patterns` setting gives its unit."
    )
    return [
        Problem(FITS_ONLY_IN_INCHES, row.path, detail.format(row.designation))
        for row in dimensions[dimensions["fits_only_in_inches"]].itertuples()
    ]


def _find_conflicts(shapes: pd.DataFrame, candidates: pd.DataFrame) -> list[Problem]:
    """Return a problem for each unit that a source of higher precedence has overruled."""
    problems = []
    for source, units in candidates.items():
        rows = shapes.assign(overruled_unit=shapes["path"].map(units)).dropna(
            subset="overruled_unit"
        )
        if source == UnitSource.PATTERN:  # it may cover a whole directory of mixed formats
            rows = rows[rows["unit_source"] != UnitSource.FILE]
        for row in rows[rows["overruled_unit"] != rows["unit"]].itertuples():
            cause = f"the {row.unit_source} gives {row.unit}"
            if row.unit_source == UnitSource.FILE:
                cause = "the file declares its own unit"
            detail = f"The {source}'s unit, {row.overruled_unit}, is not applied: {cause}."
            problems.append(Problem(UNIT_NOT_APPLIED, row.path, detail))
    return problems


def _find_differing_copies(shapes: pd.DataFrame) -> list[Problem]:
    problems = []
    has_conflict = shapes.groupby("key")["unit"].transform("nunique") > 1
    for _, copies in shapes[has_conflict].groupby("key"):
        path_by_unit = copies.groupby("unit")["path"].first()
        for row in copies.itertuples():
            other_unit, other_path = next(path_by_unit.drop(row.unit).items())
            detail = f"It is read in {row.unit}, and its copy {other_path} in {other_unit}."
            problems.append(Problem(COPIES_WITH_TWO_UNITS, row.path, detail))
    return problems
