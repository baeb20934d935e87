"""Options that several commands share. A command takes a group of them, which is a named tuple, as one argument."""

import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from typer import Argument, Option

from centroidal.errors import InputError

if TYPE_CHECKING:
    from centroidal.tables.cells.table import Table
    from centroidal.tables.features.options import ColumnOptions
    from centroidal.tables.parsing.options import ReadOptions
    from centroidal.tables.transactions.recipe import PerOptions
    from centroidal.workflows.table.resources import Resources

TableFile = Annotated[
    Path,
    Argument(
        metavar="FILE",
        path_type=str,  # As a Path, a URL would lose a slash.
        help="A table such as CSV, Excel, Parquet or SPSS; vectors; a database's URL; or - for standard input.",
    ),
]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="A column that says how much each row counts.")]
Insist = Annotated[
    bool, Option("--insist", help="Go on even if a column of the model is missing, empty or in another unit.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Also draw the result, as .png, .svg or .pdf.")]
OutFolder = Annotated[
    Path | None, Option("-o", "--out", metavar="DIR", help="Folder for the results. Default: a fresh name.")
]
Title = Annotated[str | None, Option(metavar="TEXT", help="Heads the report and the workbook.")]
Excel = Annotated[bool, Option("--excel", help="Also write segments.xlsx: the summary, profiles and rows.")]
Force = Annotated[bool, Option("--force", help="Replace earlier results. An input is never replaced.")]
AsJson = Annotated[bool, Option("--json", help="Print only the summary, as JSON.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A running Dask cluster, whose workers see this machine's paths.")
]
Resume = Annotated[bool, Option("--resume", help="Go on from the checkpoint of a streamed fit that was cut short.")]
Describe = Annotated[
    list[str] | None, Option(metavar="A,B", help="Columns that describe the clusters without forming them.")
]
Truth = Annotated[str | None, Option(metavar="COLUMN", help="Known classes to compare the clusters with.")]
Space = Annotated[Literal["rgb", "oklab"], Option(help="Where colours are compared. oklab follows the eye.")]


class Run(NamedTuple):
    threads: Annotated[int | None, Option(min=1, metavar="N", help="Threads to use. Default: all available.")] = None
    force: Force = False
    as_json: AsJson = False


class Streaming(NamedTuple):
    memory: Annotated[
        str | None,
        Option(metavar="SIZE", help="Such as 1GB. A larger file is streamed. Default: half of what is free."),
    ] = None
    scratch: Annotated[
        Path | None, Option(metavar="DIR", help="Folder for a streamed file's working copy. Default: by the results.")
    ] = None

    def resources(self, threads: int | None, out: Path | None = None, scheduler: str | None = None) -> "Resources":
        from centroidal.workflows.table.resources import Resources

        return Resources.of(self.memory, threads, self.scratch, scheduler, out)


class Reading(NamedTuple):
    """The fields of `ReadOptions`."""

    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as cp1250. Default: Unicode or cp1252.")] = None
    separator: Annotated[str | None, Option(metavar="CHAR", help="One character, tab or space. Default: detected.")] = (
        None
    )
    header_row: Annotated[
        int | None, Option(min=0, metavar="N", help="Row that names the columns; 0 for none. Default: detected.")
    ] = None
    footer_rows: Annotated[
        int | None, Option(min=0, metavar="N", help="Rows at the end that are not data. Default: detected.")
    ] = None
    totals: Annotated[
        Literal["keep", "skip"] | None, Option(help="Rows labelled as totals. Default: skipped if they add up.")
    ] = None
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="Decimal mark. Default: detected.")] = None
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, Option(help="How to read 01/02/24. Default: detected.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME|N", help="The sheet of a workbook.")] = None
    placeholders: Annotated[
        str | None,
        Option(metavar="A,B|none", help="Numbers and days that mean missing, such as -999. Default: detected."),
    ] = None
    tensor: Annotated[str | None, Option(metavar="NAME", help="The tensor of a safetensors file.")] = None
    query: Annotated[
        str | None, Option(metavar="SQL", help="The rows to read, if FILE is an SQLite file or a postgresql:// URL.")
    ] = None

    def options(self) -> "ReadOptions":
        from centroidal.tables.parsing.options import ReadOptions

        return ReadOptions(**self._asdict())


