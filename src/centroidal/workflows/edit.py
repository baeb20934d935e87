"""`centroidal edit`: name and merge the clusters in a folder of results, from the rows that it holds."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.explain.clustering import Population
from centroidal.explain.views import member_of
from centroidal.methods.registry import Trait, has_trait
from centroidal.metrics import Contingency
from centroidal.tables.cells.storage import StoredCells
from centroidal.tables.cells.table import Table
from centroidal.tables.features.downcasting import rounded_like
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.features.roles import all_missing, read_like
from centroidal.tables.features.selection import Decision, Selection, select_columns
from centroidal.tables.features.truth import Agreement
from centroidal.tables.io.spool import rows_of
from centroidal.tables.io.writing import added_name, blocks_with, unguarded, write_blocks
from centroidal.tables.parsing.floats import as_floats
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.sampling import joined
from centroidal.targets import fresh_name, write_summary
from centroidal.targets.record import SUMMARY_NAME
from centroidal.wording import counted, quoted
from centroidal.workflows.outputs import WORKBOOK_NAME, ResultFolder
from centroidal.workflows.table.labels import Labelled, Shown, StratifiedSample, picked_rows
from centroidal.workflows.table.merging import numbers_after
from centroidal.workflows.table.naming import cluster_number
from centroidal.workflows.table.presenting.workbook import LabelledRows, write_workbook
from centroidal.workflows.table.quality import as_judged, choose_for
from centroidal.workflows.table.resources import Resources
from centroidal.workflows.table.result import Segmentation
from centroidal.workflows.table.source import TableSource, open_source
from centroidal.workflows.table.summary import AnyShape, Findings, summarise

_MAX_EXPLAINED = 50_000  # rows of a streamed file
_AS_WRITTEN: dict[str, Any] = {
    "encoding": "utf-8",
    "separator": ",",
    "header_row": 1,
    "footer_rows": 0,
    "totals": "keep",
}


def edit_results(
    folder: Path,
    names: Sequence[tuple[int, str]],
    groups: Sequence[Sequence[int]],
    out: Path | None,
    force: bool,
    resources: Resources,
) -> tuple[Segmentation, str]:
    """`names` and `groups` use the folder's numbers. Returns the new result, and in words what was written."""
    old, rows = _open_results(folder)
    into = numbers_after(groups, old.k) if groups else np.arange(old.k)
    wanted = _by_new_number(names, into)
    if not groups:
        old.renamed(wanted)  # A bad name is refused before any long work.
    written = {rows.name, SUMMARY_NAME, "report.html", "model.json"}
    written |= {WORKBOOK_NAME} if (folder / WORKBOOK_NAME).is_file() else set()
    out = out or fresh_name(f"{folder.resolve().name}-edited")
    target = ResultFolder.choose(out, rows, force, folder / "model.json", lambda _: written)
    # Only k-means can have been fitted out-of-core, and other methods' further columns need every row.
    budget = replace(resources, out=target.path) if has_trait(old.model.clusters.method, Trait.BASELINE) else None
    with open_source(rows, _reading(old, rows), budget) as source:
        own = _own_columns(source, old)
        result = _with_labels(source, old, own)
        if [*own.values()] == [*old.summary["columns"]]:
            found = _findings(source, result, own, resources.n_threads)
            result = replace(result, findings=found, memberships=found.memberships(old.model))
            result = result.merged(*groups) if groups else replace(result, report_data=summarise(found)[1])
        elif groups:
            raise InputError(
                f"{rows} has only the rows' numbers, and a merged cluster is described from their values. In Python,"
                " merge the result of ct.segment with its method merged."
            )
        result = replace(result.renamed(wanted), report_data=result.report_data._replace(title=None))
        with target.drafts() as drafts:
            write_blocks(drafts / rows.name, _blocks(source, result, own))
            if WORKBOOK_NAME in written:
                blocks = _blocks(source, result, own)
                blocks = map(unguarded, blocks) if rows.suffix == ".csv" else blocks
                write_workbook(
                    drafts / WORKBOOK_NAME, result.summary, LabelledRows(_as_fitted(source.sample, own), blocks)
                )
            for name, array in result.to_arrays().items():
                np.save(drafts / name, array)
            write_summary(drafts, result.summary)
            result.report(drafts / "report.html")
            result.save(drafts / "model.json")
            return result, target.described(drafts)


