"""The figures by which one k is set against another."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from centroidal.engine.init.coreset import draw
from centroidal.engine.init.dense import DensePoints
from centroidal.engine.lloyd.predict import distances
from centroidal.kernels.runtime import threads
from centroidal.methods.neighbours import Neighbours
from centroidal.metrics import silhouette_score
from centroidal.metrics.widths import score_by_table
from centroidal.selection.survey import WIDE, SelectionSample
from centroidal.selection.sweep import Solution, Sweep

_SILHOUETTE_ROWS, _SILHOUETTE_WORK = (256, 2_048), 1 << 29
_LINKS, _ROWS_PER_LINK = 20, 5
_REFERENCES = 4
_REFERENCE_ROWS = 2_048
_STEEP = 30
_NEARLY_NOTHING = 1e-12  # of the total sum of squares. It keeps the logarithm of a perfect fit finite


def spherical_bic(solution: Solution, whole: Solution, survey: SelectionSample) -> float:
    """The BIC of a mixture of equal round Gaussians, with each row wholly in its cluster. Higher is better."""
    (k, d), n = solution.centers.shape, survey.evidence
    if n < k + 0.5:
        return -np.inf
    shares = np.bincount(solution.labels, survey.weights) / survey.weights.sum()
    shares = shares[shares > 0]
    left = max(solution.inertia / (whole.inertia or 1.0), _NEARLY_NOTHING)
    return float(n * shares @ np.log(shares) - n * d / 2 * np.log(left / (n - k)) - k * (d + 1) / 2 * np.log(n))


def elbow(ks: Sequence[int], inertias: Sequence[float]) -> int:
    """The k at which the curve of the inertia, or of its logarithm if it is steep, lies farthest below its chord."""
    if len(ks) < 3 or inertias[0] == 0:
        return ks[-1]
    heights = np.maximum(inertias, _NEARLY_NOTHING * inertias[0])
    if heights[0] > _STEEP * heights[-1]:
        heights = np.log(heights)
    sag = np.interp(ks, [ks[0], ks[-1]], heights[[0, -1]]) - heights
    return ks[1 + int(sag[1:-1].argmax())]


def silhouette_rows(survey: SelectionSample) -> int:
    """How many rows the silhouettes rest on."""
    return min(len(survey), int(np.clip(np.sqrt(_SILHOUETTE_WORK / survey.rows.values.shape[1]), *_SILHOUETTE_ROWS)))


def nearest_others(rows: np.ndarray, count: int, n_threads: int = 1) -> np.ndarray:
    """For each row, the numbers of the `count` nearest others."""
    neighbours = Neighbours(rows, n_threads, is_small=True)
    return neighbours.of(np.arange(len(rows)), min(count + 1, len(rows)))[0][:, 1:]


class Scorer:
    """Rates labellings of a survey, all on the same rows."""

    def __init__(self, survey: SelectionSample, rng: np.random.Generator) -> None:
        self._kept, self._weights = np.arange(len(survey)), survey.weights
        if (size := silhouette_rows(survey)) < len(survey):
            lots = rng.integers(2**64, size=len(survey), dtype=np.uint64)
            self._kept, self._weights = draw(lots, survey.weights, survey.copies, size, rng)
        self._values, self._n_threads = survey.rows.values[self._kept], survey.rows.n_threads
        self._copies = survey.copies[self._kept]

    def silhouette(self, labels: np.ndarray) -> float | None:
        labels = labels[self._kept]
        if not 1 < len(np.unique(labels)) < self._copies.sum():
            return None
        if self._values.shape[1] > WIDE:  # Rows are then measured once for all labellings.
            return score_by_table(self._distances, labels, self._weights)
        return silhouette_score(self._values, labels, sample_weight=self._weights, n_threads=self._n_threads)

    def modularity(self, labels: np.ndarray) -> float:
        """The share of links to nearest rows that stay in a cluster, less the share that chance would keep there.

        Copies of a row are not linked, or every common pattern of categories would pass for a group.
        """
        labels, shares = labels[self._kept], self._weights / self._weights.sum()
        kept = (labels[self._near] == labels[:, None]).mean(axis=1)
        return float(shares @ kept - np.square(np.bincount(labels, shares)).sum())

    @cached_property
    def _distances(self) -> np.ndarray:
        values = self._values.astype(np.float64, copy=False)
        return distances(values, values, self._n_threads)

    @cached_property
    def _near(self) -> np.ndarray:
        count = int(np.clip(len(self._values) // _ROWS_PER_LINK, 1, _LINKS))
        return nearest_others(self._values, count, self._n_threads)


def gap_statistics(
    points: DensePoints, survey: SelectionSample, inertias: dict[int, float], rng: np.random.Generator
) -> list[float | None]:
    """The gap statistic (Tibshirani, Walther and Hastie, 2001) of each inertia, which is in the points' units.

    The reference clouds are uniform in the box of the rows' principal directions.
    """
    coordinates, ks = points.arrays.rows.astype(np.float64), sorted(inertias)
    shares = survey.weights / survey.weights.sum()
    coordinates -= shares @ coordinates
    sides = np.ptp(coordinates @ np.linalg.eigh((coordinates.T * shares) @ coordinates)[1], axis=0)
    size = min(round(survey.evidence), max(_REFERENCE_ROWS, 8 * ks[-1]))
    usable = [k for k in ks if k < size and inertias[k] > 0]

    def log_mean_costs(own: np.random.Generator) -> np.ndarray:
        reference = DensePoints.of(own.random((size, len(sides))) * sides, np.ones(size))
        sweep = Sweep(reference, own)
        sweep.climb(k for k in usable if k > 1)
        return np.log([sweep.found[k].inertia / size for k in usable]) - 2 * np.log(reference.scale)

    references = threads.each(log_mean_costs, rng.spawn(_REFERENCES), survey.rows.n_threads)
    expected = dict(zip(usable, np.mean(references, axis=0), strict=True))
    return [float(expected[k] - np.log(inertias[k] / len(points))) if k in expected else None for k in ks]
