"""`topics`: read, weigh the words, choose k, cluster by cosine, and describe."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from centroidal import progress
from centroidal.errors import InputError
from centroidal.report.topics import Excerpt, excerpt
from centroidal.tables.features.truth import compare, read_classes
from centroidal.tables.parsing.options import ReadOptions
from centroidal.text.choice import choose_topics, verdict_of
from centroidal.text.description import closeness, describe, typical
from centroidal.text.grouping import group_documents
from centroidal.text.names import people_in
from centroidal.text.vocabulary import Vocabulary
from centroidal.wording import counted, option, titled
from centroidal.workflows.documents.reading import Documents, open_documents
from centroidal.workflows.documents.result import Topics
from centroidal.workflows.table.labels import UNLABELLED
from centroidal.workflows.table.model import without_cells
from centroidal.workflows.table.options import FitOptions, cluster_count

MAX_TOPICS = 200


def topics(
    documents: Any,
    k: int | Literal["auto"] = "auto",
    *,
    text: str | None = None,
    truth: str | None = None,
    label: str | None = None,
    title: str | None = None,
    effort: str = "auto",
    random_state: int = 0,
    n_threads: int | None = None,
    **read_options: Any,
) -> Topics:
    """Group documents by the words that they use, with TF-IDF and cosine k-means.

    Parameters
    ----------
    documents : a list or series of strings, a folder of text files, or a table (a path, or a Polars or pandas frame).
    k : the number of topics, at most 200. `summary["verdict"]` says whether they are real, also when k is given.
    text : the table's column of text.
    truth : a column of known classes to compare the topics with. For a folder, "folder" is each file's subfolder.
    label : a column by which the report names typical documents, and then also quotes them: "file" for a folder, and
        "text" for a list. By default it gives only their numbers.
    title : heads the report.
    effort, random_state, n_threads : as in `kmeans`.
    read_options : as in `read_table`.
    """
    fitting = FitOptions(cluster_count(k), effort, random_state, n_threads)
    found = fit_topics(open_documents(documents, text, ReadOptions(**read_options)), documents, truth, label, fitting)
    return replace(found, summary=titled(found.summary, title))


def fit_topics(documents: Documents, source: Any, truth: str | None, label: str | None, fitting: FitOptions) -> Topics:
    """`source` is what the documents were read from."""
    if fitting.k is not None and fitting.k > MAX_TOPICS:
        raise InputError(f"Cannot make {fitting.k:,} topics: the limit is {MAX_TOPICS}. Lower k.")
    table, seed, n_threads = documents.table, fitting.random_state, fitting.n_threads
    truth = None if truth is None else table.find(truth)
    label = None if label is None else table.find(label)
    if truth is not None and truth == documents.column:
        raise InputError(f"{option('truth')} must be another column than {option('text')}.")
    classes = None if truth is None else read_classes(table, truth).values

    progress.report("counting words")
    people = people_in(table.names, table.cells_of, documents.column)
    vocabulary, rows, decisions = Vocabulary.learn(documents.texts, people)
    places = np.flatnonzero(np.diff(rows.indptr))
    rows = rows[places]
    if fitting.k is not None and fitting.k > len(places):
        raise InputError(f"Cannot make {fitting.k} topics from {counted(len(places), 'document')} with words. Lower k.")
    # Also when k is given: only this can tell whether there are topics at all.
    choice = choose_topics(rows, vocabulary.idf, seed, n_threads)
    wanted = fitting.k or choice.k
    fitted = group_documents(rows, wanted, fitting.effort, seed, n_threads)
    k, labels = len(fitted.centers), np.full(table.n_rows, UNLABELLED, np.int32)
    labels[places] = fitted.labels

    progress.report("measuring")
    close = closeness(rows, fitted.labels, k)
    described = describe(rows, fitted.labels, k, vocabulary.words, close)
    fewer = [f"Made {counted(k, 'topic')}, not {wanted}: more would be alike, or of a single document."] * (k < wanted)
    summary = {
        "k": k,
        "rows": len(places),
        "unlabelled": len(labels) - len(places),
        "inertia": fitted.inertia,
        "sizes": [topic["size"] for topic in described],
        "silhouette": float(close.widths.mean()) if 1 < k < len(places) else None,
        "k_chosen": fitting.k is None,
        "choice": choice.summary(),
        "verdict": verdict_of(choice, described),
        "topics": described,
        "text": documents.column,
        "columns": {name: _role(name, documents) for name in table.names},
        "vocabulary": decisions,
        "warnings": [*documents.notes, *fewer],
    }
    if truth is not None and classes is not None:
        summary["truth"] = compare(truth, classes, labels, k).summary()
        summary["truth"] = without_cells(summary)["truth"]
    excerpts = [
        [_excerpt(documents, at, label, [term["term"] for term in topic["terms"]]) for at in places[own].tolist()]
        for topic, own in zip(described, typical(fitted.labels, k, close), strict=True)
    ]
    title = Path(os.path.abspath(source)).name if isinstance(source, str | os.PathLike) else None
    usual_distance = float(1 - np.quantile(close.own, 0.01))
    return Topics(vocabulary, fitted.centers, usual_distance, summary, labels, excerpts, title)


def _role(name: str, documents: Documents) -> str:
    if documents.files:
        return "id" if name == "file" else "ignored"
    return "text" if documents.column in (name, None) else "ignored"


def _excerpt(documents: Documents, at: int, label: str | None, terms: list[str]) -> Excerpt:
    table = documents.table
    source = f"Row {table.row_numbers[at]:,}" if documents.column else f"Document {at + 1:,}"
    if label is None:
        return Excerpt(source, [])
    if _role(label, documents) != "text" and (name := table.cells_of(label)[at]) is not None:
        source = str(name)
    return excerpt(source, documents.texts[at], terms)
