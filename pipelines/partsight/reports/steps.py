"""The last step of a run: collect every table, and publish them with the page and the manifest."""

from collections.abc import Sequence

import pandas as pd

from partsight.core.arrays import Record
from partsight.execution.stages import TIMINGS_KEY, Stage
from partsight.features import stages
from partsight.inference.codes import resolve_letter_names
from partsight.pipeline.manifest import RunManifest
from partsight.pipeline.run import Run, Skipped, Step
from partsight.pipeline.shapes import build_refused_table
from partsight.pipeline.steps import search
from partsight.pipeline.steps.dimensions import DIMENSIONS, HOLES
from partsight.pipeline.steps.families import FAMILIES, REPEATED_SPLITS
from partsight.pipeline.steps.features import STAGE_STEPS, compute_stages
from partsight.pipeline.steps.ingest import (
    ATTRIBUTES,
    LABELS,
    MATCHES,
    PLAN,
    SHAPES,
    SPLIT,
    UNITS,
    get_attribute_table,
)
from partsight.pipeline.steps.models import (
    LETTER_STEPS,
    METHOD_STEPS,
    describe_deferred_scans,
    get_evaluations,
)
from partsight.pipeline.steps.problems import PROBLEMS
from partsight.pipeline.steps.series import EQUIVALENTS, SERIES
from partsight.reports.feature_tables import build_characteristic_views_table, build_measures_table
from partsight.reports.galleries import GalleryBuilder
from partsight.reports.page import RunSummary, render_page
from partsight.reports.publishing import write_reports
from partsight.reports.table_steps import MODEL_TABLE_STEPS
from partsight.reports.workbook_files import WORKBOOKS_KEY
from partsight.reports.workbook_step import CONSOLIDATION_WORKBOOK, WORKBOOK
from partsight.schemas import TABLES
from partsight.visualization.images import render_view_sheet, select_example_part

_TABLE_STEPS = [
    *MODEL_TABLE_STEPS,
    DIMENSIONS,
    HOLES,
    search.DUPLICATES,
    EQUIVALENTS,
    SERIES,
    search.CLUSTERS,
    search.TO_LABEL,
    search.SUSPECTS,
    search.PARTS_LISTS,
    PROBLEMS,
]


def load_stage_records(run: Run, stage: Stage) -> tuple[pd.Series, Sequence[Record]]:
    """Return the paths of the parts that have a record of `stage`, and those records."""
    shapes = run.get(SHAPES)
    shapes = shapes[shapes["key"].isin(compute_stages(run, [stage]))]
    return shapes["path"], run.runner.load_records([stage], shapes["key"].tolist())


def load_example_record(run: Run, example_stages: Sequence[Stage]) -> tuple[str, str, Record]:
    """Return the path, the key and the record of a part that illustrates these stages."""
    shapes = run.get(SHAPES)
    path, key = select_example_part(shapes[shapes["key"].isin(compute_stages(run, example_stages))])
    return path, key, run.runner.load_records(example_stages, [key])[0]


def _collect_tables(run: Run) -> dict[str, pd.DataFrame]:
    """Return every report table by name. A skipped step's table is empty."""
    tables = run.get_available({step.name: step for step in _TABLE_STEPS})
    if not isinstance(family_tables := run.get(FAMILIES), Skipped):
        tables["families"] = family_tables.families
    if not isinstance(repeated_splits := run.get(REPEATED_SPLITS), Skipped):
        tables["repeated_splits"] = repeated_splits.table

    view_stage = stages.build_characteristic_view_stage(run.settings)
    paths, records = load_stage_records(run, view_stage)
    tables["characteristic_views"] = build_characteristic_views_table(paths, records)
    paths, records = load_stage_records(run, stages.build_measure_stage())
    tables["measures"] = build_measures_table(paths, records, run.get(SHAPES)["unit"][paths.index])
    tables["parts"] = run.get(SPLIT)
    tables["refused"] = build_refused_table(run.runner, run.get(SHAPES))
    tables = {
        name: schema.conform(tables[name]) if name in tables else schema.create_empty()
        for name, schema in TABLES.items()
    }
    return tables | {"attributes": get_attribute_table(run).reset_index()}


