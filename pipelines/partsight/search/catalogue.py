"""Filtered nearest-neighbour queries on a library's parts."""

import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from partsight.core.arrays import BoolArray, FloatArray, IntArray, Record
from partsight.core.errors import PartsightError
from partsight.core.units import Unit
from partsight.features.records import compute_size, get_millimetres_per_unit, load_aligned_mesh
from partsight.search.index import SearchIndex
from partsight.search.scan_index import compute_scan_distances

RANKINGS = ("default", "shape", "shape-and-size")


@dataclass(frozen=True)
class SearchFilter:
    """Limits on a query's matches, and their order.

    A part's size is its longest extent in its own axes, in mm.
    """

    top: int = 10  # the maximum number of matches
    label: str | None = None  # a class, labelled or predicted
    min_size: float | None = None
    max_size: float | None = None
    size_within: float | None = None  # a tolerance, as a fraction of the query's size
    ranking: str = "default"  # for a mesh; a scan's matches are ranked by registration

    def __post_init__(self) -> None:
        if self.ranking not in RANKINGS:
            raise PartsightError(
                f"ranking must be one of {', '.join(RANKINGS)}, not {self.ranking!r}."
            )
        if self.top < 1:
            raise PartsightError(f"top must be 1 or more, not {self.top}.")
        if self.size_within is not None and not 0 <= self.size_within <= 1:
            raise PartsightError(
                f"size_within must be a fraction from 0 to 1, such as 0.1, "
                f"not {self.size_within:g}."
            )
        min_size = self.min_size or 0
        if self.max_size is not None and min_size > self.max_size:
            raise PartsightError(
                f"min_size ({min_size:g}) exceeds max_size ({self.max_size:g}), "
                "so no part can match."
            )

    def compute_size_range(self, query_size_mm: float) -> tuple[float, float]:
        """Return the inclusive minimum and maximum size of a match, in mm."""
        tolerance = np.inf if self.size_within is None else self.size_within * query_size_mm
        min_size = self.min_size or 0
        max_size = np.inf if self.max_size is None else self.max_size
        return max(min_size, query_size_mm - tolerance), min(max_size, query_size_mm + tolerance)


class Catalogue:
    """A library's parts table joined to its search index.

    Args:
        index: Must contain the key of every row of `parts`.
        parts: Has `path`, `key`, `label` and `size_mm`; for scan queries, `scan` and `unit_scale`;
            and to rank by size, `volume_mm3`.
        predicted_labels: The predicted class of unlabelled parts, indexed by path. May be empty.
    """

    def __init__(
        self, index: SearchIndex, parts: pd.DataFrame, predicted_labels: pd.Series
    ) -> None:
        self.index = index
        self.parts = parts.assign(predicted=parts["path"].map(predicted_labels).astype("str"))
        self._index_rows = index.get_row_indices(parts["key"])
        self._sizes_mm = parts["size_mm"].to_numpy()
        self._classes = parts["label"].fillna(self.parts["predicted"]).astype("category")
        self._is_selected = np.ones(len(parts), bool)

    def select_paths(self, paths: pd.Series) -> Catalogue:
        """Return a catalogue with the same index that matches only the parts in `paths`."""
        catalogue = copy.copy(self)
        catalogue._is_selected = self.parts["path"].isin(paths).to_numpy()
        return catalogue

    def find_nearest(
        self,
        record: Record,
        size_mm: float,
        search_filter: SearchFilter,
        volume_mm3: float = np.nan,
    ) -> pd.DataFrame:
        """Return the rows of `parts` most similar to a query, best first, with their `score`."""
        candidates = self._filter_parts(size_mm, search_filter)
        query_vector = self.index.embed_record(record)
        if search_filter.ranking == "shape":
            similarities = self.index.compute_shape_similarities(query_vector)
        else:
            similarities = self.index.compute_similarities(query_vector)
        scores = similarities[self._index_rows[candidates]]
        if search_filter.ranking == "shape-and-size":
            scores = scores / (1 + self._compute_size_distances(size_mm, volume_mm3)[candidates])
        best = _select_top_indices(scores, search_filter.top)
        return self.parts.iloc[candidates[best]].assign(score=scores[best])

    def find_scan_candidates(
        self, scan: Record, unit: Unit, search_filter: SearchFilter, count: int
    ) -> pd.DataFrame:
        """Return up to `count` rows of `parts` that may be the scanned part, nearest first.

        Library parts that are scans themselves are returned only if no mesh passes the filter.
        """
        size_mm = compute_size(scan, load_aligned_mesh(scan)) * get_millimetres_per_unit(scan, unit)
        candidates = self._filter_parts(size_mm, search_filter)
        unit_scales = self.parts["unit_scale"].to_numpy()[candidates]
        distances = compute_scan_distances(
            self.index.weights, scan, unit, self._index_rows[candidates], unit_scales
        )
        # Rank scans after all meshes, or other scans of the same part would displace its model.
        scan_penalty = np.ptp(np.append(distances, 0))
        distances += scan_penalty * self.parts["scan"].to_numpy()[candidates]
        nearest = self.parts.iloc[candidates[_select_top_indices(-distances, count)]]
        return nearest if nearest["scan"].all() else nearest[~nearest["scan"]]

    def get_class_mask(self, label: str) -> BoolArray:
        """Return an (n_parts,) mask of the parts that are labelled or predicted as `label`.

        Case is ignored unless a class has exactly that name. Raises `PartsightError` if none match.
        """
        class_names = self._classes.cat.categories
        folded_label = label.strip().casefold()
        matching_names = [name for name in class_names if name.casefold() == folded_label]
        if not matching_names:
            hint = "it has no labels"
            if len(class_names):
                hint = f"choose from {', '.join(class_names)}"
            raise PartsightError(f"The library has no class '{label}'; {hint}.")
        if label in matching_names:
            matching_names = [label]
        return np.asarray(self._classes.isin(matching_names))

    def _compute_size_distances(self, size_mm: float, volume_mm3: float) -> FloatArray:
        """Return (n_parts,) Euclidean distances between log length, log width and log height.

        Width and height are both taken as the square root of the mean cross-section, which needs no
        alignment. Without a volume, they are taken to scale with the length.
        """
        length_offsets = np.log(self._sizes_mm / size_mm)
        volume_offsets = np.log(self.parts["volume_mm3"].to_numpy() / volume_mm3)
        width_offsets = (volume_offsets - length_offsets) / 2
        width_offsets = np.where(np.isfinite(width_offsets), width_offsets, length_offsets)
        return np.asarray(np.sqrt(length_offsets**2 + 2 * width_offsets**2))

    def _filter_parts(self, query_size_mm: float, search_filter: SearchFilter) -> IntArray:
        """Return the positions in `parts` of the rows that pass the size and class filters."""
        min_size, max_size = search_filter.compute_size_range(query_size_mm)
        mask = self._is_selected & (self._sizes_mm >= min_size) & (self._sizes_mm <= max_size)
        if search_filter.label is not None:
            mask &= self.get_class_mask(search_filter.label)
        return np.flatnonzero(mask)


def _select_top_indices(scores: FloatArray, count: int) -> IntArray:
    """Return the indices of the `count` highest scores, descending, with ties in index order."""
    threshold = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    indices = np.flatnonzero(scores >= threshold)
    return indices[np.argsort(-scores[indices], kind="stable")[:count]]
