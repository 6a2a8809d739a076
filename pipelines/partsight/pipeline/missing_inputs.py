"""Stop a run that would replace good models with poorer ones, because its inputs have vanished."""

from pathlib import Path

import pandas as pd

from partsight.config.settings import Settings
from partsight.core.errors import PartsightError
from partsight.datasets.labels import find_label_file
from partsight.pipeline.manifest import read_intact_manifest, read_report
from partsight.pipeline.run_settings import has_sample_reports, load_saved_settings
from partsight.storage.errors import DamagedStateError
from partsight.storage.home import Home

_MAX_LOST_FRACTION = 0.1  # of all parts, and of the labelled parts
_MAX_LOST_CLASS_FRACTION = 0.5
_TOLERATED_LOSS_COUNT = 3  # whatever fraction that is, unless it is a whole class
_MAX_EXAMPLES = 3


def validate_no_missing_inputs(home: Home, settings: Settings, parts: pd.DataFrame) -> None:
    """Raise `PartsightError` if the home's library has lost much since the last finished run.

    `parts` has the `path`, `key` and `label` of each file that this run could read.
    """
    previous_values = load_saved_settings(home).values
    previous_directory = (
        None if has_sample_reports(home) else previous_values.get("parts", settings.parts)
    )
    if previous_directory != settings.parts:
        return  # another library, which the user chose
    try:
        previous_parts = read_report(home, "parts")
    except DamagedStateError:
        return  # no reports, or none worth keeping
    has_same_labels = previous_values.get("labels") == settings.labels
    descriptions = describe_missing_inputs(previous_parts, parts, compare_labels=has_same_labels)
    if has_same_labels and (label_file := _find_lost_label_file(home, settings)):
        descriptions.insert(0, f"the label table {label_file} is missing")
    if descriptions:
        raise PartsightError(
            f"Stopped before training: since the last finished run, {'; '.join(descriptions)}. "
            "Its models and reports are unchanged. Restore what is missing, or run with --force "
            "(`force: true` in the launchpad) to continue without it."
        )


def describe_missing_inputs(
    previous_parts: pd.DataFrame, parts: pd.DataFrame, compare_labels: bool
) -> list[str]:
    """Return a clause for each serious loss. Both tables have `path`, `key` and `label`.

    A part that was moved, edited or relabelled is not lost, nor is a deleted copy of another. With
    `compare_labels`, a class also loses the parts that no longer have any label.
    """
    descriptions = []
    is_missing = ~_is_present(previous_parts, parts)
    if _exceeds_limit(is_missing, _MAX_LOST_FRACTION):
        examples = _format_examples(previous_parts["path"][is_missing].tolist())
        descriptions.append(
            f"{is_missing.sum()} of {len(is_missing)} parts are missing or unreadable ({examples})"
        )

    labelled = previous_parts.dropna(subset="label")
    is_lost = ~_is_present(labelled, parts.dropna(subset="label") if compare_labels else parts)
    if not descriptions and _exceeds_limit(is_lost, _MAX_LOST_FRACTION):
        examples = _format_examples(labelled["path"][is_lost].tolist())
        descriptions.append(
            f"{is_lost.sum()} of {len(is_lost)} labelled parts are missing or have no label "
            f"({examples})"
        )
    lost_classes = [
        f"'{label}'"
        for label, is_member_lost in is_lost.groupby(labelled["label"])
        if is_member_lost.all() or _exceeds_limit(is_member_lost, _MAX_LOST_CLASS_FRACTION)
    ]
    if lost_classes:
        noun = "class" if len(lost_classes) == 1 else "classes"
        descriptions.append(
            f"most or all parts of the {noun} {_format_examples(lost_classes)} are lost"
        )
    return descriptions


def _is_present(previous_parts: pd.DataFrame, parts: pd.DataFrame) -> pd.Series:
    return previous_parts["path"].isin(parts["path"]) | previous_parts["key"].isin(parts["key"])


def _exceeds_limit(is_lost: pd.Series, max_fraction: float) -> bool:
    return bool(is_lost.sum() > max(_TOLERATED_LOSS_COUNT, max_fraction * len(is_lost)))


def _format_examples(names: list[str]) -> str:
    return ", ".join(names[:_MAX_EXAMPLES]) + (", ..." if len(names) > _MAX_EXAMPLES else "")


def _find_lost_label_file(home: Home, settings: Settings) -> Path | None:
    """Return the last run's labels.csv if this run would fall back on the directory names."""
    manifest = read_intact_manifest(home)
    if manifest is None or settings.parts is None or settings.labels is not None:
        return None
    label_file = Path(manifest.labels_source)
    was_default_file = label_file.parent == Path(settings.parts)
    return label_file if was_default_file and not find_label_file(label_file.parent, None) else None
