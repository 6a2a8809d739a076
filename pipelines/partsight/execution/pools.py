"""The interface and the scheduling loop that the local pool and the Dask pool have in common."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

# A name, and a picklable function to call in a worker process.
type Task = tuple[str, Callable[[], Any]]
# Each task's name, with its return value or a `TaskError`.
type TaskResults = Iterator[tuple[str, Any]]
# Returns a context manager that provides a function to apply to each result. The function runs in
# the workers' parent process, so that a neural network is loaded once instead of once per worker.
type PostprocessorFactory = Callable[[], AbstractContextManager[Callable[[Any], Any]]]

_POLL_INTERVAL_SECONDS = 0.2


@dataclass(frozen=True)
class TaskError:
    """The result of a failed task. It is returned, not raised, so that the other tasks continue."""

    reason: str
    is_permanent: bool  # False if the machine may be the cause, so that a retry may succeed


class Pool(ABC):
    """Runs tasks in worker processes. As a context manager, it stops on exit."""

    @abstractmethod
    def run(
        self,
        tasks: Iterable[Task],
        open_postprocessor: PostprocessorFactory | None = None,
        min_timeout_seconds: float = 0,
    ) -> TaskResults:
        """Yield each task's name with its result or its `TaskError`, in completion order.

        A task's timeout is the larger of `min_timeout_seconds` and the pool's.
        """

    @abstractmethod
    def stop(self) -> None:
        """Release the worker processes or the connection to them."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def iterate_completed[Name](
    submissions: Iterator[tuple[Future[Any], Name]], monitor_workers: Callable[[], int]
) -> Iterator[tuple[Future[Any], Name]]:
    """Yield each future with its name as it completes, with a bounded number pending.

    `submissions` must be lazy: advancing it submits one task. `monitor_workers` is called once per
    poll interval, and returns the maximum number of pending futures.
    """
    pending: dict[Future[Any], Name] = {}
    max_pending = monitor_workers()
    last_poll_time = time.monotonic()
    while True:
        free_slot_count = max(max_pending - len(pending), 0)
        pending.update(islice(submissions, free_slot_count))
        if not pending:
            return
        for future in wait(pending, _POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
            yield future, pending.pop(future)
        if time.monotonic() - last_poll_time > _POLL_INTERVAL_SECONDS:
            max_pending = monitor_workers()
            last_poll_time = time.monotonic()
