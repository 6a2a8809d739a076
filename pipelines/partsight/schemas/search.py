"""The tables of what search finds."""

from partsight.schemas.base import (
    LABEL,
    PATH,
    Column,
    Table,
)
from partsight.schemas.codes import CODE

TABLES = {
    "duplicates": Table(
        "One row for each pair of parts that are identical, mirrored, scaled or near.",
        {
            "part_a": PATH,
            "part_b": PATH,
            "kind": Column("str", "`identical`, `mirrored`, `scaled` or `near`."),
            "deviation_mm": Column(
                "float64",
                "The widest gap between their meshes, with `part_b` registered to `part_a`.",
            ),
            "scale": Column("float64", "The size of `part_b` over that of `part_a`, if scaled."),
            "group": Column("int64", "Shared by all pairs that are linked, by any kinds."),
            "identical_group": Column(
                "Int64", "Shared by the pairs of one set of identical parts."
            ),
        },
    ),
    "clusters": Table(
        "One row for each part, with its cluster of similar parts.",
        {
            "path": PATH,
            "cluster": Column("int64", "From 1, the largest first."),
            "distance": Column("float64", "From the cluster's centre."),
            "label": LABEL,
            "name": Column(
                "str", "The cluster's commonest standard types, if they are most of it."
            ),
        },
    ),
    "to_label": Table(
        "One row for each unlabelled part that is worth labelling next, as in the workbook.",
        {
            "rank": Column("int64", "From 1, for the part whose label adds most."),
            "path": PATH,
            "suggestion": Column("str", "The predicted class, or else the recognised type."),
            "designation": Column("str", "Of a standard part whose recognition needs no review."),
        },
    ),
    "suspects": Table(
        "One row for each labelled part, with those whose label is most likely wrong first.",
        {
            "rank": Column("int64", "From 1."),
            "path": PATH,
            "label": Column("str", "The class that it was given."),
            "proposed": Column("str", "The likeliest other class."),
            "suspicion": Column("float64", "From about -1 for `label` to 1 for `proposed`."),
            "probably_wrong": Column("bool", "Whether the suspicion is high enough to look."),
            "neighbour_1": Column("str", "The most similar part of the proposed class."),
            "neighbour_2": Column("str", "The second most similar."),
            "neighbour_3": Column("str", "The third most similar."),
        },
    ),
    "parts_lists": Table(
        "One row for each sub-assembly and part in the library's largest STEP assemblies.",
        {
            "path": Column("str", "The assembly's file."),
            "item": Column("str", "Its position in the indented list, such as 3.1."),
            "level": Column("Int64", "1 for the assembly's own components."),
            "name": Column("str", "The product's name in the file."),
            "quantity": Column("Int64", "How many its parent holds."),
            "total_quantity": Column("Int64", "`quantity` times that of every ancestor."),
            "kind": Column("str", "`assembly` or `part`."),
            "label": Column("str", "The predicted class, if the library has labels."),
            "confidence": Column("float64", "The probability that it is correct."),
            "needs_review": Column("bool", "Whether a person should look at it."),
            "reason": Column("str", "Why, if so."),
            **CODE,
            "match": Column("str", "The library part that it duplicates, if any."),
            "match_kind": Column("str", "`identical`, `mirrored`, `scaled` or `near`."),
            "deviation_mm": Column("float64", "The widest gap between the two."),
            "most_similar": Column("str", "The most similar library part, match or not."),
            "key": Column("str", "The assembly's key, and the component's number in it."),
        },
    ),
}
