"""`lfd`: the nearest training part by the light field distance (Chen et al., 2003)."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import numpy as np
from loky import cpu_count
from scipy.special import softmax

from partsight.classifiers.calibration import compute_top_margins
from partsight.classifiers.candidate_index import (
    MAX_PROJECTION_SAMPLES,
    CandidateIndex,
    fit_projection_basis,
)
from partsight.classifiers.light_field_distance import DistanceCache, compute_light_field_distances
from partsight.classifiers.neighbours import (
    Comparison,
    HeldOutResults,
    NeighbourClassifier,
    OpenSetSamples,
)
from partsight.classifiers.ridge import split_into_batches
from partsight.core.arrays import FloatArray, IntArray, Record, UInt8Array
from partsight.execution.stages import Stage
from partsight.features.stages import build_light_field_stage

_INVERSE_TEMPERATURE = 10  # a class 10% farther than the nearest scores e times lower
_QUANTILE_RANKS = slice(5, None, 10)  # ten evenly spaced ranks among a part's 100 silhouettes


class LightFieldNeighbour(NeighbourClassifier):
    """A nearest-neighbour classifier that computes exact distances only to indexed candidates."""

    name = "lfd"
    description = (
        "Assigns the class of the nearest training part by the light field descriptor (LFD), "
        "which compares 100 silhouettes of each part."
    )
    version = 2
    candidate_count = 256  # training parts per query whose exact distance is computed
    max_held_out_count = 1500  # each costs as much as one or two predictions

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (build_light_field_stage(),)

    def _fit_index(
        self,
        parts: Sequence[Record],
        targets: IntArray,
        groups: IntArray,
        held_out_indices: IntArray,
    ) -> tuple[Record, HeldOutResults]:
        library = np.empty((len(parts), *parts[0]["light_fields"].shape), np.uint8)
        for index, part in enumerate(parts):
            library[index] = part["light_fields"]
        basis = fit_projection_basis(_compute_quantile_features(library[:MAX_PROJECTION_SAMPLES]))
        projections = np.concatenate(
            [_compute_quantile_features(batch) @ basis for batch in split_into_batches(library)]
        )
        weights = {"library": library, "targets": targets, "basis": basis, "sketches": projections}

        held_out_indices = held_out_indices[: self.max_held_out_count]
        distance_cache = DistanceCache(library, held_out_indices)
        hold_out = partial(
            self._hold_out_part, weights, CandidateIndex(projections), distance_cache, groups
        )
        pairs = self._map_in_threads(hold_out, held_out_indices.tolist())
        without_group = [pair[0] for pair in pairs]
        without_class = [pair[1] for pair in pairs]
        score_rows = [comparison.scores for comparison in without_group]
        return weights, HeldOutResults(
            part_indices=held_out_indices,
            scores=np.reshape(score_rows, (-1, len(self.classes_))),  # 2-D even without a row
            known=_collect_open_set_samples(held_out_indices, without_group),
            unknown=_collect_open_set_samples(held_out_indices, without_class),
        )

    def _hold_out_part(
        self,
        weights: Record,
        candidate_index: CandidateIndex,
        distance_cache: DistanceCache,
        groups: IntArray,
        part_index: int,
    ) -> list[Comparison]:
        """Return a training part's comparisons without its group, and without its class."""
        targets = weights["targets"]
        exclusion_masks = [groups == groups[part_index], targets == targets[part_index]]
        count = self.candidate_count + max(mask.sum() for mask in exclusion_masks)
        nearest = candidate_index.find_nearest(weights["sketches"][part_index], count)
        candidate_sets = [
            nearest[~mask[nearest]][: self.candidate_count] for mask in exclusion_masks
        ]

        # The two sets mostly overlap, so compute each distance once.
        all_candidates = np.union1d(*candidate_sets)
        distances = distance_cache.compute_distances(part_index, all_candidates)
        return [
            self._score_classes(indices, distances[all_candidates.searchsorted(indices)], targets)
            for indices in candidate_sets
        ]

    @cached_property
    def _candidate_index(self) -> CandidateIndex:
        return CandidateIndex(self.weights_["sketches"])

    def _compare_parts(self, parts: Sequence[Record]) -> list[Comparison]:
        candidate_index = self._candidate_index  # build it once, before the threads start

        def compare_query(query: UInt8Array) -> Comparison:
            projection = _compute_quantile_features(query[None])[0] @ self.weights_["basis"]
            candidate_indices = candidate_index.find_nearest(projection, self.candidate_count)
            candidates = self.weights_["library"][candidate_indices]
            distances = compute_light_field_distances(query, candidates)
            return self._score_classes(candidate_indices, distances, self.weights_["targets"])

        return self._map_in_threads(compare_query, [part["light_fields"] for part in parts])

    def _map_in_threads[Argument, Result](
        self, function: Callable[[Argument], Result], arguments: list[Argument]
    ) -> list[Result]:
        with ThreadPoolExecutor(self.settings.workers or cpu_count()) as executor:
            return list(executor.map(function, arguments))

    def _score_classes(
        self, candidate_indices: IntArray, distances: IntArray, targets: IntArray
    ) -> Comparison:
        """Score each class by its nearest candidate. `distances` is (n_candidates,)."""
        part_distances = distances.astype(np.float32)
        class_distances = np.full(len(self.classes_), np.inf)
        np.minimum.at(class_distances, targets[candidate_indices], part_distances)
        scores = softmax(-_INVERSE_TEMPERATURE * class_distances / max(class_distances.min(), 1))
        margin = float(compute_top_margins(scores))
        return Comparison(scores, candidate_indices, part_distances, margin)


def _collect_open_set_samples(
    part_indices: IntArray, comparisons: list[Comparison]
) -> OpenSetSamples:
    margins = np.array([comparison.margin for comparison in comparisons])
    distances = np.array([comparison.distances.min() for comparison in comparisons])
    return OpenSetSamples(part_indices, margins, distances)


def _compute_quantile_features(descriptors: UInt8Array) -> FloatArray:
    """Return (n_parts, 450) features of (n_parts, 100, 45) descriptors.

    They are quantiles of each coefficient over the silhouettes, so nearly rotation-invariant.
    """
    quantiles = np.sort(descriptors, axis=1, kind="stable")[:, _QUANTILE_RANKS]
    return quantiles.reshape(len(descriptors), -1).astype(np.float32)
