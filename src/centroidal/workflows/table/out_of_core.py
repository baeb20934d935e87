"""The `TableSource` of a file that exceeds the memory budget.

The centres, labels, sizes, inertia and totals, and the comparison with classes, cover all rows. The choice of k rests
on a coreset, and the silhouette, the profiles and the report on a stratified sample.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from centroidal.engine.lloyd.numbering import ranking, reordered
from centroidal.engine.lloyd.query import MemoryQuery
from centroidal.errors import InputError
from centroidal.explain.clustering import Population
from centroidal.explain.explanation import MAX_COLUMNS
from centroidal.explain.totals import summed_columns, sums_of, total_lines
from centroidal.methods.registry import Trait
from centroidal.partitioned.coreset import weighted_sample
from centroidal.partitioned.dataset import fit_parts
from centroidal.partitioned.parts import Parts
from centroidal.partitioned.query import answers
from centroidal.partitioned.sources import from_array, from_chunks, from_npy, without_rows
from centroidal.selection.choice import Choice
from centroidal.selection.rule import USUAL_REACH
from centroidal.selection.survey import MIN_GROUP
from centroidal.tables.cells.table import Table
from centroidal.tables.chunks import Chunks
from centroidal.tables.features.chunked import PreparedChunks
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.features.truth import Comparison
from centroidal.tables.io.sources import is_array_file
from centroidal.tables.io.spool import mapped_arrays, rows_of
from centroidal.tables.io.vectors import VectorFiles
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.sampling import draw_sample, joined
from centroidal.tables.transactions.customers import Customers
from centroidal.wording import option
from centroidal.workflows.methods.constraints import Constraints
from centroidal.workflows.methods.fitted import NearestCenter
from centroidal.workflows.methods.fitting import Fitted, at_usual_length, kmeans_notes, length_totals
from centroidal.workflows.table.labels import Labelled, Shown, StratifiedSample, picked_rows, spread_over_chunks
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.quality import choose_for
from centroidal.workflows.table.resources import Resources, Workspace

_CORESET_ROWS, _CORESET_COPIES = 1 << 14, 4  # Choosing k copies its rows a few times.
_MAX_EXPLAINED = 50_000  # rows
_MAX_PROFILED, _MIN_PROFILED = 1_500_000, 3 * MAX_COLUMNS  # cells, and columns


class ChunkedSource:
    """Nothing is read or changed until the chunks are asked for. What is opened then is closed with `stack`."""

    is_complete = False
    customers: Customers | None = None

    def __init__(
        self, file: Path, reading: ReadOptions, resources: Resources, workspace: Workspace | None, stack: ExitStack
    ) -> None:
        if workspace and workspace.resumes and not resources.is_stated:
            resources = replace(resources, budget=workspace.earlier_budget() or resources.budget)
        self._file, self._reading, self._resources, self._workspace = file, reading, resources, workspace
        self._stack, self.n_clustered = stack, 0

    @cached_property
    def _packed(self) -> Chunks:
        self._client = self._stack.enter_context(self._resources.client())
        if self._workspace:
            self._stack.enter_context(self._workspace.entered(self._resources.budget))
        return self._stack.enter_context(self._resources.chunks(self._file, self._reading))

    @cached_property
    def chunks(self) -> Chunks:
        return self._packed.unpacked()

    @cached_property
    def sample(self) -> Table:
        return draw_sample(self.chunks)

    def gather(self, batches: Iterable[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        return mapped_arrays(batches, self._resources.working_folder())

    def check(self, fitting: FitOptions) -> None:
        _refuse_unless(fitting.has(Trait.BASELINE), "Only k-means")

    def prepare(self, options: ColumnOptions, n_threads: int | None) -> PreparedTable:
        _refuse_unless(options.gaps != "ignore", "Only a fit that imputes missing values")
        resources = self._resources
        table = self._table = PreparedChunks(self._packed, self.sample, options, n_threads)
        scratch = resources.working_folder(self._workspace)
        shared: dict[str, Any] = {"memory": resources.budget.total, "n_threads": n_threads, "scratch": scratch}
        self._rows_in_use = self._stack.enter_context(ExitStack())
        self._rows = self._rows_in_use.enter_context(self._open_rows(table, shared))
        self.n_clustered = self._rows.n_rows or 0
        return table.prepared

    def _open_rows(self, table: PreparedChunks, shared: dict[str, Any]) -> Parts:
        """Rows that need no preparing are clustered where they lie. A Dask worker can open only a .npy file."""
        files = VectorFiles.of(self._file, self._reading) if table.prepared.preparation.vectors else None
        is_complete = files is not None and all(table.has_value(at).all() for at in range(len(self.chunks)))
        if table.is_plain or (is_complete and is_array_file(self._file)):
            return from_npy(self._file, **shared)
        if is_complete and self._client is None:
            return from_array(files, **shared)
        return from_chunks(table.rows(), stage=None, **shared)

    def choose_k(self, ks: Iterable[int] | None, fitting: FitOptions) -> Choice:
        """The numbers of its outliers count among all prepared rows."""
        room = self._rows.budget.sample_rows(_CORESET_COPIES * self._rows.layout.row_bytes)
        parts = self._parts().seen_as(spherical=fitting.metric == "cosine")
        coreset = weighted_sample(parts, max(128, min(_CORESET_ROWS, room)), USUAL_REACH, fitting.random_state)
        rows, weights, numbers = coreset.rows.values, coreset.rows.weights, coreset.numbers
        if not coreset.is_complete and (coreset.totals > 1).any() and not (coreset.totals % 1).any():
            # A sample's weights do not count as observations, so many copies of one row would pass for an outlier.
            copies = np.minimum(coreset.totals, MIN_GROUP).astype(np.intp)
            rows, weights, numbers = (np.repeat(own, copies, axis=0) for own in (rows, weights / copies, numbers))
        prepared = replace(self._table.prepared, rows=rows, weights=weights)
        choice = choose_for(prepared, ks, fitting.random_state, self._rows.n_threads)
        choice = replace(choice, outliers=np.unique(numbers[choice.outliers]))
        if coreset.is_complete or choice.sample_rows:
            return choice
        note = f"The figures for each k are estimates from a weighted sample of {len(coreset.numbers):,} rows."
        return replace(choice, sample_rows=len(coreset.numbers), notes=(note, *choice.notes))

    def fit(self, choice: Choice, fitting: FitOptions, constraints: Constraints | None) -> Fitted:
        shared: dict[str, Any] = {"effort": fitting.effort, "random_state": fitting.random_state}
        shared["checkpoint"] = None if fitting.is_trial else self._workspace and self._workspace.checkpoint
        if fitting.k is not None or fitting.metric == "cosine":
            result = fit_parts(self._parts(), fitting.k or len(choice.centers), metric=fitting.metric, **shared)
        else:
            init = choice.centers if fitting.effort == "auto" else "k-means++"
            result = fit_parts(self._parts(choice.outliers), len(choice.centers), init=init, **shared)
            result = reordered(result, ranking(result.centers, result.sizes))
        self._sizes, clusters = result.sizes, NearestCenter(result.centers, metric=fitting.metric)
        self._as_fitted = clusters
        if fitting.metric == "cosine":
            totals: Any = sum(answers(self._parts(), partial(_length_totals, clusters)))
            clusters = replace(clusters, centers=at_usual_length(result.centers, totals))
        labels = clusters.label(self._table.prepared.rows, self._rows.n_threads)
        return Fitted(clusters, labels, result.inertia, kmeans_notes(result, choice, fitting))

    def label(self, fitted: Fitted, choice: Choice) -> Labelled:
        table, centers = self._table, fitted.clusters.centers
        # The clusters may have been numbered anew since the fit.
        totals = self._sizes[self._as_fitted.label(centers, self._rows.n_threads)]
        sample = StratifiedSample(totals, min(_MAX_EXPLAINED, self.sample.n_rows), choice.outliers)
        with self._rows_in_use:
            parts = (
                sample.add(*placed)
                for placed in answers(self._parts(), partial(_place, centers, self._as_fitted.metric))
            )
            spread = spread_over_chunks(parts, map(table.has_value, range(len(self.chunks))))
            labels = self.gather({"labels": own} for own in spread)["labels"]
        truth = None if table.options.truth is None else Comparison(self.sample, table.options.truth)
        summed = summed_columns(table.prepared.selection.views(), table.prepared.selection.spellings)
        del self.sample
        table.forget_sample()

        numbers, shown_labels, weights = sample.finish()
        rows = self._pick(numbers, labels, truth)
        prepared, n_omitted = _drop_weak_columns(table.of_rows(rows, weights), centers[shown_labels])
        lines = self._total(summed, labels, np.bincount(shown_labels, weights, len(centers) + 1))
        population = Population(sample.sizes, table.options.weight is not None, n_omitted, lines)
        return Labelled(
            labels,
            noise=np.broadcast_to(False, len(labels)),
            sizes=sample.sizes.tolist(),
            inertia=sample.inertia,
            truth=truth.finish(len(centers)) if truth else None,
            shown=Shown(rows, prepared, shown_labels, np.searchsorted(numbers, choice.outliers), population),
        )

    def _parts(self, without: np.ndarray | None = None) -> Parts:
        """The prepared rows, on the cluster if there is one."""
        parts = without_rows(self._rows, np.empty(0, np.intp) if without is None else without)
        if self._client is None:
            return parts
        from centroidal.partitioned.dask import on_client

        return on_client(parts, self._client)

    def _total(self, summed: dict[str, int], labels: np.ndarray, weights: np.ndarray) -> list[dict[str, Any]]:
        """The totals of all clustered rows, from one more pass. `weights` are the clusters', and a last 0."""
        spans, sums = self.chunks.spans, {name: np.zeros((3, len(weights))) for name in summed}

        def sum_up(at: int, chunk: Table) -> dict[str, np.ndarray]:
            values, own = self._table.typed(chunk, list(summed))
            groups = rows_of(labels, spans[at]) + 1
            return {name: sums_of(values[name], groups, own, len(weights))[:, 1:] for name in summed}

        for found in self._packed.map(sum_up, "summarising") if summed else ():
            for name, more in found.items():
                sums[name][:, :-1] += more
        return total_lines(summed, sums, weights)

    def _pick(self, numbers: np.ndarray, labels: np.ndarray, truth: Comparison | None) -> Table:
        """The cells of the prepared rows with these rising numbers. The same pass shows `truth` all rows."""
        found = []
        for chunk, own, rows in picked_rows(self.chunks, numbers, labels):
            found += [rows] if rows else []
            if truth:
                truth.add(chunk, own)
        return joined(found)


