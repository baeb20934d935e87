"""The registry of input kinds: how `fit` and `predict` get from each kind of file to written results.

Each kind imports its code when it runs, so that a table does not wait for the libraries of documents.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from centroidal import progress
from centroidal.errors import InputError
from centroidal.estimators.storage import load, read_model
from centroidal.methods.registry import method_options
from centroidal.tables.cells.table import Table
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.io.writing import added_name, write_blocks
from centroidal.tables.parsing.options import ReadOptions
from centroidal.targets import write_summary
from centroidal.text.folders import holds_documents
from centroidal.wording import option
from centroidal.workflows import plots, sparse
from centroidal.workflows.outputs import ResultFolder, check_rows_target
from centroidal.workflows.table.fit import fit_table
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.predict import Predictor
from centroidal.workflows.table.resources import Resources, Workspace
from centroidal.workflows.table.result import Segmentation
from centroidal.workflows.table.source import MemorySource, TableSource, open_source, write_results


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
    columns_of: Callable[[Table], ColumnOptions] = lambda table: ColumnOptions()
    old: Segmentation | None = None  # the fit that a new one is to be like
    resume: bool = False
    plot: Path | None = None


class Outcome(NamedTuple):
    summary: dict[str, Any]
    written: str  # in words
    model: Any
    new_columns: Sequence[str] = ()
    unreadable: Sequence[str] = ()  # files, which no shared output may name


class InputKind(NamedTuple):
    name: str
    accepts: frozenset[str] | None  # options beside those of every kind; None is all
    fit: Callable[[Request, FitOptions, ResultFolder], Outcome]
    predict: Callable[[Request, Path, Path], Outcome]  # with the model, and the file to write
    matches: Callable[[Path, str | None, Path | None], bool] = lambda file, text, model: True
    has_report: bool = True


def kind_of(file: Path, text: str | None, model: Path | None = None) -> InputKind:
    """`model` is given if it is to predict."""
    return next(kind for kind in INPUT_KINDS if kind.matches(file, text, model))


def fit_file(kind: InputKind, request: Request, fitting: FitOptions, out: Path | None, like: Path | None) -> Outcome:
    folder = ResultFolder.choose(out, request.file, request.force, like, kind.has_report)
    return kind.fit(replace(request, resources=replace(request.resources, out=folder.path)), fitting, folder)


def predict_file(kind: InputKind, request: Request, model: Path, out: Path) -> Outcome:
    check_rows_target(out, [model, request.file], request.force)
    return kind.predict(replace(request, resources=replace(request.resources, out=out.parent)), model, out)


def _write_fit(source: TableSource, result: Any, folder: ResultFolder) -> Outcome:
    written = f"{', '.join(folder.write(source, result))} in {folder.path}"
    return Outcome(result.summary, written, result, _new_columns(source, result))


def _write_prediction(source: TableSource, assignment: Any, model: Any, out: Path) -> Outcome:
    out.parent.mkdir(parents=True, exist_ok=True)
    write_results(source, out, assignment.to_frame)
    return Outcome(assignment.summary, str(out), model, _new_columns(source, assignment))


def _new_columns(source: TableSource, result: Any) -> list[str]:
    return [added_name(source.chunks.names, name) for name in result.to_frame(slice(0)).columns]


def _fit_table(request: Request, fitting: FitOptions, folder: ResultFolder) -> Outcome:
    plots.check(request.plot, request.file, request.force, folder.path)
    workspace = Workspace.of(folder.path, request.resume)
    with open_source(request.file, request.reading, request.resources, workspace) as source:
        segmentation, shown = fit_table(source, request.columns_of, fitting, request.old, request.insist)
        if request.plot:
            folder = replace(folder, write_plot=plots.draw_map(request.plot, shown, segmentation))
        del shown  # Writing needs the room.
        return _write_fit(source, segmentation, folder)


def _predict_table(request: Request, model: Path, out: Path) -> Outcome:
    segmentation = Segmentation.load(model)
    predictor = Predictor(segmentation.model, request.insist, request.as_of, request.resources.n_threads)
    with open_source(request.file, request.reading, request.resources) as source:
        return _write_prediction(source, predictor.assign(source), segmentation, out)


def _is_documents(file: Path, text: str | None, model: Path | None) -> bool:
    return text is not None or (read_model(model)[0] == "topics" if model else holds_documents(file))


def _fit_documents(request: Request, fitting: FitOptions, folder: ResultFolder) -> Outcome:
    from centroidal.workflows.documents.fit import fit_topics

    topics, documents = fit_topics(request.file, request.text, request.truth, request.label, fitting, request.reading)
    return _write_fit(MemorySource(documents.table), topics, folder)._replace(unreadable=documents.unreadable)


def _predict_documents(request: Request, model: Path, out: Path) -> Outcome:
    from centroidal.workflows.documents.reading import open_documents
    from centroidal.workflows.documents.result import Topics

    if not isinstance(topics := load(model), Topics):
        raise InputError(f"{model} is not a model of topics. Leave out {option('text')}, or fit with it.")
    documents = open_documents(request.file, request.text, request.reading, topics.summary["text"])
    check_rows_target(out, documents.files, request.force)
    progress.report("assigning")
    assignment = topics.assign(documents, n_threads=request.resources.n_threads)
    outcome = _write_prediction(MemorySource(documents.table), assignment, topics, out)
    return outcome._replace(unreadable=documents.unreadable)


def _is_sparse(file: Path, text: str | None, model: Path | None) -> bool:
    return file.suffix.lower() == ".npz" and not file.is_dir()


def _fit_sparse(request: Request, fitting: FitOptions, folder: ResultFolder) -> Outcome:
    estimator, summary = sparse.fit_sparse(request.file, fitting)
    with folder.drafts() as drafts:
        write_blocks(drafts / "clusters.csv", [sparse.numbered_rows(estimator.labels_)])
        write_summary(drafts, summary)
        estimator.save(drafts / "model.json")
    return Outcome(summary, f"clusters.csv, summary.json, model.json in {folder.path}", estimator)


def _predict_sparse(request: Request, model: Path, out: Path) -> Outcome:
    labels, summary = sparse.predict_sparse(model, request.file, request.resources.n_threads)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_blocks(out, [sparse.numbered_rows(labels)])
    return Outcome(summary, str(out), None)


_OF_DOCUMENTS = frozenset(["text", "truth", "label", *(field.name for field in fields(ReadOptions))])
_OF_METHODS = frozenset(["method", *method_options()])
# The first that matches is taken.
INPUT_KINDS = (
    InputKind("a sparse matrix", _OF_METHODS, _fit_sparse, _predict_sparse, _is_sparse, has_report=False),
    InputKind("documents", _OF_DOCUMENTS, _fit_documents, _predict_documents, _is_documents),
    InputKind("a table", None, _fit_table, _predict_table),
)
