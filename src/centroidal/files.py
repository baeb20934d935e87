"""Writing files so that a failure never leaves half of one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import BinaryIO

from centroidal.errors import InputError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block ends without an error.

    The folder must exist. A failure of the operating system is raised as an `InputError` that names `path`.
    """
    target = Path(os.path.realpath(path))  # A symbolic link is written through, as `open` would.
    try:
        # A file opened in a temporary folder has the usual permissions; a temporary file is its owner's alone.
        with TemporaryDirectory(prefix=".centroidal-", dir=target.parent) as folder:
            draft = Path(folder, "draft")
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
            f"Cannot write working files in {folder or gettempdir()}: {error.strerror or error}. Free some space there,"
            f" or name another folder {'with --scratch' if folder else 'in TMPDIR'}."
        ) from error
