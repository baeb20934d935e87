"""Fitted clusters of any method, as they label prepared rows and as they are saved. A row in no cluster gets -1."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from centroidal.engine.lloyd.predict import nearest
from centroidal.engine.lloyd.query import MemoryQuery
from centroidal.errors import InputError
from centroidal.estimators.storage import decode_array, encode_array
from centroidal.methods.registry import DEFAULT_METHOD, METHODS
from centroidal.wording import quoted

_MAX_PROBABILITIES = 20


@dataclass(frozen=True, eq=False)
class Clusters(ABC):
    """What a fitted method can do. `centers` stand for the clusters in displays, and need not define them."""

    centers: np.ndarray
    method: str = DEFAULT_METHOD

    @abstractmethod
    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray: ...

    @abstractmethod
    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        """How far each row lies from its cluster or, if it has none, from the nearest."""

    def memberships(self, rows: np.ndarray, into: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Further columns of results, by name. With `into`, they are for merged clusters."""
        return {}

    def details(self, weights: np.ndarray | None) -> dict[str, Any]:
        """For the summary, right after the fit: options as they were `used`, `rows_held`, and the method's own."""
        return {"used": {}, "rows_held": 0}

    def reordered(self, order: np.ndarray) -> Self:
        """With the present cluster `order[j]` as cluster j."""
        return replace(self, centers=self.centers[order])

    @abstractmethod
    def to_saved(self) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False)
class NearestCenter(Clusters):
    """Under the cosine metric only a centroid's direction counts, and a distance is 1 - cosine."""

    metric: str = "euclidean"
    missing: str = "error"

    @classmethod
    def of_estimator(cls, centers: np.ndarray, method: str, estimator: Any) -> Self:
        return cls(centers, method, getattr(estimator, "metric", "euclidean"))

    @classmethod
    def from_saved(cls, record: dict[str, Any]) -> Self:
        return cls(decode_array(record["centers"]), record["method"], record["metric"], record["missing"])

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray:
        return MemoryQuery(rows, self.centers, self.metric, self.missing, n_threads).nearest()

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        found = MemoryQuery(rows, self.centers, self.metric, self.missing, n_threads).costs(labels)
        return found if self.metric == "cosine" else np.sqrt(found)

    def to_saved(self) -> dict[str, Any]:
        return {"centers": encode_array(self.centers), "metric": self.metric, "missing": self.missing}


@dataclass(frozen=True, eq=False)
class Estimated(Clusters):
    """Clusters that an estimator labels. Its own cluster `order[j]` is cluster j."""

    _: KW_ONLY
    estimator: Any
    order: np.ndarray

    @classmethod
    def of_estimator(cls, centers: np.ndarray, method: str, estimator: Any) -> Self:
        return cls(centers, method, estimator=estimator, order=np.arange(len(centers)))

    @classmethod
    def from_saved(cls, record: dict[str, Any]) -> Self:
        centers, method = decode_array(record["centers"]), record["method"]
        if sorted(record["order"]) != list(range(len(centers))):
            raise InputError("its clusters' numbers do not fit its centres")
        estimator = resolve_name(METHODS[method].estimator).from_saved(record["estimator"])
        return cls(centers, method, estimator=estimator, order=np.array(record["order"]))

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray:
        return relabelled(self._using(n_threads).predict(rows), self.order.argsort())

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        if (is_noise := labels < 0).any():
            labels = labels.copy()
            labels[is_noise] = nearest(rows[is_noise], self.centers, n_threads)
        metric = getattr(self.estimator, "metric", "euclidean")
        return NearestCenter(self.centers, self.method, metric).distances(rows, labels, n_threads)

    def details(self, weights: np.ndarray | None) -> dict[str, Any]:
        method = METHODS[self.method]
        return {"used": method.learned(self.estimator), "rows_held": method.rows_held(self.estimator)}

    def reordered(self, order: np.ndarray) -> Self:
        return replace(self, centers=self.centers[order], order=self.order[order])

    def to_saved(self, **saving: Any) -> dict[str, Any]:
        estimator = self._using(None).to_saved(**saving)
        return {"centers": encode_array(self.centers), "estimator": estimator, "order": self.order.tolist()}

    def _using(self, n_threads: int | None) -> Any:
        return copy(self.estimator).set_params(n_threads=n_threads)


