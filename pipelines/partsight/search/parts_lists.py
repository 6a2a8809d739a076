"""The indented parts list (BOM) of a STEP assembly, with each component's class and library match.

A component's key is `<content key of the assembly>/<component index>`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pandas as pd

from partsight.core.arrays import Record
from partsight.core.units import Unit
from partsight.execution.sources import SourceFile, identify_files
from partsight.execution.stages import Stage, StageRunner
from partsight.features.exact_stage import build_exact_geometry_stage, is_brep_key
from partsight.features.records import get_size_mm
from partsight.features.stages import build_assembly_stage, build_shape_stage, build_summary_stage
from partsight.schemas import TABLES
from partsight.search.catalogue import Catalogue, SearchFilter
from partsight.search.duplicates import DUPLICATE_KINDS, Matcher
from partsight.storage.results import ResultStore

_SCHEMA = TABLES["parts_lists"]
_MOST_SIMILAR_FILTER = SearchFilter(top=1)
_DUPLICATE_CANDIDATE_FILTER = SearchFilter(top=4, size_within=0.05)


class ComponentClassifier(Protocol):
    """What a parts list needs from a classifier. `inference.PartClassifier` implements it."""

    @property
    def inputs(self) -> tuple[Stage, ...]:
        """The stages whose records `classify_records` reads."""

    def classify_records(self, records: Sequence[Record]) -> pd.DataFrame:
        """Return a row of prediction columns for each record."""


@dataclass(frozen=True)
class ReferenceLibrary:
    """The library in which components are looked up."""

    catalogue: Catalogue
    index_inputs: Sequence[Stage]  # the stages that the catalogue's index reads
    classifier: ComponentClassifier | None  # None if the library has no labels
    store: ResultStore  # holds the library's shapes
    unit: Unit  # of library files that have none of their own
    parts_directory: Path | None = None  # read for exact geometry that `store` lacks


class _CandidatePair(NamedTuple):
    """A component, and a library part that may be its duplicate."""

    component_key: str
    library_key: str
    library_path: str


def build_parts_lists(
    runner: StageRunner, paths: Sequence[str], reference: ReferenceLibrary
) -> pd.DataFrame:
    """Return the `parts_lists` table: a row for each component of each of `runner.files`.

    `paths` has the name to report for each file. A rejected file has one row, with its `reason`.
    """
    assembly_stage = build_assembly_stage()
    runner.run(assembly_stage, build_shape_stage())
    rows: list[dict[str, Any]] = []
    reasons = runner.get_rejection_reasons()
    for path, key, reason in zip(paths, runner.files["key"], reasons, strict=True):
        if pd.notna(reason):
            rows.append({"path": path, "reason": f"refused: {reason}"})
            continue
        assembly = runner.load_records([assembly_stage], [key])[0]
        rows += [{"path": path, **row} for row in _flatten_assembly(assembly, key)]
        _store_component_shapes(runner.store, assembly, key)
    table = pd.DataFrame(rows, columns=list(_SCHEMA.columns), dtype=object)

    component_keys = table.loc[table["reason"].isna(), "key"].unique()
    sources = pd.DataFrame({"key": component_keys}, dtype="str").reindex(columns=SourceFile._fields)
    results = _look_up_components(StageRunner(runner.store, runner.pool, sources), reference)
    table = table.combine_first(results.reindex(table["key"]).set_axis(table.index).astype(object))

    # With a classifier, a row without a prediction needs review; otherwise, one without a match.
    needs_review = table["match"].isna() if reference.classifier is None else True
    table["needs_review"] = table["needs_review"].fillna(pd.Series(needs_review, table.index))
    return _SCHEMA.conform(table)


def _flatten_assembly(assembly: Record, assembly_key: str) -> Iterator[dict[str, Any]]:
    """Yield the rows of an assembly's product tree, depth first, with items numbered like 1.2."""
    placements = pd.DataFrame(assembly["placements"], columns=["parent", "child", "quantity"])
    children_by_parent = dict(iter(placements.set_index("parent").groupby("parent")))

    def visit_children(
        parent: int, parent_item: tuple[int, ...], parent_quantity: int
    ) -> Iterator[dict[str, Any]]:
        children = children_by_parent[parent].to_numpy().tolist()
        for number, (child, quantity) in enumerate(children, start=1):
            item = (*parent_item, number)
            total_quantity = parent_quantity * quantity
            is_subassembly = child in children_by_parent
            reason = assembly["reasons"][child]
            yield {
                "item": ".".join(map(str, item)),
                "level": len(item),
                "name": str(assembly["names"][child]),
                "quantity": quantity,
                "total_quantity": total_quantity,
                "kind": "assembly" if is_subassembly else "part",
                "key": f"{assembly_key}/{child}",
                "reason": f"refused: {reason}" if reason else None,
            }
            if is_subassembly:
                yield from visit_children(child, item, total_quantity)

    root = len(assembly["names"])  # the top-level assembly is numbered after the last component
    return visit_children(root, (), 1)


