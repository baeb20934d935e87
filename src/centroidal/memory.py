"""What the system says about memory, and giving memory back to it."""

import ctypes
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

_UNKNOWN = 4 << 30


def return_freed_memory() -> None:
    """glibc keeps the holes that freed arrays leave in its heap, and over many passes they outgrow the budget."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def free_bytes() -> int:
    """The least of what the system has available and what a container may take."""
    limits = []
    with suppress(OSError, IndexError):
        limits.append(1024 * int(re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[0]))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # a container's, in version 2 or 1
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limits, default=_UNKNOWN)
