"""Frames and arrays set aside on disk, in files that have no name and so end with the process at the latest."""

import io
import mmap
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Lock
from typing import IO

import numpy as np
import polars as pl

from centroidal.files import blamed_on_scratch
from centroidal.rows.checks import shared_mapping


class Spool:
    """A list of frames. Any thread may read it."""

    def __init__(self, scratch: Path | None) -> None:
        self._scratch, self._lock, self._ends = scratch, Lock(), [0]
        with blamed_on_scratch(self._scratch):
            self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, closing tries the failed write again.
            self._file.close()

    def append(self, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        frame.write_ipc(buffer, compression="lz4")
        with self._lock, blamed_on_scratch(self._scratch):
            self._file.seek(self._ends[-1])
            self._file.write(buffer.getbuffer())
            self._file.flush()
        self._ends.append(self._ends[-1] + buffer.tell())

    @property
    def count(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, at: int) -> pl.DataFrame:
        with self._lock, blamed_on_scratch(self._scratch):
            self._file.seek(self._ends[at])
            data = self._file.read(self._ends[at + 1] - self._ends[at])
        return pl.read_ipc(data)


def mapped_arrays(batches: Iterable[dict[str, np.ndarray]], scratch: Path) -> dict[str, np.ndarray]:
    """Each name's vectors end to end, mapped from a file that lasts as long as the array does."""
    with ExitStack() as stack, blamed_on_scratch(scratch):
        files: dict[str, IO[bytes]] = {}
        for batch in batches:
            for name, values in batch.items():
                if name not in files:
                    files[name] = stack.enter_context(tempfile.TemporaryFile(dir=scratch, buffering=0))
                values.tofile(files[name])
        return {name: np.memmap(file, batch[name].dtype, "r+") for name, file in files.items()}


def rows_of(array: np.ndarray, span: slice) -> np.ndarray:
    """Some rows of an array. Those of a mapped one are copied, and its pages leave memory again."""
    if (mapping := shared_mapping(array)) is None:
        return array[span]
    rows = np.array(array[span])
    with suppress(AttributeError, OSError):  # not on Windows, nor for locked pages
        mapping.madvise(mmap.MADV_DONTNEED)
    return rows
