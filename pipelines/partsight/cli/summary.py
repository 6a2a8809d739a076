"""What `partsight run` and `partsight pose train` print when they finish."""

from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.table import Column, Table

from partsight.cli.group_listings import format_equivalent_count, format_series_count
from partsight.cli.listings import create_console, format_duplicate_counts, print_entry
from partsight.core.formatting import format_percent
from partsight.datasets.split import TEST, TRAIN
from partsight.pipeline.manifest import PAGE_FILE, RunManifest, read_manifest, read_report
from partsight.reports.verdict import Verdict, build_verdict, format_scores
from partsight.storage.home import Home

_MAX_EXAMPLES = 8
# In the order of a target's rows in the `code_accuracy` table.
_XGBOOST_VARIANT_NOTES = ["", " before tuning", " without the pictures"]


def print_summary(home: Home) -> None:
    manifest = read_manifest(home)
    assert manifest is not None
    _print_comparison(home, manifest)
    _print_codes_and_families(home)
    for method, reason in manifest.skipped.items():
        print_entry(f"{method} was not trained. {reason}")
    _print_standard_parts(home)
    for note in manifest.unit_notes:
        print_entry(note)
    _print_problems(home)
    print_entry(format_duplicate_counts(read_report(home, "duplicates")))
    print_entry(format_equivalent_count(read_report(home, "equivalents")))
    print_entry(format_series_count(read_report(home, "series")))
    if manifest.consolidation_workbook:
        print_entry(f"Keep or replace: {home.consolidation / manifest.consolidation_workbook}")
    if issue_count := read_report(home, "suspects")["probably_wrong"].sum():
        print_entry(f"Labels that may be wrong: {issue_count}.")
    if manifest.workbook:
        print_entry(
            f"Worth labelling: {home.labelling / manifest.workbook}",
            ["Fill in its label column, and run again with --labels and that file."],
        )
    print_entry(f"Report: {home.reports / PAGE_FILE}")


def _print_comparison(home: Home, manifest: RunManifest) -> None:
    parts = read_report(home, "parts")
    accuracy = read_report(home, "accuracy")
    noun = "synthetic parts" if accuracy["synthetic"].any() else "parts"
    if not accuracy.empty:
        create_console().print()
        print_entry(
            f"{len(parts)} {noun} in {parts['label'].nunique()} classes: "
            f"{(parts['split'] == TRAIN).sum()} for training, {(parts['split'] == TEST).sum()} for "
            f"testing, {parts['label'].isna().sum()} without a label."
        )
    print_entry(f"Labels came from {manifest.labels_source}.")
    if accuracy["test_parts"].any():
        caption = f"Accuracy on {noun} held out for testing"
        create_console().print(_build_accuracy_table(accuracy, caption))
    elif accuracy.empty:
        print_entry(f"None of the {len(parts)} parts has a label, so nothing was trained.")
    else:
        print_entry("There are no test parts, so there was nothing to score.")
    if not accuracy.empty:
        _print_verdict(build_verdict(accuracy, read_report(home, "method_differences"), manifest))
    for row in accuracy.dropna(
        subset=["review_threshold", "review_advice"], how="all"
    ).itertuples():
        print_entry(format_review(row))


def format_review(row: Any) -> str:
    """Return what a method's final model accepts. `row` is from the `accuracy` table."""
    if pd.isna(row.review_threshold):
        return f"{row.method} marks every answer for review. {row.review_advice}"
    threshold = format_percent(row.review_threshold)
    line = f"{row.method} accepts answers from a confidence of {threshold}."
    if pd.isna(row.accepted_precision):
        return line
    return (
        f"{line} Trained without the test parts, it accepted {row.accepted_share:.1%} of them, "
        f"and {row.accepted_precision:.1%} of those were right."
    )


def _build_accuracy_table(accuracy: pd.DataFrame, caption: str) -> Table:
    headers = format_scores(accuracy.iloc[0])
    columns = [Column("method", no_wrap=True), *(Column(name, justify="right") for name in headers)]
    table = Table(*columns, caption=caption, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    for row in accuracy.itertuples():
        table.add_row(row.method, *format_scores(row).values())
    return table


def _print_verdict(verdict: Verdict) -> None:
    for statement in (verdict.ranking, verdict.significance, verdict.default_choice):
        if statement:
            print_entry(statement.text)
    if verdict.scan_choice:
        print_entry(verdict.scan_choice)


def _print_codes_and_families(home: Home) -> None:
    code_accuracy = read_report(home, "code_accuracy").query("target != 'label'")
    for letter, rows in code_accuracy.groupby("target"):
        variants = zip(rows["accuracy"], _XGBOOST_VARIANT_NOTES, strict=False)
        scores = ", ".join(f"{accuracy:.1%}{note}" for accuracy, note in variants)
        parameters = rows.query("answers")["parameters"].item()
        print_entry(
            f"{letter.capitalize()} codes of the test parts: {scores}. "
            f"Hyperparameters of the model that answers: {parameters}."
        )
        for advice in rows["review_advice"].dropna().unique():
            print_entry(f"The {letter} model marks every answer for review. {advice}")
    for row in read_report(home, "silhouettes").query("chosen").itertuples():
        line = f"K-Means found {row.k} families (silhouette {row.silhouette:.2f})"
        if pd.notna(row.agreement):
            line += f", agreeing with yours for {row.agreement:.1%}"
        print_entry(f"{line}.")


def _print_standard_parts(home: Home) -> None:
    parts = read_report(home, "dimensions").dropna(subset="standard_type")
    if len(parts):
        print_entry(
            f"Standard parts: {len(parts)}, {parts['needs_review'].sum()} of them to review."
        )


def _print_problems(home: Home) -> None:
    subjects_by_problem = {"refused": read_report(home, "refused")["path"]}
    for problem, rows in read_report(home, "problems").groupby("problem", sort=False):
        subjects_by_problem[problem] = rows["subject"]
    for problem, subjects in subjects_by_problem.items():
        if len(subjects):
            examples = ", ".join(map(repr, subjects.head(_MAX_EXAMPLES)))
            ellipsis = ", ..." if len(subjects) > _MAX_EXAMPLES else ""
            print_entry(f"{problem.capitalize()} ({len(subjects)}): {examples}{ellipsis}")


def print_pose_summary(model_directory: Path) -> None:
    poses = pd.read_parquet(model_directory / "poses.parquet")
    print_entry(f"The model {model_directory.name} knows the poses {', '.join(poses['pose'])}.")
    for row in pd.read_parquet(model_directory / "refused.parquet").itertuples():
        print_entry(f"Refused {row.path}: {row.reason}")
    accuracy = pd.read_parquet(model_directory / "accuracy.parquet")
    for row in accuracy.itertuples():
        print_entry(
            f"{row.method}: {row.accuracy:.1%} of {row.test_photos} {row.kind} test photos; "
            f"{row.training_seconds:.0f} s to train, {row.seconds_per_photo * 1000:.0f} ms a photo."
        )
        if pd.notna(row.accepted_precision):
            print_entry(
                f"{row.method} accepts {row.accepted_share:.1%} of them without review, "
                f"with a precision of {row.accepted_precision:.1%}."
            )
    if accuracy.empty:
        print_entry("There were too few photos to hold any out, so there was nothing to score.")
    print_entry(pd.read_parquet(model_directory / "review.parquet")["description"].item())
    print_entry(f"Report, with a picture of each pose: {model_directory / PAGE_FILE}")