def _open_results(folder: Path) -> tuple[Segmentation, Path]:
    rows = [path for name in ("clusters.csv", "clusters.parquet") if (path := folder / name).is_file()]
    if not rows or not (folder / SUMMARY_NAME).is_file():
        raise InputError(
            f"{folder} is not a folder of results. Give the one that fit wrote, with its clusters, summary and model."
        )
    old = Segmentation.load(folder / "model.json")
    try:
        # The model's own summary lacks the warnings, and the names of rare classes.
        full = json.loads((folder / SUMMARY_NAME).read_text("utf-8"))
        if full["sizes"] != old.model.sizes:
            raise ValueError
        more = {key: full[key] for key in ("warnings", "truth") if key in full}
    except (ValueError, KeyError, TypeError):
        raise _changed(folder / SUMMARY_NAME, "it is not the summary of the model beside it") from None
    return replace(old, summary=old.summary | more), rows[0]


def _changed(file: Path | None, how: str) -> InputError:
    return InputError(f"{file} has been changed since the fit: {how}. Fit again, and edit the new results.")


def _by_new_number(names: Sequence[tuple[int, str]], into: np.ndarray) -> dict[int, str]:
    wanted: dict[int, str] = {}
    for number, name in names:
        if (other := wanted.setdefault(int(into[cluster_number(number, len(into))]), name)) != name:
            raise InputError(f"Cluster {number} would be called both {quoted(other)} and {quoted(name)}. Give one.")
    return wanted


def _reading(old: Segmentation, rows: Path) -> ReadOptions:
    """The cells are as the user wrote them, but no longer have the separator that told their decimal mark."""
    marks = {own.spelling.get("decimal") for own in old.model.baselines.values()} - {None}
    said = ({"decimal": marks.pop()} if len(marks) == 1 else {}) | old.summary.get("reading", {})
    return ReadOptions(**said, **(_AS_WRITTEN if rows.suffix == ".csv" else {}))


def _own_columns(source: TableSource, old: Segmentation) -> dict[str, str]:
    """The columns before the results, each with its name at the fit. Of a large array there is only `row`."""
    head, fitted = source.chunks[0], list(old.summary["columns"])
    if head.names[:2] == ["row", "cluster"] and fitted[:1] != ["row"]:
        return {"row": "row"}
    own = dict(zip(head.names, fitted, strict=False))
    if head.names[len(fitted) :][:1] != [added_name(fitted, "cluster")]:
        raise _changed(head.path, "it has other columns")
    return own


def _with_labels(source: TableSource, old: Segmentation, own: Mapping[str, str]) -> Segmentation:
    sizes, n_rows = np.zeros(old.k, np.int64), old.summary["rows"] + old.summary["unlabelled"]

    def read() -> Iterator[dict[str, np.ndarray]]:
        for chunk in source.chunks.map(lambda _, chunk: chunk, "reading"):
            clusters = chunk.cells_of(chunk.names[len(own)]).cast(pl.Int32, strict=False)
            labels = clusters.fill_null(-1).to_numpy()
            sizes[:] += np.bincount(labels[(labels >= 0) & (labels < old.k)], minlength=old.k)
            yield {"labels": labels, "noise": (clusters == -1).fill_null(False).to_numpy()}

    arrays = source.gather(read())
    if sizes.tolist() != old.model.sizes or len(arrays["labels"]) != n_rows:
        raise _changed(source.chunks[0].path, f"its clusters are not those of the fit's {counted(n_rows, 'row')}")
    return replace(old, labels=arrays["labels"], noise=arrays["noise"])


def _as_fitted(chunk: Table, own: Mapping[str, str]) -> Table:
    return replace(chunk, store=StoredCells(pl.DataFrame({own[name]: chunk.cells_of(name) for name in own})))


def _findings(source: TableSource, old: Segmentation, own: Mapping[str, str], n_threads: int | None) -> Findings:
    """What the fit knew when it wrote its summary. The search for natural groups is not saved, and so is repeated."""
    summary, clusters = old.summary, old.model.clusters
    options = ColumnOptions(**summary["options"])
    fitting = AnyShape.of_clusters(clusters, summary["method"]["options"].get("metric"), 0, n_threads)
    shown = _shown(source, old, own, options, n_threads)
    choice = choose_for(as_judged(shown.prepared, fitting), None, fitting.random_state, n_threads)
    truth = None
    if known := summary.get("truth"):
        table, classes = np.array(known["table"], np.int64), np.array(known["classes"], dtype=object)
        truth = Agreement(known["column"], Contingency(table, np.arange(old.k), classes))
    assert old.noise is not None
    shown = shown._replace(outliers=choice.outliers)
    labelled = Labelled(old.labels, old.noise, old.model.sizes, summary["inertia"], truth, shown)
    return Findings(
        labelled, summary["rows"], clusters, summary["method"], choice, options, fitting, member_of(summary)
    )


