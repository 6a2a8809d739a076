"""The tables of the named features, and of the XGBoost models that learn from them."""

from partsight.datasets.labels import CODE_LETTERS
from partsight.features.named_features import FEATURE_NAMES
from partsight.schemas.base import (
    PATH,
    SCORES,
    SPLIT,
    TEST_PARTS,
    Column,
    Table,
)

_LETTER_COLUMNS = {
    "": Column("str", "The predicted letter."),
    "_name": Column("str", "What it stands for, if that is known."),
    "_confidence": Column("float64", "The probability that it is correct."),
    "_decided_by": Column("str", "The features that contributed most, with their values."),
}
CODE = {
    "code": Column("str", "Both letters, as in `C-H`."),
    **{
        letter + suffix: column
        for letter in CODE_LETTERS
        for suffix, column in _LETTER_COLUMNS.items()
    },
    "code_needs_review": Column("boolean", "Whether a person should look at either letter."),
}
_TARGET = Column("str", "What the model predicts: `function`, `structure` or `label`.")
_VARIANT = {
    "target": _TARGET,
    "tuned": Column("bool", "Whether the search chose its parameters; it may keep the defaults."),
    "pictures": Column("bool", "Whether `fusion`'s scores are among its features."),
}
_PARAMETERS = ["eta", "min_child_weight", "subsample", "colsample_bytree", "lambda"]

TABLES = {
    "measures": Table(
        "One row of named features for each part. What its format cannot tell is empty.",
        {
            "path": PATH,
            "material": Column("str", "As a STEP file names it."),
            **{
                name: Column("float32", name.replace("_", " ").capitalize())
                for name in FEATURE_NAMES
            },
        },
    ),
    "codes": Table(
        "One row for each part that is tested or has no code, with its predicted code.",
        {
            "path": PATH,
            "split": SPLIT,
            **CODE,
            **{
                f"given_{letter}": Column("str", "From the label table.") for letter in CODE_LETTERS
            },
        },
    ),
    "code_accuracy": Table(
        "One row for each XGBoost model, before and after tuning, with and without the pictures.",
        {
            **_VARIANT,
            "answers": Column("bool", "Whether this is the variant that makes the predictions."),
            "parameters": Column(
                "str", "`defaults`, `tuned`, or `unverified`: tuned, but not against the defaults."
            ),
            **SCORES,
            "training_seconds": Column("float64", "For the search and all four variants."),
            "review_advice": Column("str", "What would help, if the model accepts no answer."),
        },
    ),
    "code_scores": Table(
        "One row for each XGBoost model variant and each class among the test parts.",
        {
            **_VARIANT,
            "label": Column("str", "The letter or class."),
            "name": _LETTER_COLUMNS["_name"],
            "precision": Column("float64", "The fraction of test parts given it that have it."),
            "recall": Column("float64", "The fraction of its test parts found."),
            "f1": Column("float64", "The harmonic mean of precision and recall."),
            "test_parts": TEST_PARTS,
        },
    ),
    "trials": Table(
        "One row for each trial of each XGBoost model's hyperparameter search.",
        {
            "target": _TARGET,
            "trial": Column("int64", "From 1."),
            "defaults": Column("bool", "Whether it has XGBoost's defaults."),
            "exploring": Column("bool", "Whether it was chosen without regard to other trials."),
            "pruned": Column("bool", "Whether it was stopped before the last fold."),
            "best": Column("bool", "Whether its parameters were taken."),
            "p_value": Column(
                "float64", "Of its gain in accuracy over the defaults, unless pruned."
            ),
            "folds": Column("int64", "How many folds it was scored on."),
            "log_loss": Column("float64", "Class-weighted, over the scored folds."),
            "accuracy": Column("float64", "Class-weighted, over the same folds."),
            "cost": Column("float64", "The error plus a tenth of the loss, which is minimised."),
            "rounds": Column("int64", "Trees for each class."),
            "max_depth": Column("int64", "XGBoost's parameter."),
            **dict.fromkeys(_PARAMETERS, Column("float64", "XGBoost's parameter.")),
        },
    ),
    "feature_importance": Table(
        "One row for each of a model's top 20 features by gain, by cover and by frequency.",
        {
            "target": _TARGET,
            "by": Column("str", "`gain`, `cover` or `frequency`."),
            "rank": Column("int64", "From 1."),
            "feature": Column("str", "A measure, an attribute, or `looks like` a class."),
            "importance": Column("float64", "The mean over its splits, or their number."),
        },
    ),
}
