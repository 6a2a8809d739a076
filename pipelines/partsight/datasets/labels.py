"""Load part labels from a label table, or derive them from subdirectory names."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from partsight.config.settings import NO_LABELS
from partsight.core.errors import PartsightError
from partsight.datasets.path_tables import PathTable, build_path_table
from partsight.datasets.split import TEST, TRAIN
from partsight.readers.tables import read_table

# The columns that hold the two letters of a part's classification code.
CODE_LETTERS = ("function", "structure")
LABEL_COLUMNS = [
    "label",
    "split",
    "family",
    *CODE_LETTERS,
    *(f"{letter}_name" for letter in CODE_LETTERS),
]

DEFAULT_LABEL_FILE_NAME = "labels.csv"


def find_label_file(parts_directory: Path, labels_setting: str | None) -> Path | None:
    """Return the path of the label table, or None if there is none.

    `labels_setting` is a path, `NO_LABELS`, or None to look for labels.csv in `parts_directory`.
    """
    if labels_setting == NO_LABELS:
        return None
    if labels_setting:
        return Path(labels_setting)
    for path in parts_directory.iterdir():
        if path.name.lower() == DEFAULT_LABEL_FILE_NAME:
            return path
    return None


def load_labels(
    parts_directory: Path, part_paths: Sequence[str], labels_setting: str | None
) -> PathTable:
    """Return the `LABEL_COLUMNS` of those `part_paths` that have labels.

    Without a label table, a part's label is the name of its top-level subdirectory.
    """
    label_file = find_label_file(parts_directory, labels_setting)
    if label_file:
        rows = _read_label_rows(label_file)
        return build_path_table(rows, label_file, parts_directory, part_paths, LABEL_COLUMNS)
    if labels_setting == NO_LABELS:
        return PathTable("nowhere (--labels none)", _derive_directory_labels([]))
    return PathTable("the folder names", _derive_directory_labels(part_paths))


def _derive_directory_labels(part_paths: Sequence[str]) -> pd.DataFrame:
    """Return a row for each path in a subdirectory. All columns but `label` are NA."""
    nested_paths = [path for path in part_paths if "/" in path]
    names = [unicodedata.normalize("NFC", path.partition("/")[0]) for path in nested_paths]
    labels = _collapse_whitespace(pd.Series(names, dtype="str"))
    # Directories that differ only in letter case are one class, under its commonest spelling.
    labels = labels.groupby(labels.str.casefold()).transform(lambda names: names.mode().iloc[0])
    columns = dict.fromkeys(LABEL_COLUMNS) | {"label": labels.tolist()}
    return pd.DataFrame(columns, index=pd.Index(nested_paths, dtype="str"), dtype="str")


def _collapse_whitespace(names: pd.Series) -> pd.Series:
    """Return `names` with each run of whitespace, non-breaking spaces included, as one space."""
    return names.map(lambda name: " ".join(name.split()), na_action="ignore").astype("str")


def _read_label_rows(label_file: Path) -> pd.DataFrame:
    """Return the rows of `label_file` by row number, with all `LABEL_COLUMNS` validated."""
    rows = read_table(
        label_file, required_columns=("path", "label"), alternative_columns=("path", *CODE_LETTERS)
    )
    if "label" not in rows:
        rows["label"] = rows["function"] + "-" + rows["structure"]
    rows = rows.reindex(columns=list(dict.fromkeys([*rows, *LABEL_COLUMNS]))).astype("str")
    for column in LABEL_COLUMNS:
        rows[column] = _collapse_whitespace(rows[column])
    rows["split"] = rows["split"].str.lower()

    _validate_split(rows["split"], label_file)
    for column in (*CODE_LETTERS, "label"):
        _validate_letter_case(rows[column], label_file)
    return rows


def _validate_split(split: pd.Series, label_file: Path) -> None:
    invalid_values = split[~split.isin([TRAIN, TEST])].dropna()
    if len(invalid_values):
        raise PartsightError(
            f"Row {invalid_values.index[0]} of {label_file} has the split "
            f"'{invalid_values.iloc[0]}'. Use '{TRAIN}' or '{TEST}', or leave it empty."
        )


def _validate_letter_case(labels: pd.Series, label_file: Path) -> None:
    """Raise `PartsightError` if two `labels` differ only in letter case."""
    unique_labels = labels.dropna().drop_duplicates()
    for _, variants in unique_labels.groupby(unique_labels.str.casefold()):
        if len(variants) > 1:
            raise PartsightError(
                f"The labels '{variants.iloc[0]}' (row {variants.index[0]}) and "
                f"'{variants.iloc[1]}' (row {variants.index[1]}) of {label_file} differ only in "
                "letter case. Use one spelling for each class."
            )
