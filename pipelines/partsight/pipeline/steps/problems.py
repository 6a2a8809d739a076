"""The step that collects a run's problems."""

import pandas as pd

from partsight.pipeline import problems
from partsight.pipeline.run import Run, Skipped, Step
from partsight.pipeline.steps.dimensions import DIMENSIONS
from partsight.pipeline.steps.features import STAGE_STEPS
from partsight.pipeline.steps.ingest import ATTRIBUTES, LABELS, MATCHES, SPLIT, UNITS
from partsight.pipeline.unit_problems import find_unit_problems
from partsight.schemas import TABLES


def _collect_problems(run: Run) -> pd.DataFrame:
    parts = run.get(SPLIT)
    labelled = parts.dropna(subset="label")
    matches = run.get(MATCHES)
    attributes = run.get(ATTRIBUTES)
    unmatched_attribute_rows = {} if isinstance(attributes, Skipped) else attributes.unmatched_rows
    run.get_available(STAGE_STEPS)  # so that the runner knows every failure
    rows = [
        *problems.find_leaks(labelled),
        *problems.find_unscored_classes(labelled),
        *problems.find_conflicting_labels(labelled, matches.shape_groups[labelled.index]),
        *problems.find_undecided_pairs(parts, matches.pairs),
        *problems.describe_unmatched_rows("label", run.get(LABELS).unmatched_rows),
        *problems.describe_unmatched_rows("attribute", unmatched_attribute_rows),
        *find_unit_problems(parts, run.get(UNITS), run.get(DIMENSIONS)),
        *problems.describe_read_warnings(parts),
        *problems.describe_stage_failures(parts, run.runner.failures),
    ]
    return TABLES["problems"].conform(pd.DataFrame(rows, columns=problems.Problem._fields))


PROBLEMS = Step(
    "problems",
    TABLES["problems"].description,
    _collect_problems,
    inputs=[SPLIT, LABELS, ATTRIBUTES, UNITS, MATCHES, DIMENSIONS, *STAGE_STEPS.values()],
)
