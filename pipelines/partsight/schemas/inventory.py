"""The table of `partsight export`, which the user's attribute columns follow."""

from collections.abc import Iterable

from partsight.datasets.labels import CODE_LETTERS
from partsight.schemas import dimensions
from partsight.schemas.base import PATH, STATUS, Column, Table

_ATTRIBUTE_PREFIX = "attribute_"
_DIMENSION_COLUMNS = {
    name: column
    for name, column in dimensions.TABLES["dimensions"].columns.items()
    if name not in ("path", "needs_review", "review_reason")
}

INVENTORY = Table(
    "One row for each file of the last run, whether it was read or refused.",
    {
        "path": PATH,
        "status": STATUS,
        "label": Column("str", "Its class: the user's label, or else the predicted one."),
        "label_source": Column("str", "`label`, or the method that predicted it."),
        "confidence": Column("float64", "Of a predicted class."),
        "needs_review": Column("bool", "Whether its class is missing or doubtful."),
        "reason": Column("str", "Why, if so; for a refused file, the cause."),
        "code": Column("str", "Both letters, as in `C-H`."),
        **dict.fromkeys(CODE_LETTERS, Column("str", "The user's letter, else the predicted one.")),
        "code_source": Column("str", "`label`, or `xgboost` if a letter is predicted."),
        "code_needs_review": Column("boolean", "Whether a predicted letter is doubtful."),
        **_DIMENSION_COLUMNS,
        "dimensions_need_review": Column("boolean", "Whether its type or its unit is doubtful."),
        "dimensions_review_reason": Column("str", "Why, if so."),
        "duplicate_group": Column("Int64", "Shared by identical, mirrored, scaled and near parts."),
        "identical_group": Column("Int64", "Shared by identical parts."),
        "equivalent_group": Column("Int64", "Shared by models of one standard part."),
        "series": Column("Int64", "Shared by the sizes of one design."),
        "series_name": Column("str", "The name of that series."),
        "cluster": Column("Int64", "Its cluster of similar parts."),
        "cluster_name": Column("str", "The name of that cluster."),
    },
)


def name_attribute_columns(attribute_names: Iterable[str]) -> dict[str, str]:
    """Return each attribute's column name: its own, with a prefix if `INVENTORY` has that too."""
    column_names = {name: name for name in attribute_names}
    for name in column_names.keys() & INVENTORY.columns.keys():
        column_name = _ATTRIBUTE_PREFIX + name
        while column_name in column_names.values():
            column_name = _ATTRIBUTE_PREFIX + column_name
        column_names[name] = column_name
    return column_names
