"""`fusion`: pretrained image features of ten renders, concatenated with shape measures."""

from partsight.classifiers.descriptor import MESH_DESCRIPTOR
from partsight.classifiers.kernel_classifier import KernelClassifier
from partsight.execution.stages import Stage
from partsight.features.stages import build_embedding_stage, build_measure_stage


class Fusion(KernelClassifier):
    name = "fusion"
    description = (
        "Kernel ridge regression on a part's shape measures and the DINOv2 features of its "
        "corner views, cross-sections and X-ray views."
    )
    version = 3
    descriptor = MESH_DESCRIPTOR

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return build_embedding_stage(self.settings), build_measure_stage()
