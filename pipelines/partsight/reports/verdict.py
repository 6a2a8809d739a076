"""The conclusions and the score table that both the page and the CLI's summary open with."""

from typing import Any, NamedTuple

import pandas as pd

from partsight.classifiers.registry import CLASSIFIERS, select_default_method
from partsight.core.formatting import format_count, format_list, format_percent, format_seconds
from partsight.pipeline.manifest import RunManifest


class Statement(NamedTuple):
    headline: str  # a few words
    text: str  # sentences that are complete without the headline


class Verdict(NamedTuple):
    best_methods: list[str]  # several if they tie; empty without test parts
    default_method: str  # the one that `classify` uses for a mesh
    differences: pd.DataFrame  # the `method_differences` rows of `best_methods[0]`
    ranking: Statement | None  # None without test parts
    significance: Statement | None  # None without two scored methods
    default_choice: Statement
    scan_choice: str  # empty if `classify` uses `default_method` for scans too


def build_verdict(
    accuracy: pd.DataFrame, method_differences: pd.DataFrame, manifest: RunManifest
) -> Verdict:
    """Return what a run's tables say about its methods. `accuracy` must have a row."""
    methods = accuracy["method"].tolist()
    default_method = select_default_method(methods)
    best_rows = accuracy[accuracy["accuracy"] == accuracy["accuracy"].max()]
    # Of methods that tie, the default one is the reference: the reader gets its predictions.
    best_methods = sorted(best_rows["method"], key=lambda method: method != default_method)
    differences = _select_differences(method_differences, best_methods[:1])
    return Verdict(
        best_methods=best_methods,
        default_method=default_method,
        differences=differences,
        ranking=_describe_ranking(accuracy, best_methods) if best_methods else None,
        significance=_describe_significance(differences) if len(differences) else None,
        default_choice=_describe_default(default_method, len(methods), differences),
        scan_choice=_describe_scan_default(methods, manifest),
    )


def format_scores(row: Any) -> dict[str, str]:
    """Return the cells of a row of the `accuracy` table, by their column titles."""
    return {
        "accuracy": format_percent(row.accuracy),
        "95% interval": f"{100 * row.accuracy_low:.1f} to {format_percent(row.accuracy_high)}",
        "class mean": format_percent(row.class_mean_accuracy),
        "macro F1": format_percent(row.macro_f1),
        "time": format_seconds(row.total_seconds),
    }


def _select_differences(method_differences: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    """Return the rows that involve `methods`, each with that method in the `method` column."""
    rows = method_differences[method_differences["other_method"].isin(methods)]
    swapped_rows = rows.assign(
        method=rows["other_method"],
        other_method=rows["method"],
        difference=0 - rows["difference"],  # negation would turn a tie into -0.0
        difference_low=0 - rows["difference_high"],
        difference_high=0 - rows["difference_low"],
        groups_won=rows["groups_lost"],
        groups_lost=rows["groups_won"],
    )
    return pd.concat([swapped_rows, method_differences[method_differences["method"].isin(methods)]])


def _describe_ranking(accuracy: pd.DataFrame, best_methods: list[str]) -> Statement:
    row = accuracy.set_index("method").loc[best_methods[0]]
    percent = format_percent(row["accuracy"])
    correct_count = round(row["accuracy"] * row["test_parts"])
    score = f"{correct_count:,} of {format_count(row['test_parts'], 'test part')}"
    names = format_list(best_methods)
    if len(best_methods) > 1:
        text = f"{names} tie for the best score: each classified {score} correctly."
        return Statement(f"A tie at {percent}", text)
    role = "is the only method" if len(accuracy) == 1 else "scored best"
    return Statement(f"{names}, at {percent}", f"{names} {role}: it classified {score} correctly.")


def _describe_significance(differences: pd.DataFrame) -> Statement:
    method = differences["method"].iloc[0]
    worse_methods = differences["other_method"][differences["significant"]].tolist()
    close_methods = differences["other_method"][~differences["significant"]].tolist()
    sentences = []
    if worse_methods:
        sentences.append(f"{method} beats {format_list(worse_methods)} by more than chance.")
    if close_methods:
        shapes = format_count(differences["test_groups"].iloc[0], "distinct shape")
        sentences.append(
            f"With {shapes}, the test cannot tell {method} from {format_list(close_methods, 'or')}."
        )
    if worse_methods and close_methods:
        headline = f"Only from {len(worse_methods)} of the other {len(differences)}"
    else:
        headline = "Yes" if worse_methods else "No"
    return Statement(headline, " ".join(sentences))


def _describe_default(method: str, method_count: int, differences: pd.DataFrame) -> Statement:
    if method_count == 1:
        return Statement(method, f"classify uses {method}, the only method that was trained.")
    if CLASSIFIERS[method].is_calibrated:
        text = (
            f"classify uses {method}, its fixed first choice among the methods that can mark "
            "doubtful parts for review."
        )
    else:
        text = f"classify uses {method}, the first in the methods setting."
    for row in differences[differences["other_method"] == method].itertuples():
        if row.significant:
            text += f" {row.method} is more accurate here: pass --method {row.method} to use it."
        else:
            text += f" The lead of {row.method} over it may be chance."
    return Statement(method, text)


def _describe_scan_default(methods: list[str], manifest: RunManifest) -> str:
    if manifest.deferred_scans and manifest.deferred_scans.has_model:
        return (
            "For 3D scans it uses the method scan, trained at the first such query. "
            "Name it in --methods to compare it."
        )
    scan_method = select_default_method(methods, for_scan=True)
    if scan_method == select_default_method(methods):
        return ""
    return f"For 3D scans it uses the method {scan_method}."
