"""`compare`: the methods side by side, each at its defaults, on the same prepared rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from centroidal import progress
from centroidal.arguments import generator, one_of, thread_count
from centroidal.errors import FewerClustersWarning, InputError
from centroidal.methods.registry import DEFAULT_METHOD, METHODS, Trait, has_trait, methods_with
from centroidal.metrics import adjusted_rand_index
from centroidal.rows.dense import DenseRows
from centroidal.selection.borders import borders
from centroidal.selection.choice import Choice
from centroidal.selection.diagnosis import diagnose
from centroidal.tables.features import truth
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.transactions.recipe import PER_OPTIONS, PerOptions
from centroidal.wording import option
from centroidal.workflows.methods.fitting import fit_rows
from centroidal.workflows.table.fit import check_enough_rows
from centroidal.workflows.table.options import FitOptions, cluster_count
from centroidal.workflows.table.quality import choose_for, widths_of
from centroidal.workflows.table.source import TableSource, completed, open_source, with_customers

MAX_ROWS = 4_000
_MAX_ELEMENTS, _MIN_ROWS = 400_000, 1_000
_MEASURES = ("k", "noise", "silhouette", "apart", "like_kmeans", "matched", "adjusted_rand")


@dataclass(frozen=True, eq=False)
class Comparison:
    """
    Attributes
    ----------
    summary : dict
        What `centroidal compare --json` prints.
    labels : dict of ndarray
        For each method that gave clusters, the label of each row of `rows`. Noise is -1.
    rows : ndarray
        The prepared rows that were compared.
    positions : ndarray
        Where those stand in the table, from 0.
    """

    summary: dict[str, Any]
    labels: dict[str, np.ndarray]
    rows: np.ndarray
    positions: np.ndarray
    names: list[str] = field(default_factory=list)  # of the coordinates

    @property
    def table(self) -> pl.DataFrame:
        """A row for each method."""
        return pl.DataFrame(self.summary["methods"])

    def __repr__(self) -> str:
        return f"{self.table.drop('failure')}\n{self.summary['advice']}"


def compare(
    table: Any,
    k: int | Literal["auto"] = "auto",
    *,
    methods: Sequence[str] | None = None,
    random_state: int = 0,
    n_threads: int | None = None,
    **options: Any,
) -> Comparison:
    """Cluster a file, frame or array by several methods, on a sample of at most 4,000 rows, and measure each result.

    Parameters
    ----------
    k : for the methods that take one. "auto" is the k that `segment` would use.
    methods : their names. By default, all but "minibatch", which is k-means at this size, and "constrained".
    options : those of `segment` for columns, `per` and `truth` among them, and those of `read_table`.
    """
    columns = ColumnOptions(**{name: options.pop(name) for name in ColumnOptions.__annotations__ if name in options})
    fitting = FitOptions(cluster_count(k), "auto", random_state, n_threads)
    per = PerOptions(**{name: options.pop(name, None) for name in PER_OPTIONS}, as_of=columns.as_of)
    with open_source(table, ReadOptions(**options), None, per=per) as source:
        return compare_table(source, columns, fitting, methods)


def compare_table(
    source: TableSource, options: ColumnOptions, fitting: FitOptions, methods: Sequence[str] | None
) -> Comparison:
    methods = [methods] if isinstance(methods, str) else methods or methods_with(Trait.COMPARED)
    for name in methods:
        one_of(f"Each of {option('methods')}", name, tuple(METHODS))
        if has_trait(name, Trait.CONSTRAINED):
            raise InputError(f"{name} has no defaults to compare. Run it with fit, and give it your constraints.")
    if options.gaps == "ignore":
        raise InputError(
            f"Most methods need whole rows, so a comparison imputes values. Leave out {option('gaps', 'ignore')}."
        )
    runs = [replace(fitting, method=name, k=None) for name in dict.fromkeys([DEFAULT_METHOD, *methods])]
    whole = source.prepare(completed(source, options), fitting.n_threads)
    prepared, positions = _draw_sample(whole, fitting.random_state)
    check_enough_rows(fitting.k, len(prepared.rows))
    choice = choose_for(prepared, None, fitting.random_state, fitting.n_threads)
    records, labels, better = [], {}, None
    for done, run in enumerate(runs):
        progress.report("comparing", done, len(runs))
        record: dict[str, Any] = {"method": run.method, **dict.fromkeys(_MEASURES), "failure": None}
        try:
            with warnings.catch_warnings(action="ignore", category=FewerClustersWarning):
                fitted = fit_rows(prepared, choice, replace(run, k=fitting.k) if run.takes_k else run)
        except InputError as error:
            record["failure"] = str(error)
        else:
            labels[run.method] = fitted.labels
            if run.has(Trait.CHOOSES) and fitted.clusters.method != DEFAULT_METHOD:
                better = run.method, fitted.clusters.details(prepared.weights)["reason"]
            record |= _measure(prepared, fitted.labels, labels[DEFAULT_METHOD], run) | {
                "k": len(fitted.clusters.centers)
            }
        records.append(record)
    suggested, advice = _advice(prepared, labels, choice, records, better, fitting.n_threads)
    summary = {
        "methods": records,
        "suggested": suggested,
        "advice": advice,
        "rows": len(whole.rows),
        "sample_rows": len(prepared.rows) if len(prepared.rows) < len(whole.rows) else None,
        "truth": whole.classes and whole.classes[0],
        **whole.summary(),
        "warnings": whole.notes,
    }
    return Comparison(with_customers(source, summary), labels, prepared.rows, positions, whole.preparation.sources)


def _draw_sample(prepared: PreparedTable, random_state: int) -> tuple[PreparedTable, np.ndarray]:
    """Its rows, weights and classes cover the same rows. The second result is their positions in the table."""
    (n, d), weights = prepared.rows.shape, prepared.weights
    chosen = np.arange(n) if weights is None else np.flatnonzero(weights)
    if len(chosen) > (most := int(np.clip(_MAX_ELEMENTS // d, _MIN_ROWS, MAX_ROWS))):
        chosen = np.sort(generator(random_state).choice(chosen, most, replace=False))
    positions = np.flatnonzero(prepared.has_value)[chosen]
    classes = prepared.classes and (prepared.classes[0], prepared.classes[1].gather(positions))
    weights = None if weights is None else weights[chosen]
    return replace(prepared, rows=prepared.rows[chosen], weights=weights, classes=classes), positions


def _measure(prepared: PreparedTable, labels: np.ndarray, usual: np.ndarray, run: FitOptions) -> dict[str, Any]:
    widths, k = widths_of(prepared, labels, run), int(labels.max()) + 1
    gaps = borders(DenseRows.checked(prepared.rows, prepared.weights, thread_count(run.n_threads)), labels)
    # Noise counts as one more cluster, or a method could score by leaving the hard rows out.
    grouped = np.where(labels < 0, k, labels)
    measures = {
        "noise": float(np.average(labels < 0, weights=prepared.weights)),
        "silhouette": widths and widths.score,
        "apart": gaps.apart if gaps else None,
        "like_kmeans": adjusted_rand_index(usual, grouped),
    }
    if prepared.classes and (found := truth.compare(*prepared.classes, grouped, k + 1).summary())["rows"]:
        matched = truth.compare(*prepared.classes, labels, k).summary()["matched"]
        measures |= {"matched": matched / found["rows"], "adjusted_rand": found["adjusted_rand"]}
    return measures


def _advice(
    prepared: PreparedTable,
    labels: dict[str, np.ndarray],
    choice: Choice,
    records: list[dict[str, Any]],
    better: tuple[str, str] | None,
    n_threads: int | None,
) -> tuple[str, str]:
    """It never looks at the known classes. The first record is that of k-means.

    `better` is a method that chose against k-means, and its reason.
    """
    if shape := diagnose(prepared.rows, labels[DEFAULT_METHOD], prepared.weights, n_threads):
        return shape.method, shape.sentence
    clean = [one for one in records if one["apart"] and one["apart"] == one["k"] and one["noise"] < 0.15]
    best = max(clean, key=lambda one: one["k"], default=None)
    if best and clean[0] is not records[0] and _regroups(labels[name := best["method"]], labels[DEFAULT_METHOD]):
        finding = f"Gaps part all {best['k']} clusters of {name}, but not those of k-means."
        return name, f"{finding} Try {option('method', name)}."
    if choice.k == 1 and not clean:
        finding = "No method parts all its clusters by gaps."
        return DEFAULT_METHOD, f"{finding} To divide the rows all the same, k-means is simplest."
    if better:
        return better[0], f"Try {option('method', better[0])}. {better[1]}"
    return DEFAULT_METHOD, "No gap in the rows calls for another method than k-means."


def _regroups(labels: np.ndarray, usual: np.ndarray) -> bool:
    """Leaving out the rows between two clusters opens a gap, but finds no other groups."""
    return adjusted_rand_index(usual[labels >= 0], labels[labels >= 0]) < 0.9
