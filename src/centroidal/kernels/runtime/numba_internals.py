"""Every private name of Numba that kernels use. Check them before raising the bound on Numba's version."""

import gc
import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import cgutils as cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock as global_compiler_lock

NO_REFERENCE_COUNTS = {"_nrt": False}

# They serve closures, array expressions and loops over mixed tuples, none of which a kernel has.
_IDLE_PASSES = {"inline_closure_likes", "nopython_rewrites", "inline_overloads", "literal_unroll", "LiteralPropagation"}
_IDLE_PASSES |= {"ir_legalization"}  # It marks where variables die, which only reference counts need.


class _KernelLibrary(JITCodeLibrary):
    """Optimised once, with its pieces in place. Numba's other two rounds serve reference counts."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.name.startswith("_ZN7cpython"):  # It only unpacks the arguments, and is long.
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _PieceLibrary(_KernelLibrary):
    """Left as it is written, for kernels to link."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):
    """Numba's compiler, less the work that does nothing for a kernel."""

    library_class = _KernelLibrary

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _IDLE_PASSES]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # Compiling makes a great many objects, nearly all of which live until it ends.
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class PieceCompiler(KernelCompiler):
    """Numba would optimise a piece and make machine code of it, and again in each piece that calls it."""

    library_class = _PieceLibrary

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        key = object().__sizeof__  # Numba files compiled code under its entry point, which must be a built-in.
        compiled.target_context.insert_user_function(key, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=key)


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
