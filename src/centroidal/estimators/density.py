"""`DBSCAN` and `HDBSCAN`: clusters of any shape, as dense regions amid noise. They lose when groups touch."""

from dataclasses import KW_ONLY, field
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from centroidal.arguments import one_of, thread_count, whole_number
from centroidal.errors import InputError
from centroidal.estimators.base import LabelModel, with_parameters
from centroidal.methods.density.common import Regions, by_dbscan, by_hdbscan
from centroidal.methods.sampling import copies, most_rows_for_pairs
from centroidal.rows.dense import DenseRows
from centroidal.selection.rounding import spread_out

_MIN_LEVELS = 5  # A column with fewer values names kinds, and its gaps are real.
_MIN_OBSERVATIONS = 200
_MAX_HDBSCAN_SAMPLES = 1_000


class _DensityModel(LabelModel):
    _SAVED: ClassVar[tuple[str, ...]] = (*LabelModel._SAVED, "components_", "component_labels_", "reaches_")
    components_: np.ndarray
    component_labels_: np.ndarray
    reaches_: np.ndarray

    def _label(self, values: np.ndarray) -> np.ndarray:
        regions = Regions(self.components_, self.component_labels_, self.reaches_)
        return regions.label(values, thread_count(self.n_threads))

    @staticmethod
    def _attributes(regions: Regions, rows: DenseRows) -> dict[str, Any]:
        regions, labels = regions.numbered(regions.label(rows.values, rows.n_threads), rows.weights)
        return {
            "components_": regions.points,
            "component_labels_": regions.labels,
            "reaches_": regions.reaches,
            "labels_": labels,
            "n_clusters_": len(regions.reaches),
        }


@with_parameters
class DBSCAN(_DensityModel):
    """DBSCAN, with a radius chosen from the data unless it is given.

    A row, new or not, takes the cluster of the nearest core row if that is within `eps_`, and otherwise is noise, -1.

    Parameters
    ----------
    eps : float or None
        The radius. None chooses it, and then fits on a sample of at most 10,000 distinct rows.
    min_samples : int or None
        The weight that a core row has within the radius, its own included. None takes that of 3 to 8 usual rows.
        In a fit on a sample it counts rows of the sample.
    n_threads : int or None

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
    n_clusters_ : int
    sizes_ : ndarray of shape (n_clusters_,)
    eps_, min_samples_ : float
    components_, component_labels_ : ndarray
        The distinct core rows and their clusters. A saved model holds them.
    """

    _KIND = "dbscan"
    _SAVED = (*_DensityModel._SAVED, "eps_", "min_samples_")
    eps_: float = field(init=False)
    min_samples_: float = field(init=False)

    eps: float | None = None
    _: KW_ONLY
    min_samples: int | None = None
    n_threads: int | None = None

    def _fit(self, rows: DenseRows) -> dict[str, Any]:
        if self.eps is not None and not (isinstance(self.eps, Real) and 0 < self.eps < np.inf):
            raise InputError(f"eps must be a finite radius above 0, or None to choose one, not {self.eps!r}.")
        needed = None if self.min_samples is None else whole_number("min_samples", self.min_samples)
        distinct = rows.distinct()
        points = rows.values[distinct.leaders]
        regions, radius, used = by_dbscan(points, distinct.weights, self.eps, needed, rows.n_threads)
        return self._attributes(regions, rows) | {"eps_": float(radius.value), "min_samples_": float(used)}


@with_parameters
class HDBSCAN(_DensityModel):
    """HDBSCAN (Campello, Moulavi and Sander, 2013), for clusters of unequal density, on at most 10,000 rows.

    A row, new or not, takes the label of the nearest fitted row. It is noise, -1, if that row is, or if it lies
    farther from it than the largest core distance in that cluster. It finds two clusters or more, or none.

    Parameters
    ----------
    min_cluster_size : int or None
        None takes 1% of the rows, and at least 10. In a fit on a sample it shrinks in proportion.
    min_samples : int or None
        How many fitted rows measure a density. None takes `min_cluster_size` if that is given, and otherwise 10.
    cluster_selection_method : "eom" or "leaf"
        The most lasting clusters, or the finest.
    n_threads : int or None

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
    n_clusters_ : int
    sizes_, reaches_ : ndarray of shape (n_clusters_,)
    components_, component_labels_ : ndarray
        The distinct fitted rows and their labels. A saved model holds them.
    """

    _KIND = "hdbscan"

    min_cluster_size: int | None = None
    _: KW_ONLY
    min_samples: int | None = None
    cluster_selection_method: str = "eom"
    n_threads: int | None = None

    def _fit(self, rows: DenseRows) -> dict[str, Any]:
        selection = one_of("cluster_selection_method", self.cluster_selection_method, ("eom", "leaf"))
        size = None if self.min_cluster_size is None else whole_number("min_cluster_size", self.min_cluster_size, 2)
        samples = None if self.min_samples is None else whole_number("min_samples", self.min_samples)
        if samples and samples > _MAX_HDBSCAN_SAMPLES:
            raise InputError(f"min_samples is {samples:,}, and the limit is {_MAX_HDBSCAN_SAMPLES:,}. Lower it.")
        distinct = rows.distinct()
        points, total = rows.values[distinct.leaders], distinct.weights.sum()
        # If most rows repeat, taking every copy for an observation would make a cluster of each.
        wanted = max(total / np.median(distinct.weights), min(total, _MIN_OBSERVATIONS))
        drawn = copies(distinct.weights, round(min(wanted, most_rows_for_pairs(points.shape[1]))))
        points, drawn = points[drawn > 0].astype(np.float64), drawn[drawn > 0]
        if size and total > drawn.sum():
            size = max(2, min(size, 5), round(size * drawn.sum() / total))
        if size and not samples:
            samples = min(size, _MAX_HDBSCAN_SAMPLES)
        origins = np.repeat(np.arange(len(points)), drawn)
        observed = points[origins]
        if len(origins) > len(points):
            origins, observed = _unrounded(origins, observed)
        regions = by_hdbscan(points, observed, origins, size, samples, selection, rows.n_threads)
        return self._attributes(regions, rows)


def _unrounded(origins: np.ndarray, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Copies of a row are infinitely dense, so each gets its own place within the rounding."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(origins))
    observed = observed[order]
    measured = [len(np.unique(column)) >= _MIN_LEVELS for column in observed.T]
    observed[:, measured] = spread_out(observed[:, measured], rng)
    return origins[order], observed
