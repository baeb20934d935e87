"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from centroidal.errors import InputError

TableFile = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="A CSV or other text table, Excel, Parquet, JSON Lines or .npy file; - for standard input."
    ),
]
Weight = Annotated[str | None, typer.Option(metavar="COLUMN", help="A column that says how much each row counts.")]
Insist = Annotated[
    bool, typer.Option("--insist", help="Go on even if a column of the model is missing, empty or in another unit.")
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw the result, as .png, .svg or .pdf.")]
OutFolder = Annotated[
    Path | None, typer.Option("-o", "--out", metavar="DIR", help="Folder for the results. Default: a fresh name.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results. An input is never replaced.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only the summary, as JSON.")]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="Threads to use. Default: all available.")]


def cluster_count(text: str | None) -> int | None:
    """None if the data is to decide."""
    if text is None or text == "auto":
        return None
    if not re.fullmatch("0*[1-9][0-9]{0,17}", text):
        raise InputError(f"-k must be auto or a whole number of 1 or more, not {text!r}.")
    return int(text)
