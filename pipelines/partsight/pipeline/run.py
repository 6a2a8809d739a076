"""One run over a parts directory, as a graph of steps that are each computed once, on demand.

A step computes whatever it lacks from the directory and the content-keyed store, so any step can
be requested alone and its result is never stale. Each step is also a Dagster asset, whose lineage
is the step's `inputs`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import pandas as pd

from partsight.config.settings import Settings
from partsight.core.text import format_path
from partsight.datasets.samples.catalogue import ensure_catalogue
from partsight.execution.pool_factory import open_pool
from partsight.execution.pools import Pool
from partsight.execution.sources import identify_files
from partsight.execution.stages import StageRunner
from partsight.pipeline.fingerprint import compute_fingerprint
from partsight.pipeline.manifest import read_intact_manifest
from partsight.pipeline.missing_inputs import validate_no_missing_inputs
from partsight.pipeline.run_settings import RunOptions, RunSettings, resolve_run_settings
from partsight.readers.discovery import expand_directories
from partsight.storage.home import Home
from partsight.storage.results import ResultStore


@dataclass(frozen=True)
class Skipped:
    """What a step returns if this run has no result for it."""

    reason: str


@dataclass(frozen=True, eq=False)
class Step[Result]:
    name: str  # the Dagster asset key
    description: str
    compute: Callable[[Run], Result]
    inputs: Sequence[Step[Any]] = ()  # every step whose result `compute` may read
    code_version: str | None = None


class Run:
    """The resources of one run, and the results of the steps that it has computed."""

    def __init__(
        self, home: Home, run_settings: RunSettings, store: ResultStore, pool: Pool
    ) -> None:
        self.home = home
        self.settings, self.saved_settings, self._force = run_settings
        self.store = store
        self.pool = pool
        self.parts_directory = (
            Path(self.settings.parts) if self.settings.parts else ensure_catalogue(home, pool)
        )
        # Taken before any file is read, so that a change during the run counts as a change.
        self.fingerprint = compute_fingerprint(home, self.settings)
        self.last_manifest = read_intact_manifest(home)
        self._results: dict[Step[Any], Any] = {}

    @property
    def is_synthetic(self) -> bool:
        return self.parts_directory.is_relative_to(self.home.sample_catalogue)

    @cached_property
    def runner(self) -> StageRunner:
        """Runs per-part stages over every part file in the directory."""
        files = expand_directories([self.parts_directory])
        paths = [format_path(file.relative_to(self.parts_directory)) for file in files]
        file_table = identify_files(files, self.store).assign(path=paths)
        return StageRunner(self.store, self.pool, file_table)

    def validate_no_missing_inputs(self, parts: pd.DataFrame) -> None:
        """Raise `PartsightError` if `parts` lacks much of the last run's, unless forced."""
        if not self._force:
            validate_no_missing_inputs(self.home, self.settings, parts)

    def get[Result](self, step: Step[Result]) -> Result:
        """Return the step's result, computing it on the first call."""
        if step not in self._results:
            self._results[step] = step.compute(self)
        return cast(Result, self._results[step])

    def get_available[Result](
        self, steps: Mapping[str, Step[Result | Skipped]]
    ) -> dict[str, Result]:
        """Return the results of the steps that are not skipped, under the same names."""
        results = {name: self.get(step) for name, step in steps.items()}
        return {name: result for name, result in results.items() if not isinstance(result, Skipped)}


@contextmanager
def open_run(
    home: Home, options: RunOptions | Settings, wait: bool = False, force: bool = False
) -> Iterator[Run]:
    """Hold the home's write lock, its store and a worker pool. With `wait`, queue for the lock.

    `Settings` replace all that the home saved; with them, `force` is that of `RunOptions`.
    """
    options = RunOptions.convert(options, force)
    resolve_run_settings(home, options)  # fails before the home is created
    with home.lock_for_writing(wait):
        # Again, since another run may have finished while this one waited for the lock.
        run_settings = resolve_run_settings(home, options)
        with (
            closing(ResultStore(home.results)) as store,
            open_pool(home, run_settings.settings) as pool,
        ):
            yield Run(home, run_settings, store, pool)
