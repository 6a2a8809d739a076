"""A bounded set of worker processes that any number of threads share."""

import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from partsight.execution.worker_process import WorkerProcess


class WorkerGroup:
    """Leases each worker to one thread at a time, in the order in which the threads ask.

    That order keeps a large job from starving a small one. A worker starts only when a task finds
    all the running ones busy.
    """

    def __init__(self) -> None:
        self._reset()

    def ensure_size(self, worker_count: int) -> None:
        """Allow at least `worker_count` workers."""
        self._reset_after_fork()
        with self._lock:
            while len(self._workers) < worker_count:
                self._workers.append(WorkerProcess())
                self._release(self._workers[-1])

    def count_running_workers(self) -> int:
        self._reset_after_fork()
        with self._lock:
            return sum(worker.is_running for worker in self._workers)

    @contextmanager
    def lease_worker(self) -> Iterator[WorkerProcess]:
        """Yield a worker for exclusive use, after waiting for one if none is idle."""
        lease: Future[WorkerProcess] = Future()
        with self._lock:
            if self._idle_workers:
                self._idle_workers.sort(key=lambda worker: worker.is_running)
                lease.set_result(self._idle_workers.pop())
            else:
                self._pending_leases.append(lease)
        worker = lease.result()
        try:
            yield worker
        finally:
            with self._lock:
                self._release(worker)

    def stop(self) -> None:
        """Terminate the idle workers. Later tasks start new ones."""
        self._reset_after_fork()
        with self._lock:
            for worker in self._idle_workers:
                worker.stop()

    def _release(self, worker: WorkerProcess) -> None:
        if self._pending_leases:
            self._pending_leases.popleft().set_result(worker)
        else:
            self._idle_workers.append(worker)

    def _reset(self) -> None:
        self._owner_pid = os.getpid()
        self._lock = threading.Lock()
        self._workers: list[WorkerProcess] = []
        self._idle_workers: list[WorkerProcess] = []
        self._pending_leases: deque[Future[WorkerProcess]] = deque()

    def _reset_after_fork(self) -> None:
        """In a process that a pre-fork server has forked, leave the workers to its parent."""
        if self._owner_pid != os.getpid():
            self._reset()