def _build_manifest(run: Run) -> RunManifest:
    """Return the manifest, whose keys come from the plan and from the steps' results."""
    plan = run.get(PLAN)
    labels = run.get(LABELS)
    evaluations = get_evaluations(run)
    letter_evaluations = run.get_available(LETTER_STEPS)
    model_keys = set()
    for result in (*evaluations.values(), *letter_evaluations.values()):
        model_keys |= {result.scored.key, result.final.key}
    if not isinstance(repeated_splits := run.get(REPEATED_SPLITS), Skipped):
        model_keys.update(repeated_splits.model_keys)
    index_key = run.get(search.SEARCH_INDEX).key
    matcher_key = run.get(MATCHES).matcher.key
    workbook = run.get(WORKBOOK)
    consolidation = run.get(CONSOLIDATION_WORKBOOK)
    has_temporary_failure = any(not error.is_permanent for error in run.runner.failures.values())
    return RunManifest(
        overrides=run.settings.model_dump(exclude_defaults=True),
        saved_settings=run.saved_settings,
        fingerprint=run.fingerprint,
        retry=bool(plan.unavailable_methods) or has_temporary_failure,
        labels_source=labels.source,
        stages=[*plan.stage_keys, index_key, matcher_key, WORKBOOKS_KEY, TIMINGS_KEY],
        models={method: result.final.key for method, result in evaluations.items()},
        letter_models={letter: result.final.key for letter, result in letter_evaluations.items()},
        letter_names=resolve_letter_names(labels.table),
        all_models=sorted(model_keys),
        index=index_key,
        index_has_embeddings=plan.index_has_embeddings,
        unit=run.settings.unit,
        unit_notes=run.get(UNITS).notes,
        has_dimensions=True,
        workbook=None if isinstance(workbook, Skipped) else workbook.name,
        consolidation_workbook=None if isinstance(consolidation, Skipped) else consolidation.name,
        skipped=dict(plan.unavailable_methods),
        deferred_scans=describe_deferred_scans(run),
        trained_with=run.settings.model_dump(include={"profile", "renderer", "xgboost_pictures"}),
    )


def _render_page(run: Run, tables: dict[str, pd.DataFrame], manifest: RunManifest) -> str:
    view_stages = [
        stages.build_view_stage(run.settings),
        stages.build_characteristic_view_stage(run.settings),
    ]
    example_path, _, example_record = load_example_record(run, view_stages)
    library = run.get(search.SEARCH_INDEX)
    compute_stages(run, library.stages)  # the gallery of similar parts queries with their records
    gallery_builder = GalleryBuilder(run.store, run.get(SHAPES))
    summary = RunSummary(
        library_name=run.parts_directory.name,
        is_synthetic=run.is_synthetic,
        settings=run.settings,
        manifest=manifest,
        example_path=example_path,
        example_views=render_view_sheet(example_record),
        similar_parts=gallery_builder.build_similar_rows(library, tables["clusters"]),
    )
    return render_page(summary, tables, gallery_builder)


def _publish_reports(run: Run) -> dict[str, pd.DataFrame]:
    tables = _collect_tables(run)
    manifest = _build_manifest(run)
    write_reports(run.home, tables, lambda: _render_page(run, tables, manifest), manifest)
    return tables


REPORT = Step(
    "report",
    "One self-contained HTML page with the best method, its mistakes and a table of all parts. "
    "It replaces `reports/`, and every Parquet table there, in one atomic step.",
    _publish_reports,
    inputs=[
        *_TABLE_STEPS,
        FAMILIES,
        REPEATED_SPLITS,
        WORKBOOK,
        CONSOLIDATION_WORKBOOK,
        search.SEARCH_INDEX,
        *METHOD_STEPS.values(),
        *LETTER_STEPS.values(),
        *(
            STAGE_STEPS[name]
            for name in ("views", "characteristic_views", "measures", "embeddings")
        ),
        SHAPES,
        LABELS,
        ATTRIBUTES,
        UNITS,
        MATCHES,
        SPLIT,
    ],
)
