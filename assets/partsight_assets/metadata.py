"""Images, tables and schemas as Dagster metadata. Users' text stays text in all of them."""

import re

import dagster as dg
import pandas as pd

from partsight.schemas import TABLES
from partsight.storage.keys import compute_key

_MAX_TABLE_ROWS = 50


def build_image_metadata(data_uri: str, caption: str) -> dg.MarkdownMetadataValue:
    # Nothing inside a code span is markup; its fence must be longer than any backtick run in it.
    longest_run = max(map(len, re.findall("`+", caption)), default=0)
    fence = "`" * (longest_run + 1)
    return dg.MetadataValue.md(f"![]({data_uri})\n\n{fence} {' '.join(caption.split())} {fence}")


def build_table_metadata(rows: pd.DataFrame) -> dg.TableMetadataValue:
    cells = rows.head(_MAX_TABLE_ROWS).round(4).astype(object)
    cells = cells.where(cells.notna(), None)
    return dg.MetadataValue.table(
        [dg.TableRecord(row) for row in cells.to_dict("records")],
        dg.TableSchema([dg.TableColumn(name, str(dtype)) for name, dtype in rows.dtypes.items()]),
    )


def build_column_schema(table_name: str, *column_names: str) -> dict[str, dg.TableSchema]:
    """Return the metadata entry that describes these columns of a report table, or all of them."""
    columns = [
        dg.TableColumn(name, column.dtype, column.description)
        for name, column in TABLES[table_name].columns.items()
        if not column_names or name in column_names
    ]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def compute_data_version(rows: pd.DataFrame) -> dg.DataVersion:
    return dg.DataVersion(compute_key(rows.to_csv(index=False)))
