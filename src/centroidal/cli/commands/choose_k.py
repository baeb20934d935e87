"""centroidal choose-k"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from centroidal.cli import options
from centroidal.cli.running import Result, input_kind
from centroidal.cli.summaries import show_choice
from centroidal.errors import InputError


def choose_k(
    context: typer.Context,
    file: options.TableFile,
    *,
    ks: Annotated[
        str | None,
        typer.Option("-k", metavar="LOW-HIGH", help="The k to try, such as 2-12. Default: as the data asks."),
    ] = None,
    metric: Annotated[
        Literal["euclidean", "cosine"], typer.Option(help="cosine compares rows by direction, as for embeddings.")
    ] = "euclidean",
    lines: options.Lines,
    preparing: options.Preparing,
    weight: options.Weight = None,
    seed: options.Seed = 0,
    run: options.Run,
    streaming: options.Streaming,
    scheduler: options.Scheduler = None,
    plot: options.Plot = None,
    reading: options.Reading,
) -> Result:
    """Find how many groups the rows of a table, vectors or a sparse matrix form, if any."""
    from centroidal.tables.io.vectors import VECTOR_COLUMN
    from centroidal.workflows import plots
    from centroidal.workflows.table.options import FitOptions
    from centroidal.workflows.table.source import completed, open_source, with_customers

    kind, wanted = input_kind(context, file), None if ks is None else _range(ks)
    plots.check(plot, file, run.force)
    fitting = FitOptions(None, random_state=seed, n_threads=run.threads, settings={"metric": metric})
    if kind.name == "a sparse matrix":
        from centroidal.workflows.sparse import choose_sparse

        choice, scope = choose_sparse(file, wanted, fitting)
        summary = choice.summary() | scope
    else:
        read = replace(reading.options(), vector_column=VECTOR_COLUMN) if kind.name == "vectors" else reading.options()
        per = lines.options(preparing.as_of)
        with open_source(file, read, streaming.resources(run.threads, Path(), scheduler), per=per) as source:
            source.check(fitting)
            columns = completed(source, preparing.for_table(source.chunks[0], weight=weight))
            prepared = source.prepare(fitting.preparing(columns), run.threads)
            choice = source.choose_k(wanted, fitting)
        scope = {"rows": source.n_clustered, **prepared.summary(), "warnings": prepared.notes}
        summary = with_customers(source, choice.summary() | scope)
    if plot:
        plots.write_elbow(plot, choice)

    last = [f"Drew the elbow in {plot}."] if plot else []
    return Result(summary, lambda summary: show_choice(summary, in_full=wanted is not None), last)


def _range(text: str) -> range:
    found = re.fullmatch("([0-9]{1,9})-([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"-k must be a rising range from 1 or more, such as 2-12, not {text!r}.")
    return range(int(found[1]), int(found[2]) + 1)
