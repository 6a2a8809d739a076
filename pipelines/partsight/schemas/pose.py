"""The tables beside a pose model."""

from partsight.schemas.base import METHOD, Column, Table

_POSE = Column("str", "The pose's name.")
_KIND = Column("str", "`real`, or `synthetic` for rendered photos.")
_TEST_PHOTOS = Column("int64", "How many test photos of the part were scored.")
_SCORES = ("precision", "recall", "f1")

POSE_TABLES = {
    "poses": Table(
        "One row for each pose.",
        {
            "pose": _POSE,
            "chance": Column("float64", "The probability that a dropped part rests in it."),
            **{
                f"up_{axis}": Column("float64", "The up direction, in the file's axes.")
                for axis in "xyz"
            },
        },
    ),
    "accuracy": Table(
        "One row for each method and kind of test photo.",
        {
            "method": METHOD,
            "kind": _KIND,
            "accuracy": Column("float64", "The fraction of the part's photos given their pose."),
            "accuracy_low": Column("float64", "Lower end of a 95% interval."),
            "accuracy_high": Column("float64", "Upper end of that interval."),
            **{
                f"{mean}_{score}": Column("float64", f"The {mean} mean over the poses.")
                for mean in ("macro", "weighted")
                for score in _SCORES
            },
            "test_photos": _TEST_PHOTOS,
            "accepted_share": Column("float64", "The fraction not marked for review."),
            "accepted_photos": Column("Int64", "Accepted test photos, wrong or empty scenes too."),
            "accepted_precision": Column("float64", "The fraction of those that are correct."),
            "others_flagged": Column("float64", "The fraction of wrong or empty scenes flagged."),
            "training_seconds": Column("float64", "Time to train, without the rendering."),
            "seconds_per_photo": Column("float64", "The median, from a decoded photo."),
        },
    ),
    "review": Table(
        "One row, with the rule by which the pose model accepts a prediction without review.",
        {
            "precision": Column("float64", "The target precision of the accepted predictions."),
            "review_threshold": Column("float64", "The minimum confidence; empty if none will do."),
            "kind": _KIND,
            "calibration_photos": Column("int64", "How many photos set the threshold."),
            "description": Column("str", "The rule or, without a threshold, what would help."),
        },
    ),
    "per_class": Table(
        "One row for each method, kind of test photo and pose.",
        {
            "method": METHOD,
            "kind": _KIND,
            "label": _POSE,
            **{score: Column("float64", "From 0 to 1.") for score in _SCORES},
            "test_photos": _TEST_PHOTOS,
        },
    ),
    "confusion": Table(
        "One row for each method, kind of test photo, true pose and predicted pose that occur.",
        {
            "method": METHOD,
            "kind": _KIND,
            "label": _POSE,
            "predicted": _POSE,
            "photos": _TEST_PHOTOS,
        },
    ),
    "training_curves": Table(
        "One row for each network and training step, with its loss.",
        {
            "method": METHOD,
            "step": Column("int64", "From 1."),
            "loss": Column("float64", "Cross entropy on that step's batch."),
            "accuracy": Column("float64", "On that batch."),
            "test_accuracy": Column("float64", "On up to 40 test photos, at ten of the steps."),
        },
    ),
    "refused": Table(
        "One row for each photo that could not be used.",
        {
            "path": Column("str", "Below the photo directory."),
            "reason": Column("str", "The cause."),
        },
    ),
}
