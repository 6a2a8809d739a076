"""The recognised types of the `dimensions` table, as names for groups and as label suggestions."""

import pandas as pd

from partsight.core.formatting import format_list

_MIN_NAMED_FRACTION = 0.25  # of a group's parts, for a type to appear in its name


def select_confident(dimensions: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the standard parts whose recognition needs no review."""
    return dimensions[dimensions["standard_type"].notna() & ~dimensions["needs_review"]]


def format_type_names(dimensions: pd.DataFrame) -> pd.Series:
    """Return each confidently recognised row's type in words, such as `socket head screw`."""
    return select_confident(dimensions)["standard_type"].str.replace("_", " ")


def name_groups(groups: pd.Series, type_names: pd.Series) -> pd.Series:
    """Return, for each row, the commonest types of its group; NA unless they are its majority.

    Both arguments have the same index, and `type_names` is NA for a custom part.
    """
    names = {}
    for group, member_types in type_names.groupby(groups):
        fractions = member_types.value_counts().sort_index() / len(member_types)
        fractions = fractions[fractions >= _MIN_NAMED_FRACTION]
        if fractions.sum() > 0.5:
            ranked = fractions.sort_values(ascending=False, kind="stable")
            names[group] = format_list(ranked.index.tolist())
    return groups.map(names).astype("str")


def suggest_labels(
    type_names: pd.Series, labels: pd.Series, predicted_labels: pd.Series, needs_review: pd.Series
) -> pd.Series:
    """Return a class for each path: the predicted one, unless the recognised type is better.

    A prediction is better if it needs no review, or if the user has given that class to a part of
    the same type. All arguments are indexed by path.
    """
    labelled = pd.DataFrame({"type": type_names, "label": labels}).dropna()
    predicted_types = type_names.reindex(predicted_labels.index)
    pairs = pd.MultiIndex.from_arrays([predicted_types, predicted_labels])
    is_supported = pairs.isin(pd.MultiIndex.from_frame(labelled))
    is_better = is_supported | predicted_types.isna() | ~needs_review
    return predicted_labels[is_better].combine_first(type_names)
