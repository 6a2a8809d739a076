"""The search index, and what is found in a library with or without labels."""

import pandas as pd

from partsight.config.settings import Settings
from partsight.execution.stages import StageRunner
from partsight.inference.classification import PartClassifier
from partsight.inference.codes import CodeClassifier, resolve_letter_names
from partsight.pipeline import search_artifacts
from partsight.pipeline.run import Run, Skipped, Step
from partsight.pipeline.search_artifacts import IndexedLibrary
from partsight.pipeline.steps.dimensions import DIMENSIONS
from partsight.pipeline.steps.features import compute_stages, get_stage_steps
from partsight.pipeline.steps.ingest import LABELS, MATCHES, PART_FILES, PLAN, SHAPES, SPLIT
from partsight.pipeline.steps.models import DEFAULT_MODEL, LETTER_STEPS, get_predicted_labels
from partsight.readers.formats import STEP
from partsight.schemas import TABLES
from partsight.search import index
from partsight.search.duplicates import build_duplicates_table
from partsight.search.part_types import format_type_names, select_confident, suggest_labels
from partsight.search.parts_lists import ReferenceLibrary, build_parts_lists
from partsight.search.scan_index import build_scan_index_inputs

MAX_ASSEMBLIES = 10  # each of their components costs as much as a part


def _build_index(run: Run) -> IndexedLibrary:
    stages, scan_stages = run.get(PLAN).index_stages, run.get(PLAN).scan_index_stages
    part_keys = compute_stages(run, [*stages, *scan_stages])
    parts = run.get(SPLIT)
    parts = search_artifacts.add_training_labels(
        parts[parts["key"].isin(part_keys)], run.get(LABELS).table["split"]
    )
    return search_artifacts.ensure_index(
        run.home, run.runner, parts, stages, scan_stages, run.settings.unit
    )


_INDEX_STAGES = [
    *index.build_index_inputs(Settings(), with_embeddings=True),
    *build_scan_index_inputs(),
]
SEARCH_INDEX = Step(
    "search_index",
    "A vector for each part, from its shape, its neighbourhood and its likely class.",
    _build_index,
    inputs=[SPLIT, LABELS, *get_stage_steps(_INDEX_STAGES)],
    code_version=str(index.VERSION),
)


def _list_duplicates(run: Run) -> pd.DataFrame:
    pairs = build_duplicates_table(run.get(SHAPES), run.get(MATCHES).pairs)
    return TABLES["duplicates"].conform(pairs)


DUPLICATES = Step(
    "duplicates", TABLES["duplicates"].description, _list_duplicates, inputs=[SHAPES, MATCHES]
)


def _cluster_parts(run: Run) -> pd.DataFrame:
    type_names = format_type_names(run.get(DIMENSIONS).set_index("path"))
    return search_artifacts.build_cluster_table(run.get(SEARCH_INDEX), run.store, type_names)


CLUSTERS = Step(
    "clusters", TABLES["clusters"].description, _cluster_parts, inputs=[SEARCH_INDEX, DIMENSIONS]
)


def _build_label_hints(run: Run) -> pd.DataFrame:
    """Return a `suggestion` and a `designation` for each path that has either."""
    dimensions = run.get(DIMENSIONS).set_index("path")
    suggestions = format_type_names(dimensions)
    if not isinstance(model := run.get(DEFAULT_MODEL), Skipped):
        labels = run.get(SEARCH_INDEX).parts.set_index("path")["training_label"]
        suggestions = suggest_labels(
            suggestions, labels, model.predicted_labels, model.needs_review
        )
    designations = select_confident(dimensions)["designation"]
    return pd.DataFrame({"suggestion": suggestions, "designation": designations})


def _select_parts_to_label(run: Run) -> pd.DataFrame:
    return search_artifacts.build_to_label_table(
        run.get(SEARCH_INDEX),
        run.store,
        run.get(MATCHES).shape_groups,
        _build_label_hints(run),
        run.settings.to_label,
    )


TO_LABEL = Step(
    "to_label",
    TABLES["to_label"].description,
    _select_parts_to_label,
    inputs=[SEARCH_INDEX, MATCHES, DEFAULT_MODEL, DIMENSIONS],
)


def _rank_label_issues(run: Run) -> pd.DataFrame:
    shape_groups = run.get(MATCHES).shape_groups
    return search_artifacts.build_label_issue_table(run.get(SEARCH_INDEX), run.store, shape_groups)


SUSPECTS = Step(
    "suspects", TABLES["suspects"].description, _rank_label_issues, inputs=[SEARCH_INDEX, MATCHES]
)


def _load_part_classifier(run: Run) -> PartClassifier | None:
    model = run.get(DEFAULT_MODEL)
    if isinstance(model, Skipped):
        return None
    letter_results = run.get_available(LETTER_STEPS)
    code_classifier = CodeClassifier(
        {letter: result.final.load() for letter, result in letter_results.items()},
        resolve_letter_names(run.get(LABELS).table),
    )
    return PartClassifier(model.for_meshes.load(), code_classifier, run.get(SPLIT))


def _build_parts_lists(run: Run) -> pd.DataFrame:
    """Return the parts lists of the STEP files with the most bodies."""
    library = run.get(SEARCH_INDEX)
    parts = library.parts.drop_duplicates("key")
    is_assembly = parts["key"].str.endswith(STEP.name.lower()) & (parts["bodies"] > 1)
    assemblies = parts[is_assembly].nlargest(MAX_ASSEMBLIES, "bodies")
    if assemblies.empty:
        return TABLES["parts_lists"].create_empty()

    run.get(SHAPES)  # components are matched against the library's stored meshes
    files = assemblies[["path"]].merge(run.get(PART_FILES))
    reference = ReferenceLibrary(
        library.build_catalogue(get_predicted_labels(run)),
        library.stages,
        _load_part_classifier(run),
        run.store,
        run.settings.unit,
        run.parts_directory,
    )
    runner = StageRunner(run.store, run.pool, files)
    rows = build_parts_lists(runner, files["path"].tolist(), reference)
    # A file of one product with several bodies is no assembly. A refusal has no quantity.
    is_single_product = ~rows.duplicated("path", keep=False) & (rows["quantity"].fillna(0) == 1)
    return rows[~is_single_product]


PARTS_LISTS = Step(
    "parts_lists",
    TABLES["parts_lists"].description,
    _build_parts_lists,
    inputs=[PART_FILES, SHAPES, LABELS, SPLIT, SEARCH_INDEX, DEFAULT_MODEL, *LETTER_STEPS.values()],
)
