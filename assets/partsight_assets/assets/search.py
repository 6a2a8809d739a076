"""The search index, and the tables derived from it. The `report` asset writes their files."""

from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd

from partsight.pipeline.run import Run, Step
from partsight.pipeline.search_artifacts import IndexedLibrary
from partsight.pipeline.steps import search
from partsight.pipeline.steps.ingest import SHAPES
from partsight.pipeline.steps.series import EQUIVALENTS, SERIES
from partsight.reports.galleries import GALLERY_TABLES, GalleryBuilder
from partsight.reports.workbook_step import CONSOLIDATION_WORKBOOK, WORKBOOK
from partsight.visualization.images import concatenate_images, encode_data_uri
from partsight_assets.assets.factory import Materialization, build_asset, describe_table
from partsight_assets.assets.groups import SEARCH
from partsight_assets.metadata import build_column_schema, build_image_metadata

_MAX_THUMBNAILS = 8


def _describe_index(run: Run, library: IndexedLibrary) -> Materialization:
    metadata = {
        "distinct parts": len(library.index.keys),
        "built from": ", ".join(stage.name for stage in library.stages),
        "path": dg.MetadataValue.path(run.home.get_model_path(library.key)),
    }
    return Materialization(dg.DataVersion(library.key), metadata)


def _describe_workbook(run: Run, file: Path) -> Materialization:
    return Materialization(dg.DataVersion(file.name), {"path": dg.MetadataValue.path(file)})


def _count_rows(table_name: str, rows: pd.DataFrame) -> dict[str, Any]:
    """Return the counts that summarise a table, by their captions."""
    match table_name:
        case "duplicates":
            return dict(rows["kind"].value_counts().to_dict())
        case "equivalents":
            return {"groups": rows["equivalent_group"].nunique()}
        case "series":
            return {"series": rows["series"].nunique()}
        case "clusters":
            return {"clusters": rows["cluster"].nunique()}
        case "suspects":
            return {"probably wrong": int(rows["probably_wrong"].sum())}
        case "parts_lists":
            return {"assemblies": rows["path"].nunique()}
    return {}


def _describe_search_table(table_name: str, run: Run, rows: pd.DataFrame) -> Materialization:
    materialization = describe_table(rows, _count_rows(table_name, rows))
    if table_name not in GALLERY_TABLES:
        return materialization
    return materialization._replace(render_images=partial(_render_example, table_name, run, rows))


def _render_example(table_name: str, run: Run, rows: pd.DataFrame) -> dict[str, Any]:
    """Return the thumbnails of the table's first gallery row, or nothing if it has none."""
    metadata = {}
    gallery_builder = GalleryBuilder(run.store, run.get(SHAPES))
    for heading, tiles in gallery_builder.build_rows(table_name, rows, max_rows=1):
        strip = concatenate_images([tile.image for tile in tiles[:_MAX_THUMBNAILS] if tile.image])
        metadata["example"] = build_image_metadata(encode_data_uri(strip), heading or table_name)
    return metadata


def _build_table_asset(step: Step[pd.DataFrame], kind: str) -> dg.AssetsDefinition:
    describe_result = partial(_describe_search_table, step.name)
    return build_asset(step, describe_result, SEARCH, {kind}, build_column_schema(step.name))


ASSETS = [
    build_asset(search.SEARCH_INDEX, _describe_index, SEARCH, {"numpy"}),
    _build_table_asset(search.DUPLICATES, "pandas"),
    _build_table_asset(EQUIVALENTS, "pandas"),
    _build_table_asset(SERIES, "scipy"),
    _build_table_asset(search.CLUSTERS, "scikitlearn"),
    _build_table_asset(search.TO_LABEL, "numpy"),
    _build_table_asset(search.SUSPECTS, "numpy"),
    _build_table_asset(search.PARTS_LISTS, "opencascade"),
    build_asset(WORKBOOK, _describe_workbook, SEARCH, {"excel"}),
    build_asset(CONSOLIDATION_WORKBOOK, _describe_workbook, SEARCH, {"excel"}),
]
