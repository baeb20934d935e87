"""The registry of input kinds: how `fit` and `predict` get from each kind of file to written results.

Each kind imports its code when it runs, so that vectors do not wait for the libraries of tables, nor tables for those
of documents.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from centroidal import progress
from centroidal.errors import InputError
from centroidal.estimators.storage import load, read_model
from centroidal.files import atomic_write
from centroidal.methods.registry import METHODS, method_options
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.io.vectors import ARRAY_RESULTS, VECTOR_COLUMN, is_wide_array, shard_paths
from centroidal.tables.parsing.options import ReadOptions
from centroidal.targets import write_summary
from centroidal.text.folders import holds_documents
from centroidal.wording import option, titled
from centroidal.workflows.outputs import WORKBOOK_NAME, ResultFolder, check_target
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.resources import Resources, Workspace

if TYPE_CHECKING:
    from centroidal.tables.cells.table import Table
    from centroidal.workflows.table.result import Segmentation
    from centroidal.workflows.table.source import TableSource

_REPORTED = {"report.html", "summary.json", "model.json"}


@dataclass(frozen=True)
class Request:
    """The options of `fit` or `predict`."""

    file: Path
    reading: ReadOptions
    resources: Resources
    text: str | None
    insist: bool
    force: bool
    as_of: str | None = None
    truth: str | None = None
    label: str | None = None
    columns_of: Callable[["Table"], ColumnOptions] = lambda table: ColumnOptions()
    old: "Segmentation | None" = None  # the fit that a new one is to be like
    resume: bool = False
    plot: Path | None = None
    lines: Mapping[str, Any] = field(default_factory=dict)  # --per and the options that go with it
    title: str | None = None
    excel: bool = False


class Outcome(NamedTuple):
    summary: dict[str, Any]
    written: str  # in words
    model: Any
    new_columns: Sequence[str] = ()
    unreadable: Sequence[str] = ()  # files, which no shared output may name


class Clues(NamedTuple):
    """What tells the kind of an input."""

    file: Path
    options: Collection[str]  # the names of those that were given
    model: str | None  # the kind of the model, if it is to predict


class InputKind(NamedTuple):
    name: str
    accepts: frozenset[str] | None  # options beside those of every kind; None is all
    matches: Callable[[Clues], bool]
    results: Callable[[Path], set[str]]  # the files of a fit, as far as can be told before its input is read
    fit: Callable[[Request, FitOptions, ResultFolder], Outcome]
    predict: Callable[[Request, Path, Path], Outcome]  # with the model, and the file to write


def kind_of(file: Path, options: Collection[str], model: Path | None = None) -> InputKind:
    clues = Clues(file, options, read_model(model)[0] if model else None)
    return next(kind for kind in INPUT_KINDS if kind.matches(clues))


def fit_file(kind: InputKind, request: Request, fitting: FitOptions, out: Path | None, like: Path | None) -> Outcome:
    if fitting.ks and kind.fit not in (_fit_table, _fit_vectors):
        raise InputError(f"A range of k does not apply to {kind.name}. Give {option('k')} one number.")
    asked = {WORKBOOK_NAME} if request.excel else set()
    folder = ResultFolder.choose(out, request.file, request.force, like, lambda file: kind.results(file) | asked)
    return kind.fit(replace(request, resources=replace(request.resources, out=folder.path)), fitting, folder)


def predict_file(kind: InputKind, request: Request, model: Path, out: Path) -> Outcome:
    from centroidal.tables.io.writing import writer_for

    if request.title and not _is_workbook(out):
        raise InputError(f"{option('title')} heads a workbook. End the name after {option('out')} with .xlsx.")
    check_target(out, [model, request.file], request.force)
    if not _is_array(out):
        writer_for(out)  # refuses a format that cannot be written, before any long work
    return kind.predict(replace(request, resources=replace(request.resources, out=out.parent)), model, out)


def _is_array(out: Path) -> bool:
    return out.suffix.lower() == ".npy"


def _is_workbook(out: Path) -> bool:
    return out.suffix.lower() == ".xlsx"


def _check_room(request: Request, source: "TableSource", out: Path | None = None) -> None:
    """If a workbook is asked for, by `excel` or by the file that is to get a prediction."""
    if request.excel or (out and _is_workbook(out)):
        from centroidal.workflows.table.presenting.workbook import check_room

        check_room(source, "Write it as .csv or .parquet." if out else f"Leave out {option('excel')}.")


def _write_workbook(
    path: Path, request: Request, source: "TableSource", result: Any, fit: dict[str, Any] | None = None
) -> None:
    """`result` is a prediction if there is an earlier `fit`. Its warnings gain what the workbook could not hold."""
    from centroidal.workflows.table.presenting.workbook import LabelledRows, write_workbook

    rows, file = LabelledRows.of(source, result.to_frame), source.sample.path
    prediction = fit and titled(result.summary, request.title)
    result.summary["warnings"] += write_workbook(
        path, fit or result.summary, rows, file.name if file else None, prediction
    )


def _write_labels(labels: np.ndarray, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    if _is_array(out):
        with atomic_write(out) as file:
            np.save(file, labels)
    else:
        from centroidal.tables.io.writing import numbered_rows, write_blocks

        write_blocks(out, [numbered_rows(labels)])


def _write_fit(
    request: Request, source: "TableSource", result: Any, folder: ResultFolder, arrays: dict[str, np.ndarray]
) -> Outcome:
    from centroidal.workflows.table.source import write_results

    result = replace(result, summary=titled(result.summary, request.title))
    with folder.drafts() as drafts:
        rows = "clusters.parquet" if source.chunks[0].form in ("parquet", "arrow") else "clusters.csv"
        write_results(source, drafts / rows, result.to_frame)
        if request.excel:
            _write_workbook(drafts / WORKBOOK_NAME, request, source, result)
        for name, array in arrays.items():
            np.save(drafts / name, array)
        write_summary(drafts, result.summary)
        result.report(drafts / "report.html")
        result.save(drafts / "model.json")
        written = folder.described(drafts)
    return Outcome(result.summary, written, result, _new_columns(source, result))


def _write_prediction(request: Request, source: "TableSource", assignment: Any, model: Any, out: Path) -> Outcome:
    from centroidal.workflows.table.source import write_results

    if _is_array(out):
        _write_labels(assignment.labels, out)
        return Outcome(assignment.summary, str(out), model)
    out.parent.mkdir(parents=True, exist_ok=True)
    if _is_workbook(out):
        _write_workbook(out, request, source, assignment, model.summary)
    else:
        write_results(source, out, assignment.to_frame)
    return Outcome(assignment.summary, str(out), model, _new_columns(source, assignment))


def _new_columns(source: "TableSource", result: Any) -> list[str]:
    from centroidal.tables.io.writing import added_name

    return [added_name(source.chunks.names, name) for name in result.to_frame(slice(0)).columns]


def _table_results(file: Path) -> set[str]:
    from centroidal.tables.io.reading import parquet_parts

    is_parquet = not holds_documents(file) and parquet_parts(file, ReadOptions()) is not None
    return {"clusters.parquet" if is_parquet else "clusters.csv", *_REPORTED}


def _fit_table(request: Request, fitting: FitOptions, folder: ResultFolder) -> Outcome:
    from centroidal.tables.transactions.recipe import PerOptions
    from centroidal.workflows import plots
    from centroidal.workflows.table.fit import fit_table
    from centroidal.workflows.table.source import open_source

    plots.check(request.plot, request.file, request.force, folder.path)
    workspace = Workspace.of(folder.path, request.resume)
    reading = request.old.reading(request.reading) if request.old else request.reading
    earlier = request.old.model.recipe if request.old else None
    per = PerOptions(**request.lines, as_of=request.as_of, insist=request.insist, earlier=earlier)
    with open_source(request.file, reading, request.resources, workspace, per) as source:
        _check_room(request, source)
        segmentation, shown = fit_table(source, request.columns_of, fitting, request.old, request.insist)
        if request.plot:
            folder = replace(folder, write_plot=plots.draw_map(request.plot, shown, segmentation))
        del shown  # Writing needs the room.
        return _write_fit(request, source, segmentation, folder, segmentation.to_arrays())


def _predict_table(request: Request, model: Path, out: Path) -> Outcome:
    from centroidal.tables.transactions.recipe import PerOptions
    from centroidal.workflows.table.predict import Predictor
    from centroidal.workflows.table.result import Segmentation
    from centroidal.workflows.table.source import open_source

    segmentation = Segmentation.load(model)
    predictor = Predictor(segmentation.model, request.insist, request.as_of, request.resources.n_threads)
    per = PerOptions(as_of=request.as_of, insist=request.insist, earlier=segmentation.model.recipe, is_fit=False)
    with open_source(request.file, segmentation.reading(request.reading), request.resources, per=per) as source:
        _check_room(request, source, out)
        return _write_prediction(
            request, source, replace(predictor.assign(source), names=segmentation.names), segmentation, out
        )


def _is_vectors(clues: Clues) -> bool:
    """An option about columns shows that those of a wide array are meant one by one."""
    is_open = clues.model is None and "like" not in clues.options  # An earlier model says how to read an array.
    is_array = is_open and _OF_COLUMNS.isdisjoint(clues.options) and is_wide_array(clues.file)
    return is_array or bool(shard_paths(clues.file))


def _fit_vectors(request: Request, fitting: FitOptions, folder: ResultFolder) -> Outcome:
    return _fit_table(replace(request, reading=replace(request.reading, vector_column=VECTOR_COLUMN)), fitting, folder)


def _is_bare(clues: Clues) -> bool:
    return "bare" in clues.options or (clues.model in METHODS and "text" not in clues.options)


def _fit_bare(request: Request, fitting: FitOptions, folder: ResultFolder) -> Outcome:
    from centroidal.workflows.bare import fit_bare

    bare = fit_bare(request.file, request.reading, request.resources, fitting, request.columns_of)
    with folder.drafts() as drafts:
        for name, array in zip(ARRAY_RESULTS, (bare.result.centers, bare.result.labels), strict=True):
            np.save(drafts / name, array)
        bare.save(drafts / "model.json")
        return Outcome(bare.summary, folder.described(drafts), None)


def _predict_bare(request: Request, model: Path, out: Path) -> Outcome:
    from centroidal.workflows.bare import predict_bare

    labels, summary = predict_bare(model, request.file, request.reading, request.resources)
    _write_labels(labels, out)
    return Outcome(summary, str(out), None)


def _is_documents(clues: Clues) -> bool:
    return "text" in clues.options or (clues.model == "topics" if clues.model else holds_documents(clues.file))


def _fit_documents(request: Request, fitting: FitOptions, folder: ResultFolder) -> Outcome:
    from centroidal.workflows.documents.fit import fit_topics
    from centroidal.workflows.documents.reading import open_documents
    from centroidal.workflows.table.source import MemorySource

    documents = open_documents(request.file, request.text, request.reading)
    _check_room(request, source := MemorySource(documents.table))
    topics = fit_topics(documents, request.file, request.truth, request.label, fitting)
    return _write_fit(request, source, topics, folder, {})._replace(unreadable=documents.unreadable)


def _predict_documents(request: Request, model: Path, out: Path) -> Outcome:
    from centroidal.workflows.documents.reading import open_documents
    from centroidal.workflows.documents.result import Topics
    from centroidal.workflows.table.source import MemorySource

    if not isinstance(topics := load(model), Topics):
        raise InputError(f"{model} is not a model of topics. Leave out {option('text')}, or fit with it.")
    documents = open_documents(request.file, request.text, request.reading, topics.summary["text"])
    check_target(out, documents.files, request.force)
    _check_room(request, source := MemorySource(documents.table), out)
    progress.report("assigning")
    assignment = topics.assign(documents, n_threads=request.resources.n_threads)
    outcome = _write_prediction(request, source, assignment, topics, out)
    return outcome._replace(unreadable=documents.unreadable)


def _is_sparse(clues: Clues) -> bool:
    return clues.file.suffix.lower() == ".npz" and not clues.file.is_dir()


def _fit_sparse(request: Request, fitting: FitOptions, folder: ResultFolder) -> Outcome:
    from centroidal.workflows.sparse import fit_sparse

    estimator, summary = fit_sparse(request.file, fitting)
    with folder.drafts() as drafts:
        _write_labels(estimator.labels_, drafts / "clusters.csv")
        write_summary(drafts, summary)
        estimator.save(drafts / "model.json")
        return Outcome(summary, folder.described(drafts), estimator)


def _predict_sparse(request: Request, model: Path, out: Path) -> Outcome:
    from centroidal.workflows.sparse import predict_sparse

    labels, summary = predict_sparse(model, request.file, request.resources.n_threads)
    _write_labels(labels, out)
    return Outcome(summary, str(out), None)


_OF_READING = frozenset(field.name for field in fields(ReadOptions))
_OF_COLUMNS = frozenset([*(field.name for field in fields(ColumnOptions)), "role", "transform", "placeholders", "per"])
_OF_METHODS = frozenset(["method", *method_options()])
# The first that matches is taken.
INPUT_KINDS = (
    InputKind(
        "a sparse matrix",
        _OF_METHODS,
        _is_sparse,
        lambda file: {"clusters.csv", "summary.json", "model.json"},
        _fit_sparse,
        _predict_sparse,
    ),
    InputKind(
        "a bare fit",
        _OF_READING | {"bare", "metric", "memory", "scratch", "columns", "ignore"},
        _is_bare,
        lambda file: {*ARRAY_RESULTS, "model.json"},
        _fit_bare,
        _predict_bare,
    ),
    InputKind(
        "documents",
        _OF_READING | {"text", "truth", "label", "title", "excel"},
        _is_documents,
        _table_results,
        _fit_documents,
        _predict_documents,
    ),
    InputKind(
        "vectors",
        _OF_METHODS
        | {"tensor", "memory", "scratch", "resume", "scheduler", "like", "insist", "plot", "title", "excel"},
        _is_vectors,
        lambda file: {"clusters.csv", *ARRAY_RESULTS, *_REPORTED},
        _fit_vectors,
        _predict_table,
    ),
    InputKind("a table", None, lambda clues: True, _table_results, _fit_table, _predict_table),
)
