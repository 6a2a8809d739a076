"""Candidates for consolidation: size series, and standard parts that are in the library twice."""

from functools import partial

import pandas as pd

from partsight.features.dimension_stage import build_dimension_stage
from partsight.features.stages import build_measure_stage
from partsight.pipeline.run import Run, Step
from partsight.pipeline.steps.dimensions import DIMENSIONS
from partsight.pipeline.steps.features import compute_stages, get_stage_steps
from partsight.pipeline.steps.ingest import MATCHES, SHAPES
from partsight.schemas import TABLES
from partsight.search.equivalents import find_equivalents
from partsight.search.series import find_series

_SERIES_STAGES = [build_dimension_stage(), build_measure_stage()]


def _join_dimensions(run: Run) -> pd.DataFrame:
    """Return the `dimensions` table with each file's `key`, and the index that matches refer to."""
    return run.get(SHAPES)[["path", "key"]].join(run.get(DIMENSIONS).set_index("path"), on="path")


def _list_equivalents(run: Run) -> pd.DataFrame:
    equivalents = find_equivalents(_join_dimensions(run), run.get(MATCHES).pairs)
    return TABLES["equivalents"].conform(equivalents)


EQUIVALENTS = Step(
    "equivalents",
    TABLES["equivalents"].description,
    _list_equivalents,
    inputs=[SHAPES, MATCHES, DIMENSIONS],
)


def _list_series(run: Run) -> pd.DataFrame:
    equivalent_groups = run.get(EQUIVALENTS).set_index("path")["equivalent_group"]
    parts = _join_dimensions(run).join(equivalent_groups, on="path")
    parts = parts[parts["key"].isin(compute_stages(run, _SERIES_STAGES))]
    load_records = partial(run.runner.load_records, _SERIES_STAGES)
    return TABLES["series"].conform(find_series(parts, run.get(MATCHES).pairs, load_records))


SERIES = Step(
    "series",
    TABLES["series"].description,
    _list_series,
    inputs=[SHAPES, MATCHES, DIMENSIONS, EQUIVALENTS, *get_stage_steps(_SERIES_STAGES)],
)