def _shown(
    source: TableSource, old: Segmentation, own: Mapping[str, str], options: ColumnOptions, n_threads: int | None
) -> Shown:
    if source.is_complete:
        table, labels, stands_for = _as_fitted(source.sample, own), old.labels, None
    else:
        table, labels, stands_for = _sample(source, old, own)
    selection = _selection(table, old, options)
    preparation, values = old.model.preparation, selection.used_for("forms")
    rows, has_value = replace(preparation, keeps_gaps=False).coordinates(values, n_threads)
    if (labels[~has_value] >= 0).any():
        raise _changed(table.path, "some of its clustered rows have no values")
    incomplete = preparation.coordinates(values, n_threads)[0] if preparation.keeps_gaps else None
    weights = None if options.weight is None else as_floats(selection.values[options.weight])[has_value]
    labels, population = labels[has_value], None
    if stands_for is not None:
        totals = old.summary["explanation"].get("totals", ())
        population = Population(np.array(old.model.sizes), weights is not None, totals=totals)
        if weights is None:
            weights = stands_for
        else:  # Each cluster keeps its exact share of the weight.
            weights, shares = weights * stands_for, [one["share"] for one in old.summary["explanation"]["clusters"]]
            weights *= (weights.sum() * np.array(shares) / np.bincount(labels, weights, old.k).clip(1e-300))[labels]
    prepared = PreparedTable(preparation, rows, weights, has_value, selection, None, [], incomplete)
    return Shown(table, prepared, labels, np.empty(0, np.intp), population)


def _sample(source: TableSource, old: Segmentation, own: Mapping[str, str]) -> tuple[Table, np.ndarray, np.ndarray]:
    """Rows of every cluster, their labels, and how many rows each stands for."""
    size = min(_MAX_EXPLAINED, source.sample.n_rows)
    sample = StratifiedSample(np.array(old.model.sizes), size, np.empty(0, np.intp))
    for span in source.chunks.spans:
        if len(labels := (every := rows_of(old.labels, span))[every >= 0]):
            sample.add(labels, np.zeros(len(labels)), np.ones(len(labels)))
    numbers, labels, weights = sample.finish()
    found = [rows for _, _, rows in picked_rows(source.chunks, numbers, old.labels) if rows]
    return _as_fitted(joined(found), own), labels, weights


def _selection(table: Table, old: Segmentation, options: ColumnOptions) -> Selection:
    """The fit's decisions. The columns that form the clusters are read with the model's spellings."""
    decisions = {
        own["column"]: Decision(own["role"], own["use"], own["treatment"]) for own in old.summary["preparation"]
    }
    selection = Selection(decisions)
    if any(own.use in ("describes", "weights") for own in decisions.values()):
        # Their spellings are not saved. They are chosen as in the fit, with every use and role given.
        used = {name: own for name, own in decisions.items() if own.use in ("forms", "describes")}
        given = replace(
            options,
            columns=[name for name, own in used.items() if own.use == "forms"],
            describe=[name for name, own in used.items() if own.use == "describes"],
            roles={**options.roles, **{name: own.role for name, own in used.items() if own.role != "place"}},
        )
        selection = replace(select_columns(table, given), decisions=decisions)
    for feature in old.model.preparation.features:
        spelling = old.model.baselines[feature.name].spelling | {"separator": table.separator}
        column = read_like(feature.role, table, feature.name, spelling)
        is_empty = column.kind == "empty"
        values = all_missing(feature.role, table.n_rows) if is_empty else rounded_like(column.values, spelling)
        selection.values[feature.name], selection.spellings[feature.name] = values, spelling
    return selection


def _blocks(source: TableSource, result: Segmentation, own: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    chunks = replace(source.chunks, n_readers=1)
    for chunk, span in zip(chunks.map(lambda _, chunk: chunk, "writing"), chunks.spans, strict=True):
        results = result.to_frame(span)
        if chunk.names[len(own) :][-1].startswith("previous_cluster"):
            results = results.with_columns(previous_cluster=chunk.cells_of(chunk.names[-1]))
        yield from blocks_with(_as_fitted(chunk, own), results)
