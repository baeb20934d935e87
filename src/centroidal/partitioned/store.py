"""What is remembered about each part between passes: in memory while there is room, and on disk beyond that.

All of it can be computed again from the rows, so losing it costs only time.
"""

import pickle
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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


class _Spilled(NamedTuple):
    """A pickle whose arrays lie end to end in a file."""

    pickled: bytes
    sizes: list[int]
    path: Path

    def load(self) -> Any:
        arrays = [aligned(size, np.uint8) for size in self.sizes]
        with suppress(OSError), self.path.open("rb") as file:
            if [file.readinto(array.data) for array in arrays] == self.sizes:
                return pickle.loads(self.pickled, buffers=[array.data for array in arrays])
        return None


class Store:
    """Values by name. `room` is the bytes of their arrays that may still stay in memory."""

    def __init__(self, room: float = np.inf, scratch: Scratch | None = None) -> None:
        self.room = room
        self._scratch = scratch or Scratch()
        self._entries: dict[str, tuple[Any, int]] = {}  # a value and the room that it takes

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, ()  # Dask moves or spills a part without it.

    def keep(self, name: str, value: Any) -> None:
        self.forget(name)
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, 5, buffer_callback=buffers.append)  # It copies no array, and tells their sizes.
        sizes = [buffer.raw().nbytes for buffer in buffers]
        if sum(sizes) <= self.room:
            self.room -= sum(sizes)
            self._entries[name] = value, sum(sizes)
            return
        # A file is overwritten in place, which spares the system from finding its pages again.
        with self._scratch.writing(name) as path, path.open("r+b" if path.exists() else "wb") as file:
            file.writelines(buffer.raw() for buffer in buffers)
        self._entries[name] = _Spilled(pickled, sizes, path), 0

    def recall(self, name: str, take: bool = False) -> Any:
        """The value, or None. Whoever will change it must `take` it out."""
        value = self.forget(name) if take else self._entries.get(name, (None, 0))[0]
        return value.load() if isinstance(value, _Spilled) else value

    def forget(self, name: str, delete: bool = False) -> Any:
        value, size = self._entries.pop(name, (None, 0))
        self.room += size
        if delete and isinstance(value, _Spilled):
            value.path.unlink(missing_ok=True)
        return value
