"""The tables of each part's dimensions, standard type and holes."""

from partsight.schemas.base import PATH, STATUS, UNIT_COLUMNS, Column, Table
from partsight.standard_parts.base import PARAMETERS

TABLES = {
    "dimensions": Table(
        "One row for each file that was read: its dimensions, and its type and designation if it "
        "is a standard part.",
        {
            "path": PATH,
            "length_mm": Column("float64", "The longest side of its box, in the part's own axes."),
            "width_mm": Column("float64", "The middle side."),
            "height_mm": Column("float64", "The shortest side."),
            "volume_mm3": Column("float64", "Empty for an open surface."),
            "outer_diameter_mm": Column("float64", "Of a round part."),
            "bore_diameter_mm": Column("float64", "Of the hole along its axis."),
            "across_flats_mm": Column("float64", "Of a hexagon or another regular polygon."),
            "thickness_mm": Column("float64", "Of a sheet or plate."),
            "hole_count": Column("Int64", "How many round holes; empty for a point cloud."),
            "standard_type": Column("str", "Such as `socket_head_screw`; empty for a custom part."),
            "thread": Column("str", "Such as `M5` or `1/4`; for a washer, that of its screw."),
            "nominal_length_mm": Column(
                "float64", "As the standard defines it: for most screws, without the head."
            ),
            "designation": Column("str", "Such as `socket head screw M5x20`."),
            "standard": Column("str", "Such as `ISO 4762`, if the dimensions fit one."),
            **{name: Column(*definition) for name, definition in PARAMETERS.items()},
            "needs_review": Column(
                "bool", "Whether its type or its unit is doubtful, or it could not be measured."
            ),
            "review_reason": Column("str", "Why, if so."),
            **UNIT_COLUMNS,
        },
    ),
    "holes": Table(
        "One row for each part and each size and kind of hole in it.",
        {
            "path": PATH,
            "diameter_mm": Column("float64", "The hole's diameter."),
            "depth_mm": Column("float64", "Its depth."),
            "through": Column("bool", "Whether it is open at both ends."),
            "kind": Column("str", "`through`, `blind`, `counterbored` or `countersunk`."),
            "count": Column("int64", "How many such holes the part has."),
        },
    ),
}

MEASUREMENTS = Table(
    "One row for each file of `partsight measure`, whether it was read or refused.",
    {
        **TABLES["dimensions"].columns,
        "status": STATUS,
        "reason": Column("str", "The cause, for a refused file."),
    },
)
