"""A command claims the places that it will write, so that no other run takes them meanwhile."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path

from centroidal.errors import InputError
from centroidal.wording import option
from centroidal.working_folders import lock_file, locked, sweep

UNFINISHED = ".centroidal-unfinished"  # ends the name of the folder that keeps a streamed fit's checkpoint
UNFINISHED_FILES = "files"  # in that, all that a later run has no use for

_PATIENCE = 0.2  # seconds. Another run's sweep holds a free lock for a moment

_claims: ContextVar[tuple[ExitStack, set[Path]] | None] = ContextVar("claims", default=None)


class PlaceError(InputError):
    """A place that cannot be written. `lead` is the message up to its advice on the option `given_as`."""

    def __init__(self, lead: str, given_as: str = "out") -> None:
        super().__init__(f"{lead} another place with {option(given_as)}.")
        self.lead = lead


@contextmanager
def claiming() -> Iterator[None]:
    """Claims last until this block ends. Outside such a block nothing is claimed."""
    with ExitStack() as locks:
        locks.callback(_claims.reset, _claims.set((locks, set())))
        yield


def claim(target: Path) -> None:
    if not try_claim(target):
        raise PlaceError(f"Another run is writing {target}. Wait for it, or choose")


def try_claim(target: Path) -> bool:
    """Whether this file or folder is now ours. What killed runs left there is cleared first."""
    path = Path(os.path.realpath(target))
    if (claims := _claims.get()) is None or path in claims[1]:
        return True
    home = _lock_files(path)[0]
    for folder in {home.parent, _lock_files(path.parent)[0].parent}:
        for place in (folder, *folder.glob(f"*{UNFINISHED}/{UNFINISHED_FILES}")):
            sweep(place)
    with ExitStack() as stack:
        try:
            if not stack.enter_context(locked(home, _PATIENCE, or_go_without=True)):
                return False
            # A run that began when fewer of the folders existed has its lock further up.
            if any(_is_held(other) for other in _lock_files(path) if other != home):
                return False
        except OSError as error:
            raise PlaceError(f"Cannot write in {home.parent}: {error.strerror or error}. Choose") from None
        claims[0].push(stack.pop_all())
    claims[1].add(path)
    return True


def _lock_files(path: Path) -> list[Path]:
    """Where the lock of `path` may lie: in each folder that exists on the way to it, the nearest first."""
    folders = filter(os.path.isdir, (path, *path.parents))
    return [lock_file(folder, os.fsencode(os.path.normcase(path.relative_to(folder)))) for folder in folders]


def _is_held(file: Path) -> bool:
    if not file.exists():
        return False
    with locked(file, _PATIENCE, or_go_without=True) as is_free:
        return not is_free
