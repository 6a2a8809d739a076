"""The tables of the scan paper's families."""

from partsight.schemas.base import (
    LABEL,
    METHOD,
    PATH,
    TEST_PARTS,
    Column,
    Table,
)

_FAMILY_SCORE_COLUMNS = {
    "method": METHOD,
    "family": Column("str", "From the label table if it has any, else from K-Means."),
    "accuracy": Column("float64", "The fraction of its test parts classified correctly."),
    "test_parts": TEST_PARTS,
}

TABLES = {
    "families": Table(
        "One row for each part, with the family that K-Means puts its cloud in.",
        {
            "path": PATH,
            "family": Column("int64", "From 1."),
            "membership": Column("float64", "1 well inside the family, and 0.5 on a border."),
            "given_family": Column("str", "From the label table."),
            "label": LABEL,
        },
    ),
    "silhouettes": Table(
        "One row for each number of families that K-Means tried on the training parts.",
        {
            "k": Column("int64", "The number of families."),
            "silhouette": Column("float64", "The mean over five runs."),
            "chosen": Column("bool", "Whether it is the highest."),
            "agreement": Column("float64", "The fraction whose family matches the given one."),
            "adjusted_rand": Column("float64", "The adjusted Rand index against the given ones."),
        },
    ),
    "family_accuracy": Table(
        "One row for each method and family: the accuracy on its test parts.", _FAMILY_SCORE_COLUMNS
    ),
    "repeated_splits": Table(
        "One row for each family in each of the `paper` profile's ten random splits.",
        {"repeat": Column("int64", "From 1."), **_FAMILY_SCORE_COLUMNS},
    ),
}
