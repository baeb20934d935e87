"""The decorators that compile kernels.

Kernels allocate nothing, so they run without Numba's reference counts, whose atomic updates would make threads
fight over shared arrays.
"""

import os
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from centroidal.kernels.runtime.cache import KernelCache
from centroidal.kernels.runtime.numba_internals import (
    NO_REFERENCE_COUNTS,
    KernelCompiler,
    PieceCompiler,
    attach_cache,
    global_compiler_lock,
)

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **NO_REFERENCE_COUNTS}
_PIECE_OPTIONS = {"pipeline_class": PieceCompiler, "forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A serial loop that Python calls. It is compiled on first use, and releases the GIL."""
    dispatcher = numba.njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    attach_cache(dispatcher, KernelCache)
    return dispatcher


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A piece of a kernel, which only compiled code calls."""
    return numba.njit(**_PIECE_OPTIONS)(function)


def by_first_type(choices: dict[type, Any]) -> Callable[..., Any]:
    """A piece of a kernel that is one of `choices`, by the named tuple that comes first. Only that one is compiled."""

    def chosen(*arguments: Any) -> Any:
        raise TypeError("Only compiled code can call this.")

    @overload(chosen, jit_options=_PIECE_OPTIONS)
    def choose(*arguments):  # type: ignore[no-untyped-def]  # Numba compares this signature with the result's
        piece = choices[arguments[0].instance_class]
        return lambda *arguments: piece(*arguments)

    return chosen


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be written. To Numba that is another type, so rows always take it and compile once."""
    view = array.view()
    view.flags.writeable = False
    return view
