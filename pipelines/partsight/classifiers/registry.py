"""The list of classifiers. An entry gives a classifier its asset, report row, name and tests."""

from collections.abc import Collection, Iterable

from partsight.classifiers.alexnet_classic import ClassicAlexNet
from partsight.classifiers.alexnet_lfd import LightFieldAlexNet
from partsight.classifiers.alexnet_modified import ModifiedAlexNet
from partsight.classifiers.base import Classifier
from partsight.classifiers.boosted import BoostedTrees
from partsight.classifiers.cloud_views import CloudAlexNet, CloudInception, CloudLeNet
from partsight.classifiers.fusion import Fusion
from partsight.classifiers.kmeans import TwoLevelKMeans
from partsight.classifiers.lfd import LightFieldNeighbour
from partsight.classifiers.pointnet import FamilyPointNet
from partsight.classifiers.scan import ScanMeasures
from partsight.core.errors import PartsightError

# The method of the scan paper (Xia, Xia, Zhang, Yan and Wang), followed by its baselines.
SCAN_PAPER_CLASSIFIERS: list[type[Classifier]] = [
    FamilyPointNet,
    CloudInception,
    CloudAlexNet,
    CloudLeNet,
    TwoLevelKMeans,
]
_REGISTERED_CLASSIFIERS: list[type[Classifier]] = [
    ModifiedAlexNet,
    ClassicAlexNet,
    LightFieldAlexNet,
    LightFieldNeighbour,
    Fusion,
    BoostedTrees,
    ScanMeasures,
    *SCAN_PAPER_CLASSIFIERS,
]
CLASSIFIERS = {classifier.name: classifier for classifier in _REGISTERED_CLASSIFIERS}

# In descending order of preference.
_PREFERRED_FOR_MESHES: list[type[Classifier]] = [Fusion, BoostedTrees, LightFieldNeighbour]
_PREFERRED_FOR_SCANS: list[type[Classifier]] = [
    ScanMeasures,
    *SCAN_PAPER_CLASSIFIERS,
    *_PREFERRED_FOR_MESHES,
]


def select_default_method(trained_methods: Collection[str], for_scan: bool = False) -> str:
    """Return the method that predicts when the user specifies none.

    It is the most preferred of `trained_methods` for a scan or for a mesh, or else the first of
    them. `trained_methods` must not be empty.
    """
    for classifier in _PREFERRED_FOR_SCANS if for_scan else _PREFERRED_FOR_MESHES:
        if classifier.name in trained_methods:
            return classifier.name
    return next(iter(trained_methods))


def validate_method_names(names: Iterable[str]) -> None:
    """Raise `PartsightError` for the first of `names` that is not a key of `CLASSIFIERS`."""
    for name in names:
        if name not in CLASSIFIERS:
            raise PartsightError(
                f"Setting 'methods': there is no method {name!r}; "
                f"choose from {', '.join(CLASSIFIERS)}"
            )