class Lines(NamedTuple):
    """How lines of orders become a row for each customer."""

    per: Annotated[
        str | None, Option(metavar="COLUMN", help="For lines of orders: sum them up, and cluster these customers.")
    ] = None
    amount: Annotated[
        str | None, Option(metavar="A*B|none", help="With --per: a line's amount, from its columns. Default: detected.")
    ] = None
    date_column: Annotated[
        str | None, Option(metavar="COLUMN|none", help="With --per: a line's date. Default: detected.")
    ] = None
    order_column: Annotated[
        str | None, Option(metavar="COLUMN|none", help="With --per: its order's number. Default: detected.")
    ] = None
    category_column: Annotated[
        str | None, Option(metavar="COLUMN|none", help="With --per: its kind of product. Default: detected.")
    ] = None

    def options(self, as_of: str | None) -> "PerOptions":
        from centroidal.tables.transactions.recipe import PerOptions

        return PerOptions(**self._asdict(), as_of=as_of)


class Preparing(NamedTuple):
    """Overrides of the preparation, as they are typed."""

    columns: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns that form the clusters. Default: all that can.")
    ] = None
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")] = None
    role: Annotated[
        list[str] | None,
        Option(
            metavar="A,B=ROLE",
            help="number, category, ordered, date, cycle, place (latitude,longitude), vector, text, id or ignored.",
        ),
    ] = None
    order: Annotated[
        list[str] | None, Option(metavar="A,B=LOW,HIGH", help="The levels of an ordered category or a cycle, in turn.")
    ] = None
    period: Annotated[
        list[str] | None, Option(metavar="A,B=LENGTH", help="The length of a cycle of numbers, such as 24 or 360.")
    ] = None
    transform: Annotated[
        list[str] | None,
        Option(metavar="A,B=HOW", help="log, linear, standard, none, shared or shape. For a category, all: pool none."),
    ] = None
    importance: Annotated[
        list[str] | None, Option(metavar="A,B=FACTOR", help="Make columns count more, or less. Default: 1.")
    ] = None
    scale: Annotated[
        Literal["auto", "standard", "none", "shared", "shape"],
        Option(
            help="For all numbers. shared: one scale, for columns in one unit. shape: compare rows by shape, not level."
        ),
    ] = "auto"
    gaps: Annotated[
        Literal["auto", "mean", "ignore"],
        Option(help="Missing values: impute the column's mean; auto adjusts it for the row; ignore imputes none."),
    ] = "auto"
    as_of: Annotated[
        str | None, Option(metavar="DATE", help="The day from which dates are measured. Default: their latest.")
    ] = None

    def for_table(self, table: "Table", **more: Any) -> "ColumnOptions":
        """Lists are split only here, because a comma may be part of a column's name."""
        from centroidal.tables.cells.names import split_names
        from centroidal.tables.features.options import ColumnOptions

        def settings(option: str, typed: list[str] | None) -> dict[str, str]:
            found: dict[str, str] = {}
            for text in typed or ():
                names, _, value = text.rpartition("=")
                if not names or ("=" in names and not any("=" in name for name in table.names)):
                    raise InputError(f"Write {option} as COLUMN=VALUE, once for each value, not {text!r}.")
                found |= dict.fromkeys(split_names([names], table.names), value.strip().lower())
            return found

        def numbers(option: str, typed: list[str] | None) -> dict[str, float]:
            return {name: _number(option, text) for name, text in settings(option, typed).items()}

        order: dict[str, list[str]] = {}
        for text in self.order or ():
            names, _, levels = text.partition("=")  # A level such as <=5 has the sign too.
            order |= dict.fromkeys(split_names([names], table.names), next(csv.reader([levels], skipinitialspace=True)))
        return ColumnOptions(
            columns=split_names(self.columns, table.names) if self.columns else None,
            ignore=split_names(self.ignore or [], table.names),
            describe=split_names(more.pop("describe", None) or [], table.names),
            roles=settings("--role", self.role),
            transforms=settings("--transform", self.transform),
            importance=numbers("--importance", self.importance),
            order=order,
            period=numbers("--period", self.period),
            scale=self.scale,
            gaps=self.gaps,
            as_of=self.as_of,
            **more,
        )


def _number(option: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} takes a number such as 2 or 0.5, not {text!r}.") from None


def cluster_counts(text: str) -> int | range | str:
    """A number, "auto", or a range such as 3-6, with both its ends."""
    if ends := re.fullmatch(r"([0-9]{1,18}) *[-\u2013] *([0-9]{1,18})", text):
        return range(int(ends[1]), int(ends[2]) + 1)
    try:
        return cluster_count(text) or "auto"
    except InputError:
        raise InputError(
            f"-k must be auto or a whole number of 1 or more, or a range such as 3-6, not {text!r}."
        ) from None


def cluster_count(text: str | None) -> int | None:
    """None if the data is to decide."""
    if text is None or text == "auto":
        return None
    if not re.fullmatch("0*[1-9][0-9]{0,17}", text):
        raise InputError(f"-k must be auto or a whole number of 1 or more, not {text!r}.")
    return int(text)
