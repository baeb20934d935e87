"""centroidal predict"""

import json
from pathlib import Path
from typing import Annotated

import typer

from centroidal import progress
from centroidal.cli import options
from centroidal.cli.display import say, show_by_cluster, size_columns
from centroidal.cli.terminal import working


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model.json that fit wrote.")],
    file: options.TableFile,
    out: Annotated[Path, typer.Option("-o", "--out", metavar="OUT.csv", help="File to write: CSV, or .parquet.")],
    threads: options.Threads = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header_row: options.HeaderRow = None,
    footer_rows: options.FooterRows = None,
    decimal: options.Decimal = None,
) -> None:
    """Put new rows into the clusters of an earlier fit.

    Matches columns by name, and writes every row with its cluster and its distance from the centre.
    """
    with working(threads):
        from centroidal.segments.results import check_target
        from centroidal.segments.segmentation import Segmentation
        from centroidal.tables.options import ReadOptions
        from centroidal.tables.reading import open_table
        from centroidal.tables.wording import counted
        from centroidal.tables.writing import added_name, write_rows

        check_target(out, [model, file], force)
        segmentation = Segmentation.load(model)
        progress.report("reading")
        table = open_table(file, ReadOptions(encoding, separator, header_row, footer_rows, decimal))
        progress.report("assigning")
        assignment = segmentation.assign(table, threads)
        progress.report("writing")
        out.parent.mkdir(parents=True, exist_ok=True)
        write_rows(table, out, assignment.labels, assignment.distances)

    summary = assignment.summary
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    say(f"Put {counted(summary['rows'], 'row')} into {counted(summary['k'], 'cluster')}.", "")
    show_by_cluster(size_columns(summary["sizes"]))
    say("", *summary["warnings"])
    say(f"Wrote {out}. The new columns are {added_name(table, 'cluster')!r} and {added_name(table, 'distance')!r}.")
