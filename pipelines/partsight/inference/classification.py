"""Classify query files with trained models."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from partsight.classifiers.base import Classifier
from partsight.classifiers.boosted import VARIANTS
from partsight.core.arrays import Record
from partsight.core.text import format_path
from partsight.core.units import Unit
from partsight.execution.stages import Stage
from partsight.execution.workers import LocalPool
from partsight.features.attributes import Attributes, attach_attributes, attach_units
from partsight.features.query_files import QueryHandler, process_query_files
from partsight.inference.codes import CodeClassifier
from partsight.inference.predictions import build_prediction_table, predict_records

_LEADING_COLUMNS = ["path", "label", "confidence", "needs_review", "reason"]


class PartClassifier(NamedTuple):
    """Predicts a part's class, and its code if the run trained classifiers for the letters."""

    classifier: Classifier
    code_classifier: CodeClassifier
    library_parts: pd.DataFrame  # has the `key`, `path` and `label` of the training parts

    @property
    def inputs(self) -> tuple[Stage, ...]:
        """The stages whose records `classify_records` reads."""
        return *self.classifier.prediction_inputs, *self.code_classifier.inputs

    def classify_records(self, records: Sequence[Record]) -> pd.DataFrame:
        """Return a row for each record: its prediction, `label`, `method` and any code columns."""
        predictions = predict_records(self.classifier, records)
        review_rule = self.classifier.review_rule
        table = build_prediction_table(predictions, review_rule, self.library_parts)
        table["review_advice"] = pd.Series(review_rule.advice, table.index, "str")
        table = table.assign(label=table["predicted"], method=self.classifier.name)
        table = table.drop(columns=[*VARIANTS, "seconds"])
        return table.join(self.code_classifier.predict_codes(records, self.library_parts))


def classify_files(
    files: Sequence[Path],
    attributes: Sequence[Attributes],
    units: Sequence[Unit],
    load_classifier: Callable[[bool], PartClassifier],
    pool: LocalPool,
) -> pd.DataFrame:
    """Return a row for each file, in order. A rejected file has `needs_review` and a `reason`.

    Args:
        files: Part files, which may be meshes or scans.
        attributes: The user's attribute values for each file.
        units: The unit of each file, unless it declares its own.
        load_classifier: Called with `is_scan`; returns the classifier for such files.
        pool: Reads the files and computes their features.
    """
    # Taken from the classifiers, so that the columns are the same even if no file is readable.
    dtypes: dict[str, Any] = {}

    def select_handler(is_scan: bool) -> QueryHandler[dict[str, Any]]:
        classifier = load_classifier(is_scan)
        dtypes.update(classifier.classify_records([]).dtypes)

        def classify_batch(records: Sequence[Record], file_indices: Sequence[int]) -> Any:
            batch_attributes = [attributes[index] for index in file_indices]
            records = attach_units(records, [units[index] for index in file_indices])
            table = classifier.classify_records(attach_attributes(records, batch_attributes))
            return table.to_dict("records")

        return QueryHandler(classifier.inputs, classify_batch)

    if not files:
        select_handler(is_scan=False)  # only to fill `dtypes`
    predictions, rejections = process_query_files(files, pool, select_handler)

    rows = [predictions.get(index, {}) for index in range(len(files))]
    table = pd.DataFrame(rows, columns=list(dtypes)).astype(object)
    table = table.fillna({"needs_review": True, "reason": rejections}).astype(dtypes)
    table["path"] = pd.Series(map(format_path, files), dtype="str")
    return table[[*_LEADING_COLUMNS, *table.columns.drop(_LEADING_COLUMNS)]]
