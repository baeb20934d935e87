"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

TableFile = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV or other text table, Parquet or .npy file.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Columns to cluster. Default: all numbers but IDs and constants."),
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Columns to leave out.")]
Scale = Annotated[
    Literal["auto", "standard", "none"], typer.Option(help="auto standardises a table, and takes an array as it is.")
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw the result, as .png, .svg or .pdf.")]
OutFolder = Annotated[
    Path | None, typer.Option("-o", "--out", metavar="DIR", help="Folder for the results. Default: a fresh name.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results. An input is never replaced.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only the summary, as JSON.")]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="Threads to use. Default: all available.")]

Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="Text encoding, such as cp1250. Default: detected.")]
Separator = Annotated[str | None, typer.Option(metavar="CHAR", help="One character, tab or space. Default: detected.")]
HeaderRow = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Row that names the columns; 0 for none. Default: detected.")
]
FooterRows = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Rows at the end that are not data. Default: detected.")
]
Decimal = Annotated[Literal["point", "comma"] | None, typer.Option(help="Decimal mark. Default: detected.")]
