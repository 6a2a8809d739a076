"""The mistakes and the parts to review, each with its thumbnail and the evidence about it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from partsight.datasets.split import TEST
from partsight.inference.predictions import select_default_predictions
from partsight.reports.galleries import GalleryBuilder
from partsight.visualization.contact_sheets import Tile

type Tables = Mapping[str, pd.DataFrame]

_MAX_CARDS = 12
_MAX_SECONDARY_CARDS = 6  # for a method that `classify` does not use, or for accepted parts
_NEAREST_COLUMNS = ["nearest_1", "nearest_2", "nearest_3"]


class PredictionCard(NamedTuple):
    prediction: Any  # a row of the `predictions` table
    part: Tile
    neighbour: Tile | None  # a similar labelled part; a network gives none


class CardSelection(NamedTuple):
    predictions: pd.DataFrame  # all the rows that `cards` are a sample of
    cards: list[PredictionCard]


def select_classify_predictions(tables: Tables) -> pd.DataFrame:
    """Return, for each test or unlabelled part, the row of the method that `classify` uses."""
    predictions = tables["predictions"]
    # `select_default_predictions` considers only the rows without a label.
    default_rows = select_default_predictions(predictions.assign(label=None), tables["parts"])
    return predictions.loc[default_rows.index]


def find_mistakes(tables: Tables) -> pd.DataFrame:
    """Return the wrong test predictions of all methods, the most confident first.

    It adds the columns `group`, `group_mistake_count` (this method's mistakes in that group),
    `wrong_method_count` and `has_label_issue`.
    """
    predictions = tables["predictions"]
    is_wrong = (predictions["split"] == TEST) & (predictions["label"] != predictions["predicted"])
    mistakes = predictions[is_wrong].join(tables["parts"].set_index("path")["group"], on="path")
    suspects = tables["suspects"]
    mistakes = mistakes.assign(
        group_mistake_count=mistakes.groupby(["method", "group"])["path"].transform("size"),
        wrong_method_count=mistakes.groupby("path")["method"].transform("size"),
        has_label_issue=mistakes["path"].isin(suspects["path"][suspects["probably_wrong"]]),
    )
    return mistakes.sort_values("confidence", ascending=False, kind="stable")


def select_mistake_cards(
    tables: Tables, default_method: str, gallery_builder: GalleryBuilder
) -> dict[str, CardSelection]:
    """Return each method's mistakes, `default_method` first, with one card for each group."""
    mistakes = find_mistakes(tables)
    selections = {}
    for method in dict.fromkeys([default_method, *tables["accuracy"]["method"]]):
        rows = mistakes[mistakes["method"] == method]
        max_cards = _MAX_CARDS if method == default_method else _MAX_SECONDARY_CARDS
        examples = rows.drop_duplicates("group").head(max_cards)
        selections[method] = CardSelection(rows, _build_cards(examples, gallery_builder))
    return selections


def select_review_cards(
    predictions: pd.DataFrame, gallery_builder: GalleryBuilder
) -> CardSelection:
    """Return the unlabelled rows of `predictions`, with cards for the least confident.

    The cards show parts that need review, or accepted parts if none does.
    """
    rows = predictions[predictions["label"].isna()].sort_values("confidence", na_position="first")
    examples = rows[rows["needs_review"]].head(_MAX_CARDS)
    if examples.empty:
        examples = rows.head(_MAX_SECONDARY_CARDS)
    return CardSelection(rows, _build_cards(examples, gallery_builder))


def _build_cards(
    predictions: pd.DataFrame, gallery_builder: GalleryBuilder
) -> list[PredictionCard]:
    cards = []
    for row in predictions.itertuples():
        neighbour = _select_neighbour(row)
        neighbour_tile = gallery_builder.build_tile(*neighbour) if neighbour else None
        cards.append(PredictionCard(row, gallery_builder.build_tile(row.path), neighbour_tile))
    return cards


def _select_neighbour(row: Any) -> tuple[str, str] | None:
    """Return the path and label of the nearest part of the predicted class, else of any class."""
    cells = row._asdict()
    neighbours = [
        (cells[column], cells[f"{column}_label"])
        for column in _NEAREST_COLUMNS
        if pd.notna(cells[column])
    ]
    return min(neighbours, key=lambda neighbour: neighbour[1] != row.predicted, default=None)
