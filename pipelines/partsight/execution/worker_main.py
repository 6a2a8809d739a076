"""The program of a worker process, and its protocol on standard input and output.

The worker first writes a line with `READY_MARKER` and its PID. It answers each pickled task with an
empty message once the task's modules are imported, and then with a pickled `(result, error)`.
"""

import ctypes
import os
import pickle
import signal
import struct
import sys
from contextlib import suppress
from typing import IO

from partsight.core.errors import PartsightError, TransientReadError, UnreadableError
from partsight.execution.pools import TaskError

READY_MARKER = b"partsight worker "

_MESSAGE_LENGTH = struct.Struct("<Q")

# From <malloc.h>.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def write_message(stream: IO[bytes], message: bytes) -> None:
    stream.write(_MESSAGE_LENGTH.pack(len(message)))
    stream.write(message)
    stream.flush()


def read_message(stream: IO[bytes]) -> bytes:
    """Return the next message. Raise `EOFError` if the writer exits before it is complete."""
    (byte_count,) = _MESSAGE_LENGTH.unpack(_read_bytes(stream, _MESSAGE_LENGTH.size))
    return _read_bytes(stream, byte_count)


def raise_malloc_thresholds() -> None:
    """Make glibc reuse freed memory instead of returning it to the operating system.

    Dask configures glibc to return each freed array, which slows the stages by half.
    """
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)


def _read_bytes(stream: IO[bytes], byte_count: int) -> bytes:
    data = stream.read(byte_count)
    if len(data) < byte_count:
        raise EOFError(f"The pipe closed after {len(data)} of {byte_count} bytes.")
    return data


def _detach_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Return private copies of standard input and output, which no library can read or print to."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_descriptor, 0)
    os.dup2(null_descriptor, 1)
    return requests, replies


def _run_task(request: bytes, replies: IO[bytes]) -> bytes:
    """Return the pickled result or `TaskError` of a task, and the error for the parent to raise."""
    try:
        try:
            function = pickle.loads(request)
        finally:
            write_message(replies, b"")
        return pickle.dumps((function(), None))
    except UnreadableError as error:
        result = TaskError(str(error), is_permanent=not isinstance(error, TransientReadError))
    except (PartsightError, ImportError) as error:  # every other task would fail in the same way
        return pickle.dumps((None, error))
    except Exception as error:
        result = TaskError(f"{type(error).__name__}: {error}", is_permanent=False)
    return pickle.dumps((result, None))


def _serve_tasks() -> None:
    """Run tasks until the parent closes a pipe or exits."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl+C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # an ignored signal would be inherited
    raise_malloc_thresholds()
    requests, replies = _detach_standard_streams()
    with suppress(EOFError, OSError):
        replies.write(b"\n%b%d\n" % (READY_MARKER, os.getpid()))
        replies.flush()
        while True:
            write_message(replies, _run_task(read_message(requests), replies))
    os._exit(0)  # skips flushing the closed pipe, which would print a traceback


if __name__ == "__main__":
    _serve_tasks()
