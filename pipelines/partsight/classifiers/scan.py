"""`scan`: point cloud measures, trained on each part and on simulated scans of it."""

import numpy as np

from partsight.classifiers.descriptor import CLOUD_DESCRIPTOR
from partsight.classifiers.kernel_classifier import KernelClassifier
from partsight.core.arrays import FloatArray, Record
from partsight.execution.stages import Stage
from partsight.features.cloud_stages import (
    SIMULATED_PREFIX,
    build_cloud_measure_stage,
    build_simulated_scan_stage,
)


class ScanMeasures(KernelClassifier):
    name = "scan"
    description = (
        "Kernel ridge regression on point cloud measures that are robust to wear and damage, "
        "trained on each part and on simulated scans of it."
    )
    version = 2
    descriptor = CLOUD_DESCRIPTOR
    kernel_gamma = 0.5

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return build_cloud_measure_stage(), build_simulated_scan_stage()

    @property
    def prediction_inputs(self) -> tuple[Stage, ...]:
        return (build_cloud_measure_stage(),)

    def _build_training_vectors(self, part: Record) -> FloatArray:
        """Return the part's own vector, then those of its simulated scans.

        Calibration therefore uses a scan, which is what this classifier predicts on.
        """
        part_vector = self.descriptor.build_vector(part)
        scan_vectors = self.descriptor.build_vector(part, SIMULATED_PREFIX)
        return np.vstack([part_vector, scan_vectors])
