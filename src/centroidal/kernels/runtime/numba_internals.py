"""Every private name of Numba that kernels use. Check them before raising the bound on Numba's version."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import cgutils as cgutils
from numba.core.compiler_lock import global_compiler_lock as global_compiler_lock

NO_REFERENCE_COUNTS = {"_nrt": False}


class CacheHooks:
    """What a cache needs of Numba. Creating this fails if any of it is gone."""

    def __init__(self) -> None:
        from numba.core.caching import InTreeCacheLocator, UserProvidedCacheLocator, UserWideCacheLocator
        from numba.core.compiler import CompileResult
        from numba.core.serialize import dumps

        self._named, self._usual = UserProvidedCacheLocator, (InTreeCacheLocator, UserWideCacheLocator)
        self._dumps, self._reduce, self.rebuild = dumps, CompileResult._reduce, CompileResult._rebuild

    def pickled(self, compiled: Any) -> bytes:
        """The arguments that `rebuild` takes after a context."""
        return self._dumps(self._reduce(compiled))

    def folders(self, function: Callable[..., Any]) -> Iterator[Path]:
        """NUMBA_CACHE_DIR, the folder beside the source and the user's, up to the first that can be written."""
        for kind in (self._named, *self._usual) if numba.config.CACHE_DIR else self._usual:
            locator = kind(function, inspect.getfile(function))
            yield Path(locator.get_cache_path())
            with suppress(OSError):
                locator.ensure_cache_path()
                return


def attach_cache(dispatcher: Any, cache_of: Callable[[Callable[..., Any], CacheHooks], Any]) -> None:
    """Give the dispatcher a cache or, if this Numba has no place for one, a warning."""
    with suppress(ImportError, AttributeError):
        if hasattr(dispatcher._cache, "load_overload") and hasattr(dispatcher._cache, "save_overload"):
            dispatcher._cache = cache_of(dispatcher.py_func, CacheHooks())
            return
    _warn_of_no_cache()


@cache
def _warn_of_no_cache() -> None:
    warnings.warn(
        f"Centroidal cannot cache its kernels with Numba {numba.__version__}, so every run compiles them. Install a"
        " release of Numba that it supports: pip install --upgrade centroidal",
        RuntimeWarning,
        stacklevel=1,
    )
