"""Array type aliases and the Numba decorators used throughout the package."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from partsight.core.jit_cache import DependencyAwareCache

type FloatArray = NDArray[np.floating[Any]]
type ComplexArray = NDArray[np.complex128]
type IntArray = NDArray[np.integer[Any]]
type BoolArray = NDArray[np.bool_]
type UInt8Array = NDArray[np.uint8]

# Named arrays: what a stage computes for one part, and what the result store holds.
type Record = dict[str, NDArray[Any]]

# For an integer constant in a kernel. Numba would compile a callee once more for each literal.
as_int64 = cast(Callable[[int], int], np.int64)


def jit_compile[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with Numba, cached on disk. Division by zero gives inf, as it does in NumPy."""
    return _build_dispatcher(function)


def jit_compile_fastmath[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_compile`, but allow reassociation and fused multiply-add, so sums vectorize."""
    return _build_dispatcher(function, fastmath={"reassoc", "contract"})


def _build_dispatcher[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # The C wrapper serves only first-class function types, and takes a tenth of the compile time.
    options["no_cfunc_wrapper"] = True
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Numba raises if neither the installation nor the user's cache directory is writable.
    with suppress(RuntimeError):
        # What `dispatcher.enable_caching` does, with another cache class.
        dispatcher._cache = DependencyAwareCache(function)
        dispatcher.compile = partial(dispatcher._cache.compile_once, dispatcher.compile)
    return cast(Function, dispatcher)
