"""centroidal moves"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from centroidal.cli import options
from centroidal.cli.display import say, side_by_side
from centroidal.cli.running import Result
from centroidal.wording import short

_MAX_SHOWN = 15  # segments


def moves(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier rows that fit or predict wrote.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later ones.")],
    *,
    id: Annotated[str, typer.Option(metavar="COLUMN", help="The column that says who each row is.")],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="DIR", help="Folder to write. Default: a fresh name.")
    ] = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
    reading: options.Reading,
) -> Result:
    """Show who moved between segments, who joined and who left.

    Writes each ID's change, a flow picture and a summary.
    """
    from centroidal.workflows.moves.comparison import write_moves

    found, written = write_moves(old, new, id, out, force, **asdict(reading.options()))
    return Result(found.summary, _show, [f"Wrote {written}."])


def _show(summary: dict[str, Any]) -> None:
    from centroidal.workflows.moves.comparison import headings, headline

    (starts, ends), table = headings(summary), summary["table"]
    say(headline(summary), "")
    if len(ends) > _MAX_SHOWN + 1:
        say("The JSON summary has the table.")
    else:
        titles = [end.split()[0] if end[0].isdigit() else end for end in ends]
        counts = [(title, [f"{row[at]:,}" for row in table]) for at, title in enumerate(titles)]
        width = max(map(len, names := [short(start, 44) for start in starts]))
        say(*side_by_side([("old segment, and new:", [name.ljust(width) for name in names]), *counts]))
        if renamed := [end for end in ends[:-1] if end not in starts and " " in end and end[0].isdigit()]:
            say("", f"In the new table: {'; '.join(renamed)}.")
    say("", *summary["warnings"])
