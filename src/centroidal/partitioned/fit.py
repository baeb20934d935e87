"""`kmeans` for rows in parts: take the census, start from the sample, iterate, and number the clusters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from centroidal.arguments import generator, one_of
from centroidal.engine.fit import quickened, start_count
from centroidal.engine.init.coreset import sample_size
from centroidal.engine.init.exact_1d import exact_centers
from centroidal.engine.init.seeding import cluster_count, given_centers
from centroidal.engine.init.starts import coreset_size, starts_from
from centroidal.engine.lloyd.driver import lloyd, settle
from centroidal.engine.lloyd.numbering import ranking, reordered
from centroidal.engine.options import EFFORTS, LloydOptions, geometry, gives_centers
from centroidal.engine.result import KMeansResult
from centroidal.engine.shortfall import warn_if_fewer
from centroidal.errors import InputError
from centroidal.files import StrPath
from centroidal.partitioned.checkpoint import Checkpoint, FitState
from centroidal.partitioned.coreset import draw_from_parts
from centroidal.partitioned.labelling import Labelling, Tracker
from centroidal.partitioned.partition import PartsPartition, changes_labels
from centroidal.partitioned.parts import Part, Parts
from centroidal.partitioned.stats import DatasetStats, scan_parts
from centroidal.progress import Event
from centroidal.rows.dense import DenseRows

_LINE_ROWS = 1 << 17  # the distinct values of one column that are solved exactly


@dataclass(frozen=True, eq=False)
class PartsFit:
    """A `result` whose `labels` are empty, and the means to get them."""

    result: KMeansResult
    parts: Parts
    labelling: Labelling

    def labels(self) -> Iterator[np.ndarray]:
        """Each part's labels, in order. The fit's last pass left them behind, so rows are not read again."""
        return self.parts.each(partial(_labels, self.labelling), Event("labelling"), reads=False)


def _labels(labelling: Labelling, part: Part) -> np.ndarray:
    tracker = Tracker.of(part)
    labels = tracker.labels(part, labelling)
    labels[part.blanks] = 0
    return labels


def fit(
    parts: Parts,
    k: int,
    *,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    effort: str = "auto",
    metric: str = "euclidean",
    missing: str = "error",
    random_state: Any = 0,
    checkpoint: StrPath | None = None,
    **lloyd_options: Any,
) -> PartsFit:
    """The options are those of `kmeans`. A fit writes its state to `checkpoint`, and goes on from it if it exists."""
    options, effort = LloydOptions(**lloyd_options), one_of("effort", effort, EFFORTS)
    n_starts, rng = start_count(n_init, init, effort), generator(random_state)
    spherical, ignores_missing = geometry(metric, missing)
    if ignores_missing:
        raise InputError('missing="ignore" needs all rows in memory. Fill the gaps, or give an array that fits.')
    if checkpoint is not None and options.record_centers:
        raise InputError("record_centers does not go with a checkpoint. Leave one of them out.")
    parts = parts.seen_as(spherical)
    is_given = gives_centers(init)

    # What can be refused without reading the rows is refused first.
    k = cluster_count(k, _shaped(parts, parts.n_rows or 2**40))
    parts.budget.require_room(k, parts.layout.width)
    given = given_centers(init, _shaped(parts, k), k) if is_given else None
    stats = scan_parts(parts, hashes=not is_given or checkpoint is not None)
    cluster_count(k, _shaped(parts, stats.n_rows))
    if effort == "quick" and not is_given:
        options = quickened(options)

    identity = {
        "the rows or their weights": [stats.n_rows, parts.layout.width, parts.layout.dtype.name, stats.digest],
        "init": init if isinstance(init, str) else "function" if given is None else Labelling.nearest(given).key.hex(),
        "random_state": int(random_state) if isinstance(random_state, Integral) else None,
        **{"k": k, "n_init": n_starts, "effort": effort, "metric": metric, "on_empty": options.on_empty},
        **{name: float(getattr(options, name)) for name in ("max_iter", "tol", "inertia_tol")},
    }
    saver = Checkpoint(checkpoint, identity)
    if (state := saver.load()) is None:
        state = _started(parts, stats, k, init, effort, n_starts, rng) if given is None else FitState([given])
        saver.save(state)
    while state.starts:
        _run(parts, state, options, saver)

    assert state.best
    result, labelling = state.best, Labelling.nearest(state.best.centers)
    if not is_given:
        result, labelling = _numbered(parts, result, state.has_ties, options)
    if options.on_empty == "reseed" or result.inertia == 0:
        warn_if_fewer(len(result.centers), k)
    return PartsFit(_completed(result, stats, state.is_exact), parts, labelling)


def _shaped(parts: Parts, n: int) -> DenseRows:
    """Rows that take no memory, for the engine's checks and sizes, which look only at the shape and the type."""
    layout = parts.layout
    return DenseRows(np.broadcast_to(layout.dtype.type(0), (n, layout.width)), None, 1, layout.spherical)


