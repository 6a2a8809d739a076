"""Join a run's report tables into one row for each file: the table of `partsight export`."""

from collections.abc import Mapping

import pandas as pd

from partsight.classifiers.boosted import BoostedTrees
from partsight.datasets.labels import CODE_LETTERS
from partsight.inference.predictions import select_default_predictions
from partsight.schemas.inventory import INVENTORY, name_attribute_columns

type Tables = Mapping[str, pd.DataFrame]

_GIVEN = "label"  # the source of a class or code that the user supplied
_REASON_NO_CLASS = "it has no label, and no method predicted one"
_DIMENSION_RENAMES = {
    "needs_review": "dimensions_need_review",
    "review_reason": "dimensions_review_reason",
}


def build_inventory(tables: Tables) -> pd.DataFrame:
    """Return the columns of `INVENTORY`, then the user's attributes as text, sorted by path."""
    blocks = [
        pd.concat([_describe_classes(tables), _describe_refusals(tables["refused"])]),
        _describe_codes(tables),
        tables["dimensions"].set_index("path").rename(columns=_DIMENSION_RENAMES),
        *_list_groups(tables),
    ]
    files = pd.concat(blocks, axis=1).sort_index().rename_axis("path").reset_index()
    files = INVENTORY.conform(files.reindex(columns=list(INVENTORY.columns)))
    attributes = tables["attributes"].set_index("path")
    attributes = attributes.rename(columns=name_attribute_columns(attributes.columns))
    return files.join(attributes, on="path")


def _describe_classes(tables: Tables) -> pd.DataFrame:
    """Return the class and review state of each file that was read, indexed by path."""
    labels = tables["parts"].set_index("path")["label"]
    predictions = select_default_predictions(tables["predictions"], tables["parts"])
    predictions = predictions.set_index("path").reindex(labels.index)
    suspects = tables["suspects"].set_index("path").query("probably_wrong")

    classes = labels.fillna(predictions["predicted"])
    reasons = predictions["reason"].fillna(
        "the label may be wrong: it looks like " + suspects["proposed"]
    )
    reasons = reasons.mask(classes.isna(), _REASON_NO_CLASS)
    return pd.DataFrame(
        {
            "status": "ok",
            "label": classes,
            "label_source": predictions["method"].mask(labels.notna(), _GIVEN),
            "confidence": predictions["confidence"],
            "needs_review": reasons.notna(),
            "reason": reasons,
        }
    )


def _describe_refusals(refused: pd.DataFrame) -> pd.DataFrame:
    return refused.set_index("path").assign(status="refused", needs_review=True)


def _describe_codes(tables: Tables) -> pd.DataFrame:
    """Return the code columns of each file that has a given or predicted letter."""
    letters = list(CODE_LETTERS)
    parts = tables["parts"].set_index("path")
    codes = tables["codes"].set_index("path").reindex(parts.index)
    given = codes[[f"given_{letter}" for letter in letters]].set_axis(letters, axis=1)
    given = given.fillna(parts.filter(letters))  # the first release has them only in `codes`
    table = given.fillna(codes[letters])
    is_predicted = (given.isna() & table.notna()).any(axis=1)
    table = table.assign(
        code=table["function"] + "-" + table["structure"],
        code_source=is_predicted.map({True: BoostedTrees.name, False: _GIVEN}),
        code_needs_review=codes["code_needs_review"].where(is_predicted, False),
    )
    return table.dropna(subset=letters, how="all")


def _list_groups(tables: Tables) -> list[pd.DataFrame]:
    """Return a table indexed by path for each kind of group."""
    pairs = tables["duplicates"].rename(columns={"group": "duplicate_group"})
    members = pd.concat(pairs.rename(columns={name: "path"}) for name in ("part_a", "part_b"))
    series = tables["series"].rename(columns={"name": "series_name"})
    clusters = tables["clusters"].rename(columns={"name": "cluster_name"})
    return [
        members.groupby("path")[["duplicate_group", "identical_group"]].first(),
        tables["equivalents"].set_index("path")[["equivalent_group"]],
        series.set_index("path").filter(["series", "series_name"]),
        clusters.set_index("path").filter(["cluster", "cluster_name"]),
    ]
