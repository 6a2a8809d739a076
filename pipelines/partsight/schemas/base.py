"""What a table is, and the columns that several share."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd


class Column(NamedTuple):
    dtype: str
    description: str


class Table(NamedTuple):
    description: str
    columns: dict[str, Column]

    def conform(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return `rows` with exactly this table's columns and types, and a fresh index."""
        dtypes = {name: column.dtype for name, column in self.columns.items()}
        rows = rows[list(dtypes)]
        # `astype` handles each column separately, which is slow for a wide table.
        changes = {
            name: dtypes[name] for name, dtype in rows.dtypes.items() if dtype != dtypes[name]
        }
        return (rows.astype(changes) if changes else rows).reset_index(drop=True)

    def concatenate(self, tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
        """Return the rows of all `tables`, conformed. There may be none."""
        non_empty = [table for table in tables if len(table)]
        return self.conform(pd.concat(non_empty)) if non_empty else self.create_empty()

    def create_empty(self) -> pd.DataFrame:
        return self.conform(pd.DataFrame(columns=list(self.columns)))


METHOD = Column("str", "The method's name.")
PATH = Column("str", "The file's path below the parts directory, with forward slashes.")
LABEL = Column("str", "The true class; empty for an unlabelled part.")
SPLIT = Column("str", "`train` or `test`; empty for an unlabelled part.")
PREDICTED = Column("str", "The class that the method chose.")
STATUS = Column("str", "`ok`, or `refused` if the file could not be read.")
TEST_PARTS = Column("int64", "How many test parts were scored.")
UNIT_COLUMNS = {
    "unit": Column("str", "The unit in which the file was read; mm if it declares its own."),
    "unit_source": Column(
        "str", "`file`, `label table`, `attribute table`, `pattern` or `default`."
    ),
}
SCORES = {
    "accuracy": Column("float64", "The fraction of test parts classified correctly, 0 to 1."),
    "accuracy_low": Column("float64", "Lower end of a 95% interval over near-duplicate groups."),
    "accuracy_high": Column("float64", "Upper end of that interval."),
    "class_mean_accuracy": Column("float64", "The mean of the tested classes' accuracies."),
    "macro_f1": Column("float64", "The mean of the tested classes' F1 scores."),
    "test_parts": TEST_PARTS,
}
