"""A library's search index and the tables derived from it, each cached under its inputs' key."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from partsight.core.units import Unit
from partsight.datasets.split import TEST
from partsight.execution.stages import Stage, StageRunner
from partsight.schemas import TABLES
from partsight.search.active_learning import select_parts_to_label
from partsight.search.catalogue import Catalogue
from partsight.search.clusters import cluster_parts
from partsight.search.index import VERSION, SearchIndex
from partsight.search.label_issues import rank_label_issues
from partsight.search.part_types import name_groups
from partsight.search.scan_index import build_scan_index
from partsight.storage.home import Home
from partsight.storage.keys import compute_key
from partsight.storage.results import ResultStore
from partsight.storage.tensors import verify_tensor_file


@dataclass(frozen=True)
class IndexedLibrary:
    key: str
    index: SearchIndex
    parts: pd.DataFrame  # sorted by key, with `is_reserved` and `training_label`
    stages: tuple[Stage, ...]  # what the index reads of a mesh

    def build_catalogue(self, predicted_labels: pd.Series) -> Catalogue:
        return Catalogue(self.index, self.parts.sort_values("path"), predicted_labels)


def add_training_labels(parts: pd.DataFrame, user_split: pd.Series) -> pd.DataFrame:
    """Return `parts` sorted by key, with the label that search may learn from.

    A part is reserved, and has no `training_label`, if `user_split` (indexed by path) marks it or
    a copy of it as a test part.
    """
    test_keys = parts["key"][parts["path"].map(user_split) == TEST]
    is_reserved = parts["key"].isin(test_keys)
    parts = parts.assign(is_reserved=is_reserved, training_label=parts["label"].mask(is_reserved))
    return parts.sort_values(["key", "training_label", "path"])


def ensure_index(
    home: Home,
    runner: StageRunner,
    parts: pd.DataFrame,
    stages: tuple[Stage, ...],
    scan_stages: tuple[Stage, ...],
    unit: Unit,
) -> IndexedLibrary:
    """Return the index of `parts` (see `add_training_labels`), building it unless it is stored.

    If `scan_stages` is empty, the index has no arrays for scan queries.
    """
    distinct = parts.drop_duplicates("key")
    stage_keys = [stage.key for stage in (*stages, *scan_stages)]
    if revisions := runner.list_record_revisions([*stages, *scan_stages], distinct["key"]):
        stage_keys.append(compute_key(revisions))
    labels = distinct[["key", "training_label"]].fillna("").to_numpy().tolist()
    key = f"index-{compute_key(VERSION, stage_keys, unit, labels)}"
    file = home.get_model_path(key)
    if not verify_tensor_file(file):
        part_keys = distinct["key"].tolist()
        records = runner.load_records(stages, part_keys)
        index = SearchIndex.build(part_keys, records, distinct["training_label"])
        if scan_stages:
            scan_records = runner.load_records(scan_stages, part_keys)
            index.weights.update(build_scan_index(scan_records, unit))
        with home.create_atomically(file) as temporary_path:
            index.save(temporary_path)
    return IndexedLibrary(key, SearchIndex.load(file), parts, stages)


def build_cluster_table(
    library: IndexedLibrary, store: ResultStore, type_names: pd.Series
) -> pd.DataFrame:
    """Return each part with its cluster, which is named after `type_names`, indexed by path."""
    clusters = _cache_table(
        store, library.key, "clusters", None, lambda: cluster_parts(library.index)
    )
    parts = library.parts[["path", "key", "label"]].merge(clusters)
    parts["name"] = name_groups(parts["cluster"], parts["path"].map(type_names))
    return TABLES["clusters"].conform(parts.sort_values(["cluster", "distance", "path"]))


def build_to_label_table(
    library: IndexedLibrary,
    store: ResultStore,
    shape_groups: pd.Series,
    hints: pd.DataFrame,
    count: int,
) -> pd.DataFrame:
    """Return the `count` unlabelled parts whose labels would be most informative, best first.

    `hints` is indexed by path, and has `suggestion` and `designation`.
    """
    parts = library.parts.drop_duplicates("key")
    # A copy of a labelled part adds nothing, and neither does a second copy of any other.
    groups = shape_groups[parts.index]
    is_known = groups.isin(groups[parts["label"].notna() | parts["is_reserved"]])
    is_candidate = ~(is_known | groups.duplicated()).to_numpy()

    def select_keys() -> pd.DataFrame:
        is_labelled = parts["training_label"].notna().to_numpy()
        indices = select_parts_to_label(library.index, is_labelled, is_candidate, count)
        return parts.iloc[indices][["key"]]

    cache_inputs = [is_candidate.tolist(), count]
    selected = _cache_table(store, library.key, "to label", cache_inputs, select_keys)
    selected = selected.merge(parts[["key", "path"]])
    selected["rank"] = np.arange(len(selected)) + 1
    return TABLES["to_label"].conform(selected.join(hints, on="path"))


def build_label_issue_table(
    library: IndexedLibrary, store: ResultStore, shape_groups: pd.Series
) -> pd.DataFrame:
    """Return every labelled part, those whose label is most likely wrong first."""
    parts = library.parts.dropna(subset="label").assign(copies=shape_groups)
    if parts["label"].nunique() < 2:
        return TABLES["suspects"].create_empty()

    def rank_parts() -> pd.DataFrame:
        index = library.index
        descriptors = index.shape_descriptors[index.get_row_indices(parts["key"])]
        return TABLES["suspects"].conform(rank_label_issues(parts, descriptors))

    cache_inputs = parts[["path", "key", "label"]].assign(copies=pd.factorize(parts["copies"])[0])
    return _cache_table(
        store, library.key, "suspects", cache_inputs.to_numpy().tolist(), rank_parts
    )


def _cache_table(
    store: ResultStore,
    index_key: str,
    name: str,
    cache_inputs: object,
    compute_table: Callable[[], pd.DataFrame],
) -> pd.DataFrame:
    """Return the table stored for this index and these inputs, computing it if there is none."""
    subject = f"{name} {compute_key(cache_inputs)}"
    if subject not in store.list_subjects(index_key):
        store.put(index_key, subject, compute_table().to_parquet(index=False))
        store.commit()
    return pd.read_parquet(pa.BufferReader(store.get(index_key, subject)))
