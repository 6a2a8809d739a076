"""Duplicate detection: shape signatures propose candidate pairs, and registration decides."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from partsight.core.arrays import IntArray
from partsight.core.progress import track_progress
from partsight.core.units import Unit, parse_unit
from partsight.datasets.file_units import select_own_units
from partsight.execution.pools import Pool, Task, TaskError
from partsight.execution.stages import StageRunner
from partsight.features.exact_stage import (
    build_exact_geometry_stage,
    decode_exact_geometry,
    is_brep_key,
)
from partsight.features.records import load_scaled_mesh
from partsight.features.stages import build_shape_stage
from partsight.geometry.graphs import label_connected_components
from partsight.geometry.matching import Match, MatchKind, match_parts
from partsight.geometry.prepared_parts import PreparedPart
from partsight.geometry.signatures import find_candidate_pairs
from partsight.search.pair_batches import (
    EncodedPart,
    KeyPair,
    PairBatch,
    generate_batches,
    select_batch_size,
)
from partsight.storage.keys import compute_key
from partsight.storage.records import decode_records
from partsight.storage.results import ResultStore

# Each list is ordered from the closest kind of match to the loosest.
SAME_SHAPE_KINDS = [MatchKind.IDENTICAL, MatchKind.MIRRORED, MatchKind.SCALED]
DUPLICATE_KINDS = [*SAME_SHAPE_KINDS, MatchKind.NEAR]
# Pairs that must be on one side of the train/test split. To be safe, that includes any pair whose
# comparison failed.
NEAR_DUPLICATE_KINDS = [*DUPLICATE_KINDS, MatchKind.ALIKE, MatchKind.UNDECIDED]

VERSION = 4  # part of the cache key: increment it when `match_parts` may give other results

# A timeout would make the split depend on the machine's load, so this overrides `seconds_per_file`.
_MIN_TIMEOUT_SECONDS = 1800
_UNIT_SEPARATOR = "@"  # in a part's ID


def build_matcher_key(unit: Unit) -> str:
    """Return the key under which a `Matcher` caches its results in the store."""
    return f"matches-{compute_key(VERSION, build_shape_stage().key, unit)}"


class Matcher:
    """Compares pairs of stored shapes in a worker pool, and caches each `Match` in the store.

    A part's ID is its key, followed by its unit if `unit` would give it another size. A pair is
    cached under its two IDs, joined by a space. A failed comparison is `UNDECIDED` and is not
    stored, so the next run retries it.

    The exact geometry of a B-rep comes from the store, or else from its row in `files`, a table
    from `identify_files`. Without it, the part is compared as a mesh, and the result is not stored.
    """

    def __init__(
        self, store: ResultStore, pool: Pool, unit: Unit, files: pd.DataFrame | None = None
    ) -> None:
        self.key = build_matcher_key(unit)
        self._store = store
        self._pool = pool
        self._unit = unit
        self._files = files
        self._shape_stage_key = build_shape_stage().key
        self._exact_stage_key = build_exact_geometry_stage().key
        self._matches = {
            tuple(pair_id.split()): Match(*json.loads(blob))
            for pair_id, blob in store.load_blobs(self.key).items()
        }

    def build_part_id(self, key: str, unit: Unit | None) -> str:
        """Return the ID of a part in `unit`, which is None for a file that declares its own."""
        return key if unit in (None, self._unit) else f"{key}{_UNIT_SEPARATOR}{unit}"

    def build_part_ids(self, parts: pd.DataFrame) -> pd.Series:
        """Return the ID of each row of a table with `key`, `unit` and `unit_source`."""
        suffixes = _UNIT_SEPARATOR + select_own_units(parts, self._unit)
        return parts["key"] + suffixes.fillna("")

    def find_matches(self, shapes: pd.DataFrame) -> pd.DataFrame:
        """Return a row for each candidate pair: the fields of `Match`, and `a` and `b`.

        `shapes` has the columns of `build_shape_table`. `a` and `b` are labels of its index.
        """
        # Sort by content, so that the result depends on neither file names nor input order.
        shapes = shapes.assign(part_id=self.build_part_ids(shapes)).sort_values(["part_id", "path"])
        pairs = find_candidate_pairs(np.stack(shapes["signature"]), shapes["size_mm"].to_numpy())
        first_rows, second_rows = pairs.T
        ids = shapes["part_id"].to_numpy()
        matches = self.compare_pairs(list(zip(ids[first_rows], ids[second_rows], strict=True)))
        matches = matches.assign(a=shapes.index[first_rows], b=shapes.index[second_rows])
        is_ambiguous = _find_ambiguous_matches(shapes, matches)
        return matches.assign(kind=matches["kind"].mask(is_ambiguous, MatchKind.NEAR.value))

    def compare_pairs(self, pairs: Sequence[KeyPair]) -> pd.DataFrame:
        """Return the fields of `Match` for each pair of part IDs, computing only uncached ones."""
        for first_id, second_id in pairs:
            if first_id == second_id:
                self._matches[first_id, second_id] = Match(MatchKind.IDENTICAL, 0)
        self._compute_matches(sorted({pair for pair in pairs if pair not in self._matches}))
        table = pd.DataFrame([self._matches[pair] for pair in pairs], columns=Match._fields)
        return table.astype({"kind": "str", "deviation_mm": float, "scale": float})

    def _compute_matches(self, pairs: list[KeyPair]) -> None:
        brep_keys = {key for pair in pairs for key in pair if is_brep_key(key)}
        exact_keys = self._ensure_exact_geometry(brep_keys)
        unavailable_keys = brep_keys - exact_keys
        load_part = partial(self._load_part, exact_keys)
        results = self._run_batches(pairs, load_part, select_batch_size(len(pairs)))
        for pair, match in track_progress(results, "comparing pairs", len(pairs)):
            self._matches[pair] = match
            if match.kind != MatchKind.UNDECIDED and unavailable_keys.isdisjoint(pair):
                self._store.put(self.key, " ".join(pair), json.dumps(match).encode())
                self._store.commit_if_due()
        self._store.commit()

    def _run_batches(
        self, pairs: list[KeyPair], load_part: Callable[[str], EncodedPart], max_pair_count: int
    ) -> Iterator[tuple[KeyPair, Match]]:
        """Yield each pair with its match. The pairs of a failed batch are retried one by one."""
        pairs_by_task: dict[str, list[KeyPair]] = {}

        def generate_tasks() -> Iterator[Task]:
            for batch in generate_batches(pairs, load_part, max_pair_count):
                task_name = " ".join(batch.pairs[0])
                pairs_by_task[task_name] = batch.pairs
                yield task_name, partial(_match_batch, batch, self._unit)

        retried_pairs = []
        results = self._pool.run(generate_tasks(), min_timeout_seconds=_MIN_TIMEOUT_SECONDS)
        for task_name, result in results:
            batch_pairs = pairs_by_task.pop(task_name)
            if not isinstance(result, TaskError):
                yield from zip(batch_pairs, result, strict=True)
            elif len(batch_pairs) == 1:
                yield batch_pairs[0], Match(MatchKind.UNDECIDED)
            else:
                retried_pairs += batch_pairs
        if retried_pairs:
            yield from self._run_batches(retried_pairs, load_part, max_pair_count=1)

    def _ensure_exact_geometry(self, keys: set[str]) -> set[str]:
        """Read the missing exact geometry of `keys`; return those for which it is stored."""
        if self._files is not None:
            # A runner of its own, since a failure here does not make the part unreadable.
            files = self._files[self._files["key"].isin(keys)]
            StageRunner(self._store, self._pool, files).run(build_exact_geometry_stage())
        return self._store.list_subjects(self._exact_stage_key) & keys

    def _load_part(self, exact_keys: set[str], part_id: str) -> EncodedPart:
        key = part_id.partition(_UNIT_SEPARATOR)[0]
        exact_blob = self._store.get(self._exact_stage_key, key) if key in exact_keys else b""
        return EncodedPart(self._store.get(self._shape_stage_key, key), exact_blob)


def _match_batch(batch: PairBatch, unit: Unit) -> list[Match]:
    parts = {
        part_id: _decode_part(
            encoded_part, parse_unit(part_id.partition(_UNIT_SEPARATOR)[2]) or unit
        )
        for part_id, encoded_part in batch.parts.items()
    }
    return [match_parts(parts[first], parts[second]) for first, second in batch.pairs]


def _decode_part(part: EncodedPart, unit: Unit) -> PreparedPart:
    mesh = load_scaled_mesh(decode_records([part.shape_blob]), unit)
    load_exact = partial(decode_exact_geometry, part.exact_blob) if part.exact_blob else None
    return PreparedPart(mesh, load_exact)


def _find_ambiguous_matches(shapes: pd.DataFrame, matches: pd.DataFrame) -> pd.Series:
    """Return a mask of the identical matches through which meshes link two different B-reps.

    A mesh cannot tell a polygon of many sides from a circle, so it is identical to both.
    """
    groups = compute_match_groups(shapes, matches, [MatchKind.IDENTICAL])
    is_brep = shapes["key"].map(is_brep_key)
    is_brep_pair = matches["a"].map(is_brep) & matches["b"].map(is_brep)
    is_identical = matches["kind"] == MatchKind.IDENTICAL
    first_groups, second_groups = matches["a"].map(groups), matches["b"].map(groups)
    conflicting_groups = first_groups[
        is_brep_pair & ~is_identical & (first_groups == second_groups)
    ]
    is_copy = matches["a"].map(shapes["key"]) == matches["b"].map(shapes["key"])
    return is_identical & ~is_brep_pair & ~is_copy & first_groups.isin(conflicting_groups)


def compute_match_groups(
    shapes: pd.DataFrame, matches: pd.DataFrame, kinds: Sequence[MatchKind]
) -> pd.Series:
    """Return each row's connected component in the graph whose edges are matches of `kinds`.

    The result has the index of `shapes`. Matches with a part outside `shapes` are ignored.
    """
    selected = matches[matches["kind"].isin(kinds)]
    edges: IntArray = np.stack(
        [shapes.index.get_indexer(selected[column]) for column in ("a", "b")], axis=1
    )
    is_within_shapes = (edges >= 0).all(axis=1)
    return pd.Series(label_connected_components(edges[is_within_shapes], len(shapes)), shapes.index)


def build_duplicates_table(shapes: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the `duplicates` table: one for each pair, the closest kinds first."""
    is_duplicate = matches["kind"].isin(DUPLICATE_KINDS)
    is_within_shapes = matches[["a", "b"]].isin(shapes.index).all(axis=1)
    pairs = matches[is_duplicate & is_within_shapes]

    # A stored pair is ordered by content key, and a reported pair by path. `deviation_mm` and
    # `scale` are relative to the first part, so they change with the order.
    paths = shapes["path"]
    is_swapped = pairs["a"].map(paths) > pairs["b"].map(paths)
    first_rows = pairs["a"].mask(is_swapped, pairs["b"])
    second_rows = pairs["b"].mask(is_swapped, pairs["a"])

    groups = compute_match_groups(shapes, pairs, DUPLICATE_KINDS)
    identical_groups = compute_match_groups(shapes, pairs, [MatchKind.IDENTICAL])
    table = pairs.assign(
        part_a=first_rows.map(paths),
        part_b=second_rows.map(paths),
        deviation_mm=pairs["deviation_mm"].mask(is_swapped, pairs["deviation_mm"] * pairs["scale"]),
        scale=pairs["scale"].mask(is_swapped, 1 / pairs["scale"]),
        group=first_rows.map(groups),
        identical_group=first_rows.map(identical_groups).where(
            pairs["kind"] == MatchKind.IDENTICAL
        ),
        kind_rank=pairs["kind"].map(DUPLICATE_KINDS.index),
    )
    return table.sort_values(["kind_rank", "part_a", "part_b"])
