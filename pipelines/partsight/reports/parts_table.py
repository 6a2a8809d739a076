"""The data of the page's table of all parts, which `parts_table.js` filters, sorts and pages."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from partsight.core.formatting import format_percent
from partsight.datasets.split import TEST, TRAIN

MAX_ATTRIBUTE_COLUMNS = 8

_SPLIT_NAMES = {TRAIN: "training", TEST: "test"}


def build_parts_table(
    tables: Mapping[str, pd.DataFrame], predictions: pd.DataFrame
) -> dict[str, Any]:
    """Return a JSON object with a row for each file, whether it was read or refused.

    `predictions` has at most one row for each path. The keys of the result are:

    - `columns`: the `title` and `isNumeric` of each column that is not empty;
    - `rows`: a list of formatted strings for each file, empty where a value is missing;
    - `filters`: the `name`, `title` and `rowIndices` of each subset that is not empty.
    """
    files = _join_tables(tables, predictions)
    masks = _build_masks(files)
    attributes = tables["attributes"].set_index("path").iloc[:, :MAX_ATTRIBUTE_COLUMNS]
    attributes = attributes.reindex(files.index)
    split_names = files["split"].map(_SPLIT_NAMES).astype("str").fillna("no label")
    # A list, since an attribute may have the title of another column.
    columns = [
        ("Path", files.index.to_series(), False),
        ("Label", files["label"], False),
        ("Split", split_names.mask(masks["refused"], "refused"), False),
        ("Predicted", files["predicted"], False),
        ("Confidence", files["confidence"].map(format_percent, na_action="ignore"), True),
        ("Designation", files["designation"], False),
        ("Size, mm", files["size_mm"].map(_format_size, na_action="ignore"), True),
        ("Bore", files["bore_diameter_mm"].map(_format_size, na_action="ignore"), True),
        ("Cluster", files["cluster"].map("{:.0f}".format, na_action="ignore"), True),
        ("Notes", _format_notes(files, masks), False),
        *((name, cells, _is_numeric(cells)) for name, cells in attributes.items()),
    ]
    columns = [column for column in columns if column[1].notna().any()]
    cells_by_column = [cells.astype("str").fillna("").tolist() for _, cells, _ in columns]
    return {
        "columns": [{"title": title, "isNumeric": is_numeric} for title, _, is_numeric in columns],
        "rows": list(zip(*cells_by_column, strict=True)),
        "filters": [
            {"name": name, "title": name.capitalize(), "rowIndices": np.flatnonzero(mask).tolist()}
            for name, mask in masks.items()
            if mask.any()
        ],
    }


def _join_tables(tables: Mapping[str, pd.DataFrame], predictions: pd.DataFrame) -> pd.DataFrame:
    """Return what the tables say about each file, indexed and sorted by path."""
    suspects = tables["suspects"]
    # Each part of a pair is listed with the other one.
    duplicates = pd.concat(
        tables["duplicates"].rename(columns={own: "path", other: "duplicate_path"})
        for own, other in (("part_a", "part_b"), ("part_b", "part_a"))
    )
    sources = [
        tables["parts"][["path", "label", "split", "size_mm"]],
        predictions[["path", "predicted", "confidence", "reason"]],
        tables["dimensions"][["path", "designation", "review_reason", "bore_diameter_mm"]],
        tables["clusters"][["path", "cluster"]],
        suspects.loc[suspects["probably_wrong"], ["path", "proposed"]],
        duplicates[["path", "duplicate_path", "kind"]].drop_duplicates("path"),
        tables["refused"].rename(columns={"reason": "rejection_reason"}),
    ]
    return pd.concat([rows.set_index("path") for rows in sources], axis=1).sort_index()


def _build_masks(files: pd.DataFrame) -> dict[str, pd.Series]:
    """Return a boolean mask for each filter, by the name that the page's links use."""
    is_test = files["split"] == TEST
    is_refused = files["rejection_reason"].notna()
    is_unlabelled = files["label"].isna() & ~is_refused
    return {
        "mistakes": is_test & files["predicted"].notna() & (files["predicted"] != files["label"]),
        "to review": is_unlabelled & files["reason"].notna(),
        "suspect labels": files["proposed"].notna(),
        "duplicates": files["duplicate_path"].notna(),
        "standard parts": files["designation"].notna(),
        "without a label": is_unlabelled,
        "test parts": is_test,
        "refused": is_refused,
    }


def _format_notes(files: pd.DataFrame, masks: Mapping[str, pd.Series]) -> pd.Series:
    """Return each file's findings, one to a line; NA if it has none."""
    findings = [
        pd.Series("Mistake", files.index).where(masks["mistakes"]),
        "Review: " + files["reason"].where(masks["to review"]),
        "Dimensions: " + files["review_reason"],
        "Suspect label: may be " + files["proposed"],
        "Duplicate (" + files["kind"] + ") of " + files["duplicate_path"],
        "Refused: " + files["rejection_reason"],
    ]
    notes = pd.Series("", files.index)
    for lines in findings:
        notes += (lines + "\n").fillna("")
    return notes.str.removesuffix("\n").replace("", None)


def _format_size(size_mm: float) -> str:
    return np.format_float_positional(size_mm, precision=4, fractional=False, trim="-")


def _is_numeric(cells: pd.Series) -> bool:
    return bool(np.isfinite(pd.to_numeric(cells.dropna(), errors="coerce")).all())
