"""Asset checks. A failed one shows in the UI and never stops a run."""

import dagster as dg
import pandas as pd

from partsight.features.stages import build_characteristic_view_stage
from partsight.pipeline.problems import Problem, find_leaks
from partsight.pipeline.run import Run
from partsight.pipeline.shapes import build_refused_table
from partsight.pipeline.steps.ingest import PART_FILES, SHAPES, SPLIT
from partsight.rendering.selection import CHARACTERISTIC_VIEW_COUNT
from partsight.reports.feature_tables import build_characteristic_views_table
from partsight.reports.steps import load_stage_records
from partsight_assets.metadata import build_table_metadata

MAX_REFUSED_FRACTION = 0.05


@dg.asset_check(
    asset=SHAPES.name, description=f"At most {MAX_REFUSED_FRACTION:.0%} of the files are refused."
)
def few_files_refused(library: dg.ResourceParam[Run]) -> dg.AssetCheckResult:
    refused = build_refused_table(library.runner, library.get(SHAPES))
    fraction = len(refused) / len(library.get(PART_FILES))
    return dg.AssetCheckResult(
        passed=fraction <= MAX_REFUSED_FRACTION,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"fraction refused": fraction, "refused": build_table_metadata(refused)},
    )


@dg.asset_check(asset=SPLIT.name, description="No test part has a near duplicate in training.")
def no_leak_across_split(library: dg.ResourceParam[Run]) -> dg.AssetCheckResult:
    leaks = pd.DataFrame(find_leaks(library.get(SPLIT)), columns=Problem._fields)
    return dg.AssetCheckResult(
        passed=leaks.empty,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={
            "leaked test parts": len(leaks),
            "leaks": build_table_metadata(leaks[["subject", "detail"]]),
        },
    )


@dg.asset_check(asset="characteristic_views", description="Each part has 12 different views.")
def twelve_views_each(library: dg.ResourceParam[Run]) -> dg.AssetCheckResult:
    paths, records = load_stage_records(library, build_characteristic_view_stage(library.settings))
    view_counts = build_characteristic_views_table(paths, records).groupby("path")["view"].nunique()
    view_counts = view_counts.reindex(library.get(SHAPES)["path"], fill_value=0)
    failures = view_counts[view_counts != CHARACTERISTIC_VIEW_COUNT].reset_index(name="views")
    return dg.AssetCheckResult(
        passed=failures.empty,
        metadata={"parts checked": len(view_counts), "failures": build_table_metadata(failures)},
    )
