"""A pool that runs tasks on a dask.distributed cluster.

Dask cannot cancel a task that hangs. Each Dask worker thread therefore passes its batches to its
own single-process `LocalPool`, in which a crash or a timeout fails only one task.
"""

import logging
import pickle
import socket
import threading
import time
from collections.abc import Iterable
from concurrent.futures import CancelledError, Future
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker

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
from partsight.execution.worker_main import raise_malloc_thresholds
from partsight.execution.workers import LocalPool
from partsight.storage.keys import compute_key

_BATCH_SIZE = 8
_MAX_PENDING_BATCHES_PER_THREAD = 3
_CONNECT_TIMEOUT_SECONDS = 10
_NO_WORKER_TIMEOUT_SECONDS = 120
_RESUME_HINT = "Completed results are saved; run again when the cluster is available."
_PACKAGE_DIRECTORY = Path(__file__).parents[1]

_thread_state = threading.local()


class DaskPool(Pool):
    """A connection to the Dask scheduler at `settings.scheduler`.

    Every worker must have the same Partsight source, and `shared_directory` at the same path.
    """

    def __init__(self, settings: Settings, shared_directory: Path) -> None:
        self._address = settings.scheduler
        self._shared_directory = shared_directory
        self._limits = (settings.seconds_per_file, settings.memory_per_file_gb)
        logging.getLogger("distributed").setLevel(logging.ERROR)
        try:
            self._client = Client(
                self._address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, TypeError) as error:
            raise PartsightError(f"No Dask scheduler answers at {self._address}: {error}") from None

    def run(
        self,
        tasks: Iterable[Task],
        open_postprocessor: PostprocessorFactory | None = None,
        min_timeout_seconds: float = 0,
    ) -> TaskResults:
        executor = self._client.get_executor(pure=False)
        self._worker_last_seen_time = time.monotonic()

        def submit_batch(batch: tuple[Task, ...]) -> tuple[Future[Any], list[str]]:
            # Pickled here, so that the scheduler forwards the bytes without deserializing them.
            payload = pickle.dumps((batch, open_postprocessor, self._limits, min_timeout_seconds))
            future = executor.submit(
                _run_batch, compute_source_key(), self._shared_directory, payload
            )
            return future, [name for name, _ in batch]

        submissions = map(submit_batch, batched(tasks, _BATCH_SIZE, strict=False))
        for future, task_names in iterate_completed(submissions, self._monitor_workers):
            yield from self._get_batch_results(future, task_names)

    def stop(self) -> None:
        self._client.close()

    def _monitor_workers(self) -> int:
        """Raise if the cluster is unusable; else return the maximum of pending batches."""
        try:
            thread_count = sum(self._client.nthreads().values())
        except Exception:  # Dask raises several types for a lost connection, including Exception
            raise self._build_connection_error() from None
        if thread_count:
            self._worker_last_seen_time = time.monotonic()
        elif time.monotonic() - self._worker_last_seen_time > _NO_WORKER_TIMEOUT_SECONDS:
            raise PartsightError(
                f"The cluster at {self._address} has had no worker for "
                f"{_NO_WORKER_TIMEOUT_SECONDS} seconds. {_RESUME_HINT}"
            )
        return _MAX_PENDING_BATCHES_PER_THREAD * max(thread_count, 1)

    def _get_batch_results(
        self, future: Future[Any], task_names: list[str]
    ) -> list[tuple[str, Any]]:
        """Return the name and the result or `TaskError` of each task in a completed batch."""
        try:
            return list(future.result())
        except KilledWorker:  # Dask has already retried the batch on several other workers
            task_error = TaskError("was lost with several Dask workers", is_permanent=False)
            return [(name, task_error) for name in task_names]
        except CancelledError:
            raise self._build_connection_error() from None
        except (ImportError, RuntimeError) as error:
            raise PartsightError(
                f"The cluster at {self._address} failed: {error} Every machine, including the "
                "scheduler's, needs the same Partsight version as this one."
            ) from error

    def _build_connection_error(self) -> PartsightError:
        return PartsightError(
            f"Lost the connection to the Dask scheduler at {self._address}. {_RESUME_HINT}"
        )


@cache
def compute_source_key() -> str:
    """Return a hash of the package's Python source.

    Results are stored under the client's stage keys, so workers must run identical code.
    """
    sources = sorted(path.read_text("utf-8") for path in _PACKAGE_DIRECTORY.rglob("*.py"))
    return compute_key(sources)


def _run_batch(
    client_source_key: str, shared_directory: Path, payload: bytes
) -> list[tuple[str, Any]]:
    """Run a pickled batch on a Dask worker thread, and return each task's name and result."""
    worker_description = f"The Dask worker on {socket.gethostname()}"
    if client_source_key != compute_source_key():
        raise PartsightError(
            f"{worker_description} has another version of Partsight. Install the same one."
        )
    if not (shared_directory.is_dir() and any(shared_directory.iterdir())):
        raise PartsightError(
            f"{worker_description} cannot access {shared_directory}. Mount it at the same path."
        )
    batch, open_postprocessor, limits, min_timeout_seconds = pickle.loads(payload)
    if not hasattr(_thread_state, "workers"):
        raise_malloc_thresholds()
        _thread_state.workers = WorkerGroup()
    timeout_seconds, max_memory_gb = limits
    with LocalPool(1, timeout_seconds, max_memory_gb, _thread_state.workers) as pool:
        return list(pool.run(batch, open_postprocessor, min_timeout_seconds))
