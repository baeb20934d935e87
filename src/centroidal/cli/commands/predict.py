"""centroidal predict"""

from pathlib import Path
from typing import Annotated, Any

import typer

from centroidal.cli import options, sparse, topics
from centroidal.cli.display import say, say_json, show_by_cluster, size_columns
from centroidal.cli.groups import Reading
from centroidal.cli.streaming import Streaming
from centroidal.cli.summaries import show_notes, show_written
from centroidal.cli.terminal import working
from centroidal.wording import counted


def predict(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model.json that fit wrote.")],
    file: options.TableFile,
    *,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="OUT.csv", help="File to write: CSV, or .parquet.")],
    text: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="For topics: the column of text. Default: that of the fit.")
    ] = None,
    insist: options.Insist = False,
    as_of: Annotated[
        str | None,
        typer.Option(
            metavar="DATE|fit",
            help="The day from which dates are measured. Default: the later of the fit's and the file's last day.",
        ),
    ] = None,
    threads: options.Threads = None,
    streaming: Streaming,
    force: options.Force = False,
    as_json: options.AsJson = False,
    reading: Reading,
) -> None:
    """Put new rows into the clusters of an earlier fit.

    Matches columns by name, reports drift, and writes every row with its cluster, its distance from the centre and
    whether that is unusually far.
    """
    if sparse.applies(file):
        return sparse.predict(context, model, file, out)
    if topics.is_model(model, text, threads):
        return topics.predict(context, model, file, text, reading)
    with working(threads):
        from centroidal.workflows.outputs import check_rows_target
        from centroidal.workflows.table.predict import Predictor
        from centroidal.workflows.table.result import Segmentation
        from centroidal.workflows.table.source import open_source, write_results

        check_rows_target(out, [model, file], force)
        segmentation = Segmentation.load(model)
        with open_source(file, reading.options(), streaming.resources(threads, out.parent)) as source:
            assignment = Predictor(segmentation.model, insist, as_of, threads).assign(source)
            out.parent.mkdir(parents=True, exist_ok=True)
            write_results(source, out, assignment.to_frame)
            summary, names, added = assignment.summary, source.chunks.names, assignment.to_frame(slice(0)).columns

    if as_json:
        say_json(summary)
        return
    _show(summary)
    say(segmentation.summary["method"]["rule"])
    show_written(str(out), names, added)


def _show(summary: dict[str, Any]) -> None:
    from centroidal.tables.drift.baseline import ENOUGH_ROWS

    say(f"Put {counted(summary['rows'], 'row')} into {counted(summary['k'], 'cluster')}.", "")
    show_by_cluster([*size_columns(summary["sizes"]), ("at the fit", size_columns(summary["fitted_sizes"])[1][1])])
    say("", f"{counted(summary['unusual'], 'unusual row')}, far from every cluster.")
    if summary["noise"]:
        say(f"Of those, {summary['noise']:,} are noise, and have the cluster -1.")
    if min(summary["rows"], sum(summary["fitted_sizes"])) < ENOUGH_ROWS:
        say("There are too few rows to judge drift.")
    elif not any(record["drifted"] for record in summary["drift"]):
        say("No column has drifted.")
    if summary["as_of"] and not any(summary["as_of"] in note for note in summary["warnings"]):
        say(f"Measured dates from {summary['as_of']}.")
    show_notes(summary)
