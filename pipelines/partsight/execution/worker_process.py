"""One worker process, as its parent controls it.

Each worker has pipes of its own. The pools of `multiprocessing`, loky and pebble share one queue
and its lock among their workers, so that one killed worker can break or deadlock all of them.
"""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from enum import Enum, auto
from typing import IO, NamedTuple, cast

import psutil

from partsight.execution import worker_main
from partsight.execution.worker_main import READY_MARKER, read_message, write_message

_POLL_INTERVAL_SECONDS = 0.1
_STARTUP_TIMEOUT_SECONDS = 300  # for starting Python and importing a task's modules
_EXIT_TIMEOUT_SECONDS = 5  # between closing its pipes and exiting
_MIN_OUT_OF_MEMORY_GB = 1  # a killed worker above this size may have exhausted the system's memory

_SINGLE_THREAD_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}

# Kills a worker when the parent dies, which closes the watchdog's standard input on every platform.
# A thread in the worker could not do so while the CAD kernel hangs with the GIL held.
_WATCHDOG_SOURCE = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
os.read(0, 1)
try:
    os.kill(int(sys.argv[1]), getattr(signal, "SIGKILL", signal.SIGTERM))
except OSError:
    pass
"""


class Limits(NamedTuple):
    timeout_seconds: float  # of one task, without the imports that precede it
    max_memory_gb: float = math.inf  # the worker's resident memory


class ExitCause(Enum):
    TIMEOUT = auto()
    MEMORY_LIMIT = auto()
    CANCELLED = auto()
    CRASH = auto()
    KILLED = auto()  # by another process, during the task
    NOT_STARTED = auto()  # killed or unresponsive before the task started


class WorkerExitError(Exception):
    """The worker exited, or was killed, before it returned the result of its task."""

    def __init__(self, cause: ExitCause, exit_code: int) -> None:
        super().__init__(cause, exit_code)
        self.cause = cause
        self.exit_code = exit_code


class WorkerProcess:
    """A process that runs one task at a time. It starts on first use, and again after it exits."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._pid = 0  # of the interpreter: in a Windows virtual environment, a launcher's child
        self._task_start_time: float | None = None
        self._memory_gb = 0.0
        self._kill_cause: ExitCause | None = None

    @property
    def is_running(self) -> bool:
        processes = (self._process, self._watchdog)
        return all(process is not None and process.poll() is None for process in processes)

    def call(self, request: bytes, limits: Limits, cancelled: threading.Event) -> bytes:
        """Return the worker's reply to a pickled task, or raise `WorkerExitError`."""
        process = self._process if self._process and self.is_running else self._restart()
        self._task_start_time = None
        self._memory_gb = 0.0
        self._kill_cause = None

        finished = threading.Event()
        monitor = threading.Thread(
            target=self._enforce_limits, args=(process, limits, cancelled, finished), daemon=True
        )
        monitor.start()
        reply = None
        try:
            reply = self._exchange_messages(process, request)
        except EOFError:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_TIMEOUT_SECONDS)
            process.kill()
            exit_code = process.wait()
            raise WorkerExitError(self._get_exit_cause(exit_code), exit_code) from None
        finally:
            finished.set()
            monitor.join()
            if reply is None or self._kill_cause:
                self.stop()
        return reply

    def stop(self) -> None:
        """Kill the process if it is running, and release its pipes."""
        # The watchdog goes first, so that it cannot act on a PID that has been reused.
        for process in filter(None, (self._watchdog, self._process)):
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):  # closing flushes any part of a request that was not sent
                    pipe.close()
        self._process = None
        self._watchdog = None

    def _restart(self) -> subprocess.Popen[bytes]:
        self.stop()
        # The parent's module search path, without running its script again as "spawn" would.
        search_path = os.pathsep.join(str(directory) or os.curdir for directory in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", worker_main.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _SINGLE_THREAD_ENVIRONMENT | {"PYTHONPATH": search_path},
        )
        self._pid = self._process.pid
        return self._process

    def _exchange_messages(self, process: subprocess.Popen[bytes], request: bytes) -> bytes:
        requests = cast(IO[bytes], process.stdin)
        replies = cast(IO[bytes], process.stdout)
        if self._watchdog is None:
            self._pid = _read_worker_pid(replies)
            command = [sys.executable, "-I", "-S", "-c", _WATCHDOG_SOURCE, str(self._pid)]
            self._watchdog = subprocess.Popen(command, stdin=subprocess.PIPE)
        with suppress(OSError):  # if the worker has exited, the next read raises `EOFError`
            write_message(requests, request)
        read_message(replies)
        self._task_start_time = time.monotonic()
        return read_message(replies)

    def _enforce_limits(
        self,
        process: subprocess.Popen[bytes],
        limits: Limits,
        cancelled: threading.Event,
        finished: threading.Event,
    ) -> None:
        """Kill `process` if it exceeds `limits` or `cancelled` is set, until `finished` is set."""
        call_start_time = time.monotonic()
        while not finished.wait(_POLL_INTERVAL_SECONDS):
            # Polled, because an address-space limit breaks GPU drivers.
            with suppress(psutil.Error):
                resident_gb = psutil.Process(self._pid).memory_info().rss / 1e9
                self._memory_gb = max(self._memory_gb, resident_gb)
            if cancelled.is_set():
                self._kill_cause = ExitCause.CANCELLED
            elif self._memory_gb > limits.max_memory_gb:
                self._kill_cause = ExitCause.MEMORY_LIMIT
            elif self._task_start_time is None:
                if time.monotonic() - call_start_time > _STARTUP_TIMEOUT_SECONDS:
                    self._kill_cause = ExitCause.NOT_STARTED
            elif time.monotonic() - self._task_start_time > limits.timeout_seconds:
                self._kill_cause = ExitCause.TIMEOUT
            if self._kill_cause:
                process.kill()
                return

    def _get_exit_cause(self, exit_code: int) -> ExitCause:
        if self._kill_cause:
            return self._kill_cause
        if is_crash_code(exit_code, sys.platform) or self._memory_gb > _MIN_OUT_OF_MEMORY_GB:
            return ExitCause.CRASH
        return ExitCause.NOT_STARTED if self._task_start_time is None else ExitCause.KILLED


def is_crash_code(exit_code: int, platform: str) -> bool:
    """Return whether a process with `exit_code` failed by itself, as opposed to being killed."""
    if platform == "win32":
        # `abort` exits with 3, and an unhandled exception with its NTSTATUS error code.
        return exit_code == 3 or 0xC0000000 <= exit_code < 0xFFFFFFFF
    fault_signals = {"SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGSYS", "SIGTRAP"}
    return exit_code >= 0 or any(-exit_code == getattr(signal, name) for name in fault_signals)


def _read_worker_pid(replies: IO[bytes]) -> int:
    """Return the PID that a new worker announces, skipping any output of Python's startup."""
    for line in replies:
        if line.startswith(READY_MARKER):
            return int(line.removeprefix(READY_MARKER))
    raise EOFError("The worker exited during its startup.")
