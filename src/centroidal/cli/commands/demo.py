"""centroidal demo"""

from importlib.resources import as_file, files
from typing import Any

import typer

from centroidal.cli import options
from centroidal.cli.commands.fit import fit
from centroidal.cli.display import say
from centroidal.cli.running import Result

_COLUMNS = "bill_length_mm,bill_depth_mm"


def demo(
    context: typer.Context, out: options.OutFolder = None, force: options.Force = False, as_json: options.AsJson = False
) -> Result:
    """Cluster the Palmer penguins by the shape of their bills."""
    if not as_json:
        say(
            "Can the shape of its bill tell a penguin's species? 344 birds from Palmer Station, Antarctica.",
            "Data: Kristen Gorman and Palmer Station LTER, published by Horst, Hill and Gorman (CC0).",
            "",
            f"$ centroidal fit penguins.csv --columns {_COLUMNS} -k 3 --truth species",
            "",
        )
    with as_file(files("centroidal.cli") / "data" / "penguins.csv") as penguins:
        bills, run = options.Preparing([_COLUMNS]), options.Run(force=force)
        usual: dict[str, Any] = {"streaming": options.Streaming(), "reading": options.Reading()}
        return fit(context, penguins, k="3", preparing=bills, truth="species", out=out, run=run, **usual)
