"""Per-part stages: each result is computed once, in a worker, and cached under the part key."""

import json
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd

from partsight.core.arrays import Record
from partsight.core.errors import PartsightError
from partsight.core.progress import track_progress
from partsight.execution.pools import Pool, Task, TaskError
from partsight.execution.revisions import Revision, RevisionTracker
from partsight.execution.sources import SourceFile
from partsight.storage.keys import compute_key
from partsight.storage.records import LazyRecords, decode_records, encode_record
from partsight.storage.results import ResultStore

# A reserved stage key in the store. Its subjects are stage keys, and each of its blobs is the JSON
# list `[total seconds, part count]`.
TIMINGS_KEY = "timings"


class Postprocessor(Protocol):
    """The last step of a stage. It runs in the workers' parent, so its network is loaded once."""

    @property
    def key(self) -> str | None:
        """Its contribution to the stage key."""

    def check_requirements(self) -> None:
        """Raise a `PartsightError` if a requirement, such as a weights file, is missing."""

    def preload(self) -> None:
        """Load now what the first call would otherwise load."""

    def open_session(self) -> AbstractContextManager[Callable[[Record], Record]]:
        """Provide the postprocessing function. It is thread-safe, and uses one core per call."""


@dataclass(frozen=True)
class Stage:
    """A cached computation from a part's file, or from its earlier results, to a record.

    Attributes:
        name: The prefix of the stage key, and the name of the stage's Dagster asset if it has one.
        version: Increment it whenever the result changes, to invalidate the cached results.
        compute: A picklable function, called in a worker. Its argument is the merged record of
            `inputs`, or the file's path if there are no inputs.
        inputs: The stages whose results `compute` reads.
        options: JSON-serializable keyword arguments for `compute`.
        postprocessor: Transforms the record that `compute` returns, before it is stored.
        embedded_stages: The stages in whose format `compute` returns nested records. They are part
            of the key, but are not run.
        revision: For a stage without inputs: rereads the files without changing the key.
        description: What the result holds, for users. It is not part of the key.
    """

    name: str
    version: int
    compute: Callable[..., Record]
    inputs: tuple[Stage, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    postprocessor: Postprocessor | None = None
    embedded_stages: tuple[Stage, ...] = field(default=(), kw_only=True)
    revision: Revision | None = field(default=None, kw_only=True)
    description: str = field(default="", kw_only=True)

    @property
    def key(self) -> str:
        """The cache key, which changes with the version, options, inputs and postprocessor."""
        dependency_keys: list[str | None] = [stage.key for stage in self.inputs]
        dependency_keys += [stage.key for stage in self.embedded_stages]
        if self.postprocessor:
            dependency_keys.append(self.postprocessor.key)
        return f"{self.name}-{compute_key(self.version, self.options, dependency_keys)}"

    def check_requirements(self) -> None:
        """Raise a `PartsightError` if the postprocessor of this stage or an ancestor cannot run."""
        for stage in self.inputs:
            stage.check_requirements()
        if self.postprocessor:
            self.postprocessor.check_requirements()


def collect_stages(stages: Iterable[Stage]) -> tuple[Stage, ...]:
    """Return `stages` and all their ancestors, once each, with every stage after its inputs."""
    stages_by_key: dict[str, Stage] = {}
    for stage in stages:
        for required_stage in (*collect_stages(stage.inputs), stage):
            stages_by_key.setdefault(required_stage.key, required_stage)
    return tuple(stages_by_key.values())


class StageRunner:
    """Runs stages over a fixed set of parts.

    Attributes:
        files: The table that `identify_files` returns.
        failures: The error of each part that has failed in any stage so far, by part key.
    """

    def __init__(self, store: ResultStore, pool: Pool, files: pd.DataFrame) -> None:
        self.store = store
        self.pool = pool
        self.files = files
        self.failures: dict[str, TaskError] = {}
        readable_files = files[list(SourceFile._fields)].dropna(subset="key")
        self._source_by_part = {
            row.key: SourceFile(*row) for row in readable_files.itertuples(index=False)
        }
        self._completed_parts_by_stage: dict[str, set[str]] = {}

    @classmethod
    def for_stored_parts(
        cls, store: ResultStore, pool: Pool, part_keys: set[str], stored_stages: Sequence[Stage]
    ) -> Self:
        """Return a runner that opens no file, for parts that have results of `stored_stages`."""
        files = pd.DataFrame({"key": sorted(part_keys)}, dtype="str")
        runner = cls(store, pool, files.reindex(columns=SourceFile._fields))
        runner._completed_parts_by_stage = {stage.key: part_keys for stage in stored_stages}
        return runner

    def run(self, *stages: Stage) -> set[str]:
        """Compute the missing results; return the keys of the parts that have all of `stages`."""
        part_keys = set(self._source_by_part)
        for stage in stages:
            if stage.key not in self._completed_parts_by_stage:
                self._completed_parts_by_stage[stage.key] = self._run_stage(stage)
            part_keys &= self._completed_parts_by_stage[stage.key]
        return part_keys

    def load_records(self, stages: Sequence[Stage], part_keys: Sequence[str]) -> LazyRecords:
        """Return one record per part, which merges its stored results from all of `stages`."""
        return self.store.load_records([stage.key for stage in stages], part_keys)

    def select_parts(self, part_keys: set[str]) -> StageRunner:
        """Return a runner for a subset of the parts, which shares `failures` with this one."""
        selected_files = self.files[self.files["key"].isin(part_keys)]
        runner = StageRunner(self.store, self.pool, selected_files)
        runner.failures = self.failures
        return runner

    def get_rejection_reasons(self) -> pd.Series:
        """Return, for each row of `files`, why the file has been rejected so far, or NA."""
        reason_by_part = {part_key: error.reason for part_key, error in self.failures.items()}
        return self.files["key"].map(reason_by_part).astype("str").fillna(self.files["reason"])

    def get_seconds_per_part(self, *stages: Stage) -> float:
        """Return the recorded mean wall time per part of `stages` and their ancestors, summed."""
        timings = [self._load_timing(stage.key) for stage in collect_stages(stages)]
        return sum(seconds / max(part_count, 1) for seconds, part_count in timings)

    def list_record_revisions(
        self, stages: Sequence[Stage], part_keys: Iterable[str]
    ) -> list[tuple[str, str, int]]:
        """Return the stage name, part key and revision of each file record that `stages` rest on.

        The key of anything computed from many parts must include them, so that it changes when a
        record is replaced. Records from before revisions existed are omitted, to preserve keys.
        """
        sorted_keys = sorted(set(part_keys))
        revisions = []
        for stage in collect_stages(stages):
            states = self.store.load_read_states(stage.key)
            for part_key in filter(states.__contains__, sorted_keys):
                if number := states[part_key].stored:
                    revisions.append((stage.name, part_key, number))
        return revisions

    def _run_stage(self, stage: Stage) -> set[str]:
        """Run `stage` after its inputs; return the keys of the parts that have its result."""
        stage_key = stage.key
        eligible_parts = self.run(*stage.inputs)
        completed_parts = self.store.list_subjects(stage_key) & eligible_parts
        rejections = self.store.load_rejections(stage_key)
        rejected_parts = rejections.keys() & eligible_parts

        tracker = None
        if stage.revision:
            tracker = RevisionTracker(self.store, stage_key, stage.revision)
            # A component has no file of its own: its record comes from its assembly's.
            file_parts = {key for key in eligible_parts if pd.notna(self._source_by_part[key].file)}
            outdated_parts = {key for key in file_parts if not tracker.is_current(key)}
            completed_parts = set(
                filter(tracker.has_valid_record, completed_parts - outdated_parts)
            )
            rejected_parts -= outdated_parts

        for part_key in rejected_parts:
            self.failures[part_key] = TaskError(rejections[part_key], is_permanent=True)
        missing_parts = sorted(eligible_parts - completed_parts - rejected_parts)
        if missing_parts:
            start_time = time.perf_counter()
            completed_parts |= self._compute_results(stage, missing_parts, tracker)
            self._add_timing(stage_key, time.perf_counter() - start_time, len(missing_parts))
        self.store.commit()
        if tracker:
            # A stage that completed before this one cannot be derived from it.
            tracker.delete_stale_dependents(self._completed_parts_by_stage)
        return completed_parts

    def _compute_results(
        self, stage: Stage, part_keys: Sequence[str], tracker: RevisionTracker | None
    ) -> set[str]:
        """Compute and store the results for `part_keys`; return the keys that succeeded."""
        put_result = tracker.put_result if tracker else partial(self.store.put, stage.key)
        put_rejection = (
            tracker.put_rejection if tracker else partial(self.store.put_rejection, stage.key)
        )
        open_postprocessor = None
        if postprocessor := stage.postprocessor:
            open_postprocessor = partial(_open_blob_postprocessor, postprocessor, postprocessor.key)
        results = self.pool.run(self._generate_tasks(stage, part_keys), open_postprocessor)

        completed_parts = set()
        progress_label = stage.name.replace("_", " ")
        for part_key, result in track_progress(results, progress_label, len(part_keys)):
            if not stage.inputs and self._source_by_part[part_key].has_changed():
                result = TaskError("the file changed while it was being read", is_permanent=False)
            if isinstance(result, TaskError):
                self.failures[part_key] = result
                if result.is_permanent:
                    put_rejection(part_key, result.reason)
            else:
                put_result(part_key, result)
                completed_parts.add(part_key)
            self.store.commit_if_due()
        return completed_parts

    def _generate_tasks(self, stage: Stage, part_keys: Sequence[str]) -> Iterator[Task]:
        """Yield one task per part, lazily, so that only pending tasks hold their input blobs."""
        compute = partial(stage.compute, **stage.options)
        input_keys = [input_stage.key for input_stage in stage.inputs]
        for part_key in part_keys:
            input_blobs = [self.store.get(input_key, part_key) for input_key in input_keys]
            task_input = input_blobs or self._source_by_part[part_key].file
            yield part_key, partial(_compute_blob, compute, task_input)

    def _load_timing(self, stage_key: str) -> tuple[float, int]:
        """Return the stage's total seconds and part count, over all runs."""
        blob = self.store.load_blobs(TIMINGS_KEY).get(stage_key, b"[0, 0]")
        total_seconds, total_count = json.loads(blob)
        return total_seconds, total_count

    def _add_timing(self, stage_key: str, seconds: float, part_count: int) -> None:
        total_seconds, total_count = self._load_timing(stage_key)
        timing = [total_seconds + seconds, total_count + part_count]
        self.store.put(TIMINGS_KEY, stage_key, json.dumps(timing).encode())


@contextmanager
def _open_blob_postprocessor(
    postprocessor: Postprocessor, expected_key: str | None
) -> Iterator[Callable[[bytes], bytes]]:
    """Adapt `postprocessor`, which transforms records, to the blobs that the workers return."""
    if postprocessor.key != expected_key:  # a Dask worker reads its own copy of the weights
        postprocessor.check_requirements()
        raise PartsightError(
            f"The pretrained weights on {socket.gethostname()} differ from those with which the "
            "run started. Put the same file in the `weights` directory of every machine."
        )
    with postprocessor.open_session() as postprocess:
        yield lambda blob: _compute_blob(postprocess, [blob])


def _compute_blob(compute: Callable[[Any], Record], task_input: list[bytes] | Path) -> bytes:
    """Return the encoded result of `compute` on a file's path or on the decoded input blobs."""
    argument = task_input if isinstance(task_input, Path) else decode_records(task_input)
    return encode_record(compute(argument))
