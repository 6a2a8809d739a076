"""A Numba disk cache that notices changes to the constants and functions that a function uses.

Numba inlines both into the compiled code, but checks only the file of the function itself.
Processes that share the cache compile each function once between them.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from enum import EnumType
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

# Numba has its own implementation of what these modules contain, and checks its own version.
_LIBRARY_NAMES = ("math", "numba", "numpy")

_LOCK_TIMEOUT_SECONDS = 30  # then compile anyway: the lock's holder may be suspended

_CACHES: list[DependencyAwareCache] = []  # of the functions imported so far


class DependencyAwareCache(FunctionCache):
    """Adds `compute_dependency_key` to the key of each compiled signature."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        _CACHES.append(self)

    @property
    def is_empty(self) -> bool:
        """Whether no signature is cached for the current source file and version of Numba."""
        return not self._cache_file._load_index()  # type: ignore[no-untyped-call]

    def compile_once(self, compile_signature: Callable[[Any], Any], signature: Any) -> Any:
        """Call `Dispatcher.compile`, after waiting for any process that is compiling the function.

        That process's result is then loaded from the cache. File locks are nested in call order,
        inside Numba's own lock, so they cannot deadlock.
        """
        with global_compiler_lock, ExitStack() as stack:
            with suppress(OSError):  # a timeout, or a cache directory that cannot be locked
                stack.enter_context(self._lock)
            return compile_signature(signature)

    @cached_property
    def _lock(self) -> FileLock:
        path = Path(self.cache_path) / f"{self._impl.filename_base}.lock"
        return FileLock(path, _LOCK_TIMEOUT_SECONDS)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, str]:
        # Called at the first use, when the globals defined below the function exist too.
        numba_key = super()._index_key(signature, codegen)  # type: ignore[no-untyped-call]
        return numba_key, compute_dependency_key(self._py_func)


def has_cached_code() -> bool:
    """Return whether any imported function has been compiled by this or an earlier process."""
    return not all(cache.is_empty for cache in _CACHES)


def compute_dependency_key(function: FunctionType) -> str:
    """Return a hash of the function's code and of every global that it reaches, transitively.

    It is the same in every process, and unaffected by edits to anything else in their files.
    """
    descriptions = _describe_function(function, visited=set())
    return hashlib.sha256("\n".join(descriptions).encode()).hexdigest()


def _describe_function(function: FunctionType, visited: set[object]) -> Iterator[str]:
    if function in visited:
        return
    visited.add(function)
    names = sorted(_list_names(function.__code__))
    closure_values = [cell.cell_contents for cell in function.__closure__ or ()]
    for value in (function.__code__, function.__defaults__, *closure_values):
        yield from _describe_value(value, visited)
    yield from _describe_namespace(function.__globals__, names, visited, parent_modules=())


def _describe_namespace(
    namespace: dict[str, Any],
    names: list[str],
    visited: set[object],
    parent_modules: tuple[ModuleType, ...],
) -> Iterator[str]:
    """Describe the entries among `names`, and those of each module among them, as in `a.b.C`."""
    for name in filter(namespace.__contains__, names):
        value = namespace[name]
        yield name
        if not isinstance(value, ModuleType):
            yield from _describe_value(value, visited)
        elif value.__name__.partition(".")[0] in _LIBRARY_NAMES:
            yield value.__name__
        elif value not in parent_modules:
            yield from _describe_namespace(vars(value), names, visited, (*parent_modules, value))


def _describe_value(value: Any, visited: set[object]) -> Iterator[str]:
    match value:
        case Dispatcher():
            yield from _describe_value(sorted(value.targetoptions.items()), visited)
            yield from _describe_function(value.py_func, visited)
        case _Intrinsic():  # its whole file, which may also define types and operators
            yield hashlib.sha256(Path(inspect.getfile(value._defn)).read_bytes()).hexdigest()
        case CodeType():
            yield f"{value.co_code.hex()} {value.co_names}"
            yield from _describe_value(value.co_consts, visited)
        case np.ndarray():
            yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
        case EnumType():
            yield repr(list(value))
        case tuple() | list():
            yield f"{len(value)} {getattr(value, '_fields', '')}"
            for item in value:
                yield from _describe_value(item, visited)
        case set() | frozenset():
            yield repr(sorted(map(repr, value)))  # their order differs between processes
        case None | int() | float() | complex() | str() | bytes() | slice() | np.generic():
            yield repr(value)
        case _:  # a class or a library's function, whose `repr` may contain its address
            yield f"{getattr(value, '__name__', type(value))} {getattr(value, '_fields', '')}"


def _list_names(code: CodeType) -> set[str]:
    """Return the global and attribute names in `code` and in the functions nested in it."""
    nested_codes = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*map(_list_names, nested_codes))
