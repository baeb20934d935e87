"""Frames set aside on disk between two passes over a table."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

import polars as pl

from centroidal.errors import InputError


class Spool:
    """A list of frames in a file that has no name, and so ends with the process. Any thread may read it."""

    def __init__(self, scratch: Path | None) -> None:
        self._scratch, self._lock, self._ends = scratch, Lock(), [0]
        with self._naming_faults():
            self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, closing tries the failed write again.
            self._file.close()

    def append(self, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        frame.write_ipc(buffer)
        with self._lock, self._naming_faults():
            self._file.seek(self._ends[-1])
            self._file.write(buffer.getbuffer())
            self._file.flush()
        self._ends.append(self._ends[-1] + buffer.tell())

    def __getitem__(self, at: int) -> pl.DataFrame:
        with self._lock, self._naming_faults():
            self._file.seek(self._ends[at])
            data = self._file.read(self._ends[at + 1] - self._ends[at])
        return pl.read_ipc(data)

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot keep working files in {self._scratch or tempfile.gettempdir()}: {error.strerror or error}."
                " Free some space there, or name another folder with --scratch."
            ) from None
