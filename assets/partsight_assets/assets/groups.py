"""The asset groups. The main chain has a group of its own, which the UI lists first."""

from typing import Any

from partsight.pipeline.run import Step

MAIN_CHAIN = "alexnet_vs_lfd"
INGEST = "ingest"
FEATURES = "features"
METHODS = "methods"
SEARCH = "search"
REPORTS = "reports"

_MAIN_CHAIN_ASSETS = {
    "part_files",
    "parts",
    "views",
    "characteristic_views",
    "light_fields",
    "light_field_views",
    "alexnet_modified",
    "alexnet_classic",
    "alexnet_lfd",
    "lfd",
    "accuracy",
}


def select_group(step: Step[Any], default_group: str) -> str:
    return MAIN_CHAIN if step.name in _MAIN_CHAIN_ASSETS else default_group
