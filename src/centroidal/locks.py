"""Hidden lock files. The system frees a lock when its process ends, so a lock tells a live run from a killed one."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP)  # on some network disks


@contextmanager
def locked(file: Path, patience: float = 0, or_go_without: bool = False) -> Iterator[bool]:
    """Yield whether the lock was got within `patience` seconds. If so, its file goes when the block ends."""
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
