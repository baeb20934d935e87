"""Where a table's bytes come from: a file, standard input or many Parquet files, perhaps gzipped or zipped."""

import glob
import gzip
import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, Literal

import numpy as np

from centroidal.errors import InputError
from centroidal.wording import listed, quoted

STANDARD_INPUT = Path("-")
BLOCK_BYTES = 2 << 20
PROBE_BYTES = 1 << 20  # of text, which tell the size of its rows

Format = Literal["text", "parquet", "arrow", "array", "workbook", "sqlite", "SPSS", "Stata", "SAS", "SAS transport"]

# Patterns for a file's first bytes. A CSV's first column may be called PAR1, but no control character follows that.
_SIGNATURES: dict[Format, bytes] = {
    "parquet": rb"PAR1[\x00-\x08\x0e-\x1f]",
    "arrow": rb"ARROW1\x00|\xff\xff\xff\xff",
    "array": rb"\x93NUMPY",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "sqlite": rb"SQLite format 3\x00",
    "SPSS": rb"\$FL[23]@\(#\)",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
_HAS_PASSWORD = 1  # among the flags of a zipped file
_OF_WORKBOOK = re.compile(r"xl/|\[Content_Types\]\.xml$|content\.xml$")
_BESIDE_TABLE = re.compile(r"(?i)(^|/)(\.|__MACOSX/|(readme|licen[cs]e)(\.\w+)?$)|(/|\.(md|pdf|names|html|docx?))$")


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
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        packing = "zip" if isinstance(error, zipfile.BadZipFile) or path.suffix.lower() == ".zip" else "gzip"
        raise InputError(f"{name}: The {packing} file is damaged: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None


class Rewound(io.RawIOBase):
    """A stream whose `start` is known, as a pipe cannot seek back. It yields at most `max_bytes`, or refuses."""

    def __init__(self, stream: Any, n_known: int = 8192, max_bytes: int | None = None) -> None:
        self.start = stream.read(n_known)
        self._stream, self._max_bytes, self._given = stream, max_bytes, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if known := self.start[self._given : self._given + len(buffer)]:
            buffer[: len(known)] = known
        count = len(known) or self._stream.readinto(buffer)
        self._given += count
        if self._max_bytes is not None and self._given > self._max_bytes:
            raise _too_large(self._max_bytes)
        return count


def _too_large(max_bytes: int) -> InputError:
    return InputError(f"It unpacks to more than {max_bytes >> 30} GiB. Unpack it first.")


def _zipped_table(file: BinaryIO, max_unpacked: int | None) -> IO[bytes] | None:
    """None for a workbook, which is a zip file too, and for what may be a damaged one."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return None
    if any(map(_OF_WORKBOOK.match, archive.namelist())):
        return None
    members = [own for own in archive.infolist() if not _BESIDE_TABLE.search(own.filename)]
    if len(members) != 1:
        names = f"{len(members):,} files: {listed([quoted(own.filename) for own in members])}"
        raise InputError(f"The zip file holds {names if members else 'no table'}. Unpack it, and name one table.")
    # Python unpacks the other methods without a bound on each piece. It reads no further than the stated size.
    if members[0].flag_bits & _HAS_PASSWORD or members[0].compress_type not in (
        zipfile.ZIP_STORED,
        zipfile.ZIP_DEFLATED,
    ):
        raise InputError("The zip file has a password, or an unusual compression. Unpack it first.")
    if max_unpacked is not None and members[0].file_size > max_unpacked:
        raise _too_large(max_unpacked)
    return archive.open(members[0])


class Source:
    """An open file's format, which its first bytes tell whatever it is called, and its unpacked bytes."""

    def __init__(self, file: BinaryIO, max_unpacked: int | None) -> None:
        content = Rewound(file)
        self.file, self.is_packed = file, content.start.startswith(b"\x1f\x8b")
        if self.is_packed:
            content = Rewound(gzip.GzipFile(fileobj=io.BufferedReader(content)), max_bytes=max_unpacked)
        elif content.start.startswith(b"PK\x03\x04"):
            whole = file if file.seekable() else io.BytesIO(content.readall())  # Its list of files comes last.
            self.is_packed = (table := _zipped_table(whole, max_unpacked)) is not None
            whole.seek(0)
            content = Rewound(table or whole)
        self.stream = io.BufferedReader(content, 1 << 16)
        self.format: Format = next((kind for kind, own in _SIGNATURES.items() if re.match(own, content.start)), "text")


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


def format_on_disk(path: Path) -> Format | None:
    """None unless this is a file that can be read where it lies."""
    if path == STANDARD_INPUT or not os.path.isfile(path):
        return None
    with opened(path) as source:
        return None if source.is_packed else source.format


def is_array_file(path: Path) -> bool:
    """Whether this is a .npy file that can be mapped."""
    return format_on_disk(path) == "array"
