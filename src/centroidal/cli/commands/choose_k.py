"""centroidal choose-k"""

import re
from pathlib import Path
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
        from centroidal.workflows.table.options import FitOptions
        from centroidal.workflows.table.source import open_source

        wanted = None if ks is None else _range(ks)
        if plot:
            plots.check(plot, file, force)
        with open_source(file, reading.options(), streaming.resources(threads, Path(), scheduler)) as source:
            prepared = source.prepare(preparing.for_table(source.chunks[0], weight=weight), threads)
            choice = source.choose_k(wanted, FitOptions(None, random_state=seed, n_threads=threads))
        if plot:
            plots.write_elbow(plot, choice)

    summary = choice.summary() | {"rows": source.n_clustered, **prepared.summary(), "warnings": prepared.notes}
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
