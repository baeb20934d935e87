"""Frames set aside on disk between two passes over a table."""

import io
import tempfile
from contextlib import suppress
from pathlib import Path
from threading import Lock

import polars as pl

from centroidal.files import blamed_on_scratch


class Spool:
    """A list of frames in a file that has no name, and so ends with the process. Any thread may read it."""

    def __init__(self, scratch: Path | None) -> None:
        self._scratch, self._lock, self._ends = scratch, Lock(), [0]
        with blamed_on_scratch(self._scratch):
            self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, closing tries the failed write again.
            self._file.close()

    def append(self, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        frame.write_ipc(buffer)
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
