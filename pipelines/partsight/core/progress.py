"""Progress bars, written to standard error."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

_IS_HIDDEN = ContextVar("is_progress_hidden", default=False)


@contextmanager
def hide_progress() -> Iterator[None]:
    """Suppress progress bars, for steps nested in one that has its own bar."""
    with _IS_HIDDEN.set(True):
        yield


@contextmanager
def show_progress() -> Iterator[None]:
    """Undo `hide_progress`, for a nested step that takes far longer than the outer one."""
    with _IS_HIDDEN.set(False):
        yield


def track_progress[Item](items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield `items` while showing a progress bar, unless `total` is 0.

    Only the main thread shows one: a bar replaces `sys.stdout` and `sys.stderr` while it lasts, and
    overlapping bars would restore them out of order.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    if _IS_HIDDEN.get() or not total or not is_main_thread:
        yield from items
        return
    columns = ("{task.description:<30}", BarColumn(30), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        yield from progress.track(items, total=total, description=description)
