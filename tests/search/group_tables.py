"""Rows of the `dimensions` table and matches with known contents, without reading any part."""

import pandas as pd

from partsight.schemas import TABLES

SCREW = {
    "standard_type": "socket_head_screw",
    "designation": "socket head screw M5x20",
    "standard": "ISO 4762",
    "thread": "M5",
    "drive": "hex_socket",
    "nominal_length_mm": 20,
    "length_mm": 25,
    "width_mm": 8.5,
    "height_mm": 8.5,
}


def build_dimensions(rows):
    """Return `rows` in the table's schema. By default, row i has the path and key `<i>.stl`."""
    schema = TABLES["dimensions"]
    rows = [{"path": f"{index}.stl", "needs_review": False} | row for index, row in enumerate(rows)]
    table = schema.conform(pd.DataFrame(rows).reindex(columns=list(schema.columns)))
    return table.assign(key=table["path"])


def build_matches(*matches):
    """Return the table of `(a, b, kind)` or `(a, b, kind, scale)` tuples."""
    table = pd.DataFrame(
        [(*match, 1)[:4] for match in matches], columns=["a", "b", "kind", "scale"]
    )
    return table.astype({"a": int, "b": int, "kind": "str", "scale": float})


def list_groups(table, column):
    """Return the sorted row indices of each group."""
    return sorted(sorted(rows.index) for _, rows in table.groupby(column))
