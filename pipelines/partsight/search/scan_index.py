"""A short vector for each part, used to select the few models on which to register a scan.

The projection is a regularized discriminant analysis with one class for each part: it retains the
directions in which parts differ, and attenuates those in which simulated scans of one part differ.
"""

from collections.abc import Sequence

import numpy as np

from partsight.classifiers.descriptor import CLOUD_DESCRIPTOR
from partsight.core.arrays import FloatArray, IntArray, Record
from partsight.core.units import Unit
from partsight.execution.stages import Stage
from partsight.features.cloud_stages import (
    SIMULATED_PREFIX,
    build_cloud_measure_stage,
    build_simulated_scan_stage,
)
from partsight.features.records import get_millimetres_per_unit
from partsight.features.stages import build_shape_stage, build_summary_stage

_VECTOR_DIMENSIONS = 48
_MAX_SAMPLE_PARTS = 2000
_LOG_SIZE_WEIGHT = 2.0
# Regularization: the minimum within-part variance of a direction, as a fraction of the mean.
_MIN_VARIANCE_FRACTION = 0.1


def build_scan_index_inputs() -> tuple[Stage, ...]:
    """Return the stages whose records `build_scan_index` reads for each library part."""
    return build_summary_stage(), build_cloud_measure_stage(), build_simulated_scan_stage()


def build_scan_query_inputs() -> tuple[Stage, ...]:
    """Return the stages whose records a search reads for a scan."""
    return build_shape_stage(), build_cloud_measure_stage()


def build_scan_index(records: Sequence[Record], unit: Unit) -> Record:
    """Return the float32 arrays `scan_basis` (n_features, n_dimensions) and `scan_vectors`.

    `scan_vectors` has a row for each record. `unit` applies to files that state none.
    """
    # (n_parts, n_clouds, n_features)
    sample = np.stack(
        [_stack_cloud_features(record, unit) for record in records[:_MAX_SAMPLE_PARTS]]
    )
    descriptors = np.concatenate(sample[..., :-1])  # without the last feature, the log size
    scales = CLOUD_DESCRIPTOR.compute_column_scales(descriptors, records[0])
    scales = np.append(scales, _LOG_SIZE_WEIGHT)

    part_means = sample.mean(axis=1) * scales
    residuals = np.concatenate(sample * scales - part_means[:, None])
    variances, directions = np.linalg.eigh(residuals.T @ residuals)
    whitening = directions / np.sqrt(1 + variances / (_MIN_VARIANCE_FRACTION * variances.mean()))
    whitened_means = (part_means - part_means.mean(axis=0)) @ whitening
    components = np.linalg.svd(whitened_means, full_matrices=False)[2]
    basis = (scales[:, None] * whitening @ components[:_VECTOR_DIMENSIONS].T).astype(np.float32)

    vectors = [_stack_cloud_features(record, unit).mean(axis=0) @ basis for record in records]
    return {"scan_basis": basis, "scan_vectors": np.array(vectors, np.float32)}


def compute_scan_distances(
    scan_index: Record, scan: Record, unit: Unit, index_rows: IntArray, unit_scales: FloatArray
) -> FloatArray:
    """Return the (n,) distances from a scan's vector to those in the (n,) `index_rows`.

    `unit_scales` is (n,): each part's true size over its size in the index, which has one unit for
    all files. The vectors are linear in the log size, so that correction is exact.
    """
    basis = scan_index["scan_basis"]
    offsets = np.log(unit_scales, dtype=np.float32)[:, None] * basis[-1]
    vectors = scan_index["scan_vectors"][index_rows] + offsets
    return np.asarray(np.linalg.norm(vectors - _build_features(scan, unit) @ basis, axis=1))


def _stack_cloud_features(record: Record, unit: Unit) -> FloatArray:
    """Return (n_clouds, n_features): the part's own point cloud, then its simulated scans."""
    return np.vstack(
        [_build_features(record, unit), _build_features(record, unit, SIMULATED_PREFIX)]
    )


def _build_features(record: Record, unit: Unit, prefix: str = "") -> FloatArray:
    """Return the cloud descriptor under `prefix`, followed by the log of the size in mm."""
    log_size_mm = record[prefix + "log_size"] + np.log(get_millimetres_per_unit(record, unit))
    return np.concatenate([CLOUD_DESCRIPTOR.build_vector(record, prefix), log_size_mm], axis=-1)
