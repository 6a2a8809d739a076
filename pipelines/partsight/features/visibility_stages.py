"""Version 1 of the view stages, which AlexNet models stored with version 1 need to predict."""

from dataclasses import replace

from partsight.config.settings import Settings
from partsight.core.arrays import Record
from partsight.execution.stages import Stage
from partsight.features.records import encode_views, load_aligned_mesh
from partsight.features.stages import build_characteristic_view_stage, build_view_stage
from partsight.rendering.views import Renderer, render_views
from partsight.rendering.visibility_selection import build_transactions, select_views


def build_visibility_stages(settings: Settings) -> tuple[Stage, Stage]:
    """Return the `views` and `characteristic_views` stages that select by patch visibility."""
    view_stage = replace(build_view_stage(settings), version=1, compute=_compute_views)
    selection_stage = replace(
        build_characteristic_view_stage(settings),
        version=1,
        compute=_select_views,
        inputs=(view_stage,),
    )
    return view_stage, selection_stage


def _compute_views(shape: Record, size: int, renderer: Renderer) -> Record:
    mesh = load_aligned_mesh(shape)
    grayscale, depth = render_views(mesh, size, renderer)
    return encode_views(grayscale) | {"transactions": build_transactions(mesh, depth)}


def _select_views(views: Record) -> Record:
    view_indices, support = select_views(views["transactions"])
    return {"chosen": view_indices, "support": support}
