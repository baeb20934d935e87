"""`BisectingKMeans`: a tree of clusters, grown by cutting one in two at a time."""

from dataclasses import KW_ONLY, asdict, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from centroidal.arguments import generator, thread_count, true_or_false, whole_number
from centroidal.engine.init.seeding import cluster_count
from centroidal.engine.lloyd.predict import weighted_total
from centroidal.engine.lloyd.query import MemoryQuery
from centroidal.engine.options import LloydOptions, geometry
from centroidal.errors import InputError, warn_if_fewer
from centroidal.estimators.base import decode_values, with_parameters
from centroidal.estimators.centers import CenterModel
from centroidal.estimators.storage import encode_array
from centroidal.methods.bisecting.cuts import CutOptions
from centroidal.methods.bisecting.fit import grow, refined
from centroidal.methods.bisecting.tree import Tree
from centroidal.progress import narrated
from centroidal.rows.opening import NO_BLANKS, Blanks, opened, opened_for_fit


@with_parameters
class BisectingKMeans(CenterModel):
    """Bisecting k-means, with the arguments and attributes of scikit-learn's class.

    Labels follow the tree, in `fit` and in `predict`, so a row's centre need not be its nearest. With `refine` it is.

    Parameters
    ----------
    n_clusters : int
    init : "k-means++", "random" or callable
        How each trial is seeded. A function gets `(rows, 2, random_state)`, with a sample of the cluster's rows.
    n_init : int
        The trials for each split. The best is kept.
    max_iter : int
        The most passes in a trial, and in the refinement.
    tol : float
        A trial stops when a pass lowers its inertia by at most this share. The refinement reads it as `KMeans` does.
    bisecting_strategy : str
        Which cluster is split next: "biggest_gain" (whose split lowers the inertia most), "biggest_inertia",
        "largest_cluster" (by weight) or "random". One whose rows are all the same is passed over.
    refine : bool
        End with Lloyd's passes from the leaves' centres. `tree_` stays as it was grown.
    algorithm : str
        How the refinement's passes are computed. It never changes the result.
    metric, random_state, n_threads, verbose, copy_x
        As in `KMeans`.

    Attributes
    ----------
    tree_ : Tree
    refined_ : bool
        Whether labels are the nearest centres, and not the tree's leaves.
    n_iter_ : int
        The splits, plus the refinement's passes.
    cluster_centers_, labels_, inertia_, sizes_, n_features_in_, feature_names_in_
        As in `KMeans`.
    """

    _KIND = "bisecting"
    _SAVED = ("cluster_centers_", "inertia_", "sizes_", "n_iter_", "refined_")
    tree_: Tree = field(init=False)
    refined_: bool = field(init=False)

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int = 3
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    max_iter: int = 300
    verbose: int = 0
    tol: float = 1e-4
    copy_x: bool = True
    algorithm: str = "auto"
    bisecting_strategy: str = "biggest_gain"
    refine: bool = False
    metric: str = "euclidean"
    n_threads: int | None = None

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`, of shape (n, d), dense or sparse. `y` is ignored."""
        passes = LloydOptions(self.max_iter, self.tol, algorithm=self.algorithm)
        options = CutOptions(self.bisecting_strategy, self.init, self.n_init, passes)
        rows, blanks, _ = opened_for_fit(
            X, sample_weight, thread_count(self.n_threads), *geometry(self.metric, "error")
        )
        k, refine = cluster_count(self.n_clusters, rows), true_or_false("refine", self.refine)
        with narrated(self.verbose):
            tree, leaves = grow(rows, k, options, generator(self.random_state))
            result = refined(rows, tree, passes) if refine else None
        warn_if_fewer(len(tree.splits) + 1, k)
        self._record_columns(X)
        self._geometry, self._blanks = (self.metric, "error"), blanks
        self._follow(tree, leaves)
        if result:
            self.cluster_centers_, self.labels_, self.inertia_ = result.centers, result.labels, result.inertia
            self.sizes_, self.n_iter_, self.refined_ = result.sizes, len(tree.splits) + result.n_iter, True
            self._add_blanks()
        return self

    def cut(self, k: int) -> Self:
        """The fitted model of the tree's first k - 1 splits, unrefined. Its clusters are unions of the leaves."""
        check_is_fitted(self)
        k, most = whole_number("k", k), len(self.tree_.splits) + 1
        if k > most:
            raise InputError(f"The tree has {most} leaves, so it cannot be cut at k={k}. Fit with more clusters.")
        model, tree = clone(self).set_params(n_clusters=k, refine=False), self.tree_.cut(k)
        model._geometry, model._blanks = self._geometry, self._blanks
        vars(model).update({name: value for name, value in vars(self).items() if name.endswith("_in_")})
        model._follow(tree, None if self._leaves is None else tree.leaves[self.tree_.clusters(k)][self._leaves])
        return model

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster that each row reaches down the tree or, if the fit was refined, its nearest centre."""
        check_is_fitted(self)
        if self.refined_:
            return super().predict(X)
        self._check_columns(X)
        rows, blanks, _ = opened(X, thread_count(self.n_threads), *geometry(*self._geometry))
        labels = self.tree_.clusters(len(self.cluster_centers_)).take(self.tree_.descend(rows))
        labels[blanks] = 0
        return labels

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the centres that `predict` gives it. `y` is ignored."""
        labels = self.predict(X)
        costs = MemoryQuery(X, self.cluster_centers_, *self._geometry, self.n_threads).costs(labels)
        return -weighted_total(costs, sample_weight)

    def _follow(self, tree: Tree, leaves: np.ndarray | None) -> None:
        nodes = tree.leaves
        self.tree_, self._leaves, self.refined_, self.n_iter_ = tree, leaves, False, len(tree.splits)
        self.cluster_centers_, self.sizes_ = tree.centers[nodes], tree.sizes[nodes]
        self.inertia_ = float(tree.inertias[nodes].sum())
        if leaves is not None:
            self.labels_ = tree.clusters(len(nodes)).take(leaves)
        self._add_blanks()

    def _add_blanks(self) -> None:
        """Rows without a direction are in no node. They join cluster 0, each at a cost of 1."""
        if self._blanks.weight:
            self.sizes_[0] += self._blanks.weight
            self.inertia_ += self._blanks.weight
        if len(self._blanks.rows):
            self.labels_[self._blanks.rows] = 0

    def to_saved(self) -> dict[str, Any]:
        """The file holds the tree, so what `centroidal.load` opens can still be cut."""
        body, tree = super().to_saved(), {name: encode_array(part) for name, part in asdict(self.tree_).items()}
        return body | {"tree": tree, "metric": self._geometry[0], "blank_weight": self._blanks.weight}

    def _restore(self, body: dict[str, Any]) -> None:
        super()._restore(body)
        self._geometry = body.get("metric", "euclidean"), "error"  # Version 1 lacks this and the next.
        self._blanks = Blanks(NO_BLANKS, float(body.get("blank_weight", 0)))
        self.tree_, self._leaves = Tree(**decode_values(body["tree"])), None
        if self.tree_.centers[self.tree_.leaves].shape != self.cluster_centers_.shape:
            raise InputError("its tree does not match its centres")
