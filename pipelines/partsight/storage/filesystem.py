"""File operations that tolerate links, other devices, and Windows' open and read-only files."""

import errno
import os
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path

from partsight.core.errors import PartsightError

STAGING_SUFFIX = ".partsight-tmp"

_RENAME_RETRY_DELAYS_SECONDS = (0.01, 0.05, 0.2, 0.5)


def move_atomically(source: Path, target: Path) -> None:
    """Move a file or directory to `target`, which may be on another device.

    A directory may replace an empty directory, or fill the empty directory that `target` links to.
    """
    if source.is_dir():
        target = target.resolve()
        with suppress(OSError):
            target.rmdir()  # Windows cannot rename onto an empty directory
    sync_to_disk(source)
    try:
        replace_with_retries(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        replace_with_retries(stage_copy(source, target), target)
        remove_path(source)


def stage_copy(source: Path, target: Path) -> Path:
    """Copy `source` to a hidden sibling of `target`, and return it: it can be renamed to it."""
    staged_path = target.with_name(f".{target.name}{STAGING_SUFFIX}")
    remove_path(staged_path)
    source.copy(staged_path)
    sync_to_disk(staged_path)
    return staged_path


def replace_with_retries(source: Path, target: Path) -> None:
    """Rename `source` to `target`. Windows refuses if either is open or `target` is read-only."""
    for delay_seconds in _RENAME_RETRY_DELAYS_SECONDS:
        try:
            source.replace(target)
        except PermissionError:
            _clear_read_only_flag(target)
            time.sleep(delay_seconds)
        else:
            return
    source.replace(target)


def remove_path(path: Path) -> None:
    """Delete a file, a link or a directory tree, even a read-only one. Skip what is in use."""
    if path.is_symlink() or path.is_junction():
        path.unlink()
        return
    _clear_read_only_flag(path)
    with suppress(OSError):
        if path.is_dir():
            for child in path.iterdir():
                remove_path(child)
            path.rmdir()
        else:
            path.unlink()


def overwrite_file(source: Path, target: Path) -> None:
    """Copy the file `source` over `target` in place, which is not atomic."""
    shutil.copyfile(source, target)
    sync_to_disk(target)


def sync_to_disk(path: Path) -> None:
    """Fsync a file, or a directory's top-level files, so that a power loss cannot truncate them."""
    for file_path in [path, *path.glob("*")]:
        if file_path.is_file() and os.access(file_path, os.W_OK):
            with file_path.open("rb+") as file:
                os.fsync(file.fileno())


def get_file_version(path: Path) -> tuple[int, ...] | None:
    """Return a value that changes when the file is written or replaced; None if it is missing."""
    try:
        file_stat = path.stat()
    except FileNotFoundError, NotADirectoryError:
        return None
    return file_stat.st_ino, file_stat.st_size, file_stat.st_mtime_ns, file_stat.st_ctime_ns


def check_link_target(path: Path) -> None:
    """Raise a `PartsightError` if `path` is a dangling link, as when a share is not mounted."""
    if (path.is_symlink() or path.is_junction()) and not path.exists():
        raise PartsightError(
            f"{path} is a link to {path.readlink()}, which does not exist. "
            "Restore its target, or remove the link."
        )


def _clear_read_only_flag(path: Path) -> None:
    with suppress(OSError):
        mode = path.lstat().st_mode
        if not mode & stat.S_IWUSR:
            path.chmod(mode | stat.S_IWUSR)
