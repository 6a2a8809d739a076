"""A part's code, such as `C-H`: one letter for its function and one for its structure.

Each letter is a separate classification target, named "function" or "structure".
"""

from collections.abc import Mapping, Sequence

import pandas as pd

from partsight.classifiers.base import Classifier
from partsight.core.arrays import Record
from partsight.datasets.labels import CODE_LETTERS
from partsight.execution.stages import Stage
from partsight.inference.predictions import build_prediction_table, predict_records
from partsight.schemas.codes import CODE

type LetterNames = dict[str, dict[str, str]]  # target -> letter -> name

_PAPER_LETTER_NAMES: LetterNames = {
    "function": {
        "A": "connector",
        "B": "fastener",
        "C": "locator",
        "D": "seal",
        "E": "transmission",
        "F": "support",
        "M": "other",
    },
    "structure": {
        "G": "shaft",
        "H": "disc",
        "I": "rib or plate",
        "J": "box or cover",
        "K": "fork or bracket",
        "M": "other",
    },
}


def resolve_letter_names(labels: pd.DataFrame) -> LetterNames:
    """Return the names of the letters in a label table.

    The `function_name` and `structure_name` columns take precedence. The paper's names are the
    defaults only if the table uses no other letters, since it may otherwise follow another scheme.
    """
    used_letters = {target: labels[target].dropna().unique() for target in CODE_LETTERS}
    uses_paper_scheme = all(
        letter.upper() in _PAPER_LETTER_NAMES[target]
        for target, letters in used_letters.items()
        for letter in letters
    )
    letter_names = {}
    for target, letters in used_letters.items():
        default_names = {}
        if uses_paper_scheme:
            paper_names = _PAPER_LETTER_NAMES[target]
            default_names = {letter: paper_names[letter.upper()] for letter in letters}
        table_names = labels.groupby(target)[f"{target}_name"].first().dropna()
        letter_names[target] = default_names | table_names.to_dict()
    return letter_names


def build_code_table(
    predictions_by_letter: Mapping[str, pd.DataFrame], letter_names: LetterNames
) -> pd.DataFrame:
    """Return the `CODE` columns, from each target's prediction table for the same parts.

    If a target is missing from `predictions_by_letter`, its columns and `code` are NA.
    """
    columns = {}
    for target, predictions in predictions_by_letter.items():
        columns[target] = predictions["predicted"]
        columns[f"{target}_name"] = predictions["predicted"].map(letter_names[target])
        columns[f"{target}_confidence"] = predictions["confidence"]
        columns[f"{target}_decided_by"] = predictions["decided_by"]
    dtypes = {name: column.dtype for name, column in CODE.items()}
    codes = pd.DataFrame(columns).reindex(columns=list(CODE)).astype(dtypes)
    review_flags = pd.concat(
        [predictions["needs_review"] for predictions in predictions_by_letter.values()], axis=1
    )
    return codes.assign(
        code=codes["function"] + "-" + codes["structure"],
        code_needs_review=review_flags.any(axis=1).astype("boolean"),
    )


class CodeClassifier:
    """Predicts codes with a classifier for each target that a run trained: both, one or none."""

    def __init__(self, classifiers: Mapping[str, Classifier], letter_names: LetterNames) -> None:
        self._classifiers = classifiers
        self._letter_names = letter_names

    @property
    def inputs(self) -> tuple[Stage, ...]:
        """The stages whose records `predict_codes` reads, which are the same for both targets."""
        if not self._classifiers:
            return ()
        return tuple(next(iter(self._classifiers.values())).inputs)

    def predict_codes(self, records: Sequence[Record], library_parts: pd.DataFrame) -> pd.DataFrame:
        """Return the `CODE` columns and `code_review_advice`; without classifiers, no columns."""
        if not self._classifiers:
            return pd.DataFrame(index=range(len(records)))
        predictions_by_letter = {
            target: build_prediction_table(
                predict_records(classifier, records), classifier.review_rule, library_parts
            )
            for target, classifier in self._classifiers.items()
        }
        codes = build_code_table(predictions_by_letter, self._letter_names)
        return codes.assign(code_review_advice=pd.Series(self._get_advice(), codes.index, "str"))

    def _get_advice(self) -> str | None:
        """Return the advice of the first letter whose model accepts nothing, if there is one."""
        for target, classifier in self._classifiers.items():
            if advice := classifier.review_rule.advice:
                return f"The {target} model marks every answer for review. {advice}"
        return None
