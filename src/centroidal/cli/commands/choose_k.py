"""centroidal choose-k"""

import re
from functools import partial
from typing import Annotated

import typer

from centroidal.cli import options, plots
from centroidal.cli.display import say, say_json
from centroidal.cli.groups import Preparing, Reading
from centroidal.cli.streaming import Scheduler, Streaming
from centroidal.cli.summaries import show_choice
from centroidal.cli.terminal import working
from centroidal.errors import InputError


def choose_k(
    file: options.TableFile,
    *,
    ks: Annotated[
        str | None,
        typer.Option("-k", metavar="LOW-HIGH", help="The k to try, such as 2-12. Default: as the data asks."),
    ] = None,
    preparing: Preparing,
    weight: options.Weight = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    streaming: Streaming,
    scheduler: Scheduler = None,
    plot: options.Plot = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
    reading: Reading,
) -> None:
    """Find how many groups a table's rows form, if any."""
    with working(threads):
        from centroidal.tables.features.prepared import PreparedTable
        from centroidal.workflows.table.quality import choose_for

        wanted = None if ks is None else _range(ks)
        if plot:
            plots.check(plot, file, force)
        resources, columns_of = streaming.resources(threads, scheduler), partial(preparing.for_table, weight=weight)
        if resources.must_stream(file, how := reading.options()):
            from centroidal.workflows.table.streaming.rows import choose_for_file

            choice, prepared, n_rows = choose_for_file(file, how, columns_of, wanted, seed, resources)
        else:
            table = reading.open(file)
            prepared = PreparedTable.of(table, columns_of(table), threads)
            choice, n_rows = choose_for(prepared, wanted, seed, threads), len(prepared.rows)
        if plot:
            plots.write_elbow(plot, choice)

    summary = choice.summary() | {"rows": n_rows, **prepared.summary(), "warnings": prepared.notes}
    if as_json:
        say_json(summary)
        return
    show_choice(summary, in_full=wanted is not None)
    if plot:
        say(f"Drew the elbow in {plot}.")


def _range(text: str) -> range:
    found = re.fullmatch("([0-9]{1,9})-([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"-k must be a rising range from 1 or more, such as 2-12, not {text!r}.")
    return range(int(found[1]), int(found[2]) + 1)
