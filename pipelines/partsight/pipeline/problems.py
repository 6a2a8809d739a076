"""Defects in the labels, the split and the files that do not stop a run."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from partsight.datasets.split import MIN_GROUPS_TO_TEST, TEST, TRAIN
from partsight.execution.pools import TaskError
from partsight.geometry.matching import MatchKind

LEAK = "leak across the split"
TOO_SMALL = "class too small to test"
NOT_TESTED = "class without test parts"
NOT_TRAINED = "class without training parts"
TWO_LABELS = "one shape with two labels"
NO_SUCH_FILE = "row that matches no file"
NOT_COMPARED = "possible duplicate, not compared"
READ_WITH_WARNING = "read with a warning"
STAGE_FAILED = "read, but a later stage failed"


class Problem(NamedTuple):
    """A row of the `problems` table."""

    problem: str
    subject: str  # the path or class that it concerns
    detail: str


def find_leaks(parts: pd.DataFrame) -> list[Problem]:
    """Return a problem for each test part whose near-duplicate group has a training part."""
    training_paths = parts[parts["split"] == TRAIN].groupby("group")["path"].first()
    leaked = parts[(parts["split"] == TEST) & parts["group"].isin(training_paths.index)]
    detail = "This test part is a twin of the training part {}."
    return [
        Problem(LEAK, path, detail.format(training_paths[group]))
        for path, group in zip(leaked["path"], leaked["group"], strict=True)
    ]


def find_unscored_classes(parts: pd.DataFrame) -> list[Problem]:
    """Return a problem for each class that lacks training parts or test parts."""
    problems = []
    for label, members in parts.groupby("label"):
        splits = set(members["split"])
        group_count = members["group"].nunique()
        if TRAIN not in splits:
            detail = "All its parts are marked test, so each is an error."
            problems.append(Problem(NOT_TRAINED, label, detail))
        elif TEST not in splits and group_count < MIN_GROUPS_TO_TEST:
            detail = f"Testing needs {MIN_GROUPS_TO_TEST} distinct shapes; it has {group_count}."
            problems.append(Problem(TOO_SMALL, label, detail))
        elif TEST not in splits:
            problems.append(Problem(NOT_TESTED, label, "It is learnt, but not scored."))
    return problems


def find_conflicting_labels(parts: pd.DataFrame, shape_groups: pd.Series) -> list[Problem]:
    """Return a problem for each part whose entry in `shape_groups` also has another label."""
    problems = []
    has_conflict = parts.groupby(shape_groups)["label"].transform("nunique") > 1
    for _, copies in parts[has_conflict].groupby(shape_groups):
        path_by_label = copies.groupby("label")["path"].first()
        for path, label in zip(copies["path"], copies["label"], strict=True):
            other_label, other_path = next(path_by_label.drop(label).items())
            detail = f"It is labelled {label}, but {other_path} is labelled {other_label}."
            problems.append(Problem(TWO_LABELS, path, detail))
    return problems


def find_undecided_pairs(shapes: pd.DataFrame, matches: pd.DataFrame) -> list[Problem]:
    pairs = matches[matches["kind"] == MatchKind.UNDECIDED]
    paths = shapes["path"]
    detail = "Comparing it with {} passed a limit of time or memory."
    return [
        Problem(NOT_COMPARED, paths[first], detail.format(paths[second]))
        for first, second in zip(pairs["a"], pairs["b"], strict=True)
    ]


def describe_unmatched_rows(table_name: str, path_by_row: Mapping[int, str]) -> list[Problem]:
    return [
        Problem(NO_SUCH_FILE, path, f"Row {row_number} of the {table_name} table.")
        for row_number, path in path_by_row.items()
    ]


def describe_read_warnings(shapes: pd.DataFrame) -> list[Problem]:
    warned = shapes[shapes["warning"] != ""]
    return [Problem(READ_WITH_WARNING, row.path, row.warning) for row in warned.itertuples()]


def describe_stage_failures(
    shapes: pd.DataFrame, failures: Mapping[str, TaskError]
) -> list[Problem]:
    """Return a problem for each of `shapes` whose key is in `failures`."""
    detail = "The methods that need that stage leave it out. Cause: {}."
    return [
        Problem(STAGE_FAILED, row.path, detail.format(failures[row.key].reason))
        for row in shapes[shapes["key"].isin(list(failures))].itertuples()
    ]
