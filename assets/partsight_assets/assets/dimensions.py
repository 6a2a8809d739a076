"""Each part's dimensions and holes. The `report` asset writes their files."""

import pandas as pd

from partsight.pipeline.run import Run
from partsight.pipeline.steps.dimensions import DIMENSIONS, HOLES
from partsight.schemas import TABLES
from partsight_assets.assets.factory import Materialization, build_asset, describe_table
from partsight_assets.assets.groups import FEATURES
from partsight_assets.metadata import build_column_schema, build_table_metadata


def _describe_dimensions(run: Run, rows: pd.DataFrame) -> Materialization:
    type_counts = rows["standard_type"].value_counts().reset_index(name="parts")
    metadata = {
        "standard parts": int(rows["standard_type"].count()),
        "to review": int(rows["needs_review"].sum()),
        "by type": build_table_metadata(type_counts),
    }
    return describe_table(TABLES["dimensions"].conform(rows), metadata)


def _describe_holes(run: Run, rows: pd.DataFrame) -> Materialization:
    return describe_table(rows, {"holes": int(rows["count"].sum())})


ASSETS = [
    build_asset(step, describe_result, FEATURES, {"parquet"}, build_column_schema(step.name))
    for step, describe_result in ((DIMENSIONS, _describe_dimensions), (HOLES, _describe_holes))
]
