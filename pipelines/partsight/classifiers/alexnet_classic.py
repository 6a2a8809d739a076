"""`alexnet-classic`: the unmodified AlexNet, an ablation of the modified architecture."""

from partsight.classifiers.view_network import ViewNetworkClassifier


class ClassicAlexNet(ViewNetworkClassifier):
    name = "alexnet-classic"
    description = (
        "The original AlexNet (11 x 11 first kernel, stride 4), trained on the 12 characteristic "
        "views of each part."
    )
    architecture = "classic"

    @property
    def image_size(self) -> int:
        # 67 pixels is about the smallest input that the strides allow.
        return 227 if self.is_paper_profile else 67
