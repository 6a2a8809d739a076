"""The steps that write the labelling workbook and the consolidation workbook."""

from pathlib import Path

from partsight.pipeline.run import Run, Skipped, Step
from partsight.pipeline.steps import search
from partsight.pipeline.steps.dimensions import DIMENSIONS
from partsight.pipeline.steps.ingest import LABELS, SHAPES
from partsight.pipeline.steps.series import EQUIVALENTS, SERIES
from partsight.reports.consolidation_groups import RUN_LIMITS, build_sheets
from partsight.reports.consolidation_workbook import ensure_consolidation_workbook
from partsight.reports.workbook import ensure_workbook


def _write_workbook(run: Run) -> Path | Skipped:
    proposals = run.get(search.TO_LABEL)
    if proposals.empty:
        return Skipped("No unlabelled part is proposed for labelling.")
    return ensure_workbook(run.home, run.store, proposals, run.get(LABELS), run.get(SHAPES))


WORKBOOK = Step(
    "labelling_workbook",
    "An Excel workbook with a picture of each part worth labelling, and every label so far.",
    _write_workbook,
    inputs=[search.TO_LABEL, LABELS, SHAPES],
)

_CONSOLIDATION_INPUTS = [search.DUPLICATES, EQUIVALENTS, SERIES, DIMENSIONS, SHAPES]


def _write_consolidation_workbook(run: Run) -> Path | Skipped:
    tables = {step.name: run.get(step) for step in _CONSOLIDATION_INPUTS}
    sheets = build_sheets(tables, RUN_LIMITS)
    if not sheets:
        return Skipped("The library has no duplicates, equivalents or series.")
    return ensure_consolidation_workbook(run.home, run.store, sheets)


CONSOLIDATION_WORKBOOK = Step(
    "consolidation_workbook",
    "An Excel workbook of the duplicates, equivalents and series, with a keep-or-replace column.",
    _write_consolidation_workbook,
    inputs=_CONSOLIDATION_INPUTS,
)
