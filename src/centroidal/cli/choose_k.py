"""centroidal choose-k"""

import json
import re
from typing import Annotated

import typer

from centroidal import progress
from centroidal.cli import options, plots
from centroidal.cli.display import say, show_choice
from centroidal.cli.terminal import working
from centroidal.errors import InputError


def choose_k(
    file: options.TableFile,
    ks: Annotated[
        str | None,
        typer.Option("-k", metavar="LOW-HIGH", help="The k to try, such as 2-12. Default: as the data asks."),
    ] = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    scale: options.Scale = "auto",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    plot: options.Plot = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header_row: options.HeaderRow = None,
    footer_rows: options.FooterRows = None,
    decimal: options.Decimal = None,
) -> None:
    """Find how many groups a table's rows form, if any."""
    with working(threads):
        from centroidal.segments.judging import choose_for
        from centroidal.tables.names import split_names
        from centroidal.tables.options import ReadOptions
        from centroidal.tables.prepared import PreparedTable
        from centroidal.tables.reading import open_table

        wanted = None if ks is None else _range(ks)
        if plot:
            plots.check(plot, file, force)
        progress.report("reading")
        table = open_table(file, ReadOptions(encoding, separator, header_row, footer_rows, decimal))
        used = split_names(columns, table.names) if columns else None
        prepared = PreparedTable.of(table, used, split_names(ignore or [], table.names), None, scale)
        choice = choose_for(prepared, wanted, seed, threads)
        if plot:
            plots.write_elbow(plot, choice)

    summary = choice.summary() | {"rows": len(prepared.rows), **prepared.summary(), "warnings": prepared.notes}
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    show_choice(summary, in_full=wanted is not None)
    if plot:
        say(f"Drew the elbow in {plot}.")


def _range(text: str) -> range:
    found = re.fullmatch("([0-9]{1,9})-([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"-k must be a rising range from 1 or more, such as 2-12, not {text!r}.")
    return range(int(found[1]), int(found[2]) + 1)
