"""`Clusters.label` in SQL, for the methods that label by centres. As there, a tie goes to the lower number."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np

from centroidal.errors import InputError
from centroidal.methods.labeller import Labeller
from centroidal.methods.registry import METHODS
from centroidal.rows.sphere import unit_rows
from centroidal.tables.sql.query import Node, Query
from centroidal.workflows.methods.auto import Learned
from centroidal.workflows.methods.fitted import Clusters, Estimated, Medoids, Merged, NearestCenter

_TERMS = {"euclidean": "POWER(x - c, 2)", "manhattan": "ABS(x - c)", "cosine": "x * c"}


def label(query: Query, clusters: Clusters, row: list[Node]) -> Node:
    if isinstance(clusters, Merged):
        return _mapped(query, label(query, clusters.parts, row), clusters.into)
    if isinstance(clusters, NearestCenter):
        return _nearest(query, _distances(query, row, clusters.centers, clusters.metric, clusters.missing))[0]
    if isinstance(clusters, Learned) and clusters.labeller.shares is None:
        return _by_learned_metric(query, clusters.labeller, row)
    if isinstance(clusters, Estimated) and (rule := METHODS[clusters.method].sql):
        return _mapped(query, resolve_name(rule)(query, clusters, row), clusters.order.argsort())
    title = "a Gaussian mixture" if isinstance(clusters, Learned) else METHODS[clusters.method].title
    raise InputError(
        f"This model cannot be written as SQL, as {title} does not label a row by its distance from centres. Label"
        " the rows with predict, or fit k-means."
    )


def _mapped(query: Query, number: Node, numbers: np.ndarray) -> Node:
    number = query.let(number)
    return query.case(number, {old: new for old, new in enumerate(numbers.tolist()) if old != new}, number)


def _distances(query: Query, row: list[Node], centers: np.ndarray, metric: str, missing: str = "error") -> list[Node]:
    """What orders the centres as their distances do."""
    centers = centers.astype(np.float64)
    centers = -unit_rows(centers)[0] if metric == "cosine" else centers
    term = f"COALESCE({_TERMS[metric]}, 0)" if missing == "ignore" else _TERMS[metric]
    return [
        query.let(query.total(query.of(term, x=x, c=c) for x, c in zip(row, center, strict=True)))
        for center in centers.tolist()
    ]


def _nearest(query: Query, distances: Sequence[Node]) -> tuple[Node, Node]:
    """The number of the least, and its value."""
    least = query.let(query.least(distances))
    return query.case(least, [(distance, at) for at, distance in enumerate(distances)]), least


def _by_learned_metric(query: Query, labeller: Labeller, row: list[Node]) -> Node:
    if labeller.axes is not None and labeller.origin is not None:
        offsets = [query.let("x - c", x=x, c=c) for x, c in zip(row, labeller.origin.tolist(), strict=True)]
        row = [query.let(query.dot(offsets, axis)) for axis in labeller.axes.T]
    return _mapped(query, _nearest(query, _distances(query, row, labeller.means, "euclidean"))[0], labeller.owners)


def label_trimmed(query: Query, clusters: Estimated, row: list[Node]) -> Node:
    number, cost = _nearest(query, _distances(query, row, clusters.estimator.cluster_centers_, "euclidean"))
    # The farthest row that the fit kept lies on the cutoff, and must not leave it by rounding.
    cutoff = float(clusters.estimator.cutoff_) * (1 + 1e-12)
    return query.of("CASE WHEN cost > cutoff THEN -1 ELSE n END", cost=cost, cutoff=cutoff, n=number)


def label_bisecting(query: Query, clusters: Estimated, row: list[Node]) -> Node:
    """A row's leaf is the one whose every split it passes."""
    estimator = clusters.estimator
    if estimator.refined_:
        return _nearest(query, _distances(query, row, estimator.cluster_centers_, estimator.metric))[0]
    tree, ways, blank = estimator.tree_, {0: list[Node]()}, []
    if estimator.metric == "cosine":
        length = query.let("NULLIF(SQRT(x), 0)", x=query.total(query.of("x * x", x=x) for x in row))
        row, blank = [query.let("x / y", x=x, y=length) for x in row], [(query.of("x IS NULL", x=length), 0)]
    for split, node in enumerate(tree.splits.tolist()):
        first, second = _distances(query, row, tree.pivots[2 * split + 1 : 2 * split + 3], "euclidean")
        turn = query.let("CASE WHEN y < x THEN 1 ELSE 0 END", x=first, y=second)
        ways[2 * split + 1], ways[2 * split + 2] = [*ways[node], turn], [*ways[node], query.of("1 - x", x=turn)]
    leaves = [(query.of("x = 0", x=query.total([0, *ways[leaf]])), at) for at, leaf in enumerate(tree.leaves.tolist())]
    return query.case(None, blank + leaves)


def label_medoids(query: Query, clusters: Medoids, row: list[Node]) -> Node:
    estimator = clusters.estimator
    if clusters.spans is None:
        return _nearest(query, _distances(query, row, estimator.cluster_centers_, estimator.metric))[0]
    values = [row[at] if stop - at == 1 else _code(query, row[at:stop]) for at, stop in clusters.spans]
    return _nearest(query, [_gower(query, values, own, estimator._scales) for own in estimator.cluster_centers_])[0]


def _code(query: Query, indicators: list[Node]) -> Node:
    """As `decode_one_hot`."""
    count = query.total(query.of("ABS(SIGN(x))", x=x) for x in indicators)
    own = [(query.of("x <> 0", x=x), at) for at, x in enumerate(indicators)]
    return query.let(query.case(None, [(query.of("n <> 1", n=count), -1), *own]))


def _gower(query: Query, values: list[Node], medoid: Sequence[Any], scales: Sequence[Any]) -> Node:
    differences = []
    for x, cell, scale in zip(values, medoid, scales, strict=True):
        if cell is not None and scale.levels is None:
            differences.append(
                query.of(
                    "ABS((x - low) / span - c)", x=x, low=scale.low, span=scale.span, c=(cell - scale.low) / scale.span
                )
            )
        elif cell is not None:
            differences.append(query.of("ABS(x - c)", x=x, c=float(cell)))
    total = query.total([0.0, *(query.of("CASE WHEN d > 1 THEN 1 ELSE COALESCE(d, 0) END", d=d) for d in differences)])
    count = query.total([0, *(query.of("CASE WHEN d IS NULL THEN 0 ELSE 1 END", d=d) for d in differences)])
    return query.let("COALESCE(CAST(total AS DOUBLE) / NULLIF(n, 0), 1)", total=total, n=count)
