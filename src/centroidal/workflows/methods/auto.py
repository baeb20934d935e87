"""`--method auto` on a table. Where k-means stands, the clusters are ordinary nearest centres."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from centroidal.arguments import thread_count
from centroidal.engine.lloyd.predict import costs
from centroidal.estimators.storage import decode_array, encode_array
from centroidal.methods.labeller import Labeller
from centroidal.methods.registry import DEFAULT_METHOD
from centroidal.rows.dense import DenseRows
from centroidal.rows.labelled import means_of
from centroidal.selection.methods.contest import Winner, choose_method
from centroidal.workflows.methods.fitted import Clusters, NearestCenter
from centroidal.workflows.methods.fitting import Fitted, Task, fit_kmeans


@dataclass(frozen=True, eq=False)
class _Chosen(Clusters):
    """`account` says what was chosen and why. A saved model has that in its summary."""

    _: KW_ONLY
    account: dict[str, Any] = field(default_factory=dict)

    def details(self, weights: np.ndarray | None) -> dict[str, Any]:
        return super().details(weights) | self.account


@dataclass(frozen=True, eq=False)
class _ChosenCenters(_Chosen, NearestCenter):
    pass


@dataclass(frozen=True, eq=False)
class Learned(_Chosen):
    """Clusters that a learned metric, a mixture or prototypes label. `centers` are their means."""

    _: KW_ONLY
    labeller: Labeller

    @classmethod
    def from_saved(cls, record: dict[str, Any]) -> Self:
        centers = decode_array(record["centers"])
        labeller = Labeller(**{name: decode_array(part) for name, part in record["labeller"].items()})
        return cls(centers, record["method"], labeller=labeller.checked(*centers.shape))

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray:
        return self.labeller.label(rows, n_threads)

    def distances(self, rows: np.ndarray, labels: np.ndarray, n_threads: int | None) -> np.ndarray:
        return np.sqrt(costs(rows, self.centers, labels, n_threads))

    def reordered(self, order: np.ndarray) -> Self:
        return replace(self, centers=self.centers[order], labeller=self.labeller.reordered(order))

    def to_saved(self) -> dict[str, Any]:
        parts = {name: encode_array(part) for name, part in self.labeller._asdict().items() if part is not None}
        return {"centers": encode_array(self.centers), "labeller": parts}


def fit_auto(task: Task) -> Fitted:
    prepared, options = task.prepared, task.options
    plain = fit_kmeans(task._replace(options=replace(options, method=DEFAULT_METHOD)))
    rows = DenseRows.checked(prepared.rows, prepared.weights, thread_count(options.n_threads))
    winner = choose_method(rows, plain.labels, options.random_state, is_k_open=options.k is None)
    if winner.labeller is None:
        return plain._replace(clusters=_ChosenCenters(plain.clusters.centers, account=_account(winner)))
    centers = means_of(prepared.rows, winner.labels, prepared.weights)
    row_costs = costs(prepared.rows, centers, winner.labels, options.n_threads)
    clusters = Learned(centers, options.method, labeller=winner.labeller, account=_account(winner))
    inertia = row_costs.sum() if prepared.weights is None else row_costs @ prepared.weights
    return Fitted(clusters, winner.labels, float(inertia), [])


def _account(winner: Winner) -> dict[str, Any]:
    name, title, rule = winner.candidate
    return {
        "chosen": name,
        "title": f"{title}, chosen automatically",
        "reason": winner.reason,
        "rule": f"A new row takes {rule}.",
    }