def _refuse_unless(can_stream: bool, subject: str) -> None:
    if not can_stream:
        raise InputError(
            f"{subject} can work on a file in chunks, and this one exceeds the memory budget or is to go to a cluster."
            f" Raise {option('memory')}, or fit a sample of the rows and label them all with predict."
        )


def _place(centers: np.ndarray, metric: str, rows: np.ndarray, weights: Any, n_threads: int) -> tuple[np.ndarray, ...]:
    query = MemoryQuery(rows, centers, metric, n_threads=n_threads)
    labels = query.nearest()
    return labels, query.costs(labels), np.ones(len(rows)) if weights is None else np.array(weights)


def _length_totals(clusters: NearestCenter, rows: np.ndarray, weights: Any, n_threads: int) -> np.ndarray:
    return length_totals(len(clusters.centers), rows, clusters.label(rows, n_threads), weights)


def _drop_weak_columns(prepared: PreparedTable, own_centers: np.ndarray) -> tuple[PreparedTable, int]:
    """Profiling takes 50 bytes a cell, so of very many columns only those in which the centres differ most stay.

    Also returns how many do not.
    """
    rows, most = prepared.rows, max(_MIN_PROFILED, _MAX_PROFILED // len(prepared.rows))
    between = own_centers.var(axis=0) / (rows.var(axis=0) + np.finfo(rows.dtype).tiny)
    sources = prepared.preparation.sources
    weak = set(list(dict.fromkeys(sources[at] for at in np.argsort(-between, kind="stable")))[most:])
    values = {name: own for name, own in prepared.selection.values.items() if name not in weak}
    return replace(prepared, selection=replace(prepared.selection, values=values)), len(weak)
