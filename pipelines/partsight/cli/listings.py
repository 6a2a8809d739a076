"""How the commands print their tables. Users' text cannot steer the terminal."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from rich.console import Console

from partsight.core.formatting import format_percent, format_similarity
from partsight.core.text import replace_control_characters
from partsight.datasets.labels import CODE_LETTERS

_INDENT = "    "


def create_console() -> Console:
    """Return a console that prints text as it is, without interpreting markup."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_entry(heading: str, details: Iterable[str] = ()) -> None:
    """Print a line, and each detail indented below it."""
    lines = map(replace_control_characters, [heading, *details])
    create_console().print(f"\n{_INDENT}".join(lines))


def print_inspection(table: pd.DataFrame) -> None:
    for row in table.itertuples():
        is_refused = row.status == "refused"
        print_entry(row.path, [f"refused: {row.reason}" if is_refused else _format_geometry(row)])
    read_count = (table["status"] == "ok").sum()
    print_entry(f"{read_count} read, {len(table) - read_count} refused.")


def _format_geometry(row: Any) -> str:
    extents = f"{row.extent_a_mm:.5g} x {row.extent_b_mm:.5g} x {row.extent_c_mm:.5g} mm"
    volume = "no volume" if pd.isna(row.volume_mm3) else f"{row.volume_mm3:.6g} mm3"
    bodies = "1 body" if row.bodies == 1 else f"{row.bodies} bodies"
    size = f"{row.triangles:,} triangles" if row.triangles else f"{row.vertices:,} points"
    notes = [note for note in (row.unit, row.warning) if pd.notna(note) and note != "stated"]
    return "ok: " + ", ".join([extents, volume, bodies, size, *notes])


def print_classes(table: pd.DataFrame) -> None:
    for row in table.itertuples():
        details = _format_prediction(row) if pd.notna(row.label) else [row.reason]
        print_entry(row.path, [*details, *_format_code(row)])
    classified = table.dropna(subset="label")
    methods = " and ".join(classified["method"].unique())
    by_methods = f" by {methods}" if methods else ""
    print_entry(
        f"{len(classified)} classified{by_methods}, "
        f"{classified['needs_review'].sum()} of them to review; "
        f"{len(table) - len(classified)} refused."
    )
    for row in classified.dropna(subset="review_advice").drop_duplicates("method").itertuples():
        print_entry(f"{row.method} marks every answer for review. {row.review_advice}")
    if "code_review_advice" in classified:
        for advice in classified["code_review_advice"].dropna().unique():
            print_entry(advice)


def _format_review(row: Any) -> str:
    return f"  REVIEW: {row.reason}" if row.needs_review else ""


def _format_prediction(row: Any) -> list[str]:
    runners_up = [(row.second, row.second_confidence), (row.third, row.third_confidence)]
    alternatives = [
        f"{label} ({format_percent(confidence)})"
        for label, confidence in runners_up
        if pd.notna(label)
    ]
    lines = [
        f"{row.label} ({format_percent(row.confidence)}){_format_review(row)}",
        f"else {', '.join(alternatives)}",
    ]
    if pd.notna(row.nearest_1):
        lines.append(f"most like {row.nearest_1} ({row.nearest_1_label})")
    return lines


def _format_code(row: Any) -> list[str]:
    """Return a line for the code and one for each letter; none if the run learnt no codes."""
    cells = row._asdict()
    lines = []
    if pd.notna(cells.get("code")):
        lines.append(f"code {row.code}{' (REVIEW)' if row.code_needs_review else ''}")
    for letter in CODE_LETTERS:
        if pd.isna(cells.get(letter)):
            continue
        line = f"  {letter} {cells[letter]}"
        if pd.notna(name := cells[f"{letter}_name"]):
            line += f", {name}"
        line += f" ({format_percent(cells[f'{letter}_confidence'])})"
        if pd.notna(features := cells[f"{letter}_decided_by"]):
            line += f", by {features}"
        lines.append(line)
    return lines


def print_parts_lists(table: pd.DataFrame) -> None:
    for path, rows in table.groupby("path", sort=False):
        print_entry(path, map(_format_component, rows.itertuples()))


