"""How much memory a fit may take, and how that is shared out."""

import re
from numbers import Integral
from typing import Any, NamedTuple, Self

from centroidal.engine.init.pca import MAX_COLUMNS
from centroidal.errors import InputError
from centroidal.memory import free_bytes
from centroidal.wording import option

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)
_MIN_BYTES = 10**6
_LARGEST_PART = 10**8  # so that budgets of 1 GB and more cut the rows alike, and give the same bits
_WORK_PER_ROW = 96  # bytes of hashes, labels and bounds while a part is worked on
_MIN_SAMPLE = 32 << 20
_PER_SEARCH_ELEMENT = 20
_PER_CENTER_ELEMENT = 96  # centres, anchors and totals, and the totals that wait to be merged


class MemoryBudget(NamedTuple):
    """The shares add up to about 60%, which leaves room for Python and its libraries from 1 GB up."""

    total: int

    @classmethod
    def of(cls, memory: Any) -> Self:
        """From bytes, from text such as "1.5GB" or "512 MiB", or from None for half of what is free."""
        if memory is None:
            return cls(max(free_bytes() // 2, _MIN_BYTES))
        total = int(memory) if isinstance(memory, Integral) else 0
        if isinstance(memory, str | float) and (found := _SIZE.fullmatch(str(memory))):
            power = " kmgt".index((found[2] or " ").lower())
            total = int(float(found[1]) * (1024 if found[3] else 1000) ** power)
        if total < _MIN_BYTES:
            raise InputError(
                f"{option('memory')} must be a size of at least 1MB, such as '2GB' or '512MiB', not {memory!r}."
            )
        return cls(total)

    @property
    def state(self) -> int:
        """The bytes of labels and bounds that stay in memory between passes."""
        return self.total // 16

    def part_rows(self, row_bytes: int) -> int:
        return max(1, min(self.total // 10, _LARGEST_PART) // (row_bytes + _WORK_PER_ROW))

    def sample_rows(self, row_bytes: int) -> int:
        return max(self.total // 4, _MIN_SAMPLE) // (row_bytes + _WORK_PER_ROW)

    def search_rows(self, width: int) -> int:
        """How many rows the search can take at once."""
        return max(self.total // 3, _MIN_SAMPLE) // (_PER_SEARCH_ELEMENT * min(width, MAX_COLUMNS))

    def holds(self, n: int, row_bytes: int) -> bool:
        """Whether a fit in memory stays within the budget, by the engine's own bound."""
        return n * (1.5 * row_bytes + 64) + 10**8 <= 0.6 * self.total

    def require_room(self, k: int, d: int) -> None:
        if (needed := 2 * _PER_CENTER_ELEMENT * k * d) > max(self.total, _MIN_SAMPLE):
            raise InputError(
                f"{k:,} centres of {d:,} columns need a budget of {needed // 10**6 + 1}MB. Raise memory, or ask for "
                "fewer clusters."
            )
