"""Passes the user's attributes and units to classifiers, as arrays in each part's record."""

from collections.abc import Hashable, Iterable, Sequence
from typing import cast

import numpy as np
import pandas as pd

from partsight.core.arrays import Record
from partsight.core.units import Unit
from partsight.datasets.labels import LABEL_COLUMNS
from partsight.storage.records import LazyRecords

type Attributes = dict[str, str]  # one part's non-empty cells, by column name

# Never used as features, since they would leak the prediction target.
_TARGET_COLUMNS = [*LABEL_COLUMNS, "code"]


def lookup_attributes(paths: Iterable[Hashable], table: pd.DataFrame) -> list[Attributes]:
    """Return the attributes of each path in `table`, which is indexed by path.

    A path that is not in `table` has none. Label columns are excluded.
    """
    rows = table.drop(columns=_TARGET_COLUMNS, errors="ignore").reindex(list(paths))
    attributes = []
    for row in rows.to_numpy():
        cells = zip(rows.columns, row, strict=True)
        attributes.append({column: value for column, value in cells if pd.notna(value)})
    return attributes


def attach_attributes(records: Sequence[Record], attributes: Sequence[Attributes]) -> LazyRecords:
    """Return `records`, each with an array `attributes`: (n_attributes, 2) names and values."""

    def load_record(index: int) -> Record:
        return records[index] | {"attributes": np.array(list(attributes[index].items()), str)}

    return LazyRecords(load_record, range(len(records)))


def attach_units(records: Sequence[Record], units: Sequence[str]) -> LazyRecords:
    """Return `records`, each with an array `unit`: that of its file, or "" for the default."""

    def load_record(index: int) -> Record:
        return records[index] | {"unit": np.array(units[index])}

    return LazyRecords(load_record, range(len(records)))


def extract_unit(record: Record, default_unit: Unit) -> Unit:
    """Return the unit that `attach_units` added, or else `default_unit`."""
    return cast(Unit, str(record.get("unit", "")) or default_unit)


def extract_attributes(record: Record) -> Attributes:
    """Return the attached attributes. `material` defaults to the one named in the part's file."""
    file_attributes = {"material": str(record["material"])} if record["material"] else {}
    return file_attributes | extract_user_attributes(record)


def extract_user_attributes(record: Record) -> Attributes:
    """Return only the attributes that `attach_attributes` added."""
    return dict(record.get("attributes", np.empty(0)).tolist())