def _started(
    parts: Parts, stats: DatasetStats, k: int, init: Any, effort: str, count: int, rng: np.random.Generator
) -> FitState:
    layout = parts.layout
    is_line = layout.width == 1 and not layout.spherical and effort in ("auto", "thorough")
    shaped, most = _shaped(parts, 1), parts.budget.sample_rows(layout.row_bytes)
    wanted = max(_LINE_ROWS, 8 * k) if is_line else coreset_size(shaped, stats.n_distinct, k, init, effort)
    if wanted <= sample_size(shaped, stats.n_distinct, k):  # A larger pool is searched a region at a time.
        most = min(most, parts.budget.cloud_rows(layout.width))
    size = min(wanted, max(most, 2 * k))
    pool = draw_from_parts(parts, stats, k, size, rng)
    if is_line:
        return FitState([exact_centers(pool.rows, k)], pool.is_complete)
    return FitState(starts_from(pool.rows, pool.distinct, stats.n_distinct, k, init, effort, count, rng))


def _run(parts: Parts, state: FitState, options: LloydOptions, saver: Checkpoint) -> None:
    """Take the first of the course's starts to its end."""
    centers, earlier = state.run.get("centers", state.starts[0]), state.run.get("history", np.empty(0)).tolist()
    partition = PartsPartition(parts, centers, options, len(earlier))
    if state.run:
        partition.restore(state.run)

    def save(centers: np.ndarray, history: list[float]) -> None:
        if totals := partition.state():
            saver.save(replace(state, run=totals | {"centers": centers, "history": np.array(history)}), if_due=True)

    result = lloyd(partition, centers, options, earlier, save)
    if state.best is None or result.inertia < state.best.inertia:
        state.best, state.has_ties = result, partition.saw_ties
    state.starts, state.run = state.starts[1:], {}
    saver.save(state)


def _numbered(
    parts: Parts, result: KMeansResult, has_ties: bool, options: LloydOptions
) -> tuple[KMeansResult, Labelling]:
    """As `engine.lloyd.numbering.numbered`: where numbering moves a tied row, the run goes on."""
    while True:
        order = ranking(result.centers, result.sizes)
        labelling = Labelling.nearest(result.centers).renumbered(np.argsort(order))
        result = reordered(result, order)
        if not has_ties or np.array_equal(order, np.arange(len(order))):
            return result, labelling
        if not changes_labels(parts, labelling, Labelling.nearest(result.centers), options):
            return result, Labelling.nearest(result.centers)
        partition = PartsPartition(parts, result.centers, options, result.n_iter)
        if result.n_iter < options.max_iter:
            trail, spent = result.center_history, result.n_distances
            result = lloyd(partition, result.centers, options, result.history.tolist())
            trail = trail and result.center_history and trail + result.center_history[1:]
            result = replace(result, center_history=trail, n_distances=spent + result.n_distances)
        else:
            centers = settle(partition, result.centers, options.on_empty)
            result = replace(result, centers=centers, inertia=partition.inertia(centers), sizes=partition.weights)


def _completed(result: KMeansResult, stats: DatasetStats, is_exact: bool) -> KMeansResult:
    """Rows without a direction are in cluster 0, at a distance of 1."""
    sizes, blank = result.sizes.copy(), stats.blank_weight
    sizes[0] += blank
    return replace(
        result,
        sizes=sizes if stats.is_weighted else sizes.astype(np.int64),
        inertia=result.inertia + blank,
        history=result.history + blank,
        stop_reason="exact" if is_exact else result.stop_reason,
    )
