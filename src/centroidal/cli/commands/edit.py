"""centroidal edit"""

from pathlib import Path
from typing import Annotated

import typer

from centroidal.cli import options
from centroidal.cli.display import say
from centroidal.cli.running import Result
from centroidal.errors import InputError
from centroidal.wording import quoted


def edit(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that fit wrote for a table.")],
    *,
    name: Annotated[
        list[str] | None, typer.Option(metavar="N=TEXT", help="Call cluster N so, as in 0=Loyal. May be repeated.")
    ] = None,
    merge: Annotated[
        list[str] | None, typer.Option(metavar="N,M", help="Make one cluster of these, as in 2,3. May be repeated.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="NEW_DIR", help="Folder to write. Default: a fresh name.")
    ] = None,
    run: options.Run,
    streaming: options.Streaming,
) -> Result:
    """Name and merge clusters, without a new fit.

    All numbers are those in DIR. Writes the rows, report, summary and model again, to another folder.
    """
    from centroidal.explain.views import member_of, summary_lines
    from centroidal.workflows.edit import edit_results

    if not name and not merge:
        raise InputError("There is nothing to edit. Give --name, as in 0=Loyal, or --merge, as in 2,3.")
    pairs = [(typed, *typed.partition("=")[::2]) for typed in name or ()]
    names = [(_number(number, typed, "--name", "0=Loyal"), text) for typed, number, text in pairs]
    groups = [[_number(number, typed, "--merge", "2,3") for number in typed.split(",")] for typed in merge or ()]
    result, written = edit_results(folder, names, groups, out, run.force, streaming.resources(run.threads))
    return Result(
        result.summary,
        lambda summary: say(*summary_lines(summary["explanation"], member_of(summary))),
        [f"Wrote {written}."],
    )


def _number(text: str, typed: str, flag: str, example: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise InputError(f"{flag} takes clusters by number, as in {example}, and not {quoted(typed)}.") from None
