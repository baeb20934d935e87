"""`AutoClustering`: the best of k-means, k-means in a learned metric, regularised mixtures and a graph method."""

from dataclasses import KW_ONLY, field
from typing import Any

import numpy as np

from centroidal.arguments import thread_count, whole_number
from centroidal.engine.fit import fit_in_memory
from centroidal.estimators.base import LabelModel, with_parameters
from centroidal.methods.labeller import Labeller
from centroidal.rows.dense import DenseRows
from centroidal.selection.methods.contest import choose_method

_PARTS = tuple(f"{name}_" for name in Labeller._fields)


@with_parameters
class AutoClustering(LabelModel):
    """Try several methods on a sample, and keep k-means unless another is clearly better.

    A row, new or not, is labelled by the rule of the chosen method. The model holds no row of the data.

    Parameters
    ----------
    n_clusters : int
    random_state : int, RandomState, Generator or None
    n_threads : int or None

    Attributes
    ----------
    method_ : "kmeans", "metric", "mixture" or "graph"
    reason_ : str
        Why it was chosen.
    labels_ : ndarray of shape (n,)
    n_clusters_ : int
    sizes_ : ndarray of shape (n_clusters_,)
    origin_, axes_ : ndarray or None
        A row is mapped to `(row - origin_) @ axes_`. K-means takes it as it is.
    means_, owners_ : ndarray
        Centres or prototypes in those coordinates, and the cluster of each.
    shares_, covariances_ : ndarray or None
        Those of a mixture.
    """

    _KIND = "auto"
    _SAVED = (*LabelModel._SAVED, "method_", "reason_", *_PARTS)
    method_: str = field(init=False)
    reason_: str = field(init=False)
    origin_: np.ndarray | None = field(init=False)
    axes_: np.ndarray | None = field(init=False)
    means_: np.ndarray = field(init=False)
    owners_: np.ndarray = field(init=False)
    shares_: np.ndarray | None = field(init=False)
    covariances_: np.ndarray | None = field(init=False)

    n_clusters: int = 2
    _: KW_ONLY
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    n_threads: int | None = None

    def _fit(self, rows: DenseRows) -> dict[str, Any]:
        k = whole_number("n_clusters", self.n_clusters)
        plain = fit_in_memory(
            rows.values, k, sample_weight=rows.weights, random_state=self.random_state, n_threads=rows.n_threads
        )
        winner = choose_method(rows, plain.labels, self.random_state)
        labeller = winner.labeller or Labeller(plain.centers, np.arange(len(plain.centers), dtype=np.int32))
        return dict(zip(_PARTS, labeller, strict=True)) | {
            "method_": winner.candidate.name,
            "reason_": winner.reason,
            "labels_": winner.labels,
            "n_clusters_": labeller.k,
        }

    def _restore(self, body: dict[str, Any]) -> None:
        super()._restore(body)
        self._labeller().checked(self.n_clusters_, self.n_features_in_)

    def _label(self, values: np.ndarray) -> np.ndarray:
        return self._labeller().label(values, thread_count(self.n_threads))

    def _labeller(self) -> Labeller:
        return Labeller(*(getattr(self, name) for name in _PARTS))
