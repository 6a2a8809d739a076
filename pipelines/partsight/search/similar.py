"""Search a library with query files: similar parts for a mesh, the source model for a scan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from partsight.core.arrays import Record
from partsight.core.text import format_path
from partsight.core.units import Unit
from partsight.execution.pools import TaskError
from partsight.execution.stages import Stage
from partsight.execution.workers import LocalPool
from partsight.features.query_files import QueryHandler, process_query_files
from partsight.features.records import (
    get_millimetres_per_unit,
    get_size_mm,
    load_aligned_mesh,
    load_scaled_mesh,
)
from partsight.features.stages import build_shape_stage, build_summary_stage
from partsight.geometry.mesh import ScaledMesh
from partsight.scans.fitting import ScanFit, fit_scan
from partsight.search.catalogue import Catalogue, SearchFilter
from partsight.search.same_parts import SamePartMarker, build_nested_shape_stage
from partsight.storage.records import decode_records
from partsight.storage.results import ResultStore

_COLUMN_DTYPES = {
    "query": "str",
    "rank": "Int64",
    "match": "str",
    "label": "str",
    "score": "float64",
    "predicted": "str",
    "size_mm": "float64",
    "deviation_mm": "float64",
    "wear_mm": "float64",
    "reason": "str",
    "match_kind": "str",
    "wear": "object",  # a `WearMap`, used only by the contact sheet
}

_MIN_SCAN_CANDIDATES = 12
_MIN_GOOD_FIT_SCORE = 0.8
_REASON_POOR_FIT = "no library part fits this scan at its size; is its unit right?"
_REASON_NO_CANDIDATES = "no library part passes the filters"


@dataclass(frozen=True)
class SimilaritySearch:
    """One search of a library, with fixed filters, for any number of query files."""

    catalogue: Catalogue
    load_scan_catalogue: Callable[[], Catalogue]  # called only if a query is a scan
    build_index_inputs: Callable[[bool], Sequence[Stage]]  # called with `is_scan`
    store: ResultStore  # holds the library's shapes
    parts_directory: Path
    pool: LocalPool
    files: Sequence[Path]
    query_units: Sequence[Unit]  # of each of `files`, unless it states its own
    search_filter: SearchFilter

    def search_files(self) -> pd.DataFrame:
        """Return a row for each file and match. A file with no match has one, with a `reason`."""
        if self.search_filter.label is not None:
            # Raise for an unknown class before reading any file.
            self.catalogue.get_class_mask(self.search_filter.label)
        match_tables, rejections = process_query_files(self.files, self.pool, self._select_handler)

        rows: list[dict[str, Any]] = []
        for file_index, query in enumerate(map(format_path, self.files)):
            if file_index not in match_tables or match_tables[file_index].empty:
                reason = rejections.get(file_index, _REASON_NO_CANDIDATES)
                rows.append({"query": query, "reason": reason})
                continue
            for rank, match in enumerate(match_tables[file_index].to_dict("records"), start=1):
                rows.append({**match, "query": query, "rank": rank, "match": match["path"]})
        return pd.DataFrame(rows, columns=list(_COLUMN_DTYPES)).astype(_COLUMN_DTYPES)

    def _select_handler(self, is_scan: bool) -> QueryHandler[pd.DataFrame]:
        index_inputs = self.build_index_inputs(is_scan)
        if is_scan:
            return QueryHandler(index_inputs, self._search_scans)
        stages = [build_nested_shape_stage(), build_summary_stage(), *index_inputs]
        return QueryHandler(stages, self._search_meshes)

    def _search_meshes(
        self, records: Sequence[Record], file_indices: Sequence[int]
    ) -> list[pd.DataFrame]:
        """Return each mesh's nearest neighbours in the search index, with their `match_kind`."""
        marker = SamePartMarker(self.store, self.parts_directory, self.pool)
        match_tables = []
        for record, index in zip(records, file_indices, strict=True):
            unit = self.query_units[index]
            size_mm = get_size_mm(record, unit)
            volume_mm3 = _compute_volume_mm3(record, unit)
            matches = self.catalogue.find_nearest(record, size_mm, self.search_filter, volume_mm3)
            kinds = marker.compute_match_kinds(self.files[index], record, unit, matches)
            match_tables.append(matches.assign(match_kind=kinds))
        return match_tables

    def _search_scans(
        self, scans: Sequence[Record], file_indices: Sequence[int]
    ) -> list[pd.DataFrame]:
        """Return each scan's candidate models, ranked by registering the scan on each of them."""
        candidate_count = max(_MIN_SCAN_CANDIDATES, self.search_filter.top)
        catalogue = self.load_scan_catalogue()
        units = [self.query_units[index] for index in file_indices]
        candidate_tables = [
            catalogue.find_scan_candidates(scan, unit, self.search_filter, candidate_count)
            for scan, unit in zip(scans, units, strict=True)
        ]
        tasks = (
            (str(index), self._build_fit_task(scans[index], units[index], candidates))
            for index, candidates in enumerate(candidate_tables)
            if len(candidates)
        )
        fits_by_task = dict(self.pool.run(tasks))
        return [
            _build_scan_matches(candidates, fits_by_task.get(str(index), []))
            for index, candidates in enumerate(candidate_tables)
        ]

    def _build_fit_task(
        self, scan: Record, unit: Unit, models: pd.DataFrame
    ) -> Callable[[], list[ScanFit]]:
        shape_stage_key = build_shape_stage().key
        model_blobs = [self.store.get(shape_stage_key, key) for key in models["key"]]
        return partial(
            _fit_encoded_models,
            load_scaled_mesh(scan, unit),
            model_blobs,
            models["unit"].tolist(),
            self.search_filter.top,
        )


def _compute_volume_mm3(record: Record, unit: Unit) -> float:
    """Return the volume in a `summaries` record, which is NaN for an open surface."""
    return float(record["measures"][1]) * get_millimetres_per_unit(record, unit) ** 3


def _fit_encoded_models(
    scan: ScaledMesh, model_blobs: list[bytes], model_units: list[Unit], top: int
) -> list[ScanFit]:
    """Return the `top` fits of a scan to encoded shape records, the likeliest first."""
    models = []
    for blob, unit in zip(model_blobs, model_units, strict=True):
        shape = decode_records([blob])
        # Fitting needs faces, which `load_aligned_mesh` adds if the model is a point cloud itself.
        model = load_scaled_mesh(shape, unit)
        models.append(model._replace(aligned=load_aligned_mesh(shape)))
    return fit_scan(scan, models, top)


def _build_scan_matches(candidates: pd.DataFrame, fits: list[ScanFit] | TaskError) -> pd.DataFrame:
    """Return each fit joined to its candidate's row, with a `reason` if the best fit is poor.

    If the fitting task failed, return only the nearest candidate, with the cause.
    """
    if isinstance(fits, TaskError):
        return candidates.head(1).assign(reason=f"only a guess: laying it on models {fits.reason}")
    table = pd.DataFrame(fits, columns=ScanFit._fields)
    table = table.join(candidates.reset_index(drop=True), on="model_index")
    is_poor_best_fit = (table.index == 0) & (table["score"] < _MIN_GOOD_FIT_SCORE)
    return table.assign(reason=pd.Series(_REASON_POOR_FIT, table.index).where(is_poor_best_fit))