def _format_component(row: Any) -> str:
    if pd.isna(row.level):  # the file was refused
        return str(row.reason)
    notes = [f"{row.label} ({format_percent(row.confidence)})"] if pd.notna(row.label) else []
    notes += _format_code(row)[:1]
    if pd.notna(row.match):
        notes.append(f"{row.match_kind}: {row.match}")
    elif pd.notna(row.most_similar):
        notes.append(f"no match; most like {row.most_similar}")
    if pd.notna(row.reason):
        notes.append(f"REVIEW: {row.reason}")
    return f"{_INDENT * (row.level - 1)}{row.quantity} x {row.name}  [{'; '.join(notes)}]"


def print_found_parts(table: pd.DataFrame, limit: int) -> None:
    _print_interpretation(table)
    for row in table.head(limit).itertuples():
        print_entry(f"{row.path}  ({_format_part(row)})".removesuffix("  ()"))
    summary = "1 part found." if len(table) == 1 else f"{len(table):,} parts found."
    if len(table) > limit:
        summary += f" The first {limit:,} are printed; --out writes all."
    print_entry(summary)


def _print_interpretation(table: pd.DataFrame) -> None:
    """Print how a table's search text was understood, if it had one."""
    if interpretation := table.attrs.get("interpretation"):
        lines = [
            f"{condition['meaning']}  [{condition['remaining_count']:,} left]"
            for condition in interpretation["conditions"]
        ]
        if interpretation["ignored"]:
            lines.append(f"ignored: {', '.join(interpretation['ignored'])}")
        if lines:
            print_entry("Understood as", lines)
        for message in interpretation["messages"]:
            print_entry(message)


def _format_part(row: Any) -> str:
    notes = [row.designation, row.standard]
    if pd.isna(row.designation):
        notes.append(_format_class(row))
    if pd.notna(row.length_mm):
        notes.append(f"{row.length_mm:.5g} x {row.width_mm:.5g} x {row.height_mm:.5g} mm")
    if pd.notna(row.review_reason):
        notes.append(f"REVIEW: {row.review_reason}")
    return ", ".join(filter(pd.notna, notes))


def _format_class(row: Any) -> str | None:
    if pd.notna(row.label):
        return str(row.label)
    return f"probably {row.predicted}" if pd.notna(row.predicted) else None


def print_similar(table: pd.DataFrame) -> None:
    _print_interpretation(table)
    for query, rows in table.groupby("query", sort=False):
        matches = map(_format_match, rows.dropna(subset="match").itertuples())
        print_entry(query, [*rows["reason"].dropna(), *matches])


def _format_match(row: Any) -> str:
    notes = ", ".join(filter(None, [_format_class(row), f"{row.size_mm:.4g} mm"]))
    line = f"{row.rank:2}. {format_similarity(row.score)}  {row.match}  ({notes})"
    if pd.notna(row.match_kind):
        line += f"  {row.match_kind.upper()}"
    if pd.notna(row.deviation_mm):
        line += f"  deviation {row.deviation_mm:.3g} mm"
    if pd.notna(row.wear_mm):
        line += f", deepest wear {row.wear_mm:.2g} mm"
    return line


def print_poses(table: pd.DataFrame) -> None:
    for row in table.itertuples():
        if pd.isna(row.pose):
            print_entry(f"{row.path}: {row.reason}")
        else:
            confidence = format_percent(row.confidence)
            print_entry(f"{row.path}: {row.pose} ({confidence}){_format_review(row)}")


def print_duplicates(pairs: pd.DataFrame) -> None:
    for _, rows in pairs.groupby("identical_group", sort=False):
        paths = sorted({*rows["part_a"], *rows["part_b"]})
        print_entry(f"identical, within {rows['deviation_mm'].max():.3f} mm", paths)
    for row in pairs[pairs["identical_group"].isna()].itertuples():
        scale = f" by {row.scale:.4g}" if row.kind == "scaled" else ""
        heading = f"{row.kind}{scale}, within {row.deviation_mm:.3f} mm"
        print_entry(heading, [row.part_a, row.part_b])
    print_entry(format_duplicate_counts(pairs))


def format_duplicate_counts(pairs: pd.DataFrame) -> str:
    counts = [f"{count} {kind}" for kind, count in pairs["kind"].value_counts(sort=False).items()]
    return f"Pairs of duplicates: {', '.join(counts) or 'none'}."
