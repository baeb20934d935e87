"""What a column's values look like, gathered a chunk at a time in bounded memory."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from centroidal.tables.features.categorical import count_levels
from centroidal.tables.features.numeric import even_sample, sorted_values
from centroidal.tables.parsing.floats import as_floats

_SKETCH = 4096
_MAX_LEVELS = 10_000


@dataclass
class Tally:
    """`sample` holds the numbers or days in order: all of them, or evenly spaced quantiles."""

    n_rows: int = 0
    n_gaps: int = 0
    sample: np.ndarray = field(default_factory=lambda: np.empty(0))
    levels: Counter[str] = field(default_factory=Counter)

    @property
    def n_values(self) -> int:
        return self.n_rows - self.n_gaps

    def add(self, values: pl.Series) -> None:
        """A `sample` that is there already stands for all chunks."""
        self.n_rows += len(values)
        self.n_gaps += values.null_count()
        if values.dtype == pl.Enum:
            for level, count in zip(*count_levels(values), strict=True):
                if count and (len(self.levels) < _MAX_LEVELS or level in self.levels):
                    self.levels[level] += int(count)
        elif not len(self.sample):
            self.sample = even_sample(*sorted_values(as_floats(values), None), _SKETCH)
