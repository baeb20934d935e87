"""centroidal demo"""

from importlib.resources import as_file, files

import typer

from centroidal.cli import options
from centroidal.cli.commands.fit import fit
from centroidal.cli.display import say
from centroidal.cli.groups import Preparing, Reading
from centroidal.cli.methods import Method
from centroidal.cli.streaming import Streaming

_COLUMNS = "bill_length_mm,bill_depth_mm"


def demo(
    context: typer.Context, out: options.OutFolder = None, force: options.Force = False, as_json: options.AsJson = False
) -> None:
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
        bills = Preparing(columns=[_COLUMNS])
        fit(
            context,
            penguins,
            k="3",
            preparing=bills,
            truth="species",
            out=out,
            force=force,
            as_json=as_json,
            streaming=Streaming(),
            method=Method(),
            reading=Reading(),
        )
