"""Turn a pipeline step into an asset. Its key, description and lineage are the step's."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import dagster as dg
import pandas as pd

from partsight.pipeline.run import Run, Skipped, Step
from partsight.reports.steps import REPORT
from partsight_assets.assets.groups import select_group
from partsight_assets.metadata import build_table_metadata, compute_data_version

_PREVIEW_ROW_COUNT = 12
_IMAGE_KEYS = ("chart", "example")
_DATA_VERSION_TAG = "dagster/data_version"


class Materialization(NamedTuple):
    data_version: dg.DataVersion
    metadata: Mapping[str, Any]
    # Returns more metadata, under `_IMAGE_KEYS`. It is not called if nothing has changed.
    render_images: Callable[[], Mapping[str, Any]] | None = None


def describe_table(rows: pd.DataFrame, metadata: Mapping[str, Any]) -> Materialization:
    """Return a table's version, row count and first rows, with any further `metadata`."""
    preview = build_table_metadata(rows.head(_PREVIEW_ROW_COUNT))
    return Materialization(
        compute_data_version(rows),
        {"dagster/row_count": len(rows), **metadata, "first rows": preview},
    )


def _get_image_metadata(
    instance: dg.DagsterInstance, run: Run, asset_name: str, materialization: Materialization
) -> Mapping[str, Any]:
    """Return the asset's images: those of its last materialization, if they still apply."""
    if materialization.render_images is None:
        return {}
    if run.last_manifest and run.last_manifest.fingerprint == run.fingerprint:
        event = instance.get_latest_materialization_event(dg.AssetKey(asset_name))
        last = event.asset_materialization if event else None
        if last and (last.tags or {}).get(_DATA_VERSION_TAG) == materialization.data_version.value:
            return {key: last.metadata[key] for key in _IMAGE_KEYS if key in last.metadata}
    return materialization.render_images()


def build_asset[Result](
    step: Step[Result | Skipped] | Step[Result],
    describe_result: Callable[[Run, Result], Materialization],
    group: str,
    kinds: set[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
    is_report_table: bool = False,
) -> dg.AssetsDefinition:
    """Return an asset that is materialized if its step has a result, and otherwise says why not."""

    @dg.op(
        name=f"compute_{step.name}",
        ins={"upstream": dg.In(dg.Nothing)},
        out=dg.Out(dg.Nothing, is_required=False),
    )
    def compute(
        context: dg.OpExecutionContext, library: dg.ResourceParam[Run]
    ) -> Iterator[dg.MaterializeResult[None] | dg.AssetObservation]:
        result = library.get(step)
        if isinstance(result, Skipped):
            yield dg.AssetObservation(step.name, metadata={"not computed": result.reason})
            return
        selection = context.run.asset_selection
        if is_report_table and selection and dg.AssetKey(REPORT.name) not in selection:
            # The files in `reports/` describe one run, so one table is written only with all.
            library.get(REPORT)
        materialization = describe_result(library, result)
        images = _get_image_metadata(context.instance, library, step.name, materialization)
        yield dg.MaterializeResult(
            data_version=materialization.data_version,
            metadata={**materialization.metadata, **images},
        )

    # Dagster skips an op if any of its inputs was skipped, unless they arrive as one fan-in. An
    # asset can have a fan-in only through a graph.
    @dg.graph_asset(
        name=step.name,
        description=step.description,
        ins={
            source.name: dg.AssetIn(source.name, dagster_type=dg.Nothing) for source in step.inputs
        },
        group_name=select_group(step, group),
        kinds=kinds,
        metadata=metadata,
        code_version=step.code_version,
    )
    def asset(**upstream: Any) -> Any:
        return compute(upstream=list(upstream.values())) if upstream else compute()

    return asset
