"""The assets of the per-part stages."""

from collections.abc import Callable
from typing import Any

import dagster as dg
from PIL import Image

from partsight.execution.stages import Stage
from partsight.pipeline.run import Run
from partsight.pipeline.steps.features import STAGE_STEPS, StageResult
from partsight.reports.steps import load_example_record
from partsight.schemas import TABLES
from partsight.storage.keys import compute_key
from partsight.visualization import images
from partsight_assets.assets.factory import Materialization, build_asset
from partsight_assets.assets.groups import FEATURES
from partsight_assets.metadata import build_column_schema, build_image_metadata

_KINDS = {
    "views": {"numba"},
    "characteristic_views": {"mlxtend"},
    "light_fields": {"numba"},
    "light_field_views": {"numba"},
    "embeddings": {"pytorch", "huggingface"},
    "cloud_embeddings": {"pytorch"},
}


def _render_views(run: Run, stage: Stage) -> tuple[str, Image.Image]:
    path, _, record = load_example_record(run, [stage])
    return path, images.render_view_sheet(record)


def _render_characteristic_views(run: Run, stage: Stage) -> tuple[str, Image.Image]:
    path, _, record = load_example_record(run, [*stage.inputs, stage])
    return path, images.render_view_sheet(record)


def _render_silhouettes(run: Run, stage: Stage) -> tuple[str, Image.Image]:
    path, _, record = load_example_record(run, [stage])
    return path, images.render_view_strip(record["silhouettes"])


def _render_technical_views(run: Run, stage: Stage) -> tuple[str, Image.Image]:
    path, key, _ = load_example_record(run, [stage])
    return path, images.render_drawing_strip(run.store, key)


# Each returns the path of an example part, and an image of its result.
_EXAMPLE_RENDERERS: dict[str, Callable[[Run, Stage], tuple[str, Image.Image]]] = {
    "views": _render_views,
    "characteristic_views": _render_characteristic_views,
    "light_field_views": _render_silhouettes,
    "embeddings": _render_technical_views,
}


def _describe_stage(run: Run, result: StageResult) -> Materialization:
    stage, part_keys = result
    metadata: dict[str, Any] = {"distinct parts": len(part_keys), **stage.options}
    data_version = dg.DataVersion(compute_key(stage.key, sorted(part_keys)))

    def render_example() -> dict[str, Any]:
        path, image = _EXAMPLE_RENDERERS[stage.name](run, stage)
        return {"example": build_image_metadata(images.encode_data_uri(image), path)}

    has_example = part_keys and stage.name in _EXAMPLE_RENDERERS
    return Materialization(data_version, metadata, render_example if has_example else None)


ASSETS = [
    build_asset(
        step,
        _describe_stage,
        FEATURES,
        _KINDS.get(name, {"numpy"}),
        build_column_schema(name) if name in TABLES else None,
    )
    for name, step in STAGE_STEPS.items()
]
