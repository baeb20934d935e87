"""The seam between tables and clustering methods: fit prepared rows, and label new prepared rows.

Nothing else in this package knows that the method is k-means. Labels are negative for a row in no cluster.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from centroidal.engine.apply import costs, nearest
from centroidal.engine.fit import kmeans
from centroidal.errors import InputError
from centroidal.estimators.storage import decode_array, encode_array
from centroidal.segments.options import FitOptions
from centroidal.selection.choice import Choice
from centroidal.selection.fitting import fit_choice
from centroidal.tables.wording import counted, quoted


class Clusters(Protocol):
    """What a fitted method can do. `centers` stand for the clusters in displays, and need not define them."""

    method: ClassVar[str]

    @property
    def centers(self) -> np.ndarray: ...

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray: ...

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        """How far each row lies from its cluster."""

    def reordered(self, order: np.ndarray) -> Self:
        """With the present cluster `order[j]` as cluster j."""

    def to_saved(self) -> dict[str, Any]: ...

    @classmethod
    def from_saved(cls, record: dict[str, Any]) -> Self: ...


@dataclass(frozen=True, eq=False)
class NearestCenter:
    method: ClassVar[str] = "kmeans"

    centers: np.ndarray

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray:
        return nearest(rows, self.centers, n_threads)

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        return np.sqrt(costs(rows, self.centers, labels, n_threads))

    def reordered(self, order: np.ndarray) -> Self:
        return type(self)(self.centers[order])

    def to_saved(self) -> dict[str, Any]:
        return {"centers": encode_array(self.centers)}

    @classmethod
    def from_saved(cls, record: dict[str, Any]) -> Self:
        return cls(decode_array(record["centers"]))


class Fitted(NamedTuple):
    clusters: Clusters
    labels: np.ndarray
    inertia: float
    notes: list[str]


_METHODS: dict[str, type[Clusters]] = {NearestCenter.method: NearestCenter}


def fit_rows(rows: np.ndarray, weights: np.ndarray | None, choice: Choice, options: FitOptions) -> Fitted:
    """Make `options.k` clusters or, if that is None, those that `choice` recommends."""
    effort, seed, n_threads, notes = options.effort, options.random_state, options.n_threads, []
    if options.k is None:
        result = fit_choice(rows, choice, effort, seed, n_threads, weights)
        if len(choice.outliers):
            notes.append(
                f"Kept {counted(len(choice.outliers), 'far outlier')} from moving the centres. Such a row is labelled"
                " with its nearest cluster."
            )
    else:
        result = kmeans(rows, options.k, sample_weight=weights, effort=effort, random_state=seed, n_threads=n_threads)
        if len(result.centers) < options.k:
            notes.append(
                f"There are only {counted(len(result.centers), 'distinct row')}, so there are fewer clusters than the"
                f" {options.k} asked for."
            )
    if not result.converged and effort != "quick":
        notes.append(f"The centres were still moving after {result.n_iter} passes.")
    return Fitted(NearestCenter(result.centers), result.labels, float(result.inertia), notes)


def clusters_from_saved(record: dict[str, Any]) -> Clusters:
    if record["method"] not in _METHODS:
        raise InputError(f"its method, {quoted(record['method'])}, is unknown to this release")
    return _METHODS[record["method"]].from_saved(record)
