"""The tables of size series and of equivalent standard parts."""

from partsight.schemas import dimensions
from partsight.schemas.base import PATH, UNIT_COLUMNS, Column, Table

_DIMENSION_COLUMNS = {
    name: column
    for name, column in dimensions.TABLES["dimensions"].columns.items()
    if name not in {"path", "review_reason", *UNIT_COLUMNS}
}

TABLES = {
    "series": Table(
        "One row for each part that is one of several sizes of a design, with its dimensions.",
        {
            "series": Column("int64", "From 1, the largest first."),
            "path": PATH,
            "name": Column("str", "The series' type and standard; empty for a custom design."),
            **_DIMENSION_COLUMNS,
        },
    ),
    "equivalents": Table(
        "One row for each standard part that the library also has in different detail.",
        {
            "equivalent_group": Column("int64", "From 1, the largest first."),
            "path": PATH,
            "designation": _DIMENSION_COLUMNS["designation"],
            "standard": _DIMENSION_COLUMNS["standard"],
            "geometry": Column(
                "int64", "From 1 in each group; shared by the files that are identical."
            ),
        },
    ),
}
