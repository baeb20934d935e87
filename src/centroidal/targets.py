"""Where results go: never over an input, over earlier results only on request, and all of them or none."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from centroidal.errors import InputError

SUMMARY_NAME = "summary.json"


def check_target(target: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse a file that must not or cannot be written, before any long work."""
    if target.exists() and any(file.exists() and target.samefile(file) for file in inputs):
        raise InputError(f"{target} is an input, and inputs are never replaced. Choose another place with -o.")
    if target.exists() and not target.is_file():
        raise InputError(f"{target} exists and is not a regular file. Choose another place with -o.")
    if os.path.lexists(target) and not force:
        raise InputError(f"{target} already exists. Replace it with --force, or choose another place with -o.")
    folder = nearest_existing(target.parent)
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write in {folder}: it is not a writable folder. Choose another place with -o.")


def fresh_name(stem: str, suffix: str = "") -> Path:
    """An unused name in the working folder: sales-clusters, sales-clusters-2 and so on."""
    names = chain([stem + suffix], (f"{stem}-{number}{suffix}" for number in count(2)))
    return Path(next(name for name in names if not os.path.lexists(name)))


@contextmanager
def drafted(folder: Path, earlier: Iterable[str] = (), parent: Path | None = None) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `folder` only if the block ends without an error.

    Files named in `earlier` that get no new version are removed, since they would contradict the new results. The
    drafts wait in `parent`, which must be on the same disk.
    """
    try:
        with TemporaryDirectory(prefix=".centroidal-", dir=parent or nearest_existing(folder)) as drafts:
            try:
                yield Path(drafts)
            except InputError as error:  # Users know a file by its final name.
                raise InputError(str(error).replace(str(Path(drafts)), str(folder))) from None
            folder.mkdir(parents=True, exist_ok=True)
            names = os.listdir(drafts)
            for name in names:
                with suppress(OSError):  # A private file stays private.
                    shutil.copymode(folder / name, Path(drafts, name))
                Path(drafts, name).replace(folder / name)
            for name in set(earlier).difference(names):
                (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror or error}.") from None


def write_summary(drafts: Path, summary: dict[str, Any]) -> None:
    (drafts / SUMMARY_NAME).write_text(json.dumps(summary, indent=2) + "\n", "utf-8")


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.lexists(place))
