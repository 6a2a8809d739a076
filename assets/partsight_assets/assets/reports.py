"""The report tables, and the page that publishes them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dagster as dg
import pandas as pd

from partsight.pipeline.manifest import PAGE_FILE
from partsight.pipeline.run import Run, Step
from partsight.pipeline.steps.families import FAMILIES, REPEATED_SPLITS
from partsight.pipeline.steps.problems import PROBLEMS
from partsight.reports.steps import REPORT
from partsight.reports.table_steps import MODEL_TABLE_STEPS
from partsight.visualization import charts
from partsight_assets.assets.factory import Materialization, build_asset, describe_table
from partsight_assets.assets.groups import REPORTS
from partsight_assets.metadata import build_column_schema, build_image_metadata

_CHARTS = {
    "accuracy": charts.plot_accuracy_comparison,
    "per_class": charts.plot_accuracy_by_class,
    "training_curves": charts.plot_loss_curves,
}


def _build_chart_metadata(run: Run, table_name: str, rows: pd.DataFrame) -> dict[str, Any]:
    """Return the table's chart, or nothing if it has none or there is no score to plot."""
    has_scores = "accuracy" not in rows or rows["accuracy"].notna().any()
    if table_name not in _CHARTS or rows.empty or not has_scores:
        return {}
    data_uri = charts.encode_figure_data_uri(_CHARTS[table_name](rows), "png")
    caption = "synthetic sample catalogue" if run.is_synthetic else f"{table_name}.parquet"
    return {"chart": build_image_metadata(data_uri, caption)}


def _build_table_asset(
    step: Step[Any], select_table: Callable[[Any], pd.DataFrame] = lambda result: result
) -> dg.AssetsDefinition:
    def describe_result(run: Run, result: Any) -> Materialization:
        rows = select_table(result)
        path = dg.MetadataValue.path(run.home.reports / f"{step.name}.parquet")
        render_chart = partial(_build_chart_metadata, run, step.name, rows)
        return describe_table(rows, {"path": path})._replace(render_images=render_chart)

    schema = build_column_schema(step.name)
    return build_asset(step, describe_result, REPORTS, {"parquet"}, schema, is_report_table=True)


def _describe_report(run: Run, tables: dict[str, pd.DataFrame]) -> Materialization:
    path = dg.MetadataValue.path(run.home.reports / PAGE_FILE)
    return Materialization(dg.DataVersion(run.fingerprint), {"path": path})


ASSETS = [
    *(_build_table_asset(step) for step in (*MODEL_TABLE_STEPS, PROBLEMS)),
    _build_table_asset(FAMILIES, lambda result: result.families),
    _build_table_asset(REPEATED_SPLITS, lambda result: result.table),
    build_asset(REPORT, _describe_report, REPORTS, {"html"}),
]
