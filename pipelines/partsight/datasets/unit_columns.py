"""The files' units in a label or attribute table.

A `unit` column may instead hold an ERP system's unit of purchase, in which `m` means that the part
is sold by the metre. Its meaning is therefore decided from all of its cells.
"""

from typing import NamedTuple

import pandas as pd

from partsight.core.errors import PartsightError
from partsight.core.units import (
    FILE_UNIT_COLUMN,
    MILLIMETRES_PER_UNIT,
    UNIT_COLUMN_NAMES,
    UnitSource,
    parse_unit,
)

_PURCHASE_UNITS = (
    "pc pce piece ea each unit item st stk stck stück pz pza set kit pair pr lot box pack pk pkg "
    "bag roll sheet dozen g kg t lb oz l ml litre liter gal m2 m² m3 m³ lfm"
)
_PURCHASE_UNIT_PATTERN = rf"(?i)({_PURCHASE_UNITS.replace(' ', '|')})s?\.?"
_STOCK_LENGTH_UNITS = ["m", "foot"]  # in which cable and bar stock are bought


class UnitColumn(NamedTuple):
    name: str
    units: pd.Series  # by row number, for the rows that give one; empty if the column is ignored
    note: str  # the decision, for the user


def read_unit_column(rows: pd.DataFrame, source: UnitSource) -> UnitColumn | None:
    """Return the unit column of a result of `read_table`, or None if it has no filled one.

    Raise `PartsightError` for a cell that names no unit, in a column that holds the files' units.
    """
    name = next((name for name in UNIT_COLUMN_NAMES if name in rows and rows[name].count()), None)
    if name is None:
        return None
    cells = rows[name].dropna()
    units = cells.map({text: parse_unit(text) for text in cells.unique()}).astype("str")
    subject = f"The `{name}` column of the {source}"

    if name != FILE_UNIT_COLUMN and (cause := _find_purchase_evidence(cells, units, source)):
        note = (
            f"{subject} is taken as the unit of purchase, and changes no size: {cause}. "
            f"Put the files' units in a column called `{FILE_UNIT_COLUMN}`."
        )
        return UnitColumn(name, pd.Series(dtype="str"), note)
    if len(unknown_cells := cells[units.isna()]):
        raise PartsightError(
            f"Row {unknown_cells.index[0]} of the {source} has the {name} "
            f"'{unknown_cells.iloc[0]}'. Use one of {', '.join(MILLIMETRES_PER_UNIT)}, or leave it "
            "empty. If the column does not hold the files' units, rename it."
        )
    counts = ", ".join(f"{count} {unit}" for unit, count in units.value_counts().items())
    return UnitColumn(name, units, f"{subject} is taken as the files' units: {counts}.")


def _find_purchase_evidence(cells: pd.Series, units: pd.Series, source: UnitSource) -> str | None:
    """Return why the column cannot be taken as the files' units, or None if it can."""
    evidence = cells[cells.str.fullmatch(_PURCHASE_UNIT_PATTERN)]
    # An attribute table may hold anything, so there the column must also look like files' units.
    if evidence.empty and source == UnitSource.ATTRIBUTE_TABLE:
        if units.isin(_STOCK_LENGTH_UNITS).all():
            return "it has only metres or feet, in which stock is bought"
        if units.isna().sum() > (~units.dropna().isin(_STOCK_LENGTH_UNITS)).sum():
            evidence = cells[units.isna()]
    return f"row {evidence.index[0]} has '{evidence.iloc[0]}'" if len(evidence) else None
