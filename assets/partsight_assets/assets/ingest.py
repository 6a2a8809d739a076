"""The assets from a parts directory to labelled, split parts."""

import dagster as dg
import pandas as pd

from partsight.datasets.file_units import FileUnits
from partsight.datasets.path_tables import PathTable
from partsight.datasets.split import TEST, TRAIN
from partsight.pipeline.run import Run
from partsight.pipeline.steps import ingest
from partsight_assets.assets.factory import Materialization, build_asset, describe_table
from partsight_assets.assets.groups import INGEST
from partsight_assets.metadata import build_column_schema, build_table_metadata

_SHAPE_COLUMNS = [
    "path",
    "key",
    "bodies",
    "triangles",
    "volume_mm3",
    "extent_a_mm",
    "extent_b_mm",
    "extent_c_mm",
    "unit",
    "unit_source",
]
_SPLIT_COLUMNS = ["path", "label", "group", "split"]


def _describe_files(run: Run, files: pd.DataFrame) -> Materialization:
    metadata = {
        "directory": dg.MetadataValue.path(run.parts_directory),
        "synthetic": run.is_synthetic,
        "distinct contents": files["key"].nunique(),
    }
    return describe_table(files[["path", "key"]], metadata)


def _describe_labels(run: Run, labels: PathTable) -> Materialization:
    rows = labels.table.dropna(subset="label").rename_axis("path").reset_index()
    metadata = {
        "source": labels.source,
        "rows that match no file": len(labels.unmatched_rows),
        "classes": build_table_metadata(rows["label"].value_counts().reset_index(name="parts")),
    }
    return describe_table(rows, metadata)


def _describe_attributes(run: Run, attributes: PathTable) -> Materialization:
    metadata = {
        "source": attributes.source,
        "rows that match no file": len(attributes.unmatched_rows),
    }
    return describe_table(attributes.table.reset_index(), metadata)


def _describe_units(run: Run, units: FileUnits) -> Materialization:
    metadata = {
        "by unit": build_table_metadata(units.table.value_counts().reset_index(name="files")),
        **{source.value: column.note for source, column in units.columns.items()},
    }
    return describe_table(units.table.reset_index(), metadata)


def _describe_shapes(run: Run, shapes: pd.DataFrame) -> Materialization:
    refused_count = len(run.get(ingest.PART_FILES)) - len(shapes)
    return describe_table(shapes[_SHAPE_COLUMNS], {"refused": refused_count})


def _describe_matches(run: Run, matches: ingest.Matches) -> Materialization:
    paths = run.get(ingest.SHAPES)["path"]
    pairs = matches.pairs.assign(a=matches.pairs["a"].map(paths), b=matches.pairs["b"].map(paths))
    return describe_table(pairs, pairs["kind"].value_counts().to_dict())


def _describe_split(run: Run, parts: pd.DataFrame) -> Materialization:
    rows = parts.dropna(subset="label")[_SPLIT_COLUMNS]
    split_flags = rows.assign(train=rows["split"] == TRAIN, test=rows["split"] == TEST)
    metadata = {
        "test parts": int(split_flags[TEST].sum()),
        "near-duplicate groups": rows["group"].nunique(),
        "by class": build_table_metadata(
            split_flags.groupby("label")[[TRAIN, TEST]].sum().reset_index()
        ),
    }
    return describe_table(rows, metadata)


ASSETS = [
    build_asset(
        ingest.PART_FILES,
        _describe_files,
        INGEST,
        {"file"},
        build_column_schema("parts", "path", "key"),
    ),
    build_asset(
        ingest.LABELS,
        _describe_labels,
        INGEST,
        {"pandas"},
        build_column_schema("parts", "path", "label", "split"),
    ),
    build_asset(ingest.ATTRIBUTES, _describe_attributes, INGEST, {"pandas"}),
    build_asset(ingest.UNITS, _describe_units, INGEST, {"pandas"}),
    build_asset(
        ingest.SHAPES,
        _describe_shapes,
        INGEST,
        {"opencascade", "trimesh"},
        build_column_schema("parts", *_SHAPE_COLUMNS),
    ),
    build_asset(ingest.MATCHES, _describe_matches, INGEST, {"numba"}),
    build_asset(
        ingest.SPLIT,
        _describe_split,
        INGEST,
        {"pandas"},
        build_column_schema("parts", *_SPLIT_COLUMNS),
    ),
]
