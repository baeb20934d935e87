"""Fitted clusters of any method, as they label prepared rows and as they are saved. A row in no cluster gets -1."""

from copy import copy
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Protocol, Self

import numpy as np

from centroidal.engine.lloyd.predict import costs, nearest
from centroidal.engine.lloyd.query import Query
from centroidal.errors import InputError
from centroidal.estimators.storage import decode_array, encode_array
from centroidal.wording import quoted
from centroidal.workflows.table.options import METHODS

_MAX_PROBABILITIES = 20
_ESTIMATORS = {
    "bisecting": "BisectingKMeans",
    "minibatch": "MiniBatchKMeans",
    "medoids": "KMedoids",
    "trimmed": "TrimmedKMeans",
    "gmm": "GaussianMixture",
    "dbscan": "DBSCAN",
    "hdbscan": "HDBSCAN",
    "hierarchical": "Hierarchical",
}


class Clusters(Protocol):
    """What a fitted method can do. `centers` stand for the clusters in displays, and need not define them."""

    @property
    def method(self) -> str: ...

    @property
    def centers(self) -> np.ndarray: ...

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray: ...

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        """How far each row lies from its cluster or, if it has none, from the nearest."""

    def memberships(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Further columns of results, by name."""

    def reordered(self, order: np.ndarray) -> Self:
        """With the present cluster `order[j]` as cluster j."""

    def to_saved(self) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False)
class NearestCenter:
    """Under the cosine metric only a centre's direction counts, and a distance is 1 - cosine."""

    centers: np.ndarray
    method: str = "kmeans"
    metric: str = "euclidean"
    missing: str = "error"

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray:
        return Query(rows, self.centers, self.metric, self.missing, n_threads).nearest()

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        found = Query(rows, self.centers, self.metric, self.missing, n_threads).costs(labels)
        return found if self.metric == "cosine" else np.sqrt(found)

    def memberships(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {}

    def reordered(self, order: np.ndarray) -> Self:
        return replace(self, centers=self.centers[order])

    def to_saved(self) -> dict[str, Any]:
        return {"centers": encode_array(self.centers), "metric": self.metric, "missing": self.missing}


@dataclass(frozen=True, eq=False)
class Estimated:
    """Clusters that an estimator labels. Its own cluster `order[j]` is cluster j."""

    centers: np.ndarray
    method: str
    estimator: Any
    order: np.ndarray

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray:
        return np.append(self.order.argsort(), -1).astype(np.int32)[self._using(n_threads).predict(self._seen(rows))]

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        if (is_noise := labels < 0).any():
            labels = labels.copy()
            labels[is_noise] = nearest(rows[is_noise], self.centers, n_threads)
        return np.sqrt(costs(rows, self.centers, labels, n_threads))

    def memberships(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        if self.method != "gmm":
            return {}
        parts = np.array_split(rows, -(-len(rows) * len(self.order) // 2**20))
        if len(self.order) > _MAX_PROBABILITIES:
            own = [self.estimator.predict_proba(part).max(axis=1) for part in parts]
            return {"probability": np.concatenate(own).round(6)}
        shares = self.estimator.predict_proba(rows).round(6)
        each = {f"probability_of_{number}": shares[:, own] for number, own in enumerate(self.order)}
        return {"probability": shares.max(axis=1), **each}

    def reordered(self, order: np.ndarray) -> Self:
        return replace(self, centers=self.centers[order], order=self.order[order])

    def to_saved(self) -> dict[str, Any]:
        # Prepared rows hold codes, and no names.
        estimator = self._using(None).to_saved(**({"keep_rare": True} if self.method == "medoids" else {}))
        return {"centers": encode_array(self.centers), "estimator": estimator, "order": self.order.tolist()}

    def _seen(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def _using(self, n_threads: int | None) -> Any:
        return copy(self.estimator).set_params(n_threads=n_threads)


@dataclass(frozen=True, eq=False)
class Medoids(Estimated):
    """`spans` are the coordinates of each column, if the metric is Gower's."""

    spans: list[list[int]] | None = None

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        estimator, seen = self._using(n_threads), self._seen(rows)
        parts = np.array_split(seen, -(-len(seen) * len(self.order) // 2**22))
        return np.concatenate([estimator.transform(part).min(axis=1) for part in parts]).astype(np.float64)

    def to_saved(self) -> dict[str, Any]:
        return super().to_saved() | {"spans": self.spans}

    def _seen(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.spans is None else one_for_each_column(rows, self.spans)


def one_for_each_column(rows: np.ndarray, spans: list[list[int]]) -> np.ndarray:
    """With each category's indicators turned into a code. Rare and new categories share -1, and gaps stay NaN."""

    def coded(part: np.ndarray) -> np.ndarray:
        codes = np.where(np.count_nonzero(part, axis=1) == 1, part.argmax(axis=1), -1)
        return np.where(np.isnan(part[:, 0]), np.nan, codes)

    return np.column_stack(
        [rows[:, start] if stop - start == 1 else coded(rows[:, start:stop]) for start, stop in spans]
    )


def estimator_class(method: str) -> Any:
    """Imported only now, because scikit-learn comes with it."""
    return getattr(import_module("centroidal"), _ESTIMATORS[method])


def clusters_from_saved(record: dict[str, Any]) -> Clusters:
    if (method := record["method"]) not in METHODS:
        raise InputError(f"its method, {quoted(method)}, is unknown to this release")
    centers = decode_array(record["centers"])
    if "estimator" not in record:
        return NearestCenter(centers, method, record["metric"], record["missing"])
    if sorted(record["order"]) != list(range(len(centers))):
        raise InputError("its clusters' numbers do not fit its centres")
    shared = centers, method, estimator_class(method).from_saved(record["estimator"]), np.array(record["order"])
    return Medoids(*shared, record["spans"]) if method == "medoids" else Estimated(*shared)
