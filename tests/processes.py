"""Helpers for tests that start and kill processes."""

import time

import psutil

_TIMEOUT_SECONDS = 300


def wait_until(predicate):
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline, f"{predicate} is false after {_TIMEOUT_SECONDS} seconds"
        time.sleep(0.02)


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
