"""`fit` for a file in chunks.

The centres, labels, sizes and inertia, and the comparisons with classes and with an earlier fit, cover all rows. The
choice of k, the silhouette, the profiles and the report rest on weighted samples.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from centroidal import progress
from centroidal.errors import InputError
from centroidal.explain.explanation import MAX_COLUMNS
from centroidal.memory import return_freed_memory
from centroidal.selection.choice import Choice
from centroidal.tables.cells.table import Table
from centroidal.tables.features.chunked import PreparedChunks
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.sampling import draw_sample
from centroidal.wording import option
from centroidal.workflows.methods.fitted import NearestCenter
from centroidal.workflows.methods.registry import Fitted, kmeans_notes
from centroidal.workflows.outputs import ResultFolder, rows_name
from centroidal.workflows.table.fit import check_enough_rows, summarised
from centroidal.workflows.table.model import Model
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.predict import Predictor
from centroidal.workflows.table.refit import inherited, renumbered
from centroidal.workflows.table.result import Segmentation
from centroidal.workflows.table.streaming.labels import Labels
from centroidal.workflows.table.streaming.resources import Resources
from centroidal.workflows.table.streaming.rows import ColumnsOf, PreparedRows, prepared_rows
from centroidal.workflows.table.streaming.workspace import Workspace
from centroidal.workflows.table.streaming.writing import RowWriter

_MAX_EXPLAINED = 50_000  # rows
_MAX_PROFILED, _MIN_PROFILED = 1_500_000, 3 * MAX_COLUMNS  # cells, and columns

Drawing = Callable[[PreparedTable, Segmentation], AbstractContextManager[None]]


@dataclass(frozen=True)
class StreamedFit:
    """What is asked. `drawing` is entered with labelled rows, and left once the results are in place."""

    fitting: FitOptions
    old: Segmentation | None
    insist: bool
    resources: Resources
    resume: bool
    drawing: Drawing

    def run(
        self, file: Path, reading: ReadOptions, columns_of: ColumnsOf, folder: ResultFolder
    ) -> tuple[Segmentation, list[str]]:
        """Write the results. Returns them, with the labels of a sample, and the names of their files."""
        _refuse_unless(self.fitting.is_plain, "Only k-means with Euclidean distance")
        workspace, resources = Workspace.of(folder.path), self.resources
        if self.resume and not resources.is_stated:
            resources = replace(resources, budget=workspace.earlier_budget() or resources.budget)
        with ExitStack() as stack:
            client = stack.enter_context(resources.client())
            stack.enter_context(workspace.entered(resources.budget, self.resume))
            scratch = resources.scratch_near(workspace.files)
            chunks = stack.enter_context(resources.chunks(file, reading, scratch))
            options = self._options(chunks[0], columns_of)
            sample, earlier = draw_sample(chunks), None
            if self.old:
                earlier = Predictor(self.old.model, self.insist, options.as_of or "latest", resources.n_threads)
                earlier.settle(chunks, sample)
            table = PreparedChunks(chunks, sample, options, resources.n_threads)
            with prepared_rows(table, resources, scratch, client) as rows:
                choice, model, notes, labels = self._fitted(table, rows, earlier, workspace.checkpoint)
            writer = RowWriter(table, labels, options.truth, earlier, self.old.k if self.old else 0)
            del sample
            table.forget_sample()
            return_freed_memory()

            drawn = stack.enter_context(ExitStack())
            drafts = stack.enter_context(folder.drafts(workspace.files))
            shown = writer.write(drafts / rows_name(table.sample))
            prepared, n_omitted = _narrowed(table.of_rows(shown, labels.weights), model, labels)
            fitted = Fitted(model.clusters, labels.of_chosen, labels.inertia, notes)
            choice = replace(choice, outliers=np.searchsorted(labels.chosen, choice.outliers))
            summary, exhibits = summarised(
                shown, prepared, fitted, model, choice, options, self.fitting, is_sample=True
            )
            _count_all_rows(summary, chunks.n_rows, len(labels.chosen), is_weighted=options.weight is not None)
            summary["explanation"]["columns_omitted"] += n_omitted
            previous = earlier.score(shown) if earlier else None
            segmentation = Segmentation(model, summary | writer.comparisons(), labels.of_chosen, previous, exhibits)
            drawn.enter_context(self.drawing(prepared, segmentation))
            progress.report("writing")
            return segmentation, folder.complete(drafts, segmentation)

    def _options(self, chunk: Table, columns_of: ColumnsOf) -> ColumnOptions:
        options = columns_of(chunk)
        options = inherited(options, self.old.summary, chunk) if self.old else options.spelled_as(chunk.names)
        _refuse_unless(options.gaps != "ignore", "Only a fit that fills the gaps")
        return options

    def _fitted(
        self, table: PreparedChunks, rows: PreparedRows, earlier: Predictor | None, checkpoint: Path
    ) -> tuple[Choice, Model, list[str], Labels]:
        fitting, sample, n_threads = self.fitting, table.prepared, self.resources.n_threads
        check_enough_rows(fitting.k, rows.count)
        choice = rows.choose(table, None, fitting.random_state)
        result = rows.fit(choice, fitting, checkpoint)
        clusters, totals = NearestCenter(result.centers), result.sizes
        on_sample = Fitted(clusters, clusters.label(sample.rows, n_threads), result.inertia, [])
        if self.old and earlier:
            previous = earlier.trial_labels[sample.has_value]
            on_sample = renumbered(on_sample, sample.rows, previous, self.old.k, n_threads)
            totals = totals[clusters.label(on_sample.clusters.centers, n_threads)]
        size = min(_MAX_EXPLAINED, table.sample.n_rows)
        labels = Labels(rows.parts(), on_sample.clusters.centers, totals, size, choice.outliers, table.chunks.spool())
        model = replace(Model.of(sample, on_sample, table.options, n_threads), sizes=labels.sizes.tolist())
        return choice, model, kmeans_notes(result, choice, fitting), labels


def _refuse_unless(can_stream: bool, subject: str) -> None:
    if not can_stream:
        raise InputError(
            f"{subject} can work on a file in chunks, and this one exceeds the memory budget or is to go to a cluster."
            f" Raise {option('memory')}, or fit a sample of the rows and label them all with centroidal predict."
        )


def _narrowed(prepared: PreparedTable, model: Model, labels: Labels) -> tuple[PreparedTable, int]:
    """Profiling takes 50 bytes a cell, so of very many columns only those in which the centres differ most stay.

    Also returns how many do not.
    """
    rows, most = prepared.rows, max(_MIN_PROFILED, _MAX_PROFILED // len(prepared.rows))
    between = model.clusters.centers[labels.of_chosen].var(axis=0) / (rows.var(axis=0) + np.finfo(rows.dtype).tiny)
    sources = model.preparation.sources
    weak = set(list(dict.fromkeys(sources[at] for at in np.argsort(-between, kind="stable")))[most:])
    values = {name: own for name, own in prepared.selection.values.items() if name not in weak}
    return replace(prepared, selection=replace(prepared.selection, values=values)), len(weak)


def _count_all_rows(summary: dict[str, Any], n_rows: int, n_sampled: int, is_weighted: bool) -> None:
    """Put the whole table's counts in place of the sample's."""
    summary["rows"] = sum(summary["sizes"])
    summary["unlabelled"] = n_rows - summary["rows"]
    if summary["stability"]:
        summary["stability_sample"] = summary["stability_sample"] or n_sampled
    summary["explanation"]["is_weighted"] = is_weighted
    for cluster, size in zip(summary["explanation"]["clusters"], summary["sizes"], strict=True):
        cluster["size"] = size
