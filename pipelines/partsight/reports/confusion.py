"""A confusion matrix in the layout that the pages show."""

from typing import NamedTuple

import pandas as pd

_MAX_EXTRA_PREDICTED_CLASSES = 15


class ConfusionMatrix(NamedTuple):
    counts: pd.DataFrame  # indexed by true class, with a column for each predicted class
    fractions: pd.DataFrame  # each count over the total of its true class


def build_confusion_matrix(
    confusion: pd.DataFrame, labels: list[str], count_column: str = "parts"
) -> ConfusionMatrix:
    """Return the matrix of one method's rows of a `confusion` table.

    The rows are `labels`. The columns are `labels`, then the other classes most often predicted.
    """
    rows = confusion[confusion["label"].isin(labels)]
    counts = rows.pivot(index="label", columns="predicted", values=count_column)
    counts = counts.reindex(labels).fillna(0).astype(int)
    other_totals = counts.sum().drop(labels, errors="ignore")
    other_labels = other_totals.nlargest(_MAX_EXTRA_PREDICTED_CLASSES).index
    matrix = counts.reindex(columns=[*labels, *other_labels], fill_value=0)
    return ConfusionMatrix(matrix, matrix.div(counts.sum(axis=1), axis=0))
