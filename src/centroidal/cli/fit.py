"""centroidal fit"""

import json
import re
from contextlib import nullcontext
from typing import Annotated, Literal

import typer

from centroidal import progress
from centroidal.cli import options, plots
from centroidal.cli.display import say, show_fit
from centroidal.cli.terminal import working
from centroidal.errors import InputError


def fit(
    file: options.TableFile,
    k: Annotated[
        str, typer.Option("-k", metavar="N|auto", help="Number of clusters. auto finds it from the data.")
    ] = "auto",
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    truth: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Known classes to compare the clusters with.")
    ] = None,
    scale: options.Scale = "auto",
    effort: Annotated[
        Literal["auto", "plain", "quick", "thorough"], typer.Option(help="How hard to look for the best clustering.")
    ] = "auto",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.OutFolder = None,
    plot: options.Plot = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header_row: options.HeaderRow = None,
    footer_rows: options.FooterRows = None,
    decimal: options.Decimal = None,
) -> None:
    """Cluster the rows of a table.

    Writes the rows with their clusters, a summary and a model into a folder.
    """
    with working(threads):
        from centroidal.segments.results import ResultFolder
        from centroidal.segments.segmentation import segment
        from centroidal.tables.names import split_names
        from centroidal.tables.options import ReadOptions
        from centroidal.tables.reading import open_table
        from centroidal.tables.writing import added_name

        n_clusters = _cluster_count(k)
        folder = ResultFolder.choose(out, file, force)
        if plot:
            plots.check(plot, file, force, folder.path)
        progress.report("reading")
        table = open_table(file, ReadOptions(encoding, separator, header_row, footer_rows, decimal))
        segmentation = segment(
            table,
            n_clusters,
            columns=split_names(columns, table.names) if columns else None,
            ignore=split_names(ignore or [], table.names),
            truth=truth,
            scale=scale,
            effort=effort,
            random_state=seed,
            n_threads=threads,
        )
        progress.report("writing")
        with plots.map_written(plot, table, segmentation) if plot else nullcontext():
            written = folder.write(table, segmentation)

    if as_json:
        print(json.dumps(segmentation.summary, indent=2))
        return
    show_fit(segmentation.summary)
    say(f"Wrote {', '.join(written)} in {folder.path}. The new column is {added_name(table, 'cluster')!r}.")
    if plot:
        say(f"Drew the clusters in {plot}.")


def _cluster_count(text: str) -> int | Literal["auto"]:
    if text == "auto":
        return "auto"
    if not re.fullmatch("0*[1-9][0-9]{0,17}", text):
        raise InputError(f"-k must be auto or a whole number of 1 or more, not {text!r}.")
    return int(text)
