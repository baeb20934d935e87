"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
