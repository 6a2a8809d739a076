"""Report tables with known contents, and their page, without reading or training on any part."""

from unittest.mock import patch

import pandas as pd
from PIL import Image

from partsight.config.settings import Settings
from partsight.pipeline.manifest import RunManifest
from partsight.pipeline.metrics import compute_class_scores, compute_overall_scores
from partsight.pipeline.paired_test import compare_methods
from partsight.reports.comparison_tables import build_confusion_table
from partsight.reports.galleries import GalleryBuilder
from partsight.reports.page import RunSummary, render_page
from partsight.schemas import TABLES

MANIFEST = RunManifest.model_construct(labels_source="labels.csv", skipped={}, workbook=None)
IMAGE = Image.new("L", (1, 1))
SECONDS = {
    "preparation_seconds": 70,
    "training_seconds": 4,
    "prediction_seconds": 1,
    "total_seconds": 75,
}


def build_table(table_name, rows):
    """Return `rows` in the table's schema, with zero or NA in the columns that they lack."""
    schema = TABLES[table_name]
    table = pd.DataFrame(rows).reindex(columns=list(schema.columns))
    zeros = {name: 0 for name, column in schema.columns.items() if column.dtype == "int64"}
    return schema.conform(table.fillna(zeros))


def build_tables(error_counts, splits=("train", "test", None), labels=("nut", "bolt"), size=40):
    """Return the tables of a library with `size` distinct parts for each of `splits`.

    Each method of `error_counts` is wrong on that many of the first test parts. Part number i has
    a size of i + 1 mm and a confidence of 0.5 + i / 1000; those below 0.51 need review.
    """
    rows = [
        {
            "path": f"{split or 'new'}/{labels[index % 2]} {index}.stl",
            "label": labels[index % 2] if split else None,
            "split": split,
            "size_mm": index + 1,
            "scan": False,
            "predicted": labels[index % 2],
            "other_label": labels[1 - index % 2],
            "confidence": 0.5 + index / 1000,
            "needs_review": index < 10,
            "reason": "doubtful" if index < 10 else None,
        }
        for split in splits
        for index in range(size)
    ]
    parts = pd.DataFrame(rows).assign(group=range(len(rows)), key=lambda table: table["path"])
    tables = {name: schema.create_empty() for name, schema in TABLES.items()}
    tables["parts"] = build_table("parts", parts)
    tables["clusters"] = build_table("clusters", parts.assign(cluster=1))
    tables["attributes"] = pd.DataFrame({"path": pd.Series(dtype="str")})
    if error_counts:
        tables |= _build_method_tables(parts[parts["split"] != "train"], error_counts)
    return tables


def _build_method_tables(parts, error_counts):
    is_test = parts["split"] == "test"
    predictions, accuracy, per_class, is_correct = [], [], [], {}
    for method, error_count in error_counts.items():
        is_wrong = is_test & (parts["size_mm"] <= error_count)
        predicted = parts["predicted"].mask(is_wrong, parts["other_label"])
        rows = parts.assign(method=method, predicted=predicted, nearest_1=parts["path"].iloc[0])
        predictions.append(rows.assign(nearest_1_label=parts["predicted"].iloc[0]))
        scores = compute_overall_scores(rows[is_test])
        accuracy.append(scores | {"method": method, "review_threshold": 0.51} | SECONDS)
        per_class.append(compute_class_scores(rows[is_test]).assign(method=method))
        is_correct[method] = ~is_wrong[is_test]
    prediction_table = build_table("predictions", pd.concat(predictions))
    return {
        "predictions": prediction_table,
        "accuracy": build_table("accuracy", accuracy),
        "per_class": build_table("per_class", pd.concat(per_class)),
        "confusion": build_confusion_table(prediction_table),
        "method_differences": compare_methods(pd.DataFrame(is_correct), parts["group"][is_test]),
    }


def render_tables(tables):
    """Return the page of `tables`, with blank thumbnails."""
    summary = RunSummary("library", False, Settings(), MANIFEST, "example.stl", IMAGE, [])
    with patch("partsight.reports.galleries.render_thumbnail", return_value=IMAGE):
        return render_page(summary, tables, GalleryBuilder(None, tables["parts"]))
