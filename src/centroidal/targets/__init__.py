"""Where results go: never over an input, the user's own file or another run's work, and all of them or none."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from centroidal.errors import InputError
from centroidal.files import is_writable
from centroidal.targets.claims import PlaceError, claim, try_claim
from centroidal.targets.record import RECORD_NAME, SUMMARY_NAME, earlier_results, write_record
from centroidal.wording import option
from centroidal.working_folders import swapped, working_folder


def check_target(target: Path, inputs: Iterable[Path], force: bool) -> None:
    """Claim a file that the user named, or refuse it if it must not or cannot be written, before any long work."""
    _check_writable(target.parent)
    _check_replaceable(target, inputs)
    claim(target)
    _check_forced(target, force)


def check_results(folder: Path, names: Iterable[str], inputs: Iterable[Path], force: bool) -> None:
    """As `check_target`, for a folder that is to get files of these names. The user did not name them, so only an
    earlier run's may be replaced."""
    claim_folder(folder)
    names, inputs = list(names), list(inputs)
    for name in names:
        _check_replaceable(folder / name, inputs)
    _refuse_foreign(folder, names, earlier_results(folder, names))
    for name in names:
        _check_forced(folder / name, force)


def claim_folder(folder: Path) -> None:
    _check_writable(folder)
    claim(folder)


def _check_writable(folder: Path) -> None:
    folder = nearest_existing(folder)
    if not is_writable(folder):
        raise PlaceError(f"Cannot write in {folder}: it is not a writable folder. Choose")


def _check_replaceable(target: Path, inputs: Iterable[Path]) -> None:
    if target.exists() and any(file.exists() and target.samefile(file) for file in inputs):
        raise PlaceError(f"{target} is an input, and inputs are never replaced. Choose")
    if target.exists() and not target.is_file():
        raise PlaceError(f"{target} exists and is not a regular file. Choose")


def _check_forced(target: Path, force: bool) -> None:
    if os.path.lexists(target) and not force:
        raise PlaceError(f"{target} already exists. Replace it with {option('force', True)}, or choose")


def _refuse_foreign(folder: Path, names: Iterable[str], ours: set[str]) -> None:
    for name in names:
        if name not in ours and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} is not an earlier run's result, or has been changed since, so not even"
                f" {option('force', True)} replaces it. Move it away, or choose another place with {option('out')}."
            )


def fresh_name(stem: str, suffix: str = "") -> Path:
    """Claim an unused name in the working folder: sales-clusters, sales-clusters-2 and so on."""
    names = map(Path, chain([stem + suffix], (f"{stem}-{number}{suffix}" for number in count(2))))
    # Another run may finish between the first look and the claim.
    return next(name for name in names if not os.path.lexists(name) and try_claim(name) and not os.path.lexists(name))


@contextmanager
def drafted(folder: Path, earlier: Iterable[str] = (), last_step: Callable[[], None] = lambda: None) -> Iterator[Path]:
    """Yield an empty folder, whose files all move into `folder` if the block ends without an error.

    An earlier run's files that are named in `earlier` and get no new version are removed, since they would contradict
    the new results. No other file is touched. If the `last_step` fails, the results are taken back.
    """
    try:
        with working_folder(nearest_existing(folder)) as work:
            (drafts := work / "results").mkdir()
            try:
                yield drafts
            except InputError as error:  # Users know a file by its final name.
                raise InputError(str(error).replace(str(drafts), str(folder))) from None
            with _replacing(drafts, folder, earlier) if folder.exists() else _creating(drafts, folder):
                last_step()
    except OSError as error:
        failed = Path(error.filename or "").name
        place = folder / failed if (folder / failed).is_file() else folder
        remedy = f" Close any program that has it open, or choose another place with {option('out')}."
        raise InputError(
            f"Cannot write {place}: {error.strerror or error}.{remedy if isinstance(error, PermissionError) else ''}"
        ) from None


@contextmanager
def _creating(drafts: Path, folder: Path) -> Iterator[None]:
    write_record(drafts, folder, ())
    folder.parent.mkdir(parents=True, exist_ok=True)
    drafts.rename(folder)
    try:
        yield
    except InputError:
        folder.rename(drafts)
        raise


@contextmanager
def _replacing(drafts: Path, folder: Path, earlier: Iterable[str]) -> Iterator[None]:
    names = sorted(os.listdir(drafts))
    outgoing = earlier_results(folder, [*names, *earlier])
    _refuse_foreign(folder, names, outgoing)  # A file may have come since the run began.
    write_record(drafts, folder, outgoing)
    for name in names:
        with suppress(OSError):  # A private file stays private.
            shutil.copymode(folder / name, drafts / name)
    record = [RECORD_NAME] if (folder / RECORD_NAME).is_file() else []
    with swapped(drafts, folder, [*sorted(outgoing), *record]):
        yield


def write_summary(drafts: Path, summary: dict[str, Any]) -> None:
    (drafts / SUMMARY_NAME).write_text(json.dumps(summary, indent=2) + "\n", "utf-8")


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.lexists(place))
