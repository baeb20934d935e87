"""Hidden folders for work in progress, and moving their files into place: all of them or none.

The folder `.centroidal-TOKEN` is in use for as long as `.centroidal-TOKEN.lock` is held. Once it is free, any run may
undo what the folder's owner left half done, and remove both.
"""

import errno
import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

# On Windows, a file made in a private folder would stay private after it has moved out.
PRIVATE = 0o777 if os.name == "nt" else 0o700

_LOCK_NAME = re.compile(r"\.centroidal-[0-9a-f]{16}\.lock")
_DRAFT_NAME = re.compile(r"\.centroidal-draft-[0-9a-f]{16}")
_DRAFT_SECONDS = 3600  # far longer than a moment's work takes
_OLD, _NEW, _JOURNAL = "swap-old", "swap-new", "swap.json"
_BLOCK_BYTES, _MAX_BLOCKS = 1 << 18, 512
_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP)  # on some network disks


def lock_file(folder: Path, key: bytes) -> Path:
    return folder / f".centroidal-{hashlib.sha256(key).hexdigest()[:16]}.lock"


def fingerprint(file: Path) -> str | None:
    """A regular file's size, and a digest of its first 128 MiB. Anything else has none."""
    with suppress(OSError):
        if file.is_file() and not file.is_symlink():
            digest = hashlib.sha256()
            with file.open("rb") as stream:
                for _ in range(_MAX_BLOCKS):
                    digest.update(stream.read(_BLOCK_BYTES))
            return f"{file.stat().st_size}:{digest.hexdigest()}"
    return None


@contextmanager
def working_folder(parent: Path) -> Iterator[Path]:
    """Yield an empty folder in `parent`. It goes when the block ends or, after a kill, with the next `sweep`."""
    _sweep_once(parent.absolute())
    lock, owner = lock_file(parent.absolute(), os.urandom(16)), os.getpid()
    with locked(lock, patience=-1, or_go_without=True):
        folder = lock.with_suffix("")
        try:
            folder.mkdir(PRIVATE)
            yield folder
        finally:
            if os.getpid() == owner:  # A forked child must leave its parent's files alone.
                _clear(folder)


@contextmanager
def brief_folder(parent: Path) -> Iterator[Path]:
    """A working folder for a moment's work. It has no lock, so after a kill it goes only once it is old."""
    _sweep_drafts_once(parent.absolute())
    folder = parent / f".centroidal-draft-{os.urandom(8).hex()}"
    try:
        folder.mkdir(PRIVATE)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def sweep(parent: Path) -> None:
    """Clear what this user's killed runs left in `parent`. What cannot be cleared now stays for a later run."""
    names = _hidden_names(parent)
    _sweep_drafts(parent, names)
    for name in {name.removesuffix(".lock") + ".lock" for name in names}:
        folder = (parent / name).with_suffix("")
        with suppress(OSError, ValueError):
            if _LOCK_NAME.fullmatch(name) and _is_own_or_absent(folder):
                with locked(parent / name) as is_abandoned:
                    if is_abandoned:
                        _clear(folder)


def _hidden_names(parent: Path) -> list[str]:
    try:
        return [name for name in os.listdir(parent) if name.startswith(".centroidal-")]
    except OSError:
        return []


def _sweep_drafts(parent: Path, names: Iterable[str]) -> None:
    for folder in (parent / name for name in names if _DRAFT_NAME.fullmatch(name)):
        with suppress(OSError):
            if _is_own_or_absent(folder) and time.time() - folder.stat().st_mtime > _DRAFT_SECONDS:
                shutil.rmtree(folder)


# A program that writes many files into one folder must not list it for each.
_sweep_once = lru_cache(maxsize=256)(sweep)
_sweep_drafts_once = lru_cache(maxsize=256)(lambda parent: _sweep_drafts(parent, _hidden_names(parent)))


def _is_own_or_absent(folder: Path) -> bool:
    if not os.path.lexists(folder):
        return True
    return not folder.is_symlink() and (os.name == "nt" or folder.stat().st_uid == os.geteuid())


@contextmanager
def swapped(drafts: Path, folder: Path, outgoing: Iterable[str]) -> Iterator[None]:
    """Take the files named `outgoing` out of `folder`, and put those of `drafts` in. A failure undoes all of it.

    All old files leave before a new one comes, so that not even a kill leaves a mixture of the two.
    """
    with working_folder(folder) as work:
        drafts.rename(work / _NEW)
        (work / _OLD).mkdir()
        incoming = {name: fingerprint(work / _NEW / name) for name in sorted(os.listdir(work / _NEW))}
        (work / "draft").write_text(json.dumps(incoming))
        (work / "draft").rename(work / _JOURNAL)
        for name in outgoing:
            (folder / name).rename(work / _OLD / name)
        for name in incoming:
            (work / _NEW / name).replace(folder / name)
        yield
        (work / _JOURNAL).unlink()


def _clear(work: Path) -> None:
    """If undoing fails the folder stays, since it holds the only copy of the old files."""
    if (work / _JOURNAL).exists():
        for name, ours in json.loads((work / _JOURNAL).read_text()).items():
            if not (work / _NEW / name).exists() and ours and fingerprint(work.parent / name) == ours:
                (work.parent / name).rename(work / _NEW / name)
        for old in (work / _OLD).iterdir():
            if not os.path.lexists(work.parent / old.name):
                old.rename(work.parent / old.name)
        (work / _JOURNAL).unlink()
    shutil.rmtree(work, ignore_errors=True)


@contextmanager
def locked(file: Path, patience: float = 0, or_go_without: bool = False) -> Iterator[bool]:
    """Yield whether the lock was got within `patience` seconds. If so, its file goes when the block ends.

    The system frees a lock when its process ends, so a lock tells a live run from a killed one.
    """
    from filelock import FileLock, Timeout

    file.parent.stat()  # The library would create a missing folder.
    # Any user of a shared folder can test the lock, and any thread can free it.
    lock, is_ours = FileLock(file, patience, mode=0o666, thread_local=False, poll_interval=0.01), True
    try:
        lock.acquire()
    except Timeout:
        is_ours = False
    except OSError as error:
        if not or_go_without or error.errno not in _NO_LOCKS:
            raise
    owner = os.getpid()
    try:
        yield is_ours
    finally:
        if is_ours and os.getpid() == owner:  # not in a forked child
            # Removed while it is held, or it might be the next holder's. On Windows, releasing removes it.
            with suppress(OSError):
                file.unlink()
            lock.release()
