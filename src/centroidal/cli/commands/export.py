"""centroidal export"""

from pathlib import Path
from typing import Annotated

import typer

from centroidal.cli import options
from centroidal.cli.display import say
from centroidal.cli.running import Result


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json that fit or save wrote.")],
    *,
    to: Annotated[
        str, typer.Option(metavar="FORMAT", help="sql: a SELECT that labels a table's rows. onnx: a graph for arrays.")
    ],
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="For sql: the table or view to read, such as shop.customers.")
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For sql: duckdb (the default), postgres, sqlite, bigquery, snowflake or spark."
        ),
    ] = None,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="DATE|fit", help="For sql: the day from which dates are measured, as in predict."),
    ] = None,
    summed: Annotated[
        bool, typer.Option("--summed", help="For sql, after --per: the table has a row for each customer, not lines.")
    ] = False,
    insist: Annotated[
        bool, typer.Option("--insist", help="For sql, after --per: take lines of a period of any length.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="File to write. Default: a fresh name.")
    ] = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> Result:
    """Write a model for another system to apply."""
    from centroidal.workflows.export import export_model

    written = export_model(
        model, to, out, force, table=table, dialect=dialect, as_of=as_of, summed=summed, insist=insist
    )
    return Result(written, lambda summary: say(*summary["warnings"], f"Wrote {summary['file']}."))
