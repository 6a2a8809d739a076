"""The dimensions, standard type and holes of every part that was read."""

import pandas as pd

from partsight.features.dimension_stage import build_dimension_stage
from partsight.pipeline.dimension_tables import build_dimensions_table, build_holes_table
from partsight.pipeline.run import Run, Step
from partsight.pipeline.steps.features import compute_stages, get_stage_steps
from partsight.pipeline.steps.ingest import SHAPES
from partsight.schemas import TABLES

_STAGES = [build_dimension_stage()]
_INPUTS = [SHAPES, *get_stage_steps(_STAGES)]


def _list_dimensions(run: Run) -> pd.DataFrame:
    compute_stages(run, _STAGES)
    return build_dimensions_table(run.runner, run.get(SHAPES))


def _list_holes(run: Run) -> pd.DataFrame:
    compute_stages(run, _STAGES)
    return build_holes_table(run.runner, run.get(SHAPES))


DIMENSIONS = Step("dimensions", TABLES["dimensions"].description, _list_dimensions, _INPUTS)
HOLES = Step("holes", TABLES["holes"].description, _list_holes, _INPUTS)
