"""Selects the local pool or the Dask pool from the settings."""

from importlib.util import find_spec
from pathlib import Path

from partsight.config.settings import Settings
from partsight.core.errors import PartsightError
from partsight.execution.pools import Pool
from partsight.execution.workers import LocalPool
from partsight.storage.home import Home


def open_pool(home: Home, settings: Settings) -> Pool:
    """Return a `DaskPool` if `settings.scheduler` is set, else a `LocalPool`."""
    if not settings.scheduler:
        return LocalPool.from_settings(settings)
    if not find_spec("distributed"):
        raise PartsightError(
            "A scheduler needs Dask. Install Partsight with its `dask` extra: pip install '.[dask]'"
        )
    from partsight.execution.cluster import DaskPool  # imports Dask, which is optional

    # Without a parts directory, the workers use the sample catalogue in the home.
    return DaskPool(settings, shared_directory=Path(settings.parts or home.root))
