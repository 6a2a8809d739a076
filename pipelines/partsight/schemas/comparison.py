"""The tables of the methods' comparison, and of the parts that it is made on."""

from partsight.datasets.labels import CODE_LETTERS
from partsight.schemas.base import (
    LABEL,
    METHOD,
    PATH,
    PREDICTED,
    SCORES,
    SPLIT,
    TEST_PARTS,
    UNIT_COLUMNS,
    Column,
    Table,
)

TABLES = {
    "accuracy": Table(
        "One row for each method: its accuracy on the test parts, with intervals and times.",
        {
            "method": METHOD,
            **SCORES,
            "training_parts": Column("int64", "How many distinct files the scored model learnt."),
            "final_training_parts": Column(
                "int64", "How many the final model learnt, which answers for unlabelled parts."
            ),
            "preparation_seconds": Column(
                "float64", "Time for the per-part stages of its training and test parts."
            ),
            "training_seconds": Column("float64", "Time to train, without the per-part stages."),
            "prediction_seconds": Column(
                "float64", "Time to predict the test parts, without the per-part stages."
            ),
            "total_seconds": Column(
                "float64", "Training, prediction and the per-part stages together."
            ),
            "review_threshold": Column(
                "float64", "The final model's minimum confidence; empty if it accepts nothing."
            ),
            "review_advice": Column("str", "If it accepts nothing, what would change that."),
            "held_out_accepted_share": Column(
                "float64", "The fraction of its training shapes that it accepts, each held out."
            ),
            "accepted_share": Column(
                "float64",
                "The fraction of test parts not marked for review; empty if only the final model "
                "has a threshold.",
            ),
            "accepted_precision": Column("float64", "The fraction of those that were correct."),
            "calibration_error": Column("float64", "Mean gap between confidence and accuracy."),
            "synthetic": Column("bool", "Whether the parts are the generated sample catalogue."),
        },
    ),
    "method_differences": Table(
        "One row for each pair of methods: a paired test of their accuracies on the test parts.",
        {
            "method": Column("str", "The more accurate method; in a tie, the one listed first."),
            "other_method": Column("str", "The method that it is compared with."),
            "difference": Column("float64", "The accuracy of `method` minus that of the other."),
            "difference_low": Column(
                "float64", "Lower end of a 95% interval that holds for all pairs at once."
            ),
            "difference_high": Column("float64", "Upper end of that interval."),
            "groups_won": Column(
                "int64", "Near-duplicate groups in which `method` has more parts correct."
            ),
            "groups_lost": Column("int64", "Groups in which it has fewer correct."),
            "test_groups": Column("int64", "How many groups the test parts form."),
            "p_value": Column("float64", "Of an exact two-sided sign-flip test over the groups."),
            "adjusted_p_value": Column("float64", "With a Bonferroni correction for all pairs."),
            "significant": Column("bool", "Whether `adjusted_p_value` is at most 0.05."),
        },
    ),
    "per_class": Table(
        "One row for each method and class: recall, precision and F1 on the test parts.",
        {
            "method": METHOD,
            "label": Column("str", "The class."),
            "accuracy": Column("float64", "The fraction of its test parts found (recall)."),
            "precision": Column(
                "float64", "The fraction of test parts given this class that have it."
            ),
            "f1": Column("float64", "The harmonic mean of precision and recall."),
            "test_parts": TEST_PARTS,
            "training_parts": Column("int64", "How many of its parts are in the training split."),
            "note": Column("str", "Why it was not tested or not learnt, if so."),
        },
    ),
    "confusion": Table(
        "One row for each method, true class and predicted class that occur among the test parts.",
        {
            "method": METHOD,
            "label": Column("str", "The true class."),
            "predicted": PREDICTED,
            "parts": Column("int64", "How many test parts."),
        },
    ),
    "predictions": Table(
        "One row for each method and each test or unlabelled part: the predicted class.",
        {
            "method": METHOD,
            "path": PATH,
            "split": SPLIT,
            "label": LABEL,
            "predicted": PREDICTED,
            "confidence": Column(
                "float64", "The probability that it is correct; for a network, only a score."
            ),
            "needs_review": Column("bool", "Whether a person should look at it."),
            "reason": Column("str", "Why, if so."),
            "second": Column("str", "The next likeliest class."),
            "second_confidence": Column("float64", "Its probability."),
            "third": Column("str", "The third likeliest class."),
            "third_confidence": Column("float64", "Its probability."),
            "nearest_1": Column("str", "The most similar labelled part; empty for a network."),
            "nearest_1_label": Column("str", "Its class."),
            "nearest_2": Column("str", "The second most similar."),
            "nearest_2_label": Column("str", "Its class."),
            "nearest_3": Column("str", "The third most similar."),
            "nearest_3_label": Column("str", "Its class."),
            "decided_by": Column("str", "The features that contributed most; `xgboost` alone."),
            "novelty": Column(
                "float64", "Its distance from `nearest_1`; above 1 is unusually far."
            ),
        },
    ),
    "training_curves": Table(
        "One row for each network and training step, with its loss.",
        {
            "method": METHOD,
            "step": Column("int64", "From 1."),
            "loss": Column("float64", "Cross entropy on that step's batch."),
        },
    ),
    "characteristic_views": Table(
        "One row for each part and each of its 12 characteristic views.",
        {
            "path": PATH,
            "rank": Column("int64", "The order of choice, 1 to 12."),
            "view": Column("int64", "The index among the 62 views, from 0."),
            "latitude": Column("int64", "Degrees, in the part's own axes."),
            "longitude": Column("int64", "Degrees, in the part's own axes."),
            "support": Column(
                "float64", "The fraction of the part's transactions that hold the view."
            ),
        },
    ),
    "parts": Table(
        "One row for each file that was read.",
        {
            "path": PATH,
            "key": Column("str", "A hash of the file's content; copies share it."),
            "label": LABEL,
            "split": SPLIT,
            "group": Column("Int64", "Labelled copies and near duplicates share this number."),
            "bodies": Column("int64", "How many separate bodies the file holds."),
            "triangles": Column("int64", "The size of its mesh."),
            "scan": Column("bool", "Whether it is a point cloud."),
            "volume_mm3": Column("float64", "Empty for an open surface."),
            "extent_a_mm": Column(
                "float64", "The longest side of its box, in the file's own axes."
            ),
            "extent_b_mm": Column("float64", "The middle side."),
            "extent_c_mm": Column("float64", "The shortest side."),
            "size_mm": Column("float64", "Its longest side in its own axes, whatever its pose."),
            **UNIT_COLUMNS,
            **dict.fromkeys(CODE_LETTERS, Column("str", "That letter of its code, if labelled.")),
        },
    ),
    "refused": Table(
        "One row for each file that could not be read.",
        {"path": PATH, "reason": Column("str", "The cause.")},
    ),
    "problems": Table(
        "One row for each defect in the labels, the split or a file that was read.",
        {
            "problem": Column("str", "The kind of problem."),
            "subject": Column("str", "The path or class that it concerns."),
            "detail": Column("str", "What was found."),
        },
    ),
}
