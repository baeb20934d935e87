"""What the engine asks of rows in memory, however they are stored."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from centroidal.rows.distinct import Distinct, find_distinct


class Shaped(Protocol):
    """What is known of rows without reading them."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def spherical(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class Rows(ABC):
    """Checked rows and their weights. `spherical` rows have unit length, or weight zero, and so do their centres."""

    values: Any
    weights: np.ndarray | None = None
    n_threads: int = 1
    spherical: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    @abstractmethod
    def take(self, chosen: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """A copy of the chosen rows, with other weights."""

    @abstractmethod
    def dense(self, chosen: np.ndarray) -> np.ndarray:
        """A few rows as points that can serve as centres."""

    @abstractmethod
    def costs(self, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each row's squared distance to its centre, unweighted."""

    @abstractmethod
    def element_counts(self, chosen: np.ndarray) -> np.ndarray:
        """How many elements `listed` gives for each chosen row."""

    @abstractmethod
    def listed(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values and uint32 columns of the chosen rows' elements, row by row: the non-zero, or the observed."""

    @abstractmethod
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's least and greatest value among the rows of positive weight."""

    @abstractmethod
    def for_callers(self) -> Any:
        """The rows as a user's function expects them."""

    def distinct(self, among: np.ndarray | None = None) -> Distinct:
        """The distinct rows of positive weight, in an order that only their content decides."""
        members = np.arange(self.shape[0], dtype=np.int32) if among is None else among.astype(np.int32)
        return find_distinct(self.values, self.weights, members, self.n_threads)
