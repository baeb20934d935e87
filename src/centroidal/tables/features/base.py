"""What the preparation, streaming, drift and saving ask of a feature: a column's learned encoding as coordinates."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.features.options import ColumnOptions
from centroidal.wording import quoted

if TYPE_CHECKING:  # SQLGlot is slow to import.
    from centroidal.tables.sql.cells import Cells

Spelling = Mapping[str, Any]


class InSql(NamedTuple):
    """A feature's expressions. `value` is null if it is missing, and a null coordinate is imputed."""

    value: Any
    coordinates: list[Any]


class Accumulator(Protocol):
    """A column's distribution over any number of chunks, in bounded memory."""

    def summarise(self, values: pl.Series, weights: np.ndarray | None) -> Any:
        """What `add` takes of one chunk. Several threads call this at once."""

    def add(self, summary: Any, /) -> None: ...

    def merged(self) -> tuple[Any, np.ndarray | None]:
        """The values and weights for `Feature.learn`."""


@dataclass(frozen=True)
class Feature(ABC):
    """A subclass's fields are keys of the model file, so they hold plain data and no value that stands for one row."""

    encoding: ClassVar[str]  # its name in the model file

    name: str
    importance: float = field(default=1.0, kw_only=True)

    @classmethod
    @abstractmethod
    def learn(
        cls, name: str, values: Any, weights: np.ndarray | None, options: ColumnOptions, spelling: Spelling
    ) -> Self:
        """From the column as its role reads it, or from what an accumulator merged."""

    def accumulator(self, sample: pl.Series, size: int) -> Accumulator | None:
        """For learning again from all chunks, in about `size` values. None keeps what the sample taught."""
        return None

    @abstractmethod
    def encode(self, values: pl.Series) -> np.ndarray:
        """Shape (width, n). A NaN is imputed."""

    def to_sql(self, cells: "Cells", spelling: Spelling) -> InSql:
        """`encode`, inside a database."""
        raise InputError(
            f"Column {quoted(self.name)} has the role {self.role}, which SQL cannot prepare. Label the rows with"
            " predict."
        )

    @abstractmethod
    def decode(self, coordinates: np.ndarray) -> dict[str, list[Any]]:
        """Points of shape (n, width) in the units of the column, or of each column that was read."""

    @property
    @abstractmethod
    def coordinate_names(self) -> list[str]: ...

    @property
    @abstractmethod
    def treatment(self) -> str:
        """The encoding, in a few words for the summary."""

    @property
    def role(self) -> str:
        return self.encoding

    @property
    def width(self) -> int:
        return len(self.coordinate_names)

    @property
    def sources(self) -> list[str]:
        """For each coordinate, the column that explains it."""
        return [self.name] * self.width

    @property
    def variance(self) -> float:
        """Summed over its coordinates."""
        return 1.0

    @property
    def rank(self) -> tuple[float, ...]:
        """What orders the features before their names do."""
        return (2,)

    @property
    def mean(self) -> float | np.ndarray:
        """The imputed coordinates, where the rest of the row says nothing: one number, or shape (width, 1)."""
        return 0.0

    @property
    def is_standardised(self) -> bool:
        """Whether it is one z-score, which other z-scores help to impute."""
        return False

    @property
    def is_indicator(self) -> bool:
        """Whether the steps between its few values are no sign of groups."""
        return False

    def watched(self, values: pl.Series) -> pl.Series | None:
        """What drift is measured on, if anything: numbers or dates by quantile, or an Enum by `bin_counts`."""
        return values

    def bin_counts(self, levels: Mapping[str, int]) -> tuple[list[str], np.ndarray]:
        """For drift by category: named bins and their rows, from those of each level. The last bin takes the rest."""
        return ["values"], np.zeros(1)

    def readings(self, sample: np.ndarray) -> list[np.ndarray]:
        """For drift by quantile: the sorted values as amounts. Further readings may show that they have not moved."""
        return [sample]