def _store_component_shapes(store: ResultStore, assembly: Record, assembly_key: str) -> None:
    """Store each readable component as stage results, so that later stages can run on it."""
    stages = {"shape": build_shape_stage(), "exact": build_exact_geometry_stage()}
    for index, reason in enumerate(assembly["reasons"]):
        if not reason:
            for name, stage in stages.items():
                blob = assembly[f"{name}_{index}"].tobytes()
                store.put(stage.key, f"{assembly_key}/{index}", blob)


def _look_up_components(runner: StageRunner, reference: ReferenceLibrary) -> pd.DataFrame:
    """Return each component's prediction, most similar part and duplicate, indexed by its key.

    A component for which a stage failed has only a `reason`.
    """
    classifier = reference.classifier
    search_stages = [build_summary_stage(), *reference.index_inputs]
    classifier_stages = classifier.inputs if classifier else ()
    keys = sorted(runner.run(*search_stages, *classifier_stages))

    results = pd.DataFrame(index=pd.Index(keys, dtype="str"))
    if classifier:
        predictions = classifier.classify_records(runner.load_records(classifier_stages, keys))
        results = predictions.set_axis(keys).filter(_SCHEMA.columns)

    most_similar_paths = {}
    candidates = []
    for key, record in zip(keys, runner.load_records(search_stages, keys), strict=True):
        size_mm = get_size_mm(record, reference.unit)
        most_similar = reference.catalogue.find_nearest(record, size_mm, _MOST_SIMILAR_FILTER)
        most_similar_paths[key] = most_similar["path"].item()
        same_size = reference.catalogue.find_nearest(record, size_mm, _DUPLICATE_CANDIDATE_FILTER)
        candidates += [_CandidatePair(key, part.key, part.path) for part in same_size.itertuples()]
    duplicates = _find_closest_duplicates(runner, candidates, reference)
    results = results.assign(most_similar=most_similar_paths).join(duplicates)

    reasons = {key: f"refused: {error.reason}" for key, error in runner.failures.items()}
    return pd.concat([results, pd.DataFrame({"reason": reasons})])


def _find_closest_duplicates(
    runner: StageRunner, candidates: list[_CandidatePair], reference: ReferenceLibrary
) -> pd.DataFrame:
    """Return `match`, `match_kind` and `deviation_mm`, indexed by component key.

    A component that duplicates none of its candidates has no row.
    """
    pairs = pd.DataFrame(candidates, columns=_CandidatePair._fields, dtype="str")
    if runner.store is not reference.store:
        # A matcher reads both parts of a pair from one store.
        for stage in (build_shape_stage(), build_exact_geometry_stage()):
            for key in reference.store.list_subjects(stage.key) & set(pairs["library_key"]):
                runner.store.put(stage.key, key, reference.store.get(stage.key, key))

    brep_paths = sorted({pair.library_path for pair in candidates if is_brep_key(pair.library_key)})
    library_files = None
    if brep_paths and reference.parts_directory:
        # A file that has changed since the run has another key, so it is not used.
        paths = [reference.parts_directory / path for path in brep_paths]
        library_files = identify_files(paths, runner.store)
    matcher = Matcher(runner.store, runner.pool, reference.unit, library_files)
    library_parts = reference.catalogue.parts.set_index("path").loc[pairs["library_path"]]
    library_ids = matcher.build_part_ids(library_parts)
    matches = matcher.compare_pairs(list(zip(pairs["component_key"], library_ids, strict=True)))
    pairs = pairs.join(matches).rename(columns={"library_path": "match", "kind": "match_kind"})
    pairs = pairs[pairs["match_kind"].isin(DUPLICATE_KINDS)]
    pairs["kind_rank"] = pairs["match_kind"].map(DUPLICATE_KINDS.index)
    closest = pairs.sort_values(["kind_rank", "deviation_mm"]).drop_duplicates("component_key")
    return closest.set_index("component_key")[["match", "match_kind", "deviation_mm"]]
