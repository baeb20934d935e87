"""Groups of options that several commands share. A command takes a group as one argument."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from typer import Context, Option

from centroidal import progress
from centroidal.errors import InputError

if TYPE_CHECKING:
    from centroidal.tables.cells.table import Table
    from centroidal.tables.features.options import ColumnOptions
    from centroidal.tables.parsing.options import ReadOptions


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

    def options(self) -> "ReadOptions":
        from centroidal.tables.parsing.options import ReadOptions

        return ReadOptions(**self._asdict())

    def open(self, file: Path) -> "Table":
        from centroidal.tables.io.reading import open_table

        progress.report("reading")
        return open_table(file, self.options())


class Preparing(NamedTuple):
    """Overrides of the preparation, as they are typed."""

    columns: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns that form the clusters. Default: all that can.")
    ] = None
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")] = None
    role: Annotated[
        list[str] | None, Option(metavar="A,B=ROLE", help="number, category, date, text, id or ignored.")
    ] = None
    transform: Annotated[
        list[str] | None,
        Option(metavar="A,B=HOW", help="log, linear, standard or none. For a category, all: pool no rare ones."),
    ] = None
    importance: Annotated[
        list[str] | None, Option(metavar="A,B=FACTOR", help="Make columns count more, or less. Default: 1.")
    ] = None
    scale: Annotated[
        Literal["auto", "standard", "none"],
        Option(help="For all numbers. auto decides for each column of a table, and takes an array as it is."),
    ] = "auto"
    gaps: Annotated[
        Literal["auto", "mean", "ignore"],
        Option(help="Fill with the column's mean; auto adjusts it for the rest of the row; ignore fills nothing."),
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

        return ColumnOptions(
            columns=split_names(self.columns, table.names) if self.columns else None,
            ignore=split_names(self.ignore or [], table.names),
            describe=split_names(more.pop("describe", None) or [], table.names),
            roles=settings("--role", self.role),
            transforms=settings("--transform", self.transform),
            importance={name: _number(text) for name, text in settings("--importance", self.importance).items()},
            scale=self.scale,
            gaps=self.gaps,
            as_of=self.as_of,
            **more,
        )


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--importance takes a number such as 2 or 0.5, not {text!r}.") from None


def refuse_others(context: Context, subject: str, *own: str) -> None:
    """For input that is no table: refuse any option that was typed, and is not among its `own`."""
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name not in own and source and source.name == "COMMANDLINE":
            raise InputError(f"{option.opts[-1]} is for tables, and does not apply to {subject}. Leave it out.")


def with_groups_spread(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: with each group's fields as options of its own."""
    signature = inspect.signature(command)
    groups = {name: own.annotation for name, own in signature.parameters.items() if hasattr(own.annotation, "_fields")}

    @wraps(command)
    def spread(**given: Any) -> None:
        made = {name: group(*map(given.pop, group._fields)) for name, group in groups.items()}
        command(**given, **made)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, own in signature.parameters.items()
        for parameter in (inspect.signature(groups[name]).parameters.values() if name in groups else [own])
    ]
    spread.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
