"""Marks the matches of a similarity query that are the same part, or its mirror image."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from partsight.core.arrays import Record
from partsight.core.progress import hide_progress
from partsight.core.units import Unit
from partsight.execution.pools import Pool
from partsight.execution.sources import identify_files
from partsight.execution.stages import Stage
from partsight.features.exact_stage import build_exact_geometry_stage, is_brep_key
from partsight.features.records import get_size_mm
from partsight.features.stages import build_shape_stage, build_summary_stage
from partsight.geometry.matching import MatchKind
from partsight.geometry.signatures import MAX_LOG_SIZE_RATIO, MAX_NEAR_SIGNATURE_DISTANCE
from partsight.search.duplicates import Matcher
from partsight.storage.records import encode_record
from partsight.storage.results import IN_MEMORY, ResultStore

_MARKED_KINDS = [MatchKind.IDENTICAL, MatchKind.MIRRORED]
_MAX_SIGNATURE_DISTANCE = 2 * MAX_NEAR_SIGNATURE_DISTANCE  # leaves room for coarse tessellation


def build_nested_shape_stage() -> Stage:
    """Return a stage that holds the `shapes` record as one array, so it merges with `summaries`."""
    return Stage("nested_shapes", version=1, compute=_nest_shape, inputs=(build_shape_stage(),))


def _nest_shape(shape: Record) -> Record:
    return {"shape_blob": np.frombuffer(encode_record(shape), np.uint8)}


@dataclass(frozen=True)
class SamePartMarker:
    """Runs the duplicate matcher on those matches whose size and signature are the query's."""

    store: ResultStore  # holds the library's shapes
    parts_directory: Path  # read for exact geometry that `store` lacks
    pool: Pool

    def compute_match_kinds(
        self, file: Path, record: Record, unit: Unit, matches: pd.DataFrame
    ) -> pd.Series:
        """Return `identical`, `mirrored` or NA for each row of `matches`, from the `parts` table.

        `record` merges the `nested_shapes` and `summaries` records of the query `file`.
        """
        candidates = self._select_candidates(record, unit, matches)
        kinds = pd.Series(index=matches.index, dtype="str")
        if len(candidates):
            kinds[candidates.index] = self._compare_parts(file, record, unit, candidates).to_numpy()
        return kinds.where(kinds.isin(_MARKED_KINDS))

    def _select_candidates(self, record: Record, unit: Unit, matches: pd.DataFrame) -> pd.DataFrame:
        size_ratios = matches["size_mm"] / get_size_mm(record, unit)
        matches = matches[(abs(np.log(size_ratios)) < MAX_LOG_SIZE_RATIO) & ~matches["scan"]]
        summaries = self.store.load_records([build_summary_stage().key], matches["key"].tolist())
        distances = [abs(summary["signature"] - record["signature"]).max() for summary in summaries]
        return matches[np.less(distances, _MAX_SIGNATURE_DISTANCE)]

    def _compare_parts(
        self, file: Path, record: Record, unit: Unit, candidates: pd.DataFrame
    ) -> pd.Series:
        """Return the `MatchKind` of the query and each of `candidates`, in order."""
        shape_stage_key = build_shape_stage().key
        exact_stage_key = build_exact_geometry_stage().key
        # A matcher reads both parts of a pair from one store, and writes to it.
        with closing(ResultStore(IN_MEMORY)) as store, hide_progress():
            brep_paths = candidates["path"][candidates["key"].map(is_brep_key)]
            # A file that has changed since the run has another key, so it is not used.
            files = identify_files([file, *map(self.parts_directory.joinpath, brep_paths)], store)
            query_key = files["key"].fillna("query").iloc[0]
            store.put(shape_stage_key, query_key, record["shape_blob"].tobytes())
            exact_keys = self.store.list_subjects(exact_stage_key) if len(brep_paths) else set()
            for key in set(candidates["key"]):
                store.put(shape_stage_key, key, self.store.get(shape_stage_key, key))
                if key in exact_keys:
                    store.put(exact_stage_key, key, self.store.get(exact_stage_key, key))

            matcher = Matcher(store, self.pool, unit, files)
            pairs = [(query_key, part_id) for part_id in matcher.build_part_ids(candidates)]
            return matcher.compare_pairs(pairs)["kind"]
