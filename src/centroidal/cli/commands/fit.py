"""centroidal fit"""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from centroidal.cli import options, plots, sparse, topics
from centroidal.cli.display import say, say_json
from centroidal.cli.groups import Preparing, Reading
from centroidal.cli.methods import Method
from centroidal.cli.streaming import Resume, Scheduler, Streaming
from centroidal.cli.summaries import show_fit, show_written
from centroidal.cli.terminal import working


def fit(
    context: typer.Context,
    file: options.TableFile,
    *,
    k: Annotated[
        str | None,
        typer.Option("-k", metavar="N|auto", help="Number of clusters. Default: found from the data, or as in --like."),
    ] = None,
    text: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Group by the topic of this column's text. A folder of text files needs none."
        ),
    ] = None,
    preparing: Preparing,
    describe: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Columns that describe the clusters without forming them.")
    ] = None,
    weight: options.Weight = None,
    truth: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Known classes to compare the clusters with.")
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="A column that names the rows in the report. Default: their numbers."),
    ] = None,
    like: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Keep an earlier fit's cluster numbers, and compare the two models."),
    ] = None,
    insist: options.Insist = False,
    effort: Annotated[
        Literal["auto", "plain", "quick", "thorough"], typer.Option(help="How hard to look for the best clustering.")
    ] = "auto",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    streaming: Streaming,
    resume: Resume = False,
    scheduler: Scheduler = None,
    out: options.OutFolder = None,
    plot: options.Plot = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
    method: Method,
    reading: Reading,
) -> None:
    """Cluster the rows of a table.

    Writes the rows with their clusters, a report, a summary and a model into a folder.
    """
    if topics.applies(file, text):
        return topics.fit(context, file, text, reading)
    if sparse.applies(file):
        return sparse.fit(context, file, method)
    with working(threads):
        from centroidal.workflows.outputs import ResultFolder
        from centroidal.workflows.table.fit import fit_table
        from centroidal.workflows.table.options import FitOptions
        from centroidal.workflows.table.resources import Workspace
        from centroidal.workflows.table.result import Segmentation
        from centroidal.workflows.table.source import open_source

        old = Segmentation.load(like) if like else None
        wanted = None if k is None else options.cluster_count(k) or "auto"
        fitting = FitOptions.of(
            wanted, effort, seed, threads, method.method, method.settings(), old.summary if old else None
        )
        folder = ResultFolder.choose(out, file, force, like)
        if plot:
            plots.check(plot, file, force, folder.path)
        columns_of = partial(preparing.for_table, describe=describe, weight=weight, truth=truth, label=label)
        resources = streaming.resources(threads, folder.path, scheduler)
        with open_source(file, reading.options(), resources, Workspace.of(folder.path, resume)) as source:
            segmentation, shown = fit_table(source, columns_of, fitting, old, insist)
            with plots.map_written(plot, shown, segmentation) if plot else nullcontext():
                del shown  # Writing needs the room.
                written = folder.write(source, segmentation)

    if as_json:
        say_json(segmentation.summary)
        return
    show_fit(segmentation.summary)
    show_written(
        f"{', '.join(written)} in {folder.path}",
        list(segmentation.summary["columns"]),
        segmentation.to_frame(slice(0)).columns,
    )
    if plot:
        say(f"Drew the clusters in {plot}.")
