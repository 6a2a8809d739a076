"""Tasks for the pool tests. This module imports quickly, so a worker that loads it starts fast."""

import ctypes
import os
import signal
import time


def signal_own_process(attempts_file, signal_number, failure_count):
    """Die by `signal_number` in the first `failure_count` attempts; return the attempt count."""
    with attempts_file.open("a") as file:
        file.write(".")
    attempt_count = len(attempts_file.read_text())
    if attempt_count <= failure_count:
        signal.raise_signal(signal_number)
    return attempt_count


def hang_holding_gil(pid_file):
    """Write this process's PID, and block as the CAD kernel does: no other thread can run."""
    pid_file.write_text(str(os.getpid()))
    ctypes.PyDLL(None).sleep(600)


def wait_for_file(started_file, release_file):
    started_file.touch()
    while not release_file.exists():
        time.sleep(0.01)
    return "released"


def allocate_memory(byte_count, seconds):
    data = b"x" * byte_count
    time.sleep(seconds)
    return len(data)


def raise_unpicklable_error():
    raise ValueError(lambda: None)
