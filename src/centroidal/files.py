"""Writing files so that a failure never leaves half of one."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from typing import BinaryIO

from centroidal.errors import InputError
from centroidal.wording import joined, option
from centroidal.working_folders import brief_folder, working_folder

StrPath = str | os.PathLike[str]

# Endings that promise a format. Any other, such as .txt or .tmp, or none, says nothing of a file's contents.
_PROMISES = re.compile(
    r"\.(csv|tsv|parquet|pq|arrow|feather|orc|avro|xls[xmb]?|ods|json|jsonl|ndjson|ya?ml|xml|html?|md|pdf|docx?|odt|rtf"
    r"|pptx?|png|jpe?g|gif|webp|svg|tiff?|np[yz]|h5|hdf5|mat|safetensors|pt|pkl|pickle|joblib|onnx|pmml|sql|sqlite3?|db"
    r"|duckdb|sav|dta|sas7bdat|rds|gz|bz2|xz|zst|zip|tar)"
)


def check_page_ending(path: StrPath) -> None:
    check_ending(path, "a report", [".html", ".htm"], " For a PDF, print that page from a browser.")


def check_ending(path: StrPath, what: str, endings: Sequence[str], remedy: str = "") -> None:
    """Refuse a name that promises another format than those of `endings`. Call it before long work."""
    if (ending := Path(path).suffix.lower()) not in endings and _PROMISES.fullmatch(ending):
        raise InputError(f"Cannot write {what} as {ending}. End its name with {joined(endings, 'or')}.{remedy}")


@contextmanager
def atomic_write(path: StrPath, is_brief: bool = False) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block ends without an error.

    The folder must exist. A failure of the operating system is raised as an `InputError` that names `path`.
    A block that `is_brief` goes without a lock, and so without the library for it.
    """
    target = Path(os.path.realpath(path))  # A symbolic link is written through, as `open` would.
    try:
        with (brief_folder if is_brief else working_folder)(target.parent) as folder:
            draft = folder / "draft"
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # A private file stays private, if it exists and its disk has permissions.
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def blamed_on_scratch(folder: StrPath | None) -> Iterator[None]:
    """Name the folder of working files, which is the temporary one if None, in a failure of the operating system."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write working files in {folder or folder_on_disk()}: {error.strerror or error}. Free some space"
            f" there, or name another folder {'with ' + option('scratch') if folder else 'in TMPDIR'}."
        ) from error


def folder_on_disk(*preferred: Path) -> Path:
    """Where working files go: a preferred or a temporary folder. One that lives in memory would defeat a budget."""
    candidates = [*preferred, Path(gettempdir()), Path("/var/tmp")]
    writable = list(filter(is_writable, candidates))
    return next((folder for folder in writable if not _is_in_memory(folder)), (writable or candidates)[0])


def is_writable(folder: Path) -> bool:
    return folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)


def _is_in_memory(folder: Path) -> bool:
    import psutil

    place = folder.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if place.is_relative_to(mount.mountpoint)]
    # Of two mounts in one place, the later hides the earlier.
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and nearest.fstype in ("tmpfs", "ramfs")
