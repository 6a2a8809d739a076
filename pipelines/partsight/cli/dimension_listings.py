"""How `partsight measure` prints its tables."""

from typing import Any

import pandas as pd

from partsight.cli.listings import print_entry
from partsight.core.units import UnitSource

_LENGTH_CAPTIONS = {
    "outer_diameter_mm": "outer diameter",
    "bore_diameter_mm": "bore",
    "across_flats_mm": "across flats",
    "thickness_mm": "thickness",
}
_MAX_HOLE_LINES = 8


def print_measurements(dimensions: pd.DataFrame, holes: pd.DataFrame) -> None:
    hole_lines: dict[str, list[str]] = {}
    for hole in holes.to_dict("records"):
        hole_lines.setdefault(hole["path"], []).append(_format_hole(hole))
    for row in dimensions.itertuples():
        if row.status == "refused":
            print_entry(row.path, [f"refused: {row.reason}"])
        else:
            print_entry(row.path, _format_part(row, hole_lines.get(row.path, [])))
    read = dimensions[dimensions["status"] == "ok"]
    print_entry(
        f"{len(read)} read, {read['standard_type'].count()} of them standard parts and "
        f"{read['needs_review'].sum()} to review; {len(dimensions) - len(read)} refused."
    )


def _format_part(row: Any, hole_lines: list[str]) -> list[str]:
    lines = []
    if pd.notna(row.designation):
        lines.append(row.designation + (f" ({row.standard})" if pd.notna(row.standard) else ""))
    lines.append(_format_lengths(row))
    lines += hole_lines[:_MAX_HOLE_LINES]
    if len(hole_lines) > _MAX_HOLE_LINES:
        lines.append(f"{row.hole_count} holes in all; --holes FILE lists every size")
    if row.needs_review:
        lines.append(f"REVIEW: {row.review_reason}")
    return lines


def _format_lengths(row: Any) -> str:
    extents = [
        length for length in (row.length_mm, row.width_mm, row.height_mm) if pd.notna(length)
    ]
    clauses = [" x ".join(f"{length:.5g}" for length in extents) + " mm"]
    for column, caption in _LENGTH_CAPTIONS.items():
        if pd.notna(length := getattr(row, column)):
            clauses.append(f"{caption} {length:.5g}")
    if row.unit_source == UnitSource.DEFAULT:
        clauses.append(f"{row.unit} assumed")
    elif row.unit_source != UnitSource.FILE:
        clauses.append(f"read in {row.unit} ({row.unit_source})")
    return ", ".join(clauses)


def _format_hole(hole: dict[Any, Any]) -> str:
    noun = "hole" if hole["count"] == 1 else "holes"
    size = f"diameter {hole['diameter_mm']:.5g}, depth {hole['depth_mm']:.5g}"
    return f"{hole['count']} {hole['kind']} {noun}: {size}"
