"""Errors whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class PartsightError(Exception):
    """An error that the user can fix. The message names the cause."""


class UnreadableError(PartsightError):
    """The file is not a usable part. A run reports it and continues."""


class TransientReadError(UnreadableError):
    """Reading failed because of the machine, not the file's content. A retry may succeed."""


@contextmanager
def explain_missing_system_libraries(component: str) -> Iterator[None]:
    """Convert a failure to load or initialize `component` into an error with install advice.

    `component` names a library that depends on OpenGL, and starts the message.
    """
    try:
        yield
    except Exception as error:  # PyOpenGL raises several exception types for a missing library
        raise PartsightError(
            f"{component} could not start, most likely because a system library is missing "
            f"({error}). "
            "On Debian or Ubuntu: sudo apt install libgl1 libglu1-mesa libegl1 libgl1-mesa-dri"
        ) from error
