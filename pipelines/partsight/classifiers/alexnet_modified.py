"""`alexnet-modified`: the method of Ding and Yi (2020), doi:10.15938/j.jhust.2020.01.010."""

from partsight.classifiers.view_network import ViewNetworkClassifier


class ModifiedAlexNet(ViewNetworkClassifier):
    name = "alexnet-modified"
    description = (
        "AlexNet with 3 x 3 kernels in every convolution (Ding and Yi, 2020), trained on the 12 "
        "characteristic views of each part."
    )
    architecture = "modified"

    @property
    def image_size(self) -> int:
        return 32
