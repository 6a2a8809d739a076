"""Turn the errors that a user can put right into one-line messages."""

import errno
import os
import sqlite3

from partsight.core.errors import PartsightError

_DISK_FULL = "The disk is full. Free some space and run again; what was finished is kept."
_SQLITE_DISK_ERRORS = ("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")
_MAX_CHAIN_DEPTH = 20  # Dagster raises an error again from its own wrapper, which makes a cycle


def explain_error(error: BaseException | None, depth: int = 0) -> str | None:
    """Return a message for an error or for any of its causes; None if it is a bug."""
    if error is None or depth > _MAX_CHAIN_DEPTH:
        return None
    match error:
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return _DISK_FULL
        case PartsightError():
            return str(error)
        case sqlite3.Error(sqlite_errorcode=sqlite3.SQLITE_FULL):
            return _DISK_FULL
        case sqlite3.OperationalError() if error.sqlite_errorname.startswith(_SQLITE_DISK_ERRORS):
            return f"Cannot write to the home ({error}). Is its disk full or read-only?"
        case OSError(strerror=str(cause), filename=str(file_name)):
            return f"{cause}: {file_name}"
    # Libraries written in Rust and C++ keep only the text of a system error.
    if os.strerror(errno.ENOSPC) in str(error):
        return _DISK_FULL
    return explain_error(error.__cause__ or error.__context__, depth + 1)
