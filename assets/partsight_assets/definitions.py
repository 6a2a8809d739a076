"""The code location. `PARTSIGHT_HOME` says which home it serves."""

import dagster as dg

from partsight.storage.home import Home
from partsight_assets import checks
from partsight_assets.assets import dimensions, features, ingest, methods, pose, reports, search
from partsight_assets.automation import new_files, nightly
from partsight_assets.jobs import compare_methods, train_pose
from partsight_assets.resources import MeasuringStation, PartsLibrary


def build_definitions(home: Home) -> dg.Definitions:
    """Return the definitions for `home`. They do not read it, so they load if it is damaged."""
    return dg.Definitions(
        assets=dg.load_assets_from_modules(
            [ingest, features, dimensions, methods, pose, reports, search]
        ),
        asset_checks=dg.load_asset_checks_from_modules([checks]),
        resources={
            "library": PartsLibrary(home=str(home.root)),
            "station": MeasuringStation(home=str(home.root)),
        },
        jobs=[compare_methods, train_pose],
        schedules=[nightly],
        sensors=[new_files],
        # The steps share one open run, and each already uses every core.
        executor=dg.in_process_executor,
    )


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(Home())
