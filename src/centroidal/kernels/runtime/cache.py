"""Compiled kernels on disk."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba

from centroidal import kernels, progress
from centroidal.kernels.runtime.host import BYTE_PATH, TILE
from centroidal.kernels.runtime.numba_internals import CacheHooks


@cache
def sources_digest(root: Path = Path(kernels.__file__).parent) -> str:
    return hashlib.sha256(b"".join(source.read_bytes() for source in sorted(root.rglob("*.py")))).hexdigest()


def writable_folder() -> Path | None:
    """The folder under which kernels are saved, if there is one."""
    *_, folder = CacheHooks().folders(writable_folder)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        return None
    return folder.parents[1] if folder.name == "__pycache__" else folder.parent


class KernelCache:
    """One file for each kernel and signature, valid for one state of all kernel sources.

    Numba's own cache misses edits to a callee in another file, shares an index that concurrent processes can
    garble, and does not read a folder that it cannot write. Here any trouble with the disk only means compiling again.
    """

    cache_path = None  # for a dispatcher's statistics

    def __init__(self, function: Callable[..., Any], hooks: CacheHooks) -> None:
        self._function, self._hooks = function, hooks

    def _places(self, signature: Any, codegen: Any) -> Iterator[Path]:
        function = self._function
        host = codegen.magic_tuple(), TILE, BYTE_PATH
        variant = repr((str(signature), host, numba.__version__, getattr(sys, "abiflags", "")))
        stem = f"{function.__module__.rpartition('.')[2]}.{function.__name__}-{function.__code__.co_firstlineno}"
        name = f"{stem}.{sys.implementation.cache_tag}.{hashlib.sha256(variant.encode()).hexdigest()[:16]}.nbc"
        return (folder / name for folder in self._hooks.folders(function))

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._places(signature, context.codegen()):
            with suppress(Exception), path.open("rb") as file:
                if pickle.load(file) == sources_digest():
                    return self._hooks.rebuild(context, *pickle.load(file))
        progress.report(progress.COMPILING)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        *_, path = self._places(signature, compiled.codegen)
        # Not `atomic_write`: a fork waits for the compiler's lock, which is held here, and holds up file locks.
        draft = path.with_name(f"{uuid4().hex}.draft")
        with suppress(OSError, RuntimeError, ValueError):
            try:
                draft.write_bytes(pickle.dumps(sources_digest()) + self._hooks.pickled(compiled))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
