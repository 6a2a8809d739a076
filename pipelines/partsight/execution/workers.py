"""A pool of local worker processes, in which a crash or a timeout fails only its own task."""

import math
import pickle
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, Self

from loky import cpu_count

from partsight.config.settings import Settings
from partsight.core.errors import PartsightError
from partsight.execution.pools import (
    Pool,
    PostprocessorFactory,
    Task,
    TaskError,
    TaskResults,
    iterate_completed,
)
from partsight.execution.worker_group import WorkerGroup
from partsight.execution.worker_process import ExitCause, Limits, WorkerExitError

_MAX_PENDING_TASKS_PER_WORKER = 8
_MAX_PENDING_RESULTS_PER_THREAD = 2

# A task fails when it has lost this many workers to one cause. A crash or an excess of memory is
# confirmed in a new worker, since an earlier task may have corrupted the heap or leaked memory.
_MAX_EXITS_BY_CAUSE = {
    ExitCause.TIMEOUT: 1,
    ExitCause.MEMORY_LIMIT: 2,
    ExitCause.CRASH: 2,
    ExitCause.KILLED: 20,
    ExitCause.NOT_STARTED: 100,
}


class LocalPool(Pool):
    """Runs up to `worker_count` tasks at once in worker processes on this machine.

    A `worker_count` of 0 means one for each core. The timeout applies to each task, and the memory
    limit to the resident memory of each worker. A worker that dies is replaced, and a task whose
    worker is killed by another process is retried.

    The workers start on first use. With `shared_workers` the pool borrows those, and leaves them
    running when it stops; its limits still apply to its own tasks only.
    """

    def __init__(
        self,
        worker_count: int,
        timeout_seconds: float,
        max_memory_gb: float = math.inf,
        shared_workers: WorkerGroup | None = None,
    ) -> None:
        self.worker_count = worker_count or cpu_count()
        self._limits = Limits(timeout_seconds, max_memory_gb)
        self._owns_workers = shared_workers is None
        self._workers = shared_workers or WorkerGroup()
        self._workers.ensure_size(self.worker_count)
        self._executor = ThreadPoolExecutor(self.worker_count)
        self._cancelled = threading.Event()

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(settings.workers, settings.seconds_per_file, settings.memory_per_file_gb)

    @classmethod
    def for_query(cls, settings: Settings, file_count: int, shared_workers: WorkerGroup) -> Self:
        """Return a pool on `shared_workers` that is sized for `file_count` files.

        A worker takes about a second to start, so a small query starts few of them.
        """
        max_workers = settings.workers or cpu_count()
        shared_workers.ensure_size(max_workers)
        useful_count = max(
            1 + file_count // _MAX_PENDING_TASKS_PER_WORKER, shared_workers.count_running_workers()
        )
        limits = (settings.seconds_per_file, settings.memory_per_file_gb)
        return cls(min(useful_count, max_workers), *limits, shared_workers)

    def run(
        self,
        tasks: Iterable[Task],
        open_postprocessor: PostprocessorFactory | None = None,
        min_timeout_seconds: float = 0,
    ) -> TaskResults:
        timeout_seconds = max(self._limits.timeout_seconds, min_timeout_seconds)
        limits = self._limits._replace(timeout_seconds=timeout_seconds)
        submissions = (
            (self._executor.submit(self._run_task, function, limits, self._cancelled), name)
            for name, function in tasks
        )
        max_pending = self.worker_count * _MAX_PENDING_TASKS_PER_WORKER
        completed = iterate_completed(submissions, lambda: max_pending)
        results = ((name, future.result()) for future, name in completed)
        if open_postprocessor is None:
            return results
        return _postprocess_results(results, open_postprocessor, self.worker_count)

    def stop(self) -> None:
        """Cancel the unfinished tasks, and terminate the pool's own workers. It remains usable."""
        self._cancelled.set()
        # With shared workers, a cancelled task may be queued behind another pool's slow one.
        self._executor.shutdown(wait=self._owns_workers, cancel_futures=True)
        if self._owns_workers:
            self._workers.stop()
        self._executor = ThreadPoolExecutor(self.worker_count)
        self._cancelled = threading.Event()

    def _run_task(
        self, function: Callable[[], Any], limits: Limits, cancelled: threading.Event
    ) -> Any:
        """Return the result of `function` in a worker, or a `TaskError` if it failed."""
        request = pickle.dumps(function)
        exit_counts: Counter[ExitCause] = Counter()
        with self._workers.lease_worker() as worker:
            while not cancelled.is_set():
                try:
                    reply = worker.call(request, limits, cancelled)
                except WorkerExitError as exit_error:
                    exit_counts[exit_error.cause] += 1
                    if exit_counts[exit_error.cause] == _MAX_EXITS_BY_CAUSE.get(exit_error.cause):
                        return _build_task_error(exit_error, limits)
                    continue
                result, error = pickle.loads(reply)
                if error is not None:
                    raise error
                return result
        raise CancelledError


def _build_task_error(exit_error: WorkerExitError, limits: Limits) -> TaskError:
    """Return the error of a task's last attempt. Raise if the task cannot have been the cause."""
    match exit_error.cause:
        case ExitCause.TIMEOUT:
            reason = f"took longer than the limit of {limits.timeout_seconds:g} seconds"
        case ExitCause.MEMORY_LIMIT:
            reason = f"needed more memory than the limit of {limits.max_memory_gb:g} GB"
        case ExitCause.NOT_STARTED:
            raise PartsightError(
                "Worker processes are repeatedly killed before they can start a task "
                f"(exit code {exit_error.exit_code}). Is this machine out of memory?"
            )
        case _:
            reason = f"crashed its worker (exit code {exit_error.exit_code})"
    return TaskError(reason, is_permanent=False)


def _postprocess_results(
    results: TaskResults, open_postprocessor: PostprocessorFactory, thread_count: int
) -> TaskResults:
    """Yield `results` with the postprocessor applied to each one that is not a `TaskError`.

    Each thread processes a different result. Threads that cooperated on one result would all stall
    whenever a worker process occupied one of their cores.
    """
    with open_postprocessor() as postprocess, ThreadPoolExecutor(thread_count) as executor:
        pending: deque[tuple[str, Future[Any]]] = deque()
        for name, result in results:
            if isinstance(result, TaskError):
                yield name, result
                continue
            pending.append((name, executor.submit(postprocess, result)))
            if len(pending) > _MAX_PENDING_RESULTS_PER_THREAD * thread_count:
                oldest_name, future = pending.popleft()
                yield oldest_name, future.result()
        for name, future in pending:
            yield name, future.result()
