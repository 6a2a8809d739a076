"""From a parts directory to labelled parts, split into training and test."""

from typing import NamedTuple

import pandas as pd

from partsight.core.errors import PartsightError
from partsight.core.units import UnitSource
from partsight.datasets.attributes import load_attributes
from partsight.datasets.file_units import FileUnits, resolve_file_units
from partsight.datasets.labels import load_labels
from partsight.datasets.path_tables import PathTable
from partsight.features.stages import build_summary_stage
from partsight.pipeline.plan import (
    RunPlan,
    build_plan,
    find_targets,
    find_unavailable_methods,
    names_scan_method,
)
from partsight.pipeline.run import Run, Skipped, Step
from partsight.pipeline.shapes import build_refused_table, build_shape_table, split_parts
from partsight.search import duplicates
from partsight.search.duplicates import SAME_SHAPE_KINDS, Matcher, compute_match_groups


class Matches(NamedTuple):
    matcher: Matcher
    pairs: pd.DataFrame  # as `Matcher.find_matches` returns them
    shape_groups: pd.Series  # a number for each part, shared by identical, mirrored and scaled ones


PART_FILES = Step(
    "part_files",
    "One row for each CAD, mesh or scan file below the parts directory, with a content hash.",
    lambda run: run.runner.files,
)


def _load_labels(run: Run) -> PathTable:
    paths = run.get(PART_FILES)["path"].tolist()
    return load_labels(run.parts_directory, paths, run.settings.labels)


LABELS = Step(
    "labels",
    "One row for each labelled file, from the label table or else from the directory names.",
    _load_labels,
    inputs=[PART_FILES],
)


def _load_attributes(run: Run) -> PathTable | Skipped:
    if not run.settings.attributes:
        return Skipped("The `attributes` setting names no table.")
    paths = run.get(PART_FILES)["path"].tolist()
    return load_attributes(run.settings.attributes, run.parts_directory, paths)


ATTRIBUTES = Step(
    "attributes",
    "One row for each file in your attribute table, with your own columns as text.",
    _load_attributes,
    inputs=[PART_FILES],
)


def get_attribute_table(run: Run) -> pd.DataFrame:
    """Return the user's attributes, indexed by path; an empty table if there are none."""
    attributes = run.get(ATTRIBUTES)
    if isinstance(attributes, Skipped):
        return pd.DataFrame(index=pd.Index([], dtype="str", name="path"))
    return attributes.table


def _resolve_units(run: Run) -> FileUnits:
    tables = {UnitSource.LABEL_TABLE: run.get(LABELS)}
    if not isinstance(attributes := run.get(ATTRIBUTES), Skipped):
        tables[UnitSource.ATTRIBUTE_TABLE] = attributes
    return resolve_file_units(run.get(PART_FILES)["path"].tolist(), tables, run.settings)


UNITS = Step(
    "units",
    "One row for each file, with the unit that applies unless the file declares its own: from a "
    "table's `unit` column, or else from the settings.",
    _resolve_units,
    inputs=[PART_FILES, LABELS, ATTRIBUTES],
)


def _read_shapes(run: Run) -> pd.DataFrame:
    run.get(PART_FILES)
    shapes = build_shape_table(run.runner, run.get(UNITS).table)
    if shapes.empty:
        path, reason = build_refused_table(run.runner, shapes).iloc[0]
        raise PartsightError(f"No file in {run.parts_directory} could be read. {path}: {reason}.")
    return shapes


SHAPES = Step(
    "parts",
    "One row for each part file that could be read. Its mesh is stored in a canonical pose.",
    _read_shapes,
    inputs=[PART_FILES, UNITS],
    code_version=build_summary_stage().key,
)


def _match_shapes(run: Run) -> Matches:
    shapes = run.get(SHAPES)
    matcher = Matcher(run.store, run.pool, run.settings.unit, run.runner.files)
    pairs = matcher.find_matches(shapes)
    return Matches(matcher, pairs, compute_match_groups(shapes, pairs, SAME_SHAPE_KINDS))


MATCHES = Step(
    "matches",
    "One verdict for each pair of parts with similar signatures, from their meshes and surfaces.",
    _match_shapes,
    inputs=[SHAPES],
    code_version=str(duplicates.VERSION),
)


def _split_parts(run: Run) -> pd.DataFrame:
    parts = run.get(SHAPES).join(run.get(LABELS).table, on="path")
    run.validate_no_missing_inputs(parts)
    return split_parts(parts, run.get(MATCHES).matcher, run.settings)


SPLIT = Step(
    "split",
    "One row for each labelled part: training or test, with near duplicates on the same side.",
    _split_parts,
    inputs=[SHAPES, LABELS, MATCHES],
)


def _plan_run(run: Run) -> RunPlan:
    targets = find_targets(run.get(LABELS).table)
    unavailable_methods = find_unavailable_methods(run.settings, targets)
    return build_plan(run.settings, targets, unavailable_methods, not _needs_scan_stages(run))


def _needs_scan_stages(run: Run) -> bool:
    """Return whether the settings or the library call for them, or the home has had them."""
    return (
        names_scan_method(run.settings)
        or run.home.scan_cache.exists()
        or (run.last_manifest is not None and run.last_manifest.deferred_scans is None)
        or bool(run.get(SHAPES)["scan"].any())
    )


# Not an asset, and not listed as an input: it decides whether a step runs, not what it reads.
PLAN = Step(
    "plan", "The stages and models that this run computes.", _plan_run, inputs=[LABELS, SHAPES]
)
