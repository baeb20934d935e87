"""What is remembered about each part between passes: in memory while there is room, and on disk beyond that.

All of it can be computed again from the rows, so losing it costs only time.
"""

import io
import pickle
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from centroidal.files import StrPath, blamed_on_scratch, folder_on_disk
from centroidal.kernels.runtime.tiles import aligned
from centroidal.working_folders import working_folder


class Scratch:
    """A private folder, made on first use and removed on closing, on collection, at exit, or by a later run."""

    def __init__(self, parent: StrPath | None = None) -> None:
        self._parent = parent
        self._folder: Path | None = None

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        with blamed_on_scratch(self._parent):
            if self._folder is None:
                stack = ExitStack()
                self._folder = stack.enter_context(working_folder(Path(self._parent or folder_on_disk())))
                self._remove = weakref.finalize(self, stack.close)
            yield self._folder / name

    def close(self) -> None:
        if self._folder is not None:
            self._remove()
            self._folder = None


class _Entry(NamedTuple):
    pickled: bytes
    sizes: list[int]
    arrays: list[memoryview] | Path


class _Pickler(pickle.Pickler):
    rows: np.ndarray | None

    def persistent_id(self, item: Any) -> str | None:
        return "rows" if item is not None and item is self.rows else None


class _Unpickler(pickle.Unpickler):
    rows: Callable[[], np.ndarray]

    def persistent_load(self, _: Any) -> np.ndarray:
        return self.rows()


def _from_owner(view: memoryview) -> memoryview:
    """The same bytes, straight from the array that owns them. Otherwise each pass would add a view of a view."""
    owner: Any = view
    while (base := owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)) is not None:
        owner = base
    if not isinstance(owner, np.ndarray):
        return view
    whole = owner.ravel("K").view(np.uint8)
    start = np.frombuffer(view, np.uint8).ctypes.data - whole.ctypes.data
    return whole[start : start + view.nbytes].data


class Store:
    """Objects are kept pickled, which copies no array. That tells their size, and lets go of the part's rows."""

    def __init__(self, room: float = np.inf, scratch: Scratch | None = None) -> None:
        self.room = room
        self._scratch = scratch or Scratch()
        self._entries: dict[str, _Entry] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, ()  # Dask moves or spills a part without it.

    def keep(self, name: str, value: Any, rows: np.ndarray | None = None) -> None:
        """Remember `value`, but for any reference in it to `rows`."""
        self.forget(name)
        buffers: list[pickle.PickleBuffer] = []
        file = io.BytesIO()
        pickler = _Pickler(file, 5, buffer_callback=buffers.append)
        pickler.rows = rows
        pickler.dump(value)
        arrays = [_from_owner(buffer.raw()) for buffer in buffers]
        sizes = [array.nbytes for array in arrays]
        if sum(sizes) <= self.room:
            self.room -= sum(sizes)
            self._entries[name] = _Entry(file.getvalue(), sizes, arrays)
            return
        # A file is overwritten in place, which spares the system from finding its pages again.
        with self._scratch.writing(name) as path, path.open("r+b" if path.exists() else "wb") as spill:
            spill.writelines(arrays)
        self._entries[name] = _Entry(file.getvalue(), sizes, path)

    def recall(self, name: str, rows: Callable[[], np.ndarray], take: bool = False) -> Any:
        """The value, or None. Whoever will change it must `take` it out."""
        entry = self.forget(name) if take else self._entries.get(name)
        if entry is None:
            return None
        arrays: Any = entry.arrays
        if isinstance(entry.arrays, Path):
            arrays = [aligned(size, np.uint8) for size in entry.sizes]
            try:
                with entry.arrays.open("rb") as spill:
                    if [spill.readinto(array) for array in arrays] != entry.sizes:
                        return None
            except OSError:
                return None
        unpickler = _Unpickler(io.BytesIO(entry.pickled), buffers=arrays)
        unpickler.rows = rows
        return unpickler.load()

    def forget(self, name: str, delete: bool = False) -> _Entry | None:
        entry = self._entries.pop(name, None)
        if entry and not isinstance(entry.arrays, Path):
            self.room += sum(entry.sizes)
        elif entry and delete:
            Path(str(entry.arrays)).unlink(missing_ok=True)
        return entry
