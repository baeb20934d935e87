"""Where a table's bytes come from: a file, standard input or many Parquet files, perhaps gzipped."""

import glob
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np

from centroidal.errors import InputError

STANDARD_INPUT = Path("-")
BLOCK_BYTES = 2 << 20
PROBE_BYTES = 1 << 20  # of text, which tell the size of its rows

Format = Literal["text", "parquet", "arrow", "array", "workbook"]

_SIGNATURES: dict[bytes, Format] = {
    b"\x93NUMPY": "array",
    b"ARROW1\0": "arrow",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
}


def names_many(source: str | os.PathLike[str]) -> bool:
    """Whether this is a folder or a glob. A file that exists is never a pattern, whatever its name."""
    return os.path.isdir(source) or (not os.path.lexists(source) and bool(re.search(r"[*?\[]", os.fspath(source))))


def input_files(source: str | os.PathLike[str]) -> list[Path]:
    """The files that a path, a folder or a glob stands for, with part-2 before part-10. Standard input has none."""
    path = Path(source)
    if not names_many(path):
        return [] if path == STANDARD_INPUT else [path]
    files = set()
    for match in [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True)):
        # Writers leave _SUCCESS, _temporary/ and .crc files beside the parts.
        inside = [match / name for name in glob.glob("**", root_dir=match, recursive=True)] if match.is_dir() else []
        files |= {file for file in inside if not any(part[0] == "_" for part in file.relative_to(match).parts)}
        files |= set() if match.name.startswith("_") else {match}
    return sorted(filter(Path.is_file, files), key=_natural_order)


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    return [int(run) if at % 2 else run for at, run in enumerate(re.split("([0-9]+)", str(path)))], str(path)


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong."""
    name = "Standard input" if path == STANDARD_INPUT else str(path)
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}: The gzip file is damaged: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None


class Rewound(io.RawIOBase):
    """A stream whose `start` is known, as a pipe cannot seek back. It yields at most `max_bytes`, or refuses."""

    def __init__(self, stream: Any, n_known: int = 1024, max_bytes: int | None = None) -> None:
        self.start = stream.read(n_known)
        self._stream, self._max_bytes, self._given = stream, max_bytes, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.start[self._given : self._given + len(buffer)] or self._stream.read(len(buffer))
        self._given += len(data)
        if self._max_bytes is not None and self._given > self._max_bytes:
            raise InputError(f"It unpacks to more than {self._max_bytes >> 30} GiB. Unpack it first.")
        buffer[: len(data)] = data
        return len(data)


class Source:
    """An open file's format, which its first bytes tell whatever it is called, and its unpacked bytes."""

    def __init__(self, file: BinaryIO, max_unpacked: int | None) -> None:
        content = Rewound(file)
        self.file, self.is_packed = file, content.start.startswith(b"\x1f\x8b")
        if self.is_packed:
            content = Rewound(gzip.GzipFile(fileobj=io.BufferedReader(content)), max_bytes=max_unpacked)
        self.stream = io.BufferedReader(content, 1 << 16)
        self.format: Format = next(
            (kind for mark, kind in _SIGNATURES.items() if content.start.startswith(mark)), "text"
        )
        # A CSV's first column may be called PAR1, but no control character follows that.
        if re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", content.start):
            self.format = "parquet"


@contextmanager
def opened(path: Path, max_unpacked: int | None = None) -> Iterator[Source]:
    with blamed_on(path), ExitStack() as stack:
        if path == STANDARD_INPUT and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError("Nothing is piped in. Name a file, or use: ... | centroidal fit -")
        yield Source(sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb")), max_unpacked)


@contextmanager
def reading_array() -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError) as error:
        raise InputError(f"The array is damaged, or holds objects instead of numbers: {error}") from None


def mapped_array(path: Path) -> np.ndarray:
    with reading_array():
        return np.lib.format.open_memmap(path, "r")


def is_array_file(path: Path) -> bool:
    """Whether this is a .npy file that can be mapped."""
    if path == STANDARD_INPUT or not os.path.isfile(path):
        return False
    with opened(path) as source:
        return source.format == "array" and not source.is_packed
