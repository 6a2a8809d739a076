"""`alexnet-lfd`: the modified AlexNet on light field views, an ablation of the view selection."""

from partsight.classifiers.alexnet_modified import ModifiedAlexNet
from partsight.core.arrays import Record, UInt8Array
from partsight.execution.stages import Stage
from partsight.features.stages import build_light_field_view_stage


class LightFieldAlexNet(ModifiedAlexNet):
    name = "alexnet-lfd"
    description = (
        "AlexNet with 3 x 3 kernels in every convolution, trained on ten silhouettes of each part "
        "from the vertices of a dodecahedron (one light field)."
    )

    @property
    def inputs(self) -> tuple[Stage, ...]:
        return (build_light_field_view_stage(),)

    def get_views(self, part: Record) -> UInt8Array:
        return part["silhouettes"]