class Mixture(Estimated):
    def memberships(self, rows: np.ndarray, into: np.ndarray | None = None) -> dict[str, np.ndarray]:
        owners = self.order.argsort() if into is None else into[self.order.argsort()]
        members, own, each = np.eye(owners.max() + 1)[owners], [], []
        for part in np.array_split(rows, -(-len(rows) * len(owners) // 2**20)):
            shares = self.estimator.predict_proba(part)
            summed = (shares @ members).round(6)
            own.append(summed[np.arange(len(part)), owners[shares.argmax(axis=1)]])
            each.append(summed if members.shape[1] <= _MAX_PROBABILITIES else np.empty((len(part), 0)))
        columns = {f"probability_of_{number}": column for number, column in enumerate(np.concatenate(each).T)}
        return {"probability": np.concatenate(own), **columns}


class Hierarchy(Estimated):
    @property
    def renumbered_estimator(self) -> Any:
        tree = copy(self.estimator)
        tree.leaf_labels_ = self.order.argsort()[tree.leaf_labels_]
        return tree

    def details(self, weights: np.ndarray | None) -> dict[str, Any]:
        from centroidal.methods.linkage import tree_top  # SciPy's linkage is slow to import.

        tree = self.renumbered_estimator
        # A micro-cluster may be a single row, perhaps beside others that weigh nothing.
        counts = np.bincount(tree.row_leaves_[slice(None) if weights is None else weights > 0])
        held = len(tree.leaves_) if tree.is_exact_ else int((counts == 1).sum())
        top = tree_top(tree.tree_, tree.leaf_weights_, tree.leaf_labels_)
        return super().details(weights) | {"rows_held": held, "tree": top}


@dataclass(frozen=True, eq=False)
class Medoids(Estimated):
    """`spans` are the coordinates of each column, if the metric is Gower's."""

    spans: list[list[int]] | None = None

    @classmethod
    def from_saved(cls, record: dict[str, Any]) -> Self:
        return replace(super().from_saved(record), spans=record["spans"])

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray:
        return super().label(decode_one_hot(rows, self.spans), n_threads)

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        estimator = self._using(n_threads)
        parts = np.array_split(decode_one_hot(rows, self.spans), -(-len(rows) * len(self.order) // 2**22))
        return np.concatenate([estimator.transform(part).min(axis=1) for part in parts]).astype(np.float64)

    def to_saved(self, **saving: Any) -> dict[str, Any]:
        return super().to_saved(keep_rare=True) | {"spans": self.spans}  # Prepared rows hold codes, and no names.


@dataclass(frozen=True, eq=False)
class Merged(Clusters):
    """Cluster j of the `parts` belongs to cluster `into[j]`. A row's distance is that from its own part."""

    _: KW_ONLY
    parts: Clusters
    into: np.ndarray

    @classmethod
    def from_saved(cls, record: dict[str, Any]) -> Self:
        centers, parts, into = decode_array(record["centers"]), clusters_from_saved(record["parts"]), record["into"]
        if {*into} != {*range(len(centers))} or parts.centers.shape != (len(into), centers.shape[1]):
            raise InputError("its merges do not fit its centres")
        return cls(centers, parts.method, parts=parts, into=np.array(into, np.int32))

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray:
        return relabelled(self.parts.label(rows, n_threads), self.into)

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        return self.parts.distances(rows, self.parts.label(rows, n_threads), n_threads)

    def memberships(self, rows: np.ndarray, into: np.ndarray | None = None) -> dict[str, np.ndarray]:
        return self.parts.memberships(rows, self.into if into is None else into[self.into])

    def to_saved(self) -> dict[str, Any]:
        parts = {"method": self.parts.method, **self.parts.to_saved()}
        return {"centers": encode_array(self.centers), "into": self.into.tolist(), "parts": parts}


def relabelled(labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Cluster j becomes `numbers[j]`, and -1 stays."""
    return np.append(numbers, -1).astype(np.int32)[labels]


def decode_one_hot(rows: np.ndarray, spans: list[list[int]] | None) -> np.ndarray:
    """A number for each span: a category's code. Rare and new categories share -1, and missing values stay NaN."""

    def decode(part: np.ndarray) -> np.ndarray:
        codes = np.where(np.count_nonzero(part, axis=1) == 1, part.argmax(axis=1), -1)
        return np.where(np.isnan(part[:, 0]), np.nan, codes)

    if spans is None:
        return rows
    return np.column_stack([rows[:, at] if stop - at == 1 else decode(rows[:, at:stop]) for at, stop in spans])


def clusters_from_saved(record: dict[str, Any]) -> Clusters:
    if (method := record["method"]) not in METHODS:
        raise InputError(f"its method, {quoted(method)}, is unknown to this release")
    return (Merged if "into" in record else resolve_name(METHODS[method].clusters)).from_saved(record)
