"""How much memory a fit may take, and how that is shared out."""

import ctypes
import mmap
import os
import re
import sys
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from centroidal.engine.narrowing import MOST_COLUMNS
from centroidal.errors import InputError

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)
_LEAST = 10**6
_UNKNOWN = 4 << 30
_LARGEST_PART = 10**8  # so that budgets of 1 GB and more cut the rows alike, and give the same bits
_WORK_PER_ROW = 96  # bytes of hashes, labels and bounds while a part is worked on
_LEAST_SAMPLE = 32 << 20
_PER_CLOUD_CELL = 20
_PER_CENTER_CELL = 96  # centres, anchors and totals, and the totals that wait to be merged


class Budget(NamedTuple):
    """The shares add up to about 60%, which leaves room for Python and its libraries from 1 GB up."""

    total: int

    @classmethod
    def of(cls, memory: Any) -> Self:
        """From bytes, from text such as "1.5GB" or "512 MiB", or from None for half of what is free."""
        if memory is None:
            return cls(max(_free_bytes() // 2, _LEAST))
        total = int(memory) if isinstance(memory, Integral) else 0
        if isinstance(memory, str | float) and (found := _SIZE.fullmatch(str(memory))):
            power = " kmgt".index((found[2] or " ").lower())
            total = int(float(found[1]) * (1024 if found[3] else 1000) ** power)
        if total < _LEAST:
            raise InputError(f"memory must be a size of at least 1MB, such as '2GB' or '512MiB', not {memory!r}.")
        return cls(total)

    @property
    def state(self) -> int:
        """The bytes of labels and bounds that stay in memory between passes."""
        return self.total // 16

    def part_rows(self, row_bytes: int) -> int:
        return max(1, min(self.total // 10, _LARGEST_PART) // (row_bytes + _WORK_PER_ROW))

    def sample_rows(self, row_bytes: int) -> int:
        return max(self.total // 4, _LEAST_SAMPLE) // (row_bytes + _WORK_PER_ROW)

    def cloud_rows(self, width: int) -> int:
        """How many rows the search can take at once."""
        return max(self.total // 3, _LEAST_SAMPLE) // (_PER_CLOUD_CELL * min(width, MOST_COLUMNS))

    def holds(self, n: int, row_bytes: int) -> bool:
        """Whether a fit in memory stays within the budget, by the engine's own bound."""
        return n * (1.5 * row_bytes + 64) + 10**8 <= 0.6 * self.total

    def require_room(self, k: int, d: int) -> None:
        if (needed := 2 * _PER_CENTER_CELL * k * d) > max(self.total, _LEAST_SAMPLE):
            raise InputError(
                f"{k:,} centres of {d:,} columns need a budget of {needed // 10**6 + 1}MB. Raise memory, or ask for "
                "fewer clusters."
            )


def shared_mapping(array: Any) -> mmap.mmap | None:
    """The mapping under a memory-mapped array, unless it is copy-on-write: those pages hold the only copy."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return None if array.mode == "c" else array.base
        array = array.base
    return None


def return_freed_memory() -> None:
    """glibc keeps the holes that freed arrays leave in its heap, and over many passes they outgrow the budget."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _free_bytes() -> int:
    limits = []
    with suppress(OSError, IndexError):
        limits.append(1024 * int(re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())[0]))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # a container's, in version 2 or 1
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limits, default=_UNKNOWN)
