"""The decorators that compile kernels, and their cache on disk.

Kernels allocate nothing, so they run without Numba's reference counts, whose atomic updates would make threads
fight over shared arrays.
"""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler_lock import global_compiler_lock

from centroidal import progress
from centroidal.files import atomic_write
from centroidal.kernels.host import TILE

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@cache
def _sources_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


class _KernelCache(NullCache):
    """One file for each kernel and signature, valid for one state of all kernel sources.

    Numba's own cache misses edits to a callee in another file, shares an index that concurrent processes can
    garble, and fails when it cannot write. Here any trouble with the disk only means compiling again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _locate(self, signature: Any, codegen: Any) -> tuple[Any, Path]:
        store = CompileResultCacheImpl(self._function)
        variant = repr((str(signature), codegen.magic_tuple(), numba.__version__, TILE))
        name = f"{store.filename_base}.{hashlib.sha256(variant.encode()).hexdigest()[:16]}.nbc"
        return store, Path(store.locator.get_cache_path(), name)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            store, path = self._locate(signature, context.codegen())
            with path.open("rb") as file:
                if pickle.load(file) == _sources_digest():
                    return store.rebuild(context, pickle.load(file))
        progress.report(progress.COMPILING)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, RuntimeError, ValueError):
            store, path = self._locate(signature, compiled.codegen)
            with atomic_write(path) as file:
                file.write(pickle.dumps(_sources_digest()) + numba.core.serialize.dumps(store.reduce(compiled)))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A serial loop that Python calls. It is compiled on first use, and releases the GIL."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A piece of a kernel, which only compiled code calls."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be written. To Numba that is another type, so rows always take it and compile once."""
    view = array.view()
    view.flags.writeable = False
    return view
