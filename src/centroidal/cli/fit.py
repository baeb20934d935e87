"""centroidal fit"""

import json
from typing import Annotated, Literal

import typer

from centroidal import progress
from centroidal.cli import options
from centroidal.cli.display import say, show_fit
from centroidal.cli.terminal import working


def fit(
    file: options.TableFile,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="Number of clusters.")],
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Columns to cluster. Default: all numbers but IDs and constants."),
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Columns to leave out.")] = None,
    truth: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Known classes to compare the clusters with.")
    ] = None,
    scale: Annotated[
        Literal["auto", "standard", "none"],
        typer.Option(help="auto standardises a table, and takes an array as it is."),
    ] = "auto",
    effort: Annotated[
        Literal["auto", "plain", "quick", "thorough"], typer.Option(help="How hard to look for the best clustering.")
    ] = "auto",
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")] = 0,
    threads: options.Threads = None,
    out: options.OutFolder = None,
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
        from centroidal.tables.names import split_names
        from centroidal.tables.options import ReadOptions
        from centroidal.tables.reading import open_table
        from centroidal.tables.results import ResultFolder
        from centroidal.tables.segmentation import segment
        from centroidal.tables.writing import added_name

        folder = ResultFolder.choose(out, file, force)
        progress.report("reading")
        table = open_table(file, ReadOptions(encoding, separator, header_row, footer_rows, decimal))
        segmentation = segment(
            table,
            k,
            columns=split_names(columns, table.names) if columns else None,
            ignore=split_names(ignore or [], table.names),
            truth=truth,
            scale=scale,
            effort=effort,
            random_state=seed,
            n_threads=threads,
        )
        progress.report("writing")
        written = folder.write(table, segmentation)

    if as_json:
        print(json.dumps(segmentation.summary, indent=2))
        return
    show_fit(segmentation.summary)
    say(f"Wrote {', '.join(written)} in {folder.path}. The new column is {added_name(table, 'cluster')!r}.")
