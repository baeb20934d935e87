"""`Hierarchical`: one tree of merges that holds the clusters for every k. An early merge is never undone."""

from copy import copy
from dataclasses import KW_ONLY, field
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from centroidal.arguments import finite_number, generator, one_of, thread_count, whole_number
from centroidal.engine.fit import fit_in_memory
from centroidal.engine.init.seeding import cluster_count
from centroidal.engine.lloyd.predict import nearest
from centroidal.errors import InputError, warn_if_fewer
from centroidal.estimators.base import LabelModel, with_parameters
from centroidal.methods.linkage import LINKAGES, build_tree, cut_tree
from centroidal.methods.sampling import numbering
from centroidal.rows.dense import DenseRows

MAX_LEAVES = 4_000
MICRO_CLUSTERS = 2_000
MAX_CLUSTERS_OF_MICRO = MICRO_CLUSTERS // 4  # A finer cut would show the micro-clusters, and not the linkage.


@with_parameters
class Hierarchical(LabelModel):
    """Agglomerative clustering by Euclidean distance, cut by the number of clusters or by height.

    Up to 4,000 distinct rows are the tree's leaves. More are first gathered by k-means into 2,000 micro-clusters,
    whose weighted centres are the leaves. A row, new or not, takes the cluster of the nearest leaf.

    Parameters
    ----------
    n_clusters : int
    linkage : "ward", "average", "complete" or "single"
    distance_threshold : float or None
        If given, it decides instead of `n_clusters`: no merge at this height or above is made.
    random_state : int, RandomState, Generator or None
        The seed of the micro-clusters.
    n_threads : int or None

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
    n_clusters_ : int
    sizes_ : ndarray of shape (n_clusters_,)
    leaves_, leaf_weights_, leaf_labels_ : ndarray
        A saved model holds them, so it holds every distinct row unless `is_exact_` is false.
    row_leaves_ : ndarray of shape (n,)
        Each row's leaf.
    tree_ : ndarray of shape (len(leaves_) - 1, 4)
        The merges of the leaves, as SciPy's `linkage` gives them.
    is_exact_ : bool
        Whether the leaves are the rows themselves.
    """

    _KIND = "hierarchical"
    _SAVED = (*LabelModel._SAVED, "leaves_", "leaf_weights_", "leaf_labels_", "tree_", "is_exact_")
    leaves_: np.ndarray = field(init=False)
    leaf_weights_: np.ndarray = field(init=False)
    leaf_labels_: np.ndarray = field(init=False)
    row_leaves_: np.ndarray = field(init=False)
    tree_: np.ndarray = field(init=False)
    is_exact_: bool = field(init=False)

    n_clusters: int | None = 2
    _: KW_ONLY
    linkage: str = "ward"
    distance_threshold: float | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    n_threads: int | None = None

    def _fit(self, rows: DenseRows) -> dict[str, Any]:
        linkage, rng = one_of("linkage", self.linkage, LINKAGES), generator(self.random_state)
        distinct = rows.distinct()
        is_exact = len(distinct.leaders) <= MAX_LEAVES
        if self._height() is None:
            _check_fineness(cluster_count(self.n_clusters, rows), is_exact)
        if is_exact:
            leaves, weights = rows.values[distinct.leaders].astype(np.float64), distinct.weights
            row_leaves = nearest(rows.values, leaves, rows.n_threads)
        else:
            options: dict[str, Any] = {"effort": "quick", "random_state": rng, "n_threads": rows.n_threads}
            micro = fit_in_memory(rows.values, MICRO_CLUSTERS, sample_weight=rows.weights, **options)
            leaves, weights, row_leaves = micro.centers, micro.sizes.astype(np.float64), micro.labels
        tree = build_tree(leaves, weights, linkage)
        whole = {"leaves_": leaves, "leaf_weights_": weights, "tree_": tree, "is_exact_": is_exact}
        cut = self._cut(leaves, weights, tree, is_exact)
        return whole | cut | {"row_leaves_": row_leaves, "labels_": cut["leaf_labels_"][row_leaves]}

    def cut(self, n_clusters: int | None = None, *, height: float | None = None) -> Self:
        """A copy of this model whose tree is cut into `n_clusters`, or at a `height`. Nothing is fitted again."""
        check_is_fitted(self)
        if (n_clusters is None) == (height is None):
            raise InputError("Give either n_clusters or height, to say where to cut the tree.")
        model = copy(self).set_params(n_clusters=n_clusters, distance_threshold=height)
        model.__dict__.update(model._cut(self.leaves_, self.leaf_weights_, self.tree_, self.is_exact_))
        if hasattr(self, "row_leaves_"):
            model.labels_ = model.leaf_labels_[self.row_leaves_]
        return model

    def _cut(self, leaves: np.ndarray, weights: np.ndarray, tree: np.ndarray, is_exact: bool) -> dict[str, Any]:
        height = self._height()
        k = whole_number("n_clusters", self.n_clusters) if height is None else 1 + int((tree[:, 2] >= height).sum())
        _check_fineness(k, is_exact)
        warn_if_fewer(len(leaves), k)
        k = min(k, len(leaves))
        _, firsts, tops = np.unique(cut_tree(tree, k), return_index=True, return_inverse=True)
        labels = numbering(tops, weights, leaves[firsts]).argsort().astype(np.int32)[tops]
        return {"leaf_labels_": labels, "n_clusters_": k, "sizes_": np.bincount(labels, weights)}

    def _height(self) -> float | None:
        height = self.distance_threshold
        return None if height is None else finite_number("The height of the cut", height)

    def _label(self, values: np.ndarray) -> np.ndarray:
        return self.leaf_labels_[nearest(values, self.leaves_, thread_count(self.n_threads))]


def _check_fineness(k: int, is_exact: bool) -> None:
    if not is_exact and k > MAX_CLUSTERS_OF_MICRO:
        raise InputError(
            f"With more than {MAX_LEAVES:,} distinct rows the tree joins micro-clusters, and can be cut into at most "
            f"{MAX_CLUSTERS_OF_MICRO} clusters. Ask for fewer, cut higher, or use k-means."
        )
