"""centroidal predict"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from centroidal.cli import options
from centroidal.cli.running import Result, input_kind
from centroidal.cli.summaries import SHOW_PREDICTION, written_line


def predict(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model.json that fit wrote.")],
    file: options.TableFile,
    *,
    out: Annotated[
        Path,
        typer.Option("-o", "--out", metavar="OUT.csv", help="File to write: CSV, .xlsx, .parquet, or .npy for labels."),
    ],
    text: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="For topics: the column of text. Default: that of the fit.")
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="Heads a workbook.")] = None,
    insist: options.Insist = False,
    as_of: Annotated[
        str | None,
        typer.Option(
            metavar="DATE|fit",
            help="The day from which dates are measured. Default: the later of the fit's and the file's last day.",
        ),
    ] = None,
    run: options.Run,
    streaming: options.Streaming,
    reading: options.Reading,
) -> Result:
    """Put new rows into the clusters of an earlier fit.

    Matches columns by name, reports drift, and writes every row with its cluster, its distance from the centre and
    whether that is unusually far.
    """
    from centroidal.workflows.inputs import Request, predict_file

    kind = input_kind(context, file, model)
    request = Request(file, reading.options(), streaming.resources(run.threads), text, insist, run.force, as_of)
    outcome = predict_file(kind, replace(request, title=title), model, out)
    return Result(outcome.summary, partial(SHOW_PREDICTION[kind.name], outcome=outcome), [written_line(outcome)])
