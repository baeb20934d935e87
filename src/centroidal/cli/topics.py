"""centroidal fit and centroidal predict, for documents"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typer

from centroidal import progress
from centroidal.cli.display import say, say_json, show_by_cluster, size_columns
from centroidal.cli.groups import Reading, refuse_others
from centroidal.cli.options import cluster_count
from centroidal.cli.summaries import show_truth, show_written
from centroidal.cli.terminal import working
from centroidal.errors import InputError
from centroidal.text.folders import holds_documents
from centroidal.wording import counted, listed, quoted

_SHARED = ("file", "text", "threads", "out", "force", "as_json", *Reading._fields)


def applies(file: Path, text: str | None) -> bool:
    with working(None):
        return text is not None or holds_documents(file)


def is_model(model: Path, text: str | None, threads: int | None) -> bool:
    """Whether `predict` is to label documents."""
    with working(threads):
        from centroidal.estimators.storage import read_model

        return text is not None or read_model(model)[0] == "topics"


def fit(context: typer.Context, file: Path, text: str | None, reading: Reading) -> None:
    given = context.params
    with working(given["threads"]):
        refuse_others(context, "documents", *_SHARED, "k", "truth", "label", "effort", "seed")
        from centroidal.workflows.documents.fit import fit_topics
        from centroidal.workflows.outputs import ResultFolder
        from centroidal.workflows.table.options import FitOptions
        from centroidal.workflows.table.source import MemorySource

        fitting = FitOptions(cluster_count(given["k"]), given["effort"], given["seed"], given["threads"])
        folder = ResultFolder.choose(given["out"] and Path(given["out"]), file, given["force"])
        topics, documents = fit_topics(file, text, given["truth"], given["label"], fitting, reading.options())
        progress.report("writing")
        written = folder.write(MemorySource(documents.table), topics)

    summary = topics.summary
    if given["as_json"]:
        say_json(summary)
        return
    say(f"{summary['verdict']['headline']}.", summary["verdict"]["text"], "")
    _show_topics(summary["sizes"], topics.terms)
    if truth := summary.get("truth"):
        show_truth(truth)
    _show_notes(summary, documents.unreadable)
    show_written(f"{', '.join(written)} in {folder.path}", documents.table.names, ["cluster"])


def predict(context: typer.Context, model: Path, file: Path, text: str | None, reading: Reading) -> None:
    given, out = context.params, Path(context.params["out"])
    with working(given["threads"]):
        refuse_others(context, "documents", *_SHARED, "model")
        from centroidal.estimators.storage import load
        from centroidal.tables.io.writing import write_rows
        from centroidal.workflows.documents.reading import open_documents
        from centroidal.workflows.documents.result import Topics
        from centroidal.workflows.outputs import check_rows_target

        check_rows_target(out, [model, file], given["force"])
        if not isinstance(topics := load(model), Topics):
            raise InputError(f"{model} is not a model of topics. Leave out --text, or fit with it.")
        documents = open_documents(file, text, reading.options(), topics.summary["text"])
        check_rows_target(out, documents.files, given["force"])
        progress.report("assigning")
        assignment = topics.assign(documents, n_threads=given["threads"])
        out.parent.mkdir(parents=True, exist_ok=True)
        write_rows(documents.table, out, results := assignment.to_frame())

    summary = assignment.summary
    if given["as_json"]:
        say_json(summary)
        return
    say(f"Put {counted(summary['rows'], 'document')} into {counted(summary['k'], 'topic')}.", "")
    _show_topics(summary["sizes"], topics.terms)
    say("", f"{counted(summary['unusual'], 'unusual document')}, far from every topic.")
    _show_notes(summary, documents.unreadable)
    show_written(str(out), documents.table.names, results.columns)


def _show_topics(sizes: Sequence[int], terms: list[list[str]]) -> None:
    from rich.cells import cell_len, set_cell_size

    lines = [", ".join(own[:6]) for own in terms]
    width = max(map(cell_len, lines))
    # Padded, as columns are set to the right.
    show_by_cluster([*size_columns(sizes), ("terms", [set_cell_size(line, width) for line in lines])])


def _show_notes(summary: dict[str, Any], unreadable: Sequence[str]) -> None:
    say("", *summary["warnings"])
    if unreadable:
        say(f"Unreadable: {listed([*map(quoted, unreadable)])}.")
    if summary["unlabelled"]:
        say(f"Left {counted(summary['unlabelled'], 'document')} without a topic, for lack of any known word.")
